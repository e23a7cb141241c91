package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// typeMatrix is one job with many cases. The schema oracle of the business database receives the same statements as
// the application's tables and the masters, and onesource never sees it.
type typeMatrix struct {
	*fixture
	t                        *testing.T
	cases                    []typeCase
	business, master, oracle *testenv.DB
	stagingDB                *testenv.DB
	documents                *testenv.Index
}

func getServerVersion(t *testing.T, db *testenv.DB) int {
	version, err := strconv.Atoi(db.QueryValue("SHOW server_version_num"))
	require.NoError(t, err)
	return version
}

// soleKeyTypes are the types that make test runs as a key by themselves, besides running every type in a composite key.
// The runs of make test-all, which name a PostgreSQL version, have the others too.
var soleKeyTypes = strings.Fields(`bool int8 numeric float8 text bpchar caseless bytea time timestamptz interval bit
	ints enum enumdomain composite citext ltree`)

// newTypeMatrix takes every jobCount-th case, starting at jobIndex.
func newTypeMatrix(t *testing.T, jobIndex, jobCount int) *typeMatrix {
	f := newCustomFixture(t, userTypes+"CREATE SCHEMA oracle", userTypes)
	f.DisableRaceDetector()
	m := &typeMatrix{fixture: f, t: t, stagingDB: f.addStaging(), documents: f.addIndex()}
	cases := listTypeCases(min(getServerVersion(t, f.erp), getServerVersion(t, f.mdm)))
	if os.Getenv("ONESOURCE_TEST_PG") == "" {
		cases = slices.DeleteFunc(cases, func(c typeCase) bool {
			return len(c.values) == 1 && c.name == c.values[0].name && !slices.Contains(soleKeyTypes, c.name)
		})
	}
	for i, c := range cases {
		if i%jobCount == jobIndex {
			m.cases = append(m.cases, c)
		}
	}
	const session = "SET timezone = 'UTC'; SET search_path = "
	m.business = f.erp.OpenSession(session + "public, ext")
	m.master = f.mdm.OpenSession(session + "public, ext")
	m.oracle = f.erp.OpenSession(session + "oracle, public, ext")
	m.business.Exec("CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'")
	tables := "tables:\n"
	documents := "documents:\n"
	for _, c := range m.cases {
		keys := repeatPattern(c.keys, "k# @")
		values := repeatPattern(c.values, "v# @")
		masterTable := c.expand("CREATE TABLE m_$name (" + keys + ", " + values +
			", label text, n int, PRIMARY KEY ($k))")
		businessTable := c.expand("CREATE TABLE b_$name (" + keys + ", " + repeatPattern(c.keys,
			"r# @") + ", " + values +
			", label text, n int, PRIMARY KEY ($k)); CREATE INDEX ON b_$name ($r)")
		m.master.Exec(masterTable)
		m.business.Exec(businessTable)
		m.oracle.Exec(masterTable + ";" + businessTable)
		if c.hasTrigger {
			m.business.Exec(c.expand(`CREATE TRIGGER keep BEFORE UPDATE ON b_$name FOR EACH ROW
				EXECUTE FUNCTION keep_row()`))
		}
		match := "db: mdm, table: m_$name, match: {" + repeatPattern(c.keys, "r#: k#") + "}"
		tables += c.expand("  - {db: erp, table: b_$name, staging: {db: staging, table: s_$name}, masters: [{" + match +
			", set: {" + repeatPattern(c.values, "v#: v#") + ", label: label}}]}\n")
		id := joinTypes(c.keys, "/", func(n string, _ sqlType) string { return "{k" + n + "}" })
		fields := joinTypes(c.values, ", ", func(n string, d sqlType) string { return "f_" + d.name + ": v" + n })
		documents += c.expand("  - {db: erp, table: b_$name, index: {db: search, name: " + m.documents.Name +
			"}, id: '$name:" + id + "', fields: {n: n, " + fields + "}, lookups: [{" + match +
			", fields: {label: label}}]}\n")
	}
	f.WriteJob(tables + documents)
	return m
}

