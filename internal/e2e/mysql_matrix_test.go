package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// mysqlMatrix has two tables for each type. In single_N the type is the key, and in composite_N it is part of the key.
// In both, k is a match column, v is a value, g numbers the row's first sample,
// and n shows which version of the row it is.
type mysqlMatrix struct {
	t      *testing.T
	source *testenv.DB
	types  []mysqlType
	// version is SQL for the n that targets are expected to have.
	version string
}

var matrixTables = []string{"single", "composite"}

// newMySQLMatrix creates the tables, with the first three samples in each.
func newMySQLMatrix(t *testing.T, server string) *mysqlMatrix {
	source := testenv.NewDB(t, server, "")
	types := selectFraction(t, listMySQLTypes(source), 4)
	m := &mysqlMatrix{t: t, source: source, types: types, version: "n % 1000"}
	for i, columnType := range m.types {
		keys := []string{columnType.keyPart, "g, " + columnType.keyPart}
		if columnType.keyPart == "" {
			keys = []string{"g", "g"}
		}
		for j, table := range matrixTables {
			source.Exec(fmt.Sprintf(`CREATE TABLE %s_%d (g int NOT NULL, v %s NULL, k %[3]s NOT NULL, n int,
				PRIMARY KEY (%s));
				INSERT INTO %[1]s_%[2]d VALUES (1, %[5]s, %[5]s, 1), (2, %[6]s, %[6]s, 2), (3, %[7]s, %[7]s, 3)`,
				table, i, columnType.declared, keys[j], columnType.samples[0], columnType.samples[1],
				columnType.samples[2]))
		}
	}
	return m
}

// writeUnlogged makes a change that only a full resync can detect. While targets lack it, they have been kept current
// by the keys in row events alone.
func (m *mysqlMatrix) writeUnlogged() {
	statements := "SET sql_log_bin = 0;"
	for i := range m.types {
		for _, table := range m.listMainTables(i) {
			statements += fmt.Sprintf("UPDATE %s_%d SET n = n + 1000 WHERE g = 1;", table, i)
		}
	}
	m.source.Exec(statements + "SET sql_log_bin = 1")
}

// writeChanges inserts, updates, rekeys and deletes a row in one table of each type.
func (m *mysqlMatrix) writeChanges(table string) {
	statements := "BEGIN;"
	for i, columnType := range m.types {
		statements += fmt.Sprintf(`INSERT INTO %[1]s_%[2]d VALUES (4, %[3]s, %[3]s, 4);
			UPDATE %[1]s_%[2]d SET k = %[4]s, v = %[4]s WHERE g = 3;
			UPDATE %[1]s_%[2]d SET n = 20, v = %[5]s WHERE g = 2;`,
			table, i, columnType.samples[3], columnType.samples[4], columnType.samples[2])
	}
	m.source.Exec(statements + "COMMIT")
}

func (m *mysqlMatrix) updateAll(statement string) {
	statements := "BEGIN;"
	for i := range m.types {
		for _, table := range matrixTables {
			statements += fmt.Sprintf(statement, table+"_"+strconv.Itoa(i)) + ";"
		}
	}
	m.source.Exec(statements + "COMMIT")
}

// runPhases takes a job through each kind of change, and compares its targets with the source after each.
func (m *mysqlMatrix) runPhases(workspace *testenv.Workspace, assertTargets func(phase string)) {
	workspace.MustRun("backfill")
	assertTargets("backfill")
	m.writeUnlogged()
	for _, table := range matrixTables {
		m.writeChanges(table)
		workspace.CatchUp()
		assertTargets("changes to " + table)
	}
	m.updateAll("DELETE FROM %s WHERE g = 2")
	workspace.CatchUp()
	assertTargets("delete")
	workspace.MustRun("verify --repair")
	m.version = "n"
	assertTargets("repair")
}

func TestMySQLTypeMatrix_AsMaster(t *testing.T) {
	testMySQLMasters(t, func(*mysqlMatrix, *fixture) {})
}

func TestMySQLTypeMatrix_AsPolledMaster(t *testing.T) {
	skipIfSampled(t)
	testMySQLMasters(t, func(m *mysqlMatrix, f *fixture) {
		m.version = "n" // a poll also sees the unlogged writes
		f.pollMaster()
	})
}

func testMySQLMasters(t *testing.T, configure func(*mysqlMatrix, *fixture)) {
	forEachMySQL(t, func(t *testing.T, server string) {
		m := newMySQLMatrix(t, server)
		f := &fixture{Workspace: testenv.NewWorkspace(t)}
		f.DisableRaceDetector()
		f.erp = f.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), ""))
		f.mdm = f.AddDatabase("mdm", m.source)
		staging := f.addStaging()
		f.WriteJob("tables:\n" + m.createBusinessTables(f.erp))
		configure(m, f)
		m.runPhases(f.Workspace, func(phase string) { m.assertBusinessTables(phase, f.erp, staging, "_new") })

		f.MustRun("cutover --all" + f.allowLongPause())
		m.updateAll("UPDATE %s SET n = n + 100, v = k")
		f.CatchUp()
		m.assertBusinessTables("live", f.erp, staging, "")
	})
}

const typesPerBusinessTable = 4

