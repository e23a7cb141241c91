package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

const remoteStateJob = `name: shop
databases:
  replica: {url: "mysql://cdc@replica.example/shop", state: warehouse}
  warehouse: {url: "postgres://cdc@warehouse.example/warehouse"}
  search: {url: "https://search.example"}
documents:
  - {db: replica, table: orders, index: {db: search, name: orders}}
`

func TestParse_RefusesInvalidState(t *testing.T) {
	const table = "tables: [{table: t, masters: [{table: m, match: {a: a}, set: {b: b}}], "
	for expected, edit := range map[string][]string{
		"names the database itself":         {"state: warehouse", "state: replica"},
		"warehouse keeps its own state in":  {`/warehouse"`, `/warehouse", state: replica`},
		"database search is Elasticsearch":  {"state: warehouse", "state: search"},
		"does not apply to a search server": {`search.example"`, `search.example", state: warehouse`},
		"did you mean":                      {"state: warehouse", "state: warehose"},
		"which is for documents only":       {"documents:", table + "db: replica}]\ndocuments:"},
		"nothing is written to it": {
			"documents:", table + "db: warehouse, staging: {db: replica, table: s}}]\ndocuments:",
		},
	} {
		_, err := parseJob(strings.Replace(remoteStateJob, edit[0], edit[1], 1))
		assert.ErrorContains(t, err, expected)
	}
}

func TestFormatRemotePrefix_IsStableAndDistinct(t *testing.T) {
	job, err := parseJob(remoteStateJob)
	require.NoError(t, err)
	assert.Equal(t, "warehouse", job.GetStateDB("replica"))
	assert.Equal(t, "warehouse", job.GetStateDB("warehouse"))
	assert.Equal(t, "shop_5f0fa9fa08", job.FormatRemotePrefix("replica"))
	assert.NotEqual(t, job.FormatRemotePrefix("replica"), job.FormatRemotePrefix("warehouse"))

	first := config.Job{Name: "orders_of_the_region_north"}
	second := config.Job{Name: "orders_of_the_region_south"}
	assert.NotEqual(t, first.FormatRemotePrefix("a"), second.FormatRemotePrefix("a"))
	assert.Len(t, first.FormatRemotePrefix("a"), len(first.Prefix()))
}
