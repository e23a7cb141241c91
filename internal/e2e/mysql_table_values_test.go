package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// assignmentCase assigns a PostgreSQL value to a column of a MySQL table.
type assignmentCase struct {
	// original is SQL of the business database.
	declared, original string
	masterType, master string
	// expected is the stored value, as the server prints it. It is empty if the row must be rejected.
	expected string
}

// Without strict mode, a server would store some value for most of the cases that must be rejected.
var assignmentCases = []assignmentCase{
	{"tinyint", "1", "int", "128", ""},
	{"tinyint(1)", "0", "boolean", "true", "1"},
	{"int unsigned", "1", "int", "-1", ""},
	{"int", "1", "numeric", "2.5", ""},
	{"int", "1", "numeric", "2.000", "2"},
	{"int", "1", "text", "7a", ""},
	{"int", "1", "text", "", ""},
	{"bigint", "1", "numeric", "9223372036854775808", ""},
	{"bit(3)", "1", "int", "8", ""},
	{"year", "0", "int", "69", ""},
	{"year", "0", "int", "2155", "2155"},
	{"decimal(5,2)", "1", "numeric", "1.005", ""},
	{"decimal(5,2)", "1", "numeric", "1000", ""},
	{"decimal(5,2)", "1", "numeric", "NaN", ""},
	{"decimal(5,2)", "1", "float8", "0.1", "0.10"},
	{"float", "16777215", "float8", "0.123456789", ""},
	{"float", "1.1754944e-38", "real", "0.1", "0.1"},
	{"float(5,2)", "1.14", "numeric", "1000", ""},
	{"double", "1", "bigint", "9007199254740993", ""},
	{"double", "1", "float8", "Infinity", ""},
	{"double", "-0e0", "float8", "1.5", "1.5"},
	{"double", "4.9e-324", "int", "2", "2"},
	{"date", "'0000-00-00'", "date", "2024-02-29", "2024-02-29"},
	{"date", "'2020-00-00'", "timestamp", "2024-02-29 00:00:00", "2024-02-29"},
	{"date", "'2020-01-01'", "timestamp", "2024-02-29 00:00:01", ""},
	{"date", "'2020-01-01'", "date", "0044-03-15 BC", ""},
	{"date", "'2020-01-01'", "text", "2023-02-29", ""},
	{"date", "'2020-02-31'", "date", "2024-02-29", "2024-02-29"},
	{"datetime", "'2020-01-01'", "timestamp", "2024-01-01 00:00:00.5", ""},
	{"datetime(3)", "'0000-00-00'", "timestamp", "2024-01-01 00:00:00.5", "2024-01-01 00:00:00.500"},
	{"datetime", "'2020-01-01'", "timestamp", "infinity", ""},
	{"timestamp", "'0000-00-00'", "timestamptz", "2024-01-01 08:00:00+08", "2024-01-01 00:00:00"},
	{"timestamp", "'2020-01-01'", "timestamptz", "1969-12-31 00:00:00+00", ""},
	{"time", "'-838:59:59'", "time", "24:00:00", "24:00:00"},
	{"time", "'01:00:00'", "time", "01:02:03.5", ""},
	{"time", "'01:00:00'", "interval", "839 hours", ""},
	{"varchar(3)", "'a'", "text", "abcd", ""},
	{"varchar(3)", "'a'", "text", "abc ", ""},
	{"varchar(9)", `'\\''"'`, "text", `\'"%_\0`, `\'"%_\0`},
	{"varchar(9)", "''", "char(5)", "ab", "ab"},
	{"varchar(9)", "NULL", "boolean", "false", "false"},
	{"tinytext", "'a'", "text", strings.Repeat("客", 86), ""},
	{"tinytext CHARSET gbk", "'a'", "text", strings.Repeat("客", 127), strings.Repeat("客", 127)},
	{"tinytext CHARSET gbk", "'a'", "text", strings.Repeat("客", 128), ""},
	{"varchar(9) CHARSET utf8mb3", "'?'", "text", "😀", ""},
	{"varchar(9) CHARSET latin1", "'?'", "text", "客", ""},
	{"varchar(9) CHARSET latin1", "_latin1 X'818DFF'", "text", "é€", "é€"},
	{"varchar(9) CHARSET gbk", "_gbk X'955C'", "text", "镕", "镕"},
	// The history could not hold these originals: one has no Unicode form, and the other shares its with X'81CA'.
	{"varchar(9) CHARSET gbk", "_gbk X'AAA1'", "text", "a", ""},
	{"varchar(9) CHARSET cp932", "_cp932 X'FA54'", "text", "a", ""},
	{"enum('a', 'b')", "'a'", "text", "B", ""},
	{"enum('a', 'b')", "'a'", "text", "2", ""},
	{"enum('a', 'b')", "'no label'", "text", "b", "b"},
	{"enum('a', '😀')", "'a'", "text", "😀", "😀"},
	{"set('a', 'b')", "''", "text", "b,a", "a,b"},
	{"set('a', 'b')", "'a'", "text", "b,c", ""},
	{"binary(3)", "'a'", "bytea", "ab", ""},
	{"varbinary(3)", "X'ff00'", "bytea", "abcd", ""},
	{"json", `'{"b": 1.50, "a": [1e2]}'`, "jsonb", `{"a": "\"客"}`, `{"a": "\"客"}`},
	{"json", "'1'", "text", "{", ""},
	{"point", "point(1, 2)", "bytea", "abc", ""},
}