// createBusinessTables gives each table a row for each sample, and returns the job file's pipelines.
func (m *mysqlMatrix) createBusinessTables(business *testenv.DB) (pipelines string) {
	for i, columnType := range m.types {
		table := fmt.Sprint("business_", i/typesPerBusinessTable)
		if i%typesPerBusinessTable == 0 {
			business.Exec(fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY);
				INSERT INTO %[1]s SELECT generate_series(1, %d)`,
				table, sampleCount))
			pipelines += fmt.Sprintf("  - db: erp\n    table: %s\n    staging: {db: staging, table: %[1]s}\n"+
				"    masters:\n", table)
		}
		// check refuses to match real with FLOAT, and jsonb with JSON, so these use the conversions that it suggests.
		match := "k"
		matchType := columnType.postgres
		matchValues := m.readSamples(columnType)
		switch columnType.postgres {
		case "real":
			matchType = "float8"
			matchValues = columnType.samples
		case "jsonb":
			match = "CAST(k AS CHAR)"
		}
		business.Exec(fmt.Sprintf(`ALTER TABLE %s ADD k_%d %s, ADD single_v_%[2]d %[4]s, ADD single_n_%[2]d int,
			ADD composite_v_%[2]d %[4]s, ADD composite_n_%[2]d int`, table, i, matchType, columnType.postgres))
		business.Exec(fmt.Sprintf("UPDATE %s SET k_%d = ($1::text[])[id]::%s", table, i, matchType), matchValues)
		for _, master := range matrixTables {
			pipelines += fmt.Sprintf("      - {db: mdm, table: %s_%d, match: {k_%[2]d: %[3]s},"+
				" set: {%[1]s_v_%[2]d: v, %[1]s_n_%[2]d: n}}\n",
				master, i, match)
		}
	}
	return pipelines
}

func (m *mysqlMatrix) readSamples(columnType mysqlType) []string {
	session := m.source.OpenSession("CREATE TEMPORARY TABLE samples (g serial, k " + columnType.declared + ");" +
		"INSERT INTO samples (k) VALUES (" + strings.Join(columnType.samples, "), (") + ")")
	defer session.Exec("DROP TEMPORARY TABLE samples")
	return session.QueryRows("SELECT " + columnType.formatOracle("k") + " FROM samples ORDER BY g")
}

// assertBusinessTables has PostgreSQL join each business table with the rows that the source's own SQL gives.
func (m *mysqlMatrix) assertBusinessTables(phase string, business, staging *testenv.DB, suffix string) {
	for i, columnType := range m.types {
		table := fmt.Sprint("business_", i/typesPerBusinessTable)
		for _, master := range matrixTables {
			label := fmt.Sprintf("%s: %s key of type %s", phase, master, columnType.declared)
			masterRows := m.readJSON(m.source, fmt.Sprintf("SELECT %s, %s, %s FROM %s_%d",
				columnType.formatOracle("k"), columnType.formatOracle("v"), m.version, master, i))
			expected := business.QueryRows(fmt.Sprintf(`SELECT id, m.v::%s::text, m.n FROM %s
				LEFT JOIN %s m (k, v, n) ON k_%d::%[1]s = m.k::%[1]s ORDER BY id`,
				columnType.getComparisonType(), table, jsonRows, i), masterRows)
			require.GreaterOrEqual(m.t, strings.Count(strings.Join(expected, "\n"), "NULL|NULL"), 1, label)
			value := fmt.Sprintf("%s_v_%d", master, i)
			version := fmt.Sprintf("%s_n_%d", master, i)
			assert.Equal(m.t, expected,
				business.QueryRows(fmt.Sprintf("SELECT id, %s::%s::text, %s FROM %s ORDER BY id",
					value, columnType.getComparisonType(), version, table+suffix)), label)

			stagedOracle := newMySQLType("", columnType.postgres).formatOracle(value)
			stagedRows := m.readJSON(staging, fmt.Sprintf("SELECT id, %s, %s FROM %s", stagedOracle, version, table))
			assert.Equal(m.t, expected,
				business.QueryRows(fmt.Sprintf("SELECT id, v::%s::text, n FROM %s s (id, v, n) ORDER BY id",
					columnType.getComparisonType(), jsonRows), stagedRows), "staging, "+label)
		}
	}
	require.False(m.t, m.t.Failed())
}

// jsonRows is a PostgreSQL subquery over the result of readJSON.
const jsonRows = "(SELECT r ->> 0, r ->> 1, r ->> 2 FROM json_array_elements($1) r)"

// readJSON returns a result of three columns as an array of arrays.
func (m *mysqlMatrix) readJSON(db *testenv.DB, query string) string {
	rows, err := db.Pool.QueryContext(m.t.Context(), query)
	require.NoError(m.t, err, query)
	defer rows.Close()
	table := [][3]*string{}
	for rows.Next() {
		var row [3]*string
		require.NoError(m.t, rows.Scan(&row[0], &row[1], &row[2]))
		table = append(table, row)
	}
	require.NoError(m.t, rows.Err())
	text, err := json.Marshal(table)
	require.NoError(m.t, err)
	return string(text)
}

// getComparisonType is a PostgreSQL type in which equal values have equal text.
func (t mysqlType) getComparisonType() string {
	if t.postgres == "numeric" {
		return "numeric(65, 30)"
	}
	return t.postgres
}

// listMainTables returns the tables of type i that are repaired, and are roots of documents. To keep the jobs short, a
// composite table is among them only for the first type of each family.
func (m *mysqlMatrix) listMainTables(i int) []string {
	if slices.IndexFunc(m.types, func(other mysqlType) bool { return other.postgres == m.types[i].postgres }) == i {
		return matrixTables
	}
	return matrixTables[:1]
}
