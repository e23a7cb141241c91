package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// matchCase pairs two column types. Values are SQL constants.
type matchCase struct {
	name                 string
	parentDB, parentType string
	childDB, childType   string
	// Each of matching equals the child's value. None of unmatched does, and the child's type may not hold them.
	matching, unmatched []string
	child               string
}

const (
	lowerUUID = "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"
	upperUUID = "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'"
)

func listMatchCases() []matchCase {

	const text = "varchar(40)"

	const binary = "varchar(40) COLLATE utf8mb4_bin"
	const noPad = "varchar(40) COLLATE utf8mb4_0900_ai_ci"
	uuids := listValues(lowerUUID, upperUUID, strings.ReplaceAll(lowerUUID, "-", ""))
	return []matchCase{
		{
			name: "char_child", parentDB: "pg", parentType: text, childDB: "pg", childType: "char(8)",
			matching: listValues("'ab'", "'ab '"), unmatched: listValues("'AB'", "'ab 456789'"), child: "'ab'",
		},
		{
			name: "char_parent", parentDB: "pg", parentType: "char(8)", childDB: "pg", childType: text,
			matching: listValues("'ab'"), unmatched: listValues("'AB'"), child: "'ab '",
		},
		{
			name: "char_text", parentDB: "pg", parentType: "char(8)", childDB: "pg", childType: "text",
			matching: listValues("'ab'"), unmatched: listValues("'AB'"), child: "'ab'",
		},
		{
			name: "char_nopad", parentDB: "pg", parentType: "char(8)", childDB: "mysql", childType: noPad,
			matching: listValues("'ab'", "'AB'"), unmatched: listValues("'a'"), child: "'ab'",
		},
		{
			name: "citext_child", parentDB: "pg", parentType: text, childDB: "pg", childType: "citext",
			matching: listValues("'ab'", "'AB'"), unmatched: listValues("'ab '"), child: "'aB'",
		},
		{
			name: "citext_parent", parentDB: "pg", parentType: "citext", childDB: "pg", childType: text,
			matching: listValues("'ab'"), unmatched: listValues("'AB'"), child: "'ab'",
		},
		{
			name: "icu", parentDB: "pg", parentType: "text", childDB: "pg", childType: "text COLLATE ci",
			matching: listValues("'ab'", "'ÁB'"), unmatched: listValues("'ac'"), child: "'aB'",
		},
		{
			name: "enum", parentDB: "pg", parentType: text, childDB: "pg", childType: "mood",
			matching: listValues("'good'"), unmatched: listValues("'GOOD'", "''"), child: "'good'",
		},
		{
			name: "ltree", parentDB: "pg", parentType: text, childDB: "pg", childType: "ltree",
			matching: listValues("'a.b'"), unmatched: listValues("'a..b'", "'A.b'"), child: "'a.b'",
		},
		{
			name: "uuid_child", parentDB: "pg", parentType: text, childDB: "pg", childType: "uuid",
			matching: append(uuids, "'{"+lowerUUID[1:37]+"}'"), unmatched: listValues("'x'"), child: lowerUUID,
		},
		{
			name: "uuid_parent", parentDB: "pg", parentType: "uuid", childDB: "mysql", childType: text,
			matching: listValues(lowerUUID), unmatched: nil, child: upperUUID,
		},
		{
			name: "uuid_mariadb", parentDB: "pg", parentType: text, childDB: "mariadb", childType: "uuid",
			matching: uuids, unmatched: listValues("'x'"), child: lowerUUID,
		},
		{
			name: "scale_parent", parentDB: "pg", parentType: "numeric", childDB: "pg", childType: "int",
			matching: listValues("50", "50.00"), unmatched: listValues("50.5", "5", "1e30", "'NaN'"), child: "50",
		},
		{
			name: "scale_child", parentDB: "pg", parentType: "int", childDB: "mysql", childType: "decimal(9, 2)",
			matching: listValues("50"), unmatched: listValues("5"), child: "50",
		},
		{
			name: "scale_mysql", parentDB: "mariadb", parentType: "decimal(9, 2)", childDB: "pg", childType: "bigint",
			matching: listValues("50"), unmatched: listValues("50.5"), child: "50",
		},
		{
			name: "accents", parentDB: "pg", parentType: text, childDB: "mysql", childType: noPad,
			matching: listValues("'ab'", "'ÁB'"), unmatched: listValues("'ab '"), child: "'aB'",
		},
		{
			name: "pad_space", parentDB: "pg", parentType: text, childDB: "mariadb", childType: text,
			matching: listValues("'ab'", "'ÁB  '"), unmatched: listValues("' ab'"), child: "'aB '",
		},
		{
			name: "pad_binary", parentDB: "pg", parentType: text, childDB: "mysql", childType: binary,
			matching: listValues("'ab'", "'ab  '"), unmatched: listValues("'AB'"), child: "'ab '",
		},
		{
			name: "expansion", parentDB: "pg", parentType: text, childDB: "mariadb",
			childType: text + " COLLATE utf8mb4_unicode_ci", matching: listValues("'ß'", "'SS '"),
			unmatched: listValues("'s'"), child: "'ss'",
		},
		{
			name: "latin1", parentDB: "pg", parentType: text, childDB: "mysql", childType: text + " CHARSET latin1",
			matching: listValues("'a?'", "'A?'"), unmatched: listValues("'a客'"), child: "'a?'",
		},
		{
			name: "time", parentDB: "pg", parentType: text, childDB: "mariadb", childType: "time(3)",
			matching: listValues("'01:02:03'", "'1:2:3.0'"), unmatched: listValues("'01:02:04'"), child: "'01:02:03'",
		},
		{
			name: "ci_parent", parentDB: "mariadb", parentType: text, childDB: "pg", childType: text,
			matching: listValues("'ab'"), unmatched: listValues("'AB'", "'ab '", `'a\0b'`), child: "'ab'",
		},
		{
			name: "ci_char", parentDB: "mysql", parentType: text, childDB: "pg", childType: "char(8)",
			matching: listValues("'ab'", "'ab '"), unmatched: listValues("'AB'"), child: "'ab'",
		},
		{
			name: "bin_parent", parentDB: "mysql", parentType: binary, childDB: "mysql", childType: text,
			matching: listValues("'ab'", "'AB'"), unmatched: listValues("'ac'"), child: "'aB'",
		},
		{
			name: "zero_date", parentDB: "mysql", parentType: "date", childDB: "pg", childType: "date",
			matching: listValues("'2020-01-02'"), unmatched: listValues("'0000-00-00'"), child: "'2020-01-02'",
		},
	}
}