// newAssignmentFixture has a column and a row for each case. All other values are NULL.
func newAssignmentFixture(t *testing.T, server string) (f *fixture, session *testenv.DB) {
	var business, master, set []string
	var businessRows, masterRows string
	for i, c := range assignmentCases {
		business = append(business, fmt.Sprintf("c%d %s NULL", i, c.declared))
		master = append(master, fmt.Sprintf("c%d %s", i, c.masterType))
		set = append(set, fmt.Sprintf("c%d: c%[1]d", i))
		businessRows += fmt.Sprintf("; INSERT INTO orders (id, c%d) VALUES (%[1]d, %s)", i, c.original)
		masterRows += fmt.Sprintf("; INSERT INTO customer (id, c%d) VALUES (%[1]d, %s)", i, quoteLiteral(c.master))
	}
	f = newFixtureOn(t, server, "", testenv.GetMasterURL(t),
		"CREATE TABLE customer (id int PRIMARY KEY, "+strings.Join(master, ", ")+")"+masterRows)
	session = f.erp.OpenSession("SET sql_mode = 'ALLOW_INVALID_DATES'")
	session.Exec("CREATE TABLE orders (id int PRIMARY KEY, customer_id int AS (id) STORED, INDEX (customer_id), " +
		strings.Join(business, ", ") + ") CHARSET utf8mb4" + businessRows)
	f.WriteJob(strings.Replace(ordersPipeline, "customer_name: name, tax_no: tax_no", strings.Join(set, ", "), 1))
	return f, session
}

func readCaseBytes(session *testenv.DB, i int) string {
	column := fmt.Sprint("c", i)
	if strings.HasPrefix(assignmentCases[i].declared, "float") {
		column += " + 0e0"
	}
	return session.QueryValue(fmt.Sprintf("SELECT hex(CAST(%s AS BINARY)) FROM orders WHERE id = %d", column, i))
}

func TestMySQLTable_StoresValueExactlyOrRejectsRowUnderAnySQLMode(t *testing.T) {
	t.Parallel()
	starters := map[string]testenv.Starter{
		"MariaDB": testenv.NewMariaDBStarter("--default-time-zone=+08:00"),
		"MySQL":   testenv.NewMySQLStarter("--default-time-zone=-03:30"),
	}
	for name, start := range selectNamedVariants(t, starters) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, start).URL("")
			for _, sqlMode := range selectVariants(t, "", "ANSI", "NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH") {
				t.Run("sql_mode="+sqlMode, func(t *testing.T) {
					testenv.OpenDB(t, server).Exec("SET GLOBAL sql_mode = '" + sqlMode + "'")
					checkAssignments(t, server)
				})
			}
		})
	}
}

