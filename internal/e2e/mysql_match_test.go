package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// mixedTypeMatch pairs two types in a match. The child is on MySQL or MariaDB, and has the match column as its key.
type mixedTypeMatch struct {
	parentType, childType     string
	parentValues, childValues []string
	// condition is the equality of parent.k and child.k, where = alone would not use the child's collation.
	condition string
}

func listValues(values ...string) []string { return values }

func insertValues(table string, values []string) string {
	var rows []string
	for i, value := range values {
		rows = append(rows, fmt.Sprintf("(%d, %s)", i+1, value))
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ", ") + ";"
}

var mixedTypeLookups = []mixedTypeMatch{
	{
		parentType:   "tinyint",
		childType:    "bigint unsigned",
		parentValues: listValues("-1", "1", "0"),
		childValues:  listValues("18446744073709551615", "1", "255"),
	},
	{
		parentType:   "bigint unsigned",
		childType:    "int",
		parentValues: listValues("18446744073709551615", "1"),
		childValues:  listValues("-1", "1", "2147483647"),
	},
	{
		parentType:   "decimal(9,2)",
		childType:    "int zerofill",
		parentValues: listValues("1", "1.5", "2.49"),
		childValues:  listValues("1", "2"),
	},
	{parentType: "bigint", childType: "decimal(25,3)", parentValues: listValues("9007199254740993", "9007199254740992"),
		childValues: listValues("9007199254740993", "1.5")},
	{
		parentType:   "smallint",
		childType:    "year",
		parentValues: listValues("2020", "20", "0", "69"),
		childValues:  listValues("2020", "2069", "0"),
		condition:    "parent.k = child.k + 0",
	},
	{
		parentType:   "int",
		childType:    "bit(9)",
		parentValues: listValues("257", "-1", "600"),
		childValues:  listValues("257", "511"),
		condition:    "parent.k = child.k + 0",
	},
	{
		parentType:   "datetime(6)",
		childType:    "datetime",
		parentValues: listValues("'2020-01-02 03:04:05'", "'2020-01-02 03:04:05.6'"),
		childValues:  listValues("'2020-01-02 03:04:05'", "'2020-01-02 03:04:06'"),
	},
	{
		parentType:   "time",
		childType:    "time(3)",
		parentValues: listValues("'01:00:00'", "'-01:00:00'"),
		childValues:  listValues("'01:00:00'", "'-01:00:00.001'"),
	},
	{
		parentType:   "double",
		childType:    "float",
		parentValues: listValues("0.5", "1234567", "0.50000001"),
		childValues:  listValues("0.5", "1234567"),
	},
	{
		parentType:   "varbinary(4)",
		childType:    "binary(2)",
		parentValues: listValues("X'01'", "X'0100'"),
		childValues:  listValues("X'01'"),
	},
	{
		parentType:   "varchar(9) COLLATE utf8mb4_bin",
		childType:    "varchar(9) COLLATE utf8mb4_general_ci",
		parentValues: listValues("'a'", "'Á'", "'a '", "'b'"),
		childValues:  listValues("'A'"),
		condition:    "parent.k COLLATE utf8mb4_general_ci = child.k",
	},
	{
		parentType:   "varchar(9) COLLATE utf8mb4_general_ci",
		childType:    "char(9) COLLATE utf8mb4_bin",
		parentValues: listValues("'a'", "'A'", "'a '"),
		childValues:  listValues("'a'"),
		condition:    "parent.k COLLATE utf8mb4_bin = child.k",
	},
	{
		parentType:   "varchar(9) COLLATE utf8mb4_bin",
		childType:    "varchar(9) COLLATE latin1_bin",
		parentValues: listValues("'客户'", "'??'", "'é'"),
		childValues:  listValues("'??'", "'é'"),
		condition:    "parent.k = CONVERT(child.k USING utf8mb4) COLLATE utf8mb4_bin",
	},
	{
		parentType:   "varchar(9) COLLATE gbk_bin",
		childType:    "varchar(9) COLLATE utf8mb4_general_ci",
		parentValues: listValues("'客户'", "'?'", "'a'"),
		childValues:  listValues("'客户'", "'😀'", "'A'"),
		condition:    "CONVERT(parent.k USING utf8mb4) COLLATE utf8mb4_general_ci = child.k",
	},
	{
		parentType:   "varchar(9) COLLATE utf8mb4_bin",
		childType:    "enum('b', 'a') COLLATE utf8mb4_general_ci",
		parentValues: listValues("'A'", "'1'", "'c'", "''"),
		childValues:  listValues("'a'", "'b'"),
		condition:    "parent.k COLLATE utf8mb4_general_ci = concat(child.k)",
	},
}

