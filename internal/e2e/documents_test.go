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

// Every source engine must pass this test.
func TestDocuments_FollowEveryJoinedTable(t *testing.T) {
	t.Parallel()
	for name, server := range sourceURLGetters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newDocumentFixtureOn(t, server(t))
			assert.Contains(t, f.MustRun("preview --key 1").Stdout(), "9007199254740993.10")
			f.MustRun("check", "backfill")
			f.index.RequireDocuments("1$orders", firstOrder, "2$orders", emptyOrder)
			assert.Contains(t, f.index.Request(http.MethodGet, "/_mapping", ""), `"lines":{"type":"nested"`)
			steps := []struct{ write, id, contains, excludes string }{
				{
					write:    "UPDATE line SET order_id = 2 WHERE id = 1",
					id:       "2",
					contains: `"lines":[{"line_no":1,"product":"pen"}]`,
				},
				{
					write:    "UPDATE product SET name = 'ink'",
					id:       "1",
					contains: `"tags":["INK"]`,
					excludes: `"line_no":1`,
				},
				{
					write:    "INSERT INTO buyer VALUES (2, 'b2', 'Bo')",
					id:       "2",
					contains: `"buyer":{"name":"Bo"}`,
					excludes: "pen",
				},
				{write: "UPDATE buyer SET code = 'b9' WHERE id = 1", id: "1", contains: `"buyer":null`},
				{
					write:    "UPDATE line SET line_no = 5 WHERE id = 3",
					id:       "1",
					contains: `"lines":[{"line_no":5,"product":"ink"},{"line_no":2,`,
				},
				{
					write:    "DELETE FROM line WHERE id = 1; DELETE FROM buyer WHERE id = 2",
					id:       "2",
					contains: `"lines":[]`,
					excludes: "Bo",
				},
				{write: "UPDATE tag SET order_id = 2", id: "1", contains: `"tags":[]`},
				{write: "DELETE FROM product", id: "2", contains: `"tags":[null]`},
				{write: "TRUNCATE line", id: "1", contains: `"lines":[]`},
				{
					write: `UPDATE orders SET state = 'void' WHERE id = 1;
						UPDATE orders SET id = 4 WHERE id = 2;
						UPDATE orders SET state = 'open' WHERE id = 3`,
					id:       "4",
					contains: `"id":4`,
				},
			}
			for _, step := range steps {
				f.erp.Exec(step.write)
				f.CatchUp()
				doc := f.index.ReadDocuments()[step.id+"$orders"]
				require.Contains(t, doc, step.contains, step.write)
				require.True(t, step.excludes == "" || !strings.Contains(doc, step.excludes), step.write)
			}
			f.index.RequireDocuments("3$orders", strings.Replace(emptyOrder, "2", "3", 1),
				"4$orders", strings.Replace(emptyOrder, "2", "4", 1))

			expectedDocument := f.index.Request(http.MethodGet, "/_doc/4$orders", "")
			f.erp.Exec("INSERT INTO line VALUES (9, 3, 1, 1)")
			f.MustRun("verify", "status", "teardown")
			assert.Equal(t, expectedDocument, f.index.Request(http.MethodGet, "/_doc/4$orders", ""))
		})
	}
}

func TestReverseIndex_StoresEachChildOnce(t *testing.T) {
	f := newDocumentFixture(t)
	f.erp.Exec(`INSERT INTO orders SELECT n, 'b1', 0, 'open' FROM generate_series(10, 49) n;
		INSERT INTO line SELECT n, 10 + n % 40, 1, 1 FROM generate_series(10, 209) n`)
	f.MustRun("backfill")
	size := "SELECT sum(length(entries)) FROM " + f.formatStateTable("reverse_index")
	before := f.erp.QueryValue(size)
	f.erp.Exec("UPDATE orders SET total = 1 WHERE id % 3 = 0")
	f.MustRun("verify")
	f.erp.RequireRows(size, before)
	writes := []string{
		"DELETE FROM line WHERE id % 5 = 0",
		"UPDATE line SET order_id = 2 WHERE id % 5 = 1",
		"DELETE FROM line",
	}
	for _, write := range writes {
		f.erp.Exec(write)
		f.CatchUp()
		require.Equal(t, buildExpectedDocuments(f.erp), f.index.ReadDocuments())
	}
}

func TestSharedIndex_RepairAndRebuildKeepForeignDocuments(t *testing.T) {
	f := newDocumentFixture(t)
	f.index.Request(http.MethodPut, "", "")
	f.index.Request(http.MethodPut, "/_doc/7", `{"from": "elsewhere"}`)
	f.index.Request(http.MethodPut, "/_doc/8$orders", `{}`)
	productPipeline := "  - {db: erp, table: product, id: '{id}$product', fields: all, index: {db: search, name: " +
		f.index.Name + "}}\n"
	f.WriteJob(f.formatPipeline(strings.Replace(productPipeline, "$product", "", 1)))
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "could collide")
	f.WriteJob(f.formatPipeline(productPipeline))
	f.MustRun("backfill")
	expected := []string{
		"1$orders", firstOrder,
		"2$orders", emptyOrder,
		"1$product", `{"id": 1, "name": "pen"}`,
		"7", `{"from": "elsewhere"}`,
	}
	f.index.RequireDocuments(expected...)

	f.index.Request(http.MethodDelete, "/_doc/1$orders", "")
	f.index.Request(http.MethodPut, "/_doc/2$orders", strings.Replace(emptyOrder, "0.00", "1", 1))
	f.index.Request(http.MethodPut, "/_doc/9$orders", `{}`)
	assert.Equal(t, []string{"index 1 missing", "index 2 different [{total 0.00 1}]", "index 9 extra"},
		f.listDifferences())
	f.MustRun("verify --repair", "backfill --rebuild --only erp.product", "backfill --rebuild")
	f.index.RequireDocuments(expected...)
}

