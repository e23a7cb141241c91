package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pingcap/tidb/pkg/parser"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // gives the parser its types for literals
	"github.com/stretchr/testify/assert"
)

// unsupportedConstructs maps the pattern of each construct to what TiDB 6.5 or a later version does with it.
var unsupportedConstructs = map[string]string{
	`LOCK IN SHARE MODE|FOR SHARE`:             "it is refused, or takes no lock",
	`SKIP LOCKED`:                              "it is not implemented",
	`\b(get_lock|release_lock)\(`:              "a timeout of 0 waits for a second",
	`\bis_(used|free)_lock\(`:                  "6.5 lacks it, and later versions wait and do not return the holder",
	`TRANSACTION READ ONLY`:                    "it is refused unless tidb_enable_noop_functions is set",
	`LEVEL (SERIALIZABLE|READ UNCOMMITTED)`:    "the isolation level is refused",
	`SHOW ENGINE`:                              "there is no InnoDB",
	`SHOW (MASTER|BINARY|REPLICA|SLAVE|ALL)\b`: "there is no binlog",
	`\b(gtid_\w+|server_uuid|binlog_\w+)\b`:    "there is no binlog, and no server identity",
	`@@(global\.)?read_only`:                   "the variable has no effect",
	`\bperformance_schema\.|\binnodb_trx\b`:    "the tables are missing or empty",
	`\bglobal_status\b|Table_open_cache`:       "the counters are missing",
	`\bKILL (QUERY|CONNECTION|\d)`:             "it does nothing without global kill",
	`innodb_lock_wait_timeout = 0`:             "the minimum is 1",
	`\bLOCK TABLES?\b`:                         "it takes no lock by default",
	`\bjson_table\(|\bLATERAL\b`:               "it is not implemented",
	`\bSQL_CALC_FOUND_ROWS\b`:                  "it is refused unless tidb_enable_noop_functions is set",
	`\) AS \w+ ON DUPLICATE KEY`:               "the row alias is not implemented",
	`\bCREATE (TRIGGER|PROCEDURE|FUNCTION)\b`:  "there are no stored programs",
	`\bCREATE (TEMPORARY )?TABLE .*\bSELECT\b`: "CREATE TABLE ... SELECT is not implemented",
	`\bON \(?(NOT )?(EXISTS )?\(SELECT\b`:      "a join condition cannot have a subquery",
}

// assertTiDBAccepts checks statements against unsupportedConstructs and TiDB's own parser.
func assertTiDBAccepts(t *testing.T, statements []string) {
	t.Helper()
	for pattern, reason := range unsupportedConstructs {
		construct := regexp.MustCompile("(?is)" + pattern)
		for _, statement := range statements {
			if !assert.NotRegexp(t, construct, statement, "on TiDB, %s", reason) {
				break
			}
		}
	}
	tidbParser := parser.New()
	for _, statement := range statements {
		// A staging table gets a collation that the server lists, and only MariaDB lists this one.
		statement = strings.ReplaceAll(statement, "COLLATE utf8mb4_nopad_bin", "COLLATE utf8mb4_0900_bin")
		_, err := tidbParser.ParseOneStmt(statement, "", "")
		assert.NoError(t, err, "%.300s", statement)
	}
}