func TestMySQLMixedTypes_MatchInDocuments(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		var schema, pipelines string
		for i, match := range mixedTypeLookups {
			schema += fmt.Sprintf("CREATE TABLE parent_%d (id int PRIMARY KEY, k %s);"+
				"CREATE TABLE child_%[1]d (n int, k %[3]s PRIMARY KEY);",
				i, match.parentType, match.childType)
			schema += insertValues(fmt.Sprint("parent_", i), match.parentValues) +
				insertValues(fmt.Sprint("child_", i), match.childValues)
		}
		f := &fixture{Workspace: testenv.NewWorkspace(t)}
		f.erp = f.AddDatabase("erp", testenv.NewDB(t, server, schema))
		index := f.addIndex()
		for i := range mixedTypeLookups {
			pipelines += fmt.Sprintf("  - {db: erp, table: parent_%d, id: '{id}/%[1]d.', "+
				"index: {db: search, name: %s},"+
				" fields: {id: id}, lookups: [{table: child_%[1]d, match: {k: k}, fields: {n: n}}]}\n", i, index.Name)
		}
		f.WriteJob("documents:\n" + pipelines)
		f.MustRun("backfill")
		for _, statement := range []string{"", "UPDATE child_%d SET n = n + 10", "DELETE FROM child_%d"} {
			if statement != "" {
				for i := range mixedTypeLookups {
					f.erp.Exec(fmt.Sprintf(statement, i))
				}
				f.CatchUp()
			}
			documents := index.ReadDocuments()
			for i, match := range mixedTypeLookups {
				condition := cmp.Or(match.condition, "parent.k = child.k")
				query := fmt.Sprintf(`SELECT id, json_object('id', id, 'n', n)
					FROM parent_%d parent LEFT JOIN child_%[1]d child ON %s`, i, condition)
				for _, row := range f.erp.QueryTable(query) {
					assert.Equal(t, testenv.CanonicalizeJSON(t, row[1]), documents[fmt.Sprintf("%s/%d.", row[0], i)],
						"%s with %s after %q", match.parentType, match.childType, statement)
				}
			}
		}
	})
}

// Here the parent is a PostgreSQL business table, and condition reads the master's text, which is child.k.
var mixedTypeMasters = []mixedTypeMatch{
	{
		parentType:   "smallint",
		childType:    "bigint unsigned",
		parentValues: listValues("-1", "1"),
		childValues:  listValues("18446744073709551615", "1"),
		condition:    "parent.k = child.k::numeric",
	},
	{
		parentType:   "int",
		childType:    "decimal(9,2)",
		parentValues: listValues("1", "2"),
		childValues:  listValues("1", "1.5"),
		condition:    "parent.k = child.k::numeric",
	},
	{
		parentType:   "numeric",
		childType:    "int zerofill",
		parentValues: listValues("1.0", "1.5"),
		childValues:  listValues("1", "2"),
		condition:    "parent.k = child.k::numeric",
	},
	{
		parentType:   "char(4)",
		childType:    "varchar(9)",
		parentValues: listValues("'a'", "'B'"),
		childValues:  listValues("'a'", "'b'"),
		condition:    "parent.k = child.k::bpchar",
	},
	{
		parentType:   "text",
		childType:    "char(9) CHARACTER SET gbk",
		parentValues: listValues("'客户'", "'a'", "'A'", "'A '"),
		childValues:  listValues("'客户'", "'A'"),
		condition:    "parent.k = child.k",
	},
	{parentType: "uuid", childType: "char(36)", parentValues: listValues("'aaaaaaaa-0000-0000-0000-000000000000'"),
		childValues: listValues("'AAAAAAAA-0000-0000-0000-000000000000'"),
		condition:   "parent.k = child.k::uuid"},
	{
		parentType:   "time",
		childType:    "time(3)",
		parentValues: listValues("'01:00:00.5'", "'02:00'"),
		childValues:  listValues("'01:00:00.5'", "'02:00:00.001'"),
		condition:    "parent.k = child.k::time",
	},
	{
		parentType:   "timestamp(0)",
		childType:    "datetime(3)",
		parentValues: listValues("'2020-01-02 03:04:05'", "'2020-01-02 03:04:06'"),
		childValues:  listValues("'2020-01-02 03:04:05'", "'2020-01-02 03:04:05.6'"),
		condition:    "parent.k = child.k::timestamp",
	},
}