// write runs a statement template on every master, and another on every business table.
func (m *typeMatrix) write(masterTemplate, businessTemplate string) {
	var masterSQL, businessSQL string
	for _, c := range m.cases {
		masterSQL += c.expand(masterTemplate) + ";\n"
		businessSQL += c.expand(businessTemplate) + ";\n"
	}
	m.master.Exec(masterSQL)
	m.business.Exec(businessSQL)
	m.oracle.Exec(masterSQL + businessSQL)
}

func (m *typeMatrix) findMirror(c typeCase) string {
	return m.business.QueryValue(`SELECT oid::regclass::text FROM pg_class
		WHERE relnamespace = 'onesource'::regnamespace AND obj_description(oid, 'pg_class') ~ $1`, `\.m_`+c.name+`\M`)
}

// assertRows compares the text of whole rows, which tells 1.0 from 1.00.
func (m *typeMatrix) assertRows(label, expected, actual string) {
	m.t.Helper()
	expectedRows := m.business.QueryRows("SELECT q::text FROM (" + expected + ") q")
	require.NotEmpty(m.t, expectedRows, label)
	assert.ElementsMatch(m.t, expectedRows, m.business.QueryRows("SELECT q::text FROM ("+actual+") q"), label)
}

// formatStagingValue is SQL for the text that the staging server must print for a value.
func formatStagingValue(column string, columnType sqlType) string {
	switch columnType.name {
	case "bool":
		return column + "::int"
	case "float4", "float8":
		return column + "::text::float8 + 0"
	case "time", "time3":
		return "to_char(" + column + " - '00:00'::time, 'HH24:MI:SS.US')"
	case "timestamp", "timestamptz":
		return "to_char(" + column + ", 'YYYY-MM-DD HH24:MI:SS.US')"
	case "bytea":
		return column
	}
	return "CASE WHEN num_nulls(" + column + ") = 0 THEN concat(" + column + ") END"
}

// formatDocumentValue is SQL for the JSON that a document must hold for a value.
func formatDocumentValue(column string, columnType sqlType) string {
	asJSON := "bool int2 int4 int8 numeric decimal float4 float8 numdomain date timestamp json jsonb"
	switch {
	case columnType.name == "bytea":
		return "to_json(encode(" + column + ", 'base64'))"
	case columnType.name == "timestamptz":
		return "replace(to_json(" + column + ")::text, '+00:00', 'Z')::json"
	case strings.HasSuffix(columnType.declared, "[]"), slices.Contains(strings.Fields(asJSON), columnType.name):
		return "to_json(" + column + ")"
	}
	return "CASE WHEN num_nulls(" + column + ") = 0 THEN to_json(concat(" + column + ")) END"
}

