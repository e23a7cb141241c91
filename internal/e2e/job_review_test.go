package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

type editsOutput struct {
	Edits []struct {
		Table, Change, Remove string
		Keys                  []struct{ Key, From, To string }
		LiveChanges           struct {
			Columns []struct {
				Column string
				Values int
			}
		} `json:"live_changes"`
	}
}

// countLiveChanges returns the values that the edits would change, by column.
func (o editsOutput) countLiveChanges() map[string]int {
	counts := map[string]int{}
	for _, edit := range o.Edits {
		for _, column := range edit.LiveChanges.Columns {
			counts[column.Column] += column.Values
		}
	}
	return counts
}

func editOrders(old, replacement string) string {
	return strings.Replace(ordersPipeline, old, replacement, 1)
}

func TestAcceptChanges_IsRequiredOnlyIfEditChangesLiveValues(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"ALTER TABLE orders ADD region text", customerSchema+`
		CREATE TABLE client (id bigint PRIMARY KEY, name text, tax_no text);
		INSERT INTO client VALUES (1, 'Ann', 'T9'), (9, 'Zed', NULL);
		CREATE TABLE region (code text PRIMARY KEY, name text);
		INSERT INTO region VALUES ('T1', 'north')`)
	const whereNotFirst = "    where: id <> 1\n"
	f.WriteJob(ordersPipeline + whereNotFirst)
	f.MustRun("backfill", "cutover", "finish")
	// No stream runs, so this correction is pending under the applied definition.
	f.mdm.Exec("UPDATE customer SET name = 'Cy' WHERE id = 3")
	selectState := "SELECT pipeline FROM " + f.formatStateTable("pipelines")
	stateBefore := f.erp.QueryValue(selectState)

	const nested = "        masters: [{table: region, match: {tax_no: code}, set: {region: name}}]\n"
	for pipeline, expected := range map[string]map[string]int{
		ordersPipeline:          {"customer_name": 1, "tax_no": 1},
		ordersPipeline + nested: {"customer_name": 1, "tax_no": 1, "region": 1},
		ordersPipeline + "        on_null: clear\n" + whereNotFirst:              {"tax_no": 1},
		editOrders("name: name", "name: upper(name)") + whereNotFirst:            {"customer_name": 1},
		editOrders("tax_no: tax_no", "region: name") + whereNotFirst:             {"region": 2},
		editOrders("table: customer", "table: client") + whereNotFirst:           {"customer_name": 1},
		editOrders("{customer_id: id}", "{customer_id: id + 1}") + whereNotFirst: {"customer_name": 2, "tax_no": 1},
	} {
		f.WriteJob(pipeline)
		output := testenv.DecodeOutput[editsOutput](f.RequireExit(2, "backfill", "--json"))
		assert.Equal(t, expected, output.countLiveChanges(), pipeline)
	}
	f.WriteJob(editOrders("name: name", "name: upper(name)") + whereNotFirst)
	assert.Contains(t, f.RequireExit(2, "run", "--until-caught-up").Stderr(), "1 in customer_name")
	assert.Contains(t, f.MustRun("check").Stdout(), "masters[customer].set.customer_name: name -> upper(name)")
	assert.Contains(t, f.MustRun("preview").Stdout(), "changes 1 values of customer_name in the live table")
	f.erp.RequireRows(selectState, stateBefore)
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 3", "")

	f.WriteJob(editOrders("name: name", "name: trim(name)") + whereNotFirst)
	f.MustRun("backfill")
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 3", "Cy")
	f.WriteJob(ordersPipeline)
	f.MustRun("run --until-caught-up --accept-changes")
	f.erp.RequireRows("SELECT customer_name, tax_no FROM orders WHERE id = 1", "Ann|T1")
}

func TestAcceptChanges_CountsRowsThatEditStopsRejecting(t *testing.T) {
	forEachMode(t, []string{"redirect", "in_place"}, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.mdm.Exec("UPDATE customer SET tax_no = 'too long for it' WHERE id = 1")
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill", "cutover --accept-rejected")

		f.WriteJob(editOrders(", tax_no: tax_no", "") + withMode(mode))
		assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "1 in customer_name")
		assert.Contains(t, f.MustRun("backfill --accept-changes").Stdout(), "changes 1 values of customer_name")
		f.erp.RequireRows("SELECT customer_name, tax_no FROM "+getLiveTableName(mode)+" WHERE id = 1", "Ann|x")
	})
}

