package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// businessMatrix has a business table and a master for each type. In the business table the type is that of the key
// column id, the match column k and the owned column v. The table samples_N numbers the type's samples from 1.
type businessMatrix struct {
	*fixture
	staging *testenv.DB
	types   []mysqlType
}

// matrixVariant is one job, which has every matrixGroupCount-th type.
type matrixVariant struct {
	group        int
	getMasterURL func(testenv.TestingT) string
	isPolled     bool
}

const matrixGroupCount = 8

// listMatrixVariants gives each type a PostgreSQL master and a MySQL or MariaDB one. One of the two jobs polls.
func listMatrixVariants() map[string]matrixVariant {
	variants := map[string]matrixVariant{}
	for group := range matrixGroupCount {
		engine := []string{"MariaDB", "MySQL"}[group/2%2]
		variants[fmt.Sprint(group, " from PostgreSQL")] = matrixVariant{
			group: group, getMasterURL: testenv.GetMasterURL, isPolled: group%2 == 1,
		}
		variants[fmt.Sprint(group, " from ", engine)] = matrixVariant{
			group: group, getMasterURL: mysqlURLGetters[engine], isPolled: group%2 == 0,
		}
	}
	return variants
}

func TestMySQLTypeMatrix_AsBusinessTable(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		for name, variant := range selectNamedVariants(t, listMatrixVariants()) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				newBusinessMatrix(t, server, variant).runPhases()
			})
		}
	})
}

func newBusinessMatrix(t *testing.T, server string, variant matrixVariant) *businessMatrix {
	m := &businessMatrix{fixture: newFixtureOn(t, server, "", variant.getMasterURL(t), "")}
	m.DisableRaceDetector()
	m.staging = m.AddDatabase("staging", testenv.NewDB(t, server, ""))
	for i, columnType := range listMySQLTypes(m.erp) {
		if i%matrixGroupCount == variant.group && m.hasMasterType(columnType) {
			m.types = append(m.types, columnType)
		}
	}
	pipelines := "tables:\n"
	for i, columnType := range m.types {
		m.createBusinessTable(i)
		m.createMaster(i)
		match := "k"
		if columnType.keyPart == "" || strings.HasPrefix(columnType.samples[0], "ST_") {
			match = "g"
		}
		pipelines += fmt.Sprintf("  - {db: erp, table: business_%d, staging: {db: staging, table: business_%[1]d},"+
			" masters: [{db: mdm, table: master_%[1]d, match: {%s: %[2]s}, set: {v: v}}]}\n", i, match)
	}
	if variant.isPolled {
		m.Databases["erp"] = formatPolled(m.erp.URL, "1h")
		m.Databases["mdm"] = formatPolled(m.mdm.URL, "1h")
	}
	m.WriteJob(pipelines)
	return m
}

func (m *businessMatrix) hasMasterType(columnType mysqlType) bool {
	isSame := func(other mysqlType) bool { return other.declared == columnType.declared }
	return !m.mdm.IsMySQL() || slices.ContainsFunc(listMySQLTypes(m.mdm), isSame)
}

// createBusinessTable gives row g the sample g as its key and match value, and the sample g+1 as its original value.
// The key is composite if the master is on PostgreSQL.
func (m *businessMatrix) createBusinessTable(i int) {
	columnType := m.types[i]
	key := strings.Replace(columnType.keyPart, "k", "id", 1)
	if key == "" {
		key = "part"
	} else if !m.mdm.IsMySQL() {
		key += ", part"
	}
	index := ""
	if columnType.keyPart != "" {
		index = ", INDEX (" + columnType.keyPart + ")"
	}
	m.erp.Exec(fmt.Sprintf(`CREATE TABLE samples_%d (number serial, v %s);
		INSERT INTO samples_%[1]d (v) VALUES (%[3]s);
		CREATE TABLE business_%[1]d (label int, g int, part int NOT NULL, id %[2]s NOT NULL, k %[2]s NOT NULL,
		    v %[2]s NULL, PRIMARY KEY (%[4]s)%[5]s);
		INSERT INTO business_%[1]d SELECT a.number, a.number, a.number, a.v, a.v, b.v
		FROM samples_%[1]d a JOIN samples_%[1]d b ON b.number = a.number + 1`,
		i, columnType.declared, strings.Join(columnType.samples, "), ("), key, index))
}