func TestDocuments_RecoverFromEditedIDAndDeletedIndex(t *testing.T) {
	f := newDocumentFixture(t)
	f.MustRun("backfill")
	f.WriteJob(strings.Replace(f.formatPipeline(""), "{id}$orders", "order-{id}", 1))
	f.MustRun("backfill")
	f.index.RequireDocuments("order-1", firstOrder, "order-2", emptyOrder)
	f.index.Request(http.MethodDelete, "*", "")
	f.CatchUp()
	f.CatchUp()
	f.index.RequireDocuments("order-1", firstOrder, "order-2", emptyOrder)
}

func TestDocumentValues_AreExactOrRejected(t *testing.T) {
	f := newCustomFixture(t, edgeCaseSchema+strings.ReplaceAll(edgeCaseRows, "$", "1")+`
		CREATE TABLE named (a text, b text, free jsonb, n text, PRIMARY KEY (a, b));
		INSERT INTO named SELECT 'x-y', 'z', jsonb_object_agg('key' || n, n), '1' FROM generate_series(1, 2000) n;
		INSERT INTO named VALUES ('x', 'y-z', '[1, {"a": 2}]', '2'), (repeat('k', 600), '', NULL, '3'),
		    ('bad', '', NULL, 'not a number'), ('huge', '', NULL, repeat('1', 34000000))`, "")
	index := f.addIndex()
	f.WriteJob(fmt.Sprintf(`documents:
  - {db: erp, table: awkward, id: "{id}$a", fields: all, index: {db: search, name: %s}}
  - {db: erp, table: named, id: "{a}-{b}$n", fields: {free: free, count: n},
     index: {db: search, name: %[1]s, mappings: {properties: {count: {type: long}}}}}
`, index.Name))
	f.MustRun("backfill")
	docs := index.ReadDocuments()
	const expected = `{"id": 1, "ref": 1, "n": 12345678901234567890.123456789012345678900, "d": 9007199254740993.001,
		"f": 0.12345678901234568, "r": 0.1, "big": 9007199254740993, "day": "0001-01-01",
		"at": "2020-06-01T04:00:00.000001Z", "naive": "2020-03-08T02:30:00", "clock": "24:00:00",
		"span": "-1 years +2 days -00:00:01.5", "bin": "AP9cCQ==", "list": ["a", null, "b,\"c"], "mood": "好", "p": 1,
		"j": {"n": 9007199254740993, "n2": 1.0}, "jb": {"n": 12345678901234567890123}, "t": "😀\t\\N\\ 'q'\r\n",
		"ok": true, "u": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "pad": "a   "}`
	assert.Equal(t, testenv.CanonicalizeJSON(t, expected), docs["1$a"])
	assert.Len(t, docs, 3)
	assert.Contains(t, docs, `x\-y-z$n`)
	assert.NotContains(t, index.Request(http.MethodGet, "/_mapping", ""), "key1")
	reasons := f.listRejectedRows()
	assert.Len(t, reasons, 7)
	assert.Contains(t, reasons["index huge,"], "32 MiB")
	assert.Contains(t, reasons["index 2"], "n: NaN")
	assert.Contains(t, reasons["index bad,"], "count")
	assert.Contains(t, reasons["index "+strings.Repeat("k", 600)+","], "512")
	assert.NotContains(t, f.RequireExit(3, "verify").Stderr(), "--repair")
	f.erp.Exec("DELETE FROM awkward WHERE id > 1; UPDATE named SET n = '4', a = left(a, 9)")
	f.MustRun("verify")
	assert.Len(t, index.ReadDocuments(), 6)
}

func TestDocuments_FollowLiveTableAcrossCutoverAndRollback(t *testing.T) {
	t.Parallel()
	for _, mode := range selectVariants(t, cutoverModes...) {
		t.Run(mode, func(t *testing.T) {
			f := newCustomFixture(t, ordersSchema+"DELETE FROM orders WHERE id > 1", customerSchema)
			index := f.addIndex()
			f.WriteJob(ordersPipeline + withMode(mode) + "documents:\n" +
				"  - {db: erp, table: orders, fields: {name: customer_name}, " +
				"index: {db: search, name: " + index.Name + "}, " +
				"lookups: [{db: mdm, table: customer, match: {customer_id: id}, fields: {tax: tax_no}}]}\n")
			f.MustRun("backfill")
			index.RequireDocuments("1", `{"name": "stale", "tax": "T1"}`)
			f.MustRun("cutover")
			f.mdm.Exec("UPDATE customer SET name = 'Al', tax_no = 'T' WHERE id = 1")
			f.CatchUp()
			index.RequireDocuments("1", `{"name": "Al", "tax": "T"}`)
			appliedJob := f.ReadFile("onesource.yaml")
			f.WriteFile("onesource.yaml", strings.Replace(appliedJob, "tax: tax_no", "edited: tax_no", 1))
			f.MustRun("rollback")
			f.WriteFile("onesource.yaml", appliedJob)
			f.CatchUp()
			index.RequireDocuments("1", `{"name": "stale", "tax": "T"}`)
			f.MustRun("cutover", "finish --drop-old")
			f.erp.Exec("UPDATE " + getLiveTableName(mode) + " SET id = 2")
			f.MustRun("verify")
			index.RequireDocuments("2", `{"name": "Al", "tax": "T"}`)
		})
	}
}
