package config_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParse_ValidatesPolling(t *testing.T) {
	const format = `
name: job
databases: {erp: %s, mdm: %s}
tables:
  - {db: erp, table: orders, masters: [{db: mdm, table: customer, match: {a: b}, set: {c: d}%s}]}`
	const (
		sameTable = "{table: customer, key: [b], match: {a: b}, set: {e: f}}"
		streamed  = "'postgres://host/db'"
		polled    = "{url: 'postgres://host/db', poll: 1m}"
	)
	for _, test := range []struct{ erp, mdm, masterKeys, expected string }{
		{streamed, polled, ", key: [id], updated_at: changed", ""},
		{streamed, streamed, ", key: [id]", "key and updated_at need poll"},
		{streamed, streamed, ", updated_at: changed", "key and updated_at need poll"},
		{streamed, "'tidb://host/db'", "", "database mdm is TiDB, which has no binlog; give that database poll"},
		{streamed, "{url: 'tidb://host/db', poll: 60}", "", `poll is "60"; write a duration`},
		{streamed, "{url: 'tidb://host/db', poll: 0s}", "", `poll is "0s"; write a duration`},
		{streamed, polled, ", key: ['']", "key has an empty name"},
		{streamed, polled, ", key: [a], masters: [" + sameTable + "]", "read twice"},
		{polled, streamed, "", "write cutover: in_place"},
	} {
		_, err := parseJob(fmt.Sprintf(format, test.erp, test.mdm, test.masterKeys))
		if test.expected == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, test.expected)
		}
	}
}