func checkAssignments(t *testing.T, server string) {
	f, session := newAssignmentFixture(t, server)
	var originals []string
	for i := range assignmentCases {
		originals = append(originals, readCaseBytes(session, i))
	}
	f.MustRun("preview", "backfill", "cutover --accept-rejected")
	rejected := f.listRejectedRows()
	for i, c := range assignmentCases {
		cause := rejected[fmt.Sprint("live table ", i)]
		if c.expected == "" {
			assert.NotEmpty(t, cause, "%+v", c)
			assert.Equal(t, originals[i], readCaseBytes(session, i), "%+v", c)
			continue
		}
		assert.Empty(t, cause, "%+v", c)
		stored := session.QueryValue(fmt.Sprintf("SELECT c%d FROM orders WHERE id = %[1]d", i))
		assert.Equal(t, c.expected, stored, "%+v", c)
	}
	f.MustRun("rollback")
	for i, c := range assignmentCases {
		assert.Equal(t, originals[i], readCaseBytes(session, i), "rollback of %+v", c)
	}
}

// A master's value that the match column cannot hold matches no row, and is no error.
func TestMySQLTable_MatchesNoRowByCoercion(t *testing.T) {
	type matchCase struct{ declared, value, masterType, equal, unequal string }
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newFixtureOn(t, server, "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)",
			testenv.GetMasterURL(t), "CREATE TABLE customer (id int PRIMARY KEY); INSERT INTO customer VALUES (1), (2)")
		cases := []matchCase{
			{"int", "7", "text", "007", "7a"},
			{"int", "7", "numeric", "7.0", "7.4"},
			{"bigint unsigned", "18446744073709551615", "numeric", "18446744073709551615", "-1"},
			{"year", "2020", "int", "2020", "20"},
			{"date", "2020-01-02", "timestamp", "2020-01-02", "2020-01-02 00:00:01"},
			{"datetime", "2020-01-02", "timestamp", "2020-01-02", "2020-01-02 00:00:00.4"},
			{"timestamp", "2020-01-02", "timestamptz", "2020-01-02 08:00+08", "1900-01-01 00:00+00"},
			{"time", "838:59:59", "text", "838:59:59", "839:00:00"},
			{"varchar(9) CHARSET latin1", "?", "text", "? ", "客"},
			{"varchar(9) CHARSET gbk", "a客", "text", "A客", "a😀"},
			{"varchar(3) COLLATE utf8mb4_bin", "abc", "text", "abc", "abcd"},
			{"enum('a', 'b')", "b", "text", "b", "2"},
		}
		if isMariaDB(f.erp) {
			const uuid = "11223344-5566-4788-99aa-bbccddeeff01"
			cases = append(cases,
				matchCase{"uuid", uuid, "text", strings.ToUpper(uuid), "unknown"},
				matchCase{"inet4", "192.0.2.0", "text", "192.0.2.0", "192.0.2.0/24"},
				matchCase{"inet6", "2001:db8::1", "text", "2001:DB8:0::1", "unknown"})
		}
		pipeline := "tables:\n  - db: erp\n    table: orders\n    masters:\n"
		for i, c := range cases {
			f.erp.Exec(fmt.Sprintf(`ALTER TABLE orders ADD k%d %s NULL, ADD v%[1]d int;
				UPDATE orders SET k%[1]d = '%[3]s'`, i, c.declared, c.value))
			f.mdm.Exec(fmt.Sprintf(`ALTER TABLE customer ADD k%d %s;
				UPDATE customer SET k%[1]d = (ARRAY['%[3]s', '%s'])[id]::%[2]s`, i, c.masterType, c.equal, c.unequal))
			pipeline += fmt.Sprintf("      - {db: mdm, table: customer, match: {k%d: k%[1]d}, set: {v%[1]d: id}}\n", i)
		}
		f.WriteJob(pipeline)
		f.MustRun("preview", "backfill", "cutover")
		assert.Empty(t, f.listRejectedRows())
		for i, c := range cases {
			assert.Equal(t, "1", f.erp.QueryValue(fmt.Sprintf("SELECT v%d FROM orders", i)), "%+v", c)
		}
	})
}