// assertTargets compares every target with the oracle. The corrected tables have the suffix.
// The application's tables must equal the rule if they are the corrected ones, and the oracle's own otherwise.
func (m *typeMatrix) assertTargets(step, suffix string) {
	m.t.Helper()
	expectedDocuments := map[string]string{}
	for _, c := range m.cases {
		label := step + ": " + c.name + ": "
		rule := c.buildRule("oracle.b_" + c.name)
		liveRows := "TABLE oracle.b_" + c.name
		if suffix == "" {
			liveRows = rule
		} else {
			m.assertRows(label+"shadow table", rule, "TABLE b_"+c.name+suffix)
		}
		m.assertRows(label+"live table", liveRows, "TABLE b_"+c.name)

		mirrored := repeatPattern(slices.Concat(c.keys, c.values, []sqlType{{}}), "c#")
		m.assertRows(label+"mirror", c.expand("SELECT $k, $v, label FROM oracle.m_$name"),
			"SELECT "+mirrored+" FROM "+m.findMirror(c))

		listStaged := func(prefix string, types []sqlType) string {
			return joinTypes(types, ", ", func(n string, d sqlType) string { return formatStagingValue(prefix+n, d) })
		}
		staged := "SELECT " + listStaged("k", c.keys) + ", " + listStaged("r",
			c.keys) + ", " + listStaged("v", c.values)
		assert.ElementsMatch(m.t, m.business.QueryRows(staged+", label, n FROM ("+rule+") q"),
			m.stagingDB.QueryRows("SELECT * FROM s_"+c.name), label+"staging table")

		id := joinTypes(c.keys, " || '/' || ", func(n string, _ sqlType) string {
			if len(c.keys) == 1 {
				return "concat(b.k1)"
			}
			return `replace(replace(concat(b.k` + n + `) COLLATE "C", '\', '\\'), '/', '\/')`
		})
		fields := joinTypes(c.values, ", ", func(n string, d sqlType) string {
			return "'f_" + d.name + "', " + formatDocumentValue("b.v"+n, d)
		})
		query := "SELECT " + id + ", json_build_object('n', b.n, 'label', m.label, " + fields + ")::text"
		for _, row := range m.business.QueryTable(query + c.buildJoin("("+liveRows+")")) {
			expectedDocuments[c.name+":"+row[0]] = testenv.CanonicalizeJSON(m.t, row[1])
		}
	}
	actualDocuments := m.documents.ReadDocuments()
	for id, expected := range expectedDocuments {
		assert.Equal(m.t, expected, actualDocuments[id], "%s: document %s", step, id)
		delete(actualDocuments, id)
	}
	assert.Empty(m.t, actualDocuments, "%s: extra documents", step)
	if m.t.Failed() {
		m.t.Fatal(m.listRejectedRows())
	}
}

// saveTargets returns a function that restores the current contents of every target, bypassing onesource.
func (m *typeMatrix) saveTargets() (restore func()) {
	var restoreBusiness, restoreStaging, restoreIndex string
	for _, c := range m.cases {
		for i, table := range []string{"b_" + c.name + "_new", m.findMirror(c)} {
			saved := fmt.Sprint("oracle.saved_", c.name, "_", i)
			m.business.Exec("CREATE TABLE " + saved + " AS TABLE " + table)
			restoreBusiness += "DELETE FROM " + table + "; INSERT INTO " + table + " TABLE " + saved + ";"
		}
		m.stagingDB.Exec(c.expand(`CREATE TABLE saved_$name LIKE s_$name;
			INSERT INTO saved_$name SELECT * FROM s_$name`))
		restoreStaging += c.expand("DELETE FROM s_$name; INSERT INTO s_$name SELECT * FROM saved_$name;")
	}
	for id, document := range m.documents.ReadDocuments() {
		restoreIndex += `{"index": {"_id": ` + strconv.Quote(id) + "}}\n" + document + "\n"
	}
	return func() {
		m.business.Exec(restoreBusiness)
		m.stagingDB.Exec(restoreStaging)
		m.documents.Request(http.MethodPost, "/_delete_by_query?refresh=true", `{"query": {"match_all": {}}}`)
		require.Contains(m.t, m.documents.Request(http.MethodPost, "/_bulk?refresh=true", restoreIndex),
			`"errors":false`)
	}
}

func TestTypeMatrix_ListsEveryBuiltInType(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t, testenv.GetBusinessURL(t), userTypes)
	var columns []string
	for _, columnType := range sqlTypes {
		if columnType.minVersion <= getServerVersion(t, db) {
			columns = append(columns, "c_"+columnType.name+" "+columnType.declared)
		}
	}
	db.Exec("CREATE TABLE listed (" + strings.Join(columns, ", ") + ")")
	// The others are internal to indexes and statistics, and accept no input.
	db.RequireRows(`SELECT typname FROM pg_type
		WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typarray <> 0
		  AND typname <> 'gtsvector' AND oid NOT IN (SELECT atttypid FROM pg_attribute
		  WHERE attrelid = 'listed'::regclass)`)
}

