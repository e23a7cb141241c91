package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestJobEdit_IsRefusedUntilBackfillAppliesIt(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`CREATE TABLE invoice (LIKE orders INCLUDING ALL);
		INSERT INTO invoice TABLE orders`, customerSchema)
	f.WriteJob(strings.Replace(ordersPipeline, ", tax_no: tax_no", "", 1))
	f.MustRun("backfill", "cutover")
	stream := f.StartStream()
	invoice := formatExtraPipeline("invoice")
	f.WriteJob(strings.Replace(ordersPipeline, "name: name", "name: upper(name)", 1) + invoice)
	assert.Contains(t, f.RequireExit(2, "verify", "--only", "erp.orders").Stderr(), "was edited")
	assert.Contains(t, f.MustRun("status").Stdout(), "next: onesource preview --only erp.orders")
	before := f.erp.QueryValue("SELECT count(*) FROM pg_class WHERE relpersistence <> 't'")
	assert.Contains(t, f.MustRun("preview").Stdout(), "erp.orders: 2 of 5 rows would change")
	assert.Equal(t, before, f.erp.QueryValue("SELECT count(*) FROM pg_class WHERE relpersistence <> 't'"))
	f.erp.RequireRows("SELECT customer_name, tax_no FROM orders WHERE id = 1", "Ann|x")

	f.MustRun("backfill --accept-changes")
	f.erp.RequireRows("SELECT customer_name, tax_no FROM orders WHERE id = 1", "ANN|T1")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows(`SELECT o.customer_name, i.customer_name FROM orders o JOIN invoice_new i USING (id)
		WHERE id = 1`, "AL|Al")
	stream.Stop()

	// A pipeline that the file lacks keeps running.
	originalJob := f.ReadFile("onesource.yaml")
	f.WriteJob("tables:\n" + invoice)
	f.erp.Exec("INSERT INTO orders VALUES (6, 1, 'typed', 'y')")
	f.CatchUp()
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 6", "AL")
	f.WriteFile("onesource.yaml", originalJob)
	f.MustRun("backfill", "verify")
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 6", "AL")
	f.MustRun("rollback --only erp.orders")
	f.erp.RequireRows(selectOwnedValues("orders"), slices.Concat(originalRows, []string{"6|typed|y"})...)
}

func TestJobEdit_AddsMasterWhileStreaming(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders ADD rate int;
		CREATE TABLE invoice (LIKE orders INCLUDING ALL);
		INSERT INTO invoice TABLE orders`, customerSchema)
	invoice := formatExtraPipeline("invoice")
	f.WriteJob(ordersPipeline + invoice)
	f.MustRun("backfill", "cutover --only erp.orders")
	stream := f.StartStream()
	crm := f.AddDatabase("crm", testenv.NewDB(t, testenv.GetMasterURL(t),
		"CREATE TABLE terms (id bigint PRIMARY KEY, rate int); INSERT INTO terms VALUES (1, 7), (9, 8)"))
	f.WriteJob(ordersPipeline +
		"      - {db: crm, table: terms, match: {customer_id: id}, set: {rate: rate}}\n" + invoice)
	assert.Contains(t, f.MustRun("preview --only erp.orders").Stdout(), "2 of 5 rows would change")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM invoice_new WHERE id = 1", "Al")

	f.MustRun("backfill --accept-changes")
	const rates = "SELECT id, rate FROM orders WHERE rate IS NOT NULL ORDER BY id"
	f.erp.RequireRows(rates, "1|7", "4|8")
	crm.Exec("INSERT INTO terms VALUES (2, 9)")
	f.erp.WaitForRows(rates, "1|7", "2|9", "4|8")
	stream.Stop()
}

func TestJobEdit_DropsSlotOfRemovedMaster(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+customerSchema, customerSchema)
	f.MustRun("backfill")
	f.WriteJob(strings.Replace(ordersPipeline, "db: mdm", "db: erp", 1))
	f.MustRun("backfill", "verify")
	assert.Equal(t, "0", f.countSlots(f.mdm))
	f.erp.RequireRows("SELECT count(*) FROM pg_tables WHERE schemaname = 'onesource' AND tablename ~ '_m[0-9a-f]+$'",
		"1")
}

func TestJobEdit_AddsTableDuringOpenTransaction(t *testing.T) {
	t.Parallel()
	for _, version := range selectVariants(t, "12", "") {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, testenv.NewPostgresVersionStarter(version)).URL("")
			f := newFixtureOn(t, server, ordersSchema+"CREATE TABLE invoice (LIKE orders INCLUDING ALL)",
				server, customerSchema)
			f.MustRun("backfill")
			f.WriteJob(ordersPipeline + formatExtraPipeline("invoice"))
			open := f.erp.OpenSession("BEGIN; INSERT INTO invoice VALUES (1, 1)")
			backfill := f.StartCommand("backfill").WaitForLog("change capture setup")
			open.Exec("COMMIT")
			backfill.RequireExit(0)
			f.erp.Exec("INSERT INTO invoice VALUES (2, 1)")
			f.CatchUp()
			f.erp.RequireRows(selectOwnedValues("invoice_new"), "1|Ann|T1", "2|Ann|T1")
		})
	}
}