// createMaster gives row g the sample g as its match value, and the sample g+2 as its value. It has no row 4.
func (m *businessMatrix) createMaster(i int) {
	declared := m.types[i].declared
	if !m.mdm.IsMySQL() {
		declared = m.types[i].postgres
	}
	literals := m.listMasterLiterals(i)
	var rows []string
	for _, g := range []int{1, 2, 3, 5} {
		rows = append(rows, fmt.Sprintf("(%d, %s, %s, %s)",
			g, literals[g-1], literals[(g+1)%sampleCount], literals[(g+2)%sampleCount]))
	}
	m.mdm.Exec(fmt.Sprintf(`CREATE TABLE master_%d (g int PRIMARY KEY, k %s NULL, v %[2]s NULL, next_v %[2]s NULL);
		INSERT INTO master_%[1]d VALUES %[3]s`, i, declared, strings.Join(rows, ", ")))
}

func (m *businessMatrix) listMasterLiterals(i int) (literals []string) {
	if m.mdm.IsMySQL() {
		return m.types[i].samples
	}
	query := fmt.Sprintf("SELECT %s FROM samples_%d ORDER BY number", m.types[i].formatOracle("v"), i)
	for _, text := range m.erp.QueryRows(query) {
		literals = append(literals, quoteLiteral(text))
	}
	return literals
}

func (m *businessMatrix) runPhases() {
	// Each string has the number of the sample that the rows 1 to 4 hold.
	const original, corrected, changed = "2 3 4 5", "3 4 5 5", "4 5 1 3"
	m.MustRun("preview", "backfill")
	m.requireSamples("backfill", original, corrected)
	m.MustRun("cutover --all")
	m.requireSamples("cutover", corrected, corrected)

	for i, columnType := range m.types {
		m.mdm.Exec(fmt.Sprintf("UPDATE master_%d SET v = next_v", i))
		m.erp.Exec(fmt.Sprintf("UPDATE business_%d SET g = 5, k = %s WHERE g = 4", i, columnType.samples[4]))
		// A poll cannot tell a changed key from a new row.
		if !m.isBusinessPolled() {
			m.erp.Exec(fmt.Sprintf("UPDATE business_%d SET part = 9, id = %s WHERE g = 2", i, columnType.samples[4]))
		}
	}
	m.CatchUp()
	m.requireSamples("stream", changed, changed)
	m.MustRun("verify", "history")
	m.erp.RequireRows("SELECT DISTINCT count(*) FROM "+m.formatStateTable("history")+" GROUP BY table_name", "7")
	m.MustRun("rollback --all")
	m.CatchUp()
	m.requireSamples("rollback", original, changed)
}

func (m *businessMatrix) requireSamples(phase, live, staged string) {
	for i, columnType := range m.types {
		label := phase + ": " + columnType.declared
		assert.Equal(m.T, live, m.findSamples(m.erp, i, columnType.formatBytes), label)
		assert.Equal(m.T, staged, m.findSamples(m.staging, i, columnType.formatComparand), "staging, "+label)
	}
	require.False(m.T, m.T.Failed())
}

// findSamples returns the number of the sample that each row of a table in db holds.
func (m *businessMatrix) findSamples(db *testenv.DB, i int, format func(column string) string) string {
	query := fmt.Sprintf("SELECT number FROM %s.business_%d b LEFT JOIN samples_%[2]d s ON %s = %s ORDER BY label",
		db.Name, i, format("b.v"), format("s.v"))
	return strings.Join(m.erp.QueryRows(query), " ")
}

// formatBytes returns SQL that differs for any two stored values of the type.
func (t mysqlType) formatBytes(column string) string {
	if t.postgres == "real" {
		return column + " + 0e0"
	}
	return "CAST(" + column + " AS BINARY)"
}

// formatComparand returns SQL that is equal for a value of the type and its copy in a wider type.
func (t mysqlType) formatComparand(column string) string {
	if t.declared == "double(12,2)" {
		return "CAST(" + column + " AS DECIMAL(12, 2))"
	}
	switch t.postgres {
	case "text", "uuid", "inet", "jsonb", "bytea":
		return "CAST(" + t.formatOracle(column) + " AS BINARY)"
	case "real":
		return "CAST(" + column + " AS FLOAT)"
	default:
		return column
	}
}