// newMixedTypeMasterFixture has a business table parent_N and a master child_N for each match.
func newMixedTypeMasterFixture(t *testing.T, server string, matches []mixedTypeMatch) *fixture {
	var business, master, pipelines string
	for i, match := range matches {
		business += fmt.Sprintf("CREATE TABLE parent_%d (id int PRIMARY KEY, k %s, n int);", i, match.parentType)
		master += fmt.Sprintf("CREATE TABLE child_%d (n int PRIMARY KEY, k %s);", i, match.childType)
		if match.parentValues != nil {
			business += insertValues(fmt.Sprint("parent_", i), match.parentValues)
			master += insertValues(fmt.Sprint("child_", i), match.childValues)
		}
		pipelines += fmt.Sprintf("  - {db: erp, table: parent_%d,"+
			" masters: [{db: mdm, table: child_%[1]d, match: {k: k}, set: {n: n}}]}\n", i)
	}
	f := newFixtureOn(t, testenv.GetBusinessURL(t), business, server, master)
	f.WriteJob("tables:\n" + pipelines)
	return f
}

func TestMySQLMixedTypes_MatchAsMaster(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMixedTypeMasterFixture(t, server, mixedTypeMasters)
		assertMatches := func() {
			for i, match := range mixedTypeMasters {
				masterRows := f.mdm.QueryTable(fmt.Sprintf("SELECT n, CONVERT(k USING utf8mb4) FROM child_%d", i))
				children, err := json.Marshal(masterRows)
				require.NoError(t, err)
				expected := f.erp.QueryRows(fmt.Sprintf(`SELECT id, child.n FROM parent_%d parent
					LEFT JOIN (SELECT r ->> 0, r ->> 1 FROM json_array_elements($1) r) child (n, k) ON %s ORDER BY id`,
					i, match.condition), string(children))
				assert.Equal(t, expected,
					f.erp.QueryRows(fmt.Sprintf("SELECT id, n FROM parent_%d_new ORDER BY id", i)),
					"%s with %s", match.parentType, match.childType)
			}
		}
		f.MustRun("backfill")
		assertMatches()
		for i := range mixedTypeMasters {
			f.mdm.Exec(fmt.Sprintf("UPDATE child_%d SET n = n + 10", i))
		}
		f.CatchUp()
		assertMatches()
	})
}

func TestMySQLMixedTypes_AreRefusedIfIncomparable(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		var matches []mixedTypeMatch
		typePairs := [][2]string{
			{"int", "date"}, {"uuid", "int"}, {"real", "float"}, {"numeric", "double"}, {"jsonb", "json"},
			{"timestamptz", "datetime"}, {"timestamp", "timestamp"}, {"date", "datetime"}, {"text", "varbinary(9)"},
		}
		for _, types := range typePairs {
			matches = append(matches, mixedTypeMatch{parentType: types[0], childType: types[1]})
		}
		output := newMixedTypeMasterFixture(t, server, matches).RequireExit(2, "check").Stderr()
		for i, match := range matches {
			assert.Regexp(t, fmt.Sprintf("table child_%d: k is .*, and cannot be matched with k", i),
				output, "%v", match)
		}
	})
}