func TestTypeMatrix_EveryTargetIsExact(t *testing.T) {
	t.Parallel()
	// Verifying one target polls the schema of all the job's tables, so a few jobs are quicker than one.
	const jobCount = 4
	for _, jobIndex := range selectVariants(t, 0, 1, 2, 3) {
		t.Run(fmt.Sprint("job ", jobIndex), func(t *testing.T) { newTypeMatrix(t, jobIndex, jobCount).runSteps() })
	}
}

func TestTypeMatrix_PolledMaster_EveryTargetIsExact(t *testing.T) {
	skipIfSampled(t)
	t.Parallel()
	const jobCount = 4
	for jobIndex := range jobCount {
		t.Run(fmt.Sprint("job ", jobIndex), func(t *testing.T) {
			m := newTypeMatrix(t, jobIndex, jobCount)
			m.pollMaster()
			m.runSteps()
		})
	}
}

// runSteps addresses rows by n. Boolean has two values only, so its third row is never inserted.
func (m *typeMatrix) runSteps() {
	t := m.t
	m.write(`INSERT INTO m_$name
		VALUES ($key0, $value0, 'one', 1), ($key1, $value1, 'two', 2), ($key2, $value2, 'three', 3)
	         ON CONFLICT DO NOTHING`,
		`INSERT INTO b_$name VALUES ($key0, $key4, $value3, 'own', 1), ($key1, $key1, $value4, 'own', 2),
		                            ($key2, $key3, $value1, 'own', 3) ON CONFLICT DO NOTHING`)
	m.MustRun("backfill")
	m.assertTargets("backfill", "_new")
	restoreTargets := m.saveTargets()

	m.write(`UPDATE m_$name SET ($v, label) = ($value4, 'respelled') WHERE n = 1; DELETE FROM m_$name WHERE n = 2`,
		`UPDATE b_$name SET n = 11 WHERE n = 1; DELETE FROM b_$name WHERE n = 2`)
	m.CatchUp()
	m.assertTargets("update and delete", "_new")

	m.write(`UPDATE m_$name SET ($k) = ROW($key4) WHERE n = 1; UPDATE m_$name SET ($k) = ROW($key3) WHERE n = 3;
	         INSERT INTO m_$name VALUES ($key1, $value3, 'new', 4)`,
		`UPDATE b_$name SET ($k) = ROW($key4) WHERE n = 11; UPDATE b_$name SET ($k) = ROW($key3) WHERE n = 3;
		 INSERT INTO b_$name VALUES ($key1, $key1, $value0, 'own', 4)`)
	m.CatchUp()
	m.assertTargets("key update and insert", "_new")

	restoreTargets()
	type targetResult struct {
		Target, Kind          string
		Differences, Repaired int
	}
	results := testenv.DecodeOutput[struct{ Targets []targetResult }](m.MustRun("verify --repair --json")).Targets
	m.assertTargets("repair", "_new")
	assert.Len(t, results, 4*len(m.cases))
	for _, v := range results {
		// Repairing a mirror also repairs some rows of its downstream targets before they are verified.
		assert.True(t, v.Differences == 0 && (v.Repaired > 0 || v.Kind != "mirror"), "%+v", v)
	}

	longPause := m.allowLongPause()
	m.MustRun("cutover --all" + longPause)
	m.write(`UPDATE m_$name SET ($v, label) = ($value0, 'live') WHERE n = 1;
	         UPDATE m_$name SET ($v, label) = ($value2, 'live') WHERE n > 1`,
		`DELETE FROM b_$name WHERE n = 4;
			INSERT INTO b_$name VALUES ($key2, $key0, $value1, 'own', 5) ON CONFLICT DO NOTHING`)
	m.CatchUp()
	m.assertTargets("live", "")

	m.write("", `UPDATE b_$name SET ($k) = ROW($key0) WHERE n = 11; UPDATE b_$name SET ($k) = ROW($key1) WHERE n = 3`)
	m.MustRun("rollback --all" + longPause)
	m.CatchUp()
	m.assertTargets("rollback", "_new")
	assert.Empty(t, m.listRejectedRows())
}
