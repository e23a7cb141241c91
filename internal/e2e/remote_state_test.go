package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func formatBuyerPipeline(db string, index *testenv.Index) string {
	return "  - {db: " + db + ", table: buyer, fields: {name: name}, index: {db: search, name: " + index.Name + "}}\n"
}

func TestState_IsSharedByScopesAndNeverMovesSilently(t *testing.T) {
	t.Parallel()
	f := newDocumentFixtureOn(t, testenv.GetBusinessURL(t))
	f.erp.Exec("CREATE PUBLICATION onesource_" + f.JobName + "_erp FOR TABLE orders, buyer, line, tag, product")
	warehouse := f.AddDatabase("warehouse", testenv.NewDB(t, testenv.GetMasterURL(t), documentSchema))
	f.AddDatabase("alias", warehouse)
	f.AddDatabase("other", testenv.NewDB(t, testenv.GetMasterURL(t), ""))
	shop := testenv.NewDB(t, testenv.GetMariaDBURL(t), documentSchema)
	remoteEntry := formatRemoteEntry(f.erp.URL, "warehouse")
	f.Databases["erp"] = remoteEntry
	f.Databases["shop"] = formatRemoteEntry(shop.URL, "alias")
	shopIndex := f.addIndex()
	warehouseIndex := f.addIndex()
	buyerPipelines := formatBuyerPipeline("shop", shopIndex) + formatBuyerPipeline("warehouse", warehouseIndex)
	f.WriteJob(f.formatPipeline(buyerPipelines))
	f.MustRun("backfill")

	stream := f.StartStream()
	f.erp.Exec("UPDATE buyer SET name = 'erp'")
	shop.Exec("UPDATE buyer SET name = 'shop'")
	warehouse.Exec("UPDATE buyer SET name = 'warehouse'")
	f.CatchUp()
	f.requireDocumentsOf(f.erp)
	shopIndex.RequireDocuments("1", `{"name": "shop"}`)
	warehouseIndex.RequireDocuments("1", `{"name": "warehouse"}`)

	emptyURL := testenv.NewDB(t, testenv.GetMasterURL(t), "").URL
	for expected, edits := range map[string][]string{
		"is in alias, not in erp":   {remoteEntry, f.erp.URL},
		"is in alias, not in other": {"state: alias", "state: other"},
		"as shop already":           {"shop:", "store:", "db: shop", "db: store"},
		"in this database itself": {
			"warehouse: " + warehouse.URL, "warehouse: " + formatRemoteEntry(warehouse.URL, "other"),
			"state: warehouse", "state: alias",
		},
		"whose state is not where this job file has it": {warehouse.URL, emptyURL},
	} {
		f.writeVariant("edited.yaml", edits...)
		assert.Contains(t, f.RequireExit(2, "backfill", "-c", "edited.yaml").Stderr(), expected)
	}
	original := f.ReadFile("onesource.yaml")
	f.writeVariant("onesource.yaml", "state: warehouse", "state: other")
	stream.Signal(syscall.SIGHUP)
	stream.WaitForLog("the state of erp is in warehouse, but the job file has it in other")
	assert.Contains(t, f.RequireExit(2, "teardown", "--only", "erp").Stderr(), "not in other")
	assert.Equal(t, "1", f.countSlots(f.erp))
	stream.Stop()

	f.WriteFile("former.yaml", original)
	f.MustRun("teardown --only erp -c former.yaml")
	f.erp.Exec("DELETE FROM orders WHERE id = 2")
	f.MustRun("backfill", "verify", "teardown --all")
	f.requireDocumentsOf(f.erp)
	assert.Equal(t, "0", f.countSlots(f.erp))
	warehouse.RequireRows("SELECT nspname FROM pg_namespace WHERE nspname = 'onesource'")
}

func TestStateDatabase_IsReboundAndForked(t *testing.T) {
	t.Parallel()
	f := newDocumentFixtureOn(t, testenv.GetMariaDBURL(t))
	warehouse := f.AddDatabase("warehouse", testenv.NewDB(t, testenv.GetMasterURL(t), ""))
	f.Databases["erp"] = formatRemoteEntry(f.erp.URL, "warehouse")
	f.WriteJob(f.formatPipeline(""))
	f.MustRun("backfill")
	assert.Contains(t, f.RequireExit(2, "rebind", "--db", "erp", "--fork").Stderr(), "is the original")

	forked := testenv.NewDB(t, testenv.GetMasterURL(t), "", "TEMPLATE", warehouse.Name)
	f.writeVariant("fork.yaml", warehouse.URL, forked.URL)
	f.MustRun("rebind --db warehouse --fork -c fork.yaml")
	assert.Contains(t, f.RequireExit(2, "backfill", "-c", "fork.yaml").Stderr(), "was forked from")

	moved := testenv.NewDB(t, testenv.GetMasterURL(t), "", "TEMPLATE", warehouse.Name)
	f.writeVariant("onesource.yaml", warehouse.URL, moved.URL)
	f.erp.Exec("DELETE FROM line")
	assert.Contains(t, f.RequireExit(2, "stream", "--until-caught-up").Stderr(), "rebind --db warehouse")
	f.MustRun("rebind --db warehouse", "stream --until-caught-up")
	f.requireDocumentsOf(f.erp)
}

func TestState_IndexesPolledViewWithOnlySelect(t *testing.T) {
	forEachPollEngine(t, func(t *testing.T, server string) {
		f := newDocumentFixtureOn(t, server)
		f.erp.Exec("CREATE VIEW v_buyer AS SELECT id, name FROM buyer")
		reader := createReader(t, f.erp, "SELECT ON v_buyer")
		pipeline := "documents:\n" + formatBuyerPipeline("erp", f.index)
		pipeline = strings.Replace(pipeline, "buyer", "v_buyer, key: [id]", 1)
		f.Databases["erp"] = formatPolled(reader, "1h")
		f.WriteJob(pipeline)
		assert.Contains(t, f.RequireExit(2, "check").Stderr(), "add state: NAME to database erp")

		f.AddDatabase("warehouse", testenv.NewDB(t, testenv.GetMariaDBURL(t), ""))
		f.Databases["erp"] = fmt.Sprintf("{url: %q, poll: 1h, state: warehouse}", reader)
		f.WriteJob(pipeline)
		f.MustRun("check", "backfill")
		f.index.RequireDocuments("1", `{"name": "安"}`)
		f.erp.Exec("DELETE FROM buyer; INSERT INTO buyer VALUES (2, 'b2', 'Bo')")
		f.MustRun("stream --until-caught-up", "verify", "status", "teardown")
		f.index.RequireDocuments("2", `{"name": "Bo"}`)
	})
}
