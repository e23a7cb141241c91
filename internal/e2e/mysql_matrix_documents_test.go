package e2e

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
	"onesource/internal/testenv"
)

func TestMySQLTypeMatrix_AsDocuments(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		m := newMySQLMatrix(t, server)
		f := &fixture{Workspace: testenv.NewWorkspace(t)}
		f.DisableRaceDetector()
		f.erp = f.AddDatabase("erp", m.source)
		index := f.addIndex()
		pipelines := "documents:\n"
		for i, columnType := range m.types {
			ids := []string{"{k}", "{g},{k}"}
			if columnType.keyPart == "" {
				ids = []string{"{g}", "{g}"}
			}
			children := []string{
				"nested: [{field: nested, table: composite_%d",
				"lookups: [{field: lookup, table: single_%d",
			}
			for j, table := range m.listMainTables(i) {
				pipelines += fmt.Sprintf(`  - {db: erp, table: %s_%d, id: "%s/%[1]s_%[2]d.", `+
					`index: {db: search, name: %[4]s},`+
					` fields: {g: g, n: n, v_%[2]d: v}, %[5]s, match: {k: k}, fields: {n: n}}]}`+"\n",
					table, i, ids[j], index.Name, fmt.Sprintf(children[j], i))
			}
		}
		f.WriteJob(pipelines)
		m.runPhases(f.Workspace, func(phase string) { m.assertDocuments(phase, index) })
		m.assertChunks()
	})
}

// assertDocuments compares the index with a join by the source's own SQL.
func (m *mysqlMatrix) assertDocuments(phase string, index *testenv.Index) {
	actual := map[string][]string{}
	for id, text := range index.ReadDocuments() {
		table := strings.TrimSuffix(id[strings.LastIndexByte(id, '/')+1:], ".")
		_, number, _ := strings.Cut(table, "_")
		i, err := strconv.Atoi(number)
		require.NoError(m.t, err)
		var document struct {
			G, N   int
			Nested []struct{ N int }
			Lookup *struct{ N int }
		}
		var fields map[string]json.RawMessage
		require.NoError(m.t, json.Unmarshal([]byte(text), &document))
		require.NoError(m.t, json.Unmarshal([]byte(text), &fields))
		if document.Lookup != nil {
			document.Nested = append(document.Nested, *document.Lookup)
		}
		value := m.normalizeValue(m.types[i], string(fields["v_"+number]))
		actual[table] = append(actual[table],
			fmt.Sprintf("%d|%d|%v|%s", document.G, document.N, document.Nested, value))
	}
	for i, columnType := range m.types {
		for j, table := range m.listMainTables(i) {
			var expected []string
			for _, row := range m.source.QueryTable(
				fmt.Sprintf(`SELECT g, %s, (SELECT coalesce(concat('{', max(%[1]s), '}'), '')
				FROM %[2]s_%[3]d child WHERE child.k = parent.k), %[4]s FROM %[5]s_%[3]d parent`,
					m.version, matrixTables[1-j], i, columnType.formatOracle("v"), table)) {
				value := m.normalizeValue(columnType, m.formatJSON(columnType, row[3]))
				expected = append(expected, fmt.Sprintf("%s|%s|[%s]|%s", row[0], row[1], row[2], value))
			}
			documents := actual[fmt.Sprintf("%s_%d", table, i)]
			slices.Sort(expected)
			slices.Sort(documents)
			assert.Equal(m.t, expected, documents, "%s: %s key of type %s", phase, table, columnType.declared)
		}
	}
	require.False(m.t, m.t.Failed())
}

// formatJSON gives the oracle's text the JSON form that docs/documents.md specifies.
func (m *mysqlMatrix) formatJSON(columnType mysqlType, text string) string {
	switch columnType.postgres {
	case "bigint", "numeric", "real", "float8", "jsonb":
		return text
	case "bytea":
		raw, err := hex.DecodeString(text[len(`\x`):])
		require.NoError(m.t, err)
		text = base64.StdEncoding.EncodeToString(raw)
	case "timestamp", "timestamptz":
		layout := "2006-01-02T15:04:05.999999"
		if columnType.postgres == "timestamptz" {
			layout += "Z"
		}
		parsed, err := time.Parse(time.DateTime, strings.TrimSuffix(text, "+00"))
		require.NoError(m.t, err)
		text = parsed.Format(layout)
	}
	quoted, err := json.Marshal(text)
	require.NoError(m.t, err)
	return string(quoted)
}

// normalizeValue gives equal JSON values equal text.
func (m *mysqlMatrix) normalizeValue(columnType mysqlType, text string) string {
	switch columnType.postgres {
	case "real":
		number, err := strconv.ParseFloat(text, 32)
		require.NoError(m.t, err)
		return fmt.Sprint(number)
	case "bigint", "numeric", "float8":
		number, isNumber := new(big.Float).SetPrec(512).SetString(text)
		require.True(m.t, isNumber, text)
		return number.Text('g', 70)
	}
	return testenv.CanonicalizeJSON(m.t, text)
}

// assertChunks plans and reads chunks directly, as a job takes a second for each of its smallest chunks.
func (m *mysqlMatrix) assertChunks() {
	address, err := url.Parse(m.source.URL)
	require.NoError(m.t, err)
	db := mysql.Open(&config.Database{Name: "source", ParsedURL: address})
	defer db.Close()
	for i, columnType := range m.types {
		if columnType.keyPart == "" {
			continue
		}
		// With one value of g, the type's column decides the bounds of a composite key too.
		m.source.Exec(fmt.Sprintf(`INSERT INTO single_%d VALUES (2, NULL, %s, 2), (5, NULL, %s, 5);
			INSERT INTO composite_%[1]d VALUES (1, NULL, %[2]s, 2), (1, NULL, %[3]s, 5);
			UPDATE composite_%[1]d SET g = 1`,
			i, columnType.samples[1], columnType.samples[2]))
		for _, name := range matrixTables {
			table, err := db.DescribeTable(m.t.Context(), fmt.Sprintf("%s_%d", name, i))
			require.NoError(m.t, err)
			assert.ElementsMatch(m.t, m.source.QueryRows("SELECT n FROM "+table.SQL), readInChunks(m.t, db, table),
				"%s key of type %s", name, columnType.declared)
		}
	}
}

// readInChunks returns column n of each row, from chunks of one row.
func readInChunks(t *testing.T, db *mysql.DB, table *schema.Table) (versions []string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	chunks, err := target.Limits{}.PlanChunks(ctx, db, table, 1)
	require.NoError(t, err, table.Columns)
	column, err := table.FindColumn("n")
	require.NoError(t, err)
	query := source.Query{Table: table, Columns: []schema.Column{column}}
	for _, keys := range schema.MakeKeyRanges(chunks.Bounds) {
		collect := func(row schema.Row) error {
			versions = append(versions, string(row[0]))
			return nil
		}
		require.NoError(t, db.ReadRows(ctx, query, source.Filter{KeyRange: keys}, collect))
	}
	return versions
}
