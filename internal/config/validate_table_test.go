package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

const mysqlTableJob = `
name: shop
databases: {shop: "mysql://app@127.0.0.1/shop"}
tables:
  - db: shop
    table: orders
    masters: [{table: customer, match: {customer_id: id}, set: {customer_name: name}}]
`

func TestParse_DefaultsToInPlaceOnMySQL(t *testing.T) {
	job, err := config.Parse([]byte(mysqlTableJob), "job.yaml")
	require.NoError(t, err)
	assert.Equal(t, config.CutoverInPlace, job.Tables[0].Cutover)
}

func TestParse_RefusesPostgresSettingsOnMySQL(t *testing.T) {
	for setting, expected := range map[string]string{
		"cutover: swap":     "cutover swap needs PostgreSQL, because",
		"cutover: redirect": "cutover redirect needs PostgreSQL, because",
		"on_write: correct": "on_write needs PostgreSQL, because",
	} {
		_, err := config.Parse([]byte(mysqlTableJob+"    "+setting+"\n"), "job.yaml")
		assert.ErrorContains(t, err, expected)
	}
}