// Each case has a parent table below the root, which matches a lookup by its key and nested rows by two columns.
func TestMatch_MixedTypesFollowInsertUpdateAndDelete(t *testing.T) {
	t.Parallel()
	f := &fixture{Workspace: testenv.NewWorkspace(t)}
	databases := map[string]*testenv.DB{
		"pg": f.AddDatabase("pg", testenv.NewDB(t, testenv.GetBusinessURL(t), `
			CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE TYPE mood AS ENUM ('good');
			CREATE TABLE root (id int PRIMARY KEY)`)),
		"mysql": f.AddDatabase("mysql",
			testenv.NewDB(t, testenv.GetMySQLURL(t), "")).OpenSession("SET sql_mode = ''"),
		"mariadb": f.AddDatabase("mariadb", testenv.NewDB(t, testenv.GetMariaDBURL(t), "")),
	}
	index := f.addIndex()
	cases := selectFraction(t, listMatchCases(), 2)
	// The PostgreSQL 12 that make test-all installs is built without ICU.
	if databases["pg"].QueryValue("SELECT count(*) FROM pg_collation WHERE collprovider = 'i'") == "0" {
		cases = slices.DeleteFunc(cases, func(c matchCase) bool { return c.name == "icu" })
	} else {
		databases["pg"].Exec(`CREATE COLLATION ci (provider = icu, locale = '@colStrength=primary',
			deterministic = false)`)
	}
	job := "documents:\n  - db: pg\n    table: root\n    index: {db: search, name: " + index.Name + "}\n    lookups:\n"
	rootID := 0
	for _, c := range cases {
		parent := databases[c.parentDB]
		parent.Exec(fmt.Sprintf("CREATE TABLE %s_p (id int PRIMARY KEY, tenant int, k %s)", c.name, c.parentType))
		for _, value := range slices.Concat(c.matching, c.unmatched) {
			rootID++
			databases["pg"].Exec(fmt.Sprintf("INSERT INTO root VALUES (%d)", rootID))
			parent.Exec(fmt.Sprintf("INSERT INTO %s_p VALUES (%d, 7, %s)", c.name, rootID, value))
		}
		databases[c.childDB].Exec(fmt.Sprintf(`CREATE TABLE %s_l (k %s PRIMARY KEY, v int);
			CREATE TABLE %[1]s_n (id int PRIMARY KEY, tenant int, k %[2]s, v int)`, c.name, c.childType))
		job += fmt.Sprintf(`      - {db: %s, table: %s_p, field: %[2]s, match: {id: id},
         lookups: [{db: %s, table: %[2]s_l, match: {k: k}, fields: {one: v}}],
         nested: [{db: %[3]s, table: %[2]s_n, field: many, match: {tenant: tenant, k: k}, value: v}]}
`, c.parentDB, c.name, c.childDB)
	}
	f.WriteJob(job)
	f.MustRun("backfill")

	// The two children change in separate steps, so that neither hides a missed invalidation of the other.
	steps := []struct{ statement, expected string }{
		{statement: "INSERT INTO %s_l VALUES (%s, 1)", expected: `{"many":[],"one":1}`},
		{statement: "INSERT INTO %s_n VALUES (1, 7, %s, 2)", expected: `{"many":[2],"one":1}`},
		{statement: "UPDATE %s_l SET v = 3 WHERE k = %s", expected: `{"many":[2],"one":3}`},
		{statement: "UPDATE %s_n SET v = 4 WHERE k = %s", expected: `{"many":[4],"one":3}`},
		{statement: "DELETE FROM %s_l WHERE k = %s", expected: `{"many":[4],"one":null}`},
		{statement: "DELETE FROM %s_n WHERE k = %s", expected: `{"many":[],"one":null}`},
	}
	for _, step := range steps {
		for _, c := range cases {
			databases[c.childDB].Exec(fmt.Sprintf(step.statement, c.name, c.child))
		}
		f.CatchUp()
		documents := index.ReadDocuments()
		rootID = 0
		for _, c := range cases {
			for i, value := range slices.Concat(c.matching, c.unmatched) {
				rootID++
				expected := step.expected
				if i >= len(c.matching) {
					expected = `{"many":[],"one":null}`
				}
				hasField := strings.Contains(documents[fmt.Sprint(rootID)], `"`+c.name+`":`+expected)
				assert.True(t, hasField, "%s: the document of parent %s does not contain %s after %s", c.name, value,
					expected, step.statement)
			}
		}
	}
	assert.Empty(t, f.listRejectedRows())
}
