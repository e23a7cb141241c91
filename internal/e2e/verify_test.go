package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestVerify_RepairsDifferencesThatWeakChecksumsMiss(t *testing.T) {
	f := newFixture(t)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	targets := []struct {
		db          *testenv.DB
		kind, table string
	}{
		{db: f.erp, kind: "new table ", table: "orders_new"},
		{db: staging, kind: "staging ", table: "orders_c"},
	}
	corruptions := []struct {
		sql      string
		expected []string
	}{
		{
			sql:      "UPDATE $ SET tax_no = CASE id WHEN 1 THEN 'T3' ELSE 'T1' END WHERE id IN (1, 3)",
			expected: []string{"1 different [{tax_no T1 T3}]", "3 different [{tax_no T3 T1}]"},
		},
		{
			sql:      "UPDATE $ SET amount = 1 WHERE id IN (1, 2)",
			expected: []string{"1 different [{amount 0 1}]", "2 different [{amount 0 1}]"},
		},
		{sql: "UPDATE $ SET id = 77 WHERE id = 5", expected: []string{"5 missing", "77 extra"}},
		{sql: "UPDATE $ SET customer_name = NULL WHERE id = 3", expected: []string{"3 different [{customer_name  }]"}},
	}
	for _, corruption := range corruptions {
		for _, target := range targets {
			target.db.Exec(strings.ReplaceAll(corruption.sql, "$", target.table))
			actual := f.listDifferences()
			for _, expected := range corruption.expected {
				assert.Contains(t, actual, target.kind+expected)
			}
			f.MustRun("verify --repair")
			f.erp.RequireRows(selectOwnedValues("orders_new"), correctedRows...)
			staging.RequireRows(selectOwnedValues("orders_c"), correctedRows...)
		}
	}

	mirror := f.erp.QueryValue(`SELECT schemaname || '.' || tablename FROM pg_tables
		WHERE tablename ~ '_m[0-9a-f]{10}$'`)
	f.erp.Exec("UPDATE " + mirror + " SET c2 = 'wrong' WHERE c1 = 1; UPDATE orders SET amount = 0")
	assert.Equal(t, []string{"mirror 1 different [{name Ann wrong}]"}, f.listDifferences())
	assert.Contains(t, f.RequireExit(3, "cutover").Stderr(), "verify --repair")
	f.MustRun("verify --repair")
	staging.RequireRows(selectOwnedValues("orders_c"), correctedRows...)
}

func TestVerify_HasNoFalsePositivesOrNegativesUnderLoad(t *testing.T) {
	f := newFixture(t)
	f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	f.StartStream()
	stop := startBackgroundLoad(t, func(n int) error {
		if n%5 == 0 {
			return f.mdm.TryExec("UPDATE customer SET name = $1 WHERE id = 1", fmt.Sprint("n", n))
		}
		return f.erp.TryExec(fmt.Sprintf(`UPDATE orders SET amount = amount + 1 WHERE id <= 2;
			DELETE FROM orders WHERE id > 5;
			INSERT INTO orders VALUES (%d, 1)`, 6+n%3))
	})
	f.MustRun("verify", "verify", "verify")
	// The trigger corrupts the row each time that the stream writes it.
	f.erp.Exec(`CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.tax_no := 'spoilt';
		RETURN NEW; END $$;
		CREATE TRIGGER spoil BEFORE UPDATE ON orders_new FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION spoil()`)
	f.erp.WaitForRows("SELECT tax_no FROM orders_new WHERE id = 2", "spoilt")
	actual := f.listDifferences()
	require.Len(t, actual, 1)
	assert.Contains(t, actual[0], "{tax_no own spoilt}")
	f.erp.Exec("DROP TRIGGER spoil ON orders_new")
	f.MustRun("cutover", "verify", "verify")
	stop()
}

func TestVerify_ComparesStoredDocumentFields(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		"excludes": ", mappings: {_source: {excludes: [name, '*.color']}}",
		"includes": ", mappings: {_source: {includes: [pri*]}}",
		"disabled": ", mappings: {_source: {enabled: false}}",
		"pipeline": ", settings: {default_pipeline: NAME}",
	}
	for name, indexKeys := range selectNamedVariants(t, cases) {
		t.Run(name, func(t *testing.T) {
			f := newItemFixture(t)
			f.erp.Exec("ALTER TABLE item ALTER price TYPE numeric(30, 2)")
			f.erp.Exec("INSERT INTO item VALUES (3, 'x', 9007199254740993.10)")
			f.putClusterObject("_ingest/pipeline", `{"processors": [
				{"set": {"field": "ingested_at", "value": "{{_ingest.timestamp}}"}}, {"lowercase": {"field": "name"}},
				{"drop": {"if": "ctx.id == 3"}}]}`)
			f.writeJob(strings.Replace(indexKeys, "NAME", f.index.Name, 1), "")
			f.MustRun("run --until-caught-up")
			f.index.Request(http.MethodDelete, "/_doc/1", "")
			f.index.Request(http.MethodPut, "/_doc/2", `{"id": 2, "name": "7", "price": 21, "extra": null}`)
			f.index.Request(http.MethodPut, "/_doc/9", `{"name": "x"}`)
			expected := []string{"index 1 missing", "index 2 different [{price 20 21}]", "index 9 extra"}
			if name == "disabled" {
				expected = []string{expected[0], expected[2]}
			}
			assert.Equal(t, expected, f.listDifferences())
			f.MustRun("verify --repair")

			// A full resync must also rewrite the fields that it cannot compare.
			f.erp.Exec("ALTER TABLE item ALTER name TYPE text USING name || ' renamed'")
			f.CatchUp()
			f.requireHitCount(`{"bool": {"must": [{"match": {"name": "renamed"}}, {"range": {"id": {"lt": 3}}}]}}`, 2)
		})
	}
}

func TestVerifyReport_EscapesHTML(t *testing.T) {
	f := newFixture(t)
	f.mdm.Exec("UPDATE customer SET tax_no = 'far too long' WHERE id = 2")
	f.MustRun("backfill")
	f.erp.Exec("UPDATE orders_new SET customer_name = '<script>x</script>' WHERE id = 1")
	f.RequireExit(3, "verify", "--report", "page.html")
	page := f.ReadFile("page.html")
	expectedFragments := []string{
		"Rows that differ: 1.", "&lt;script&gt;x", ">Ann<", "too long for character varying(8)", "<rect",
		"due at cutover",
	}
	for _, expected := range expectedFragments {
		assert.Contains(t, page, expected)
	}
	assert.NotRegexp(t, `<script|src=|href=|ZgotmplZ`, page)
}