func TestAbsentPipeline_SurvivesEveryCommandUntilTeardownNamesIt(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`CREATE TABLE invoice (LIKE orders INCLUDING ALL);
		INSERT INTO invoice TABLE orders`, customerSchema)
	olderFile := f.ReadFile("onesource.yaml")
	crm := f.AddDatabase("crm", testenv.NewDB(t, testenv.GetMasterURL(t), customerSchema))
	f.WriteJob(ordersPipeline + strings.Replace(formatExtraPipeline("invoice"), "mdm", "crm", 1) + inPlace)
	f.MustRun("backfill", "cutover --only erp.invoice")
	selectHistory := "SELECT count(*) FROM " + f.formatStateTable("history")
	historyCount := f.erp.QueryValue(selectHistory)

	// This file lacks the pipeline's master database too.
	f.WriteFile("older.yaml", olderFile)
	edits := testenv.DecodeOutput[editsOutput](f.MustRun("check --json -c older.yaml")).Edits
	require.Len(t, edits, 1)
	assert.Equal(t, "absent", edits[0].Change)
	assert.Equal(t, "onesource teardown --only erp.invoice", edits[0].Remove)
	assert.Contains(t, f.MustRun("status -c older.yaml").Stdout(), "the job file does not have it")
	for _, command := range []string{"verify", "backfill", "stream --until-caught-up", "teardown --drop-history"} {
		assert.Contains(t, f.MustRun(command+" -c older.yaml").Stderr(), "erp.invoice", command)
	}
	refused := f.RequireExit(2, "teardown", "--only", "erp.invoice", "-c", "older.yaml")
	assert.Contains(t, refused.Stderr(), "Put it back under databases")
	f.erp.RequireRows(selectHistory, historyCount)
	assert.Equal(t, "1", f.countSlots(crm))

	// This file has no pipeline in erp.
	f.WriteJob("tables: [{db: mdm, table: customer, masters: [{db: crm, table: customer, match: {id: id}, " +
		"set: {name: name}}]}]")
	assert.Contains(t, f.MustRun("check").Stdout(), "erp.invoice: applied, but absent from the job file")
	f.MustRun("backfill")
	stream := f.StartCommand("stream").WaitForLog("streaming db=erp")
	crm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM invoice WHERE id = 1", "Al")
	f.MustRun("teardown --all --drop-history")
	assert.Equal(t, "1", f.countSlots(crm))
	f.MustRun("teardown --only erp.invoice --drop-history")
	stream.RequireExit(2)
	f.requireNoObjects()
	assert.Equal(t, "0", f.countSlots(crm))
}

func TestProcessor_RunsOnlyFromLocalJobFile(t *testing.T) {
	f := newDocumentFixture(t)
	f.Env = []string{"ERP_URL=" + f.erp.URL, "MASK_SALT=salt"}
	f.Databases["erp"] = "${ERP_URL}"
	f.writeProcessor("import os; " +
		"out = [{'id': id, 'doc': {'url': os.getenv('ERP_URL'), 'salt': os.getenv('MASK_SALT')}}]")
	f.MustRun("backfill")
	f.index.RequireDocuments("1$orders", `{"url": null, "salt": "salt"}`, "2$orders", `{"url": null, "salt": "salt"}`)

	// The stream reads the stored definitions again after DDL.
	stream := f.StartStream()
	f.erp.Exec("UPDATE " + f.formatStateTable("pipelines") +
		` SET pipeline = replace(pipeline, '["python3","code.py"]', '["touch","executed"]')`)
	f.erp.Exec("ALTER TABLE orders ADD note text; UPDATE orders SET total = 1")
	stream.WaitForLog("only the local job file names a program")
	assert.Contains(t, f.MustRun("status").Stdout(), `has the processor "touch"`)
	f.RequireExit(2, "verify")
	f.MustRun("backfill", "verify")
	f.WriteJob(f.formatPipeline("    processor: [python3, -u, code.py]\n"))
	f.MustRun("backfill --rebuild", "verify")
	stream.Stop()
	_, err := os.Stat(filepath.Join(f.Dir, "executed"))
	assert.ErrorIs(t, err, os.ErrNotExist)

	// Another spelling of the root table is a new pipeline, whose ids collide with those of the applied one.
	f.WriteJob(strings.Replace(f.formatPipeline(""), "table: orders", "table: public.orders", 1))
	assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "Remove it first: onesource teardown --only erp.orders")
	f.MustRun("teardown --only erp.orders --absent", "backfill")
}
