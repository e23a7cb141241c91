package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSchemaChange_IsAppliedOrStopsOnlyItsPipeline(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`CREATE TABLE invoice (LIKE orders INCLUDING ALL);
		INSERT INTO invoice TABLE orders`, customerSchema)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging + formatExtraPipeline("invoice"))
	f.MustRun("backfill")
	stream := f.StartStream()
	f.erp.Exec(`ALTER TABLE orders ADD note text NOT NULL DEFAULT 'n', ALTER tax_no TYPE varchar(40),
		ALTER amount TYPE bigint;
		CREATE INDEX by_amount ON orders (amount); UPDATE orders SET amount = 5000000000 WHERE id = 1`)
	f.mdm.Exec(`ALTER TABLE customer ALTER name TYPE varchar(500), ADD unused int;
		UPDATE customer SET tax_no = 'a long tax number' WHERE id = 1`)
	f.CatchUp()
	staging.RequireRows("SELECT tax_no, amount, note FROM orders_c WHERE id = 1", "a long tax number|5000000000|n")
	f.erp.RequireRows("SELECT count(*) FROM pg_indexes WHERE tablename = 'orders_new'", "3")

	f.erp.Exec("ALTER TABLE orders RENAME note TO remark")
	stream.WaitForLog("column note of orders was dropped, renamed or redefined")
	f.mdm.Exec("UPDATE customer SET name = 'Al', tax_no = 'T' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM invoice_new WHERE id = 1", "Al")
	assert.Contains(t, f.MustRun("status").Stdout(), "Make the same change to orders_new")
	f.RequireExit(2, "cutover", "--all")

	f.erp.Exec("ALTER TABLE orders_new RENAME note TO remark")
	staging.Exec("DROP TABLE orders_c")
	f.MustRun("verify", "cutover --all")
	staging.RequireRows("SELECT customer_name, remark FROM orders_c WHERE id = 1", "Al|n")
	f.erp.RequireRows(`SELECT is_nullable, column_default FROM information_schema.columns
		WHERE table_name = 'orders' AND column_name = 'remark'`, "NO|'n'::text")
}

func TestStream_FollowsPartitions(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id int PRIMARY KEY, customer_id bigint, customer_name text,
		    tax_no text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (10);
		CREATE TABLE high (tax_no text, customer_name text, customer_id bigint, id int PRIMARY KEY);
		ALTER TABLE orders ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
		INSERT INTO orders VALUES (1, 1, 'x', 'x'), (2, 1, 'x', 'x'), (11, 3, 'x', 'x');
		CREATE TABLE later (LIKE low INCLUDING ALL); INSERT INTO later VALUES (21, 1, 'x', 'x')`, `
		CREATE TABLE customer (id bigint PRIMARY KEY, name text, tax_no text) PARTITION BY LIST (id);
		CREATE TABLE one PARTITION OF customer FOR VALUES IN (1); INSERT INTO customer VALUES (1, 'Ann', 'T1')`)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "in_place")
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + inPlace + withStaging)
	f.MustRun("backfill")
	f.StartStream()
	f.mdm.Exec(`CREATE TABLE three PARTITION OF customer FOR VALUES IN (3);
		INSERT INTO customer VALUES (3, 'Cy', 'T3')`)
	staging.WaitForRows(selectOwnedValues("orders_c"), "1|Ann|T1", "2|Ann|T1", "11|Cy|T3")
	f.erp.RequireRows("SELECT DISTINCT customer_name FROM orders", "x")
	f.MustRun("cutover")
	f.erp.Exec("UPDATE orders SET id = 12, customer_id = 3 WHERE id = 2")
	staging.WaitForRows(selectOwnedValues("orders_c"), "1|Ann|T1", "11|Cy|T3", "12|Cy|T3")
	f.erp.Exec(`ALTER TABLE orders ATTACH PARTITION later FOR VALUES FROM (20) TO (30);
		ALTER TABLE orders DETACH PARTITION low;
		TRUNCATE high`)
	f.CatchUp()
	f.erp.RequireRows(selectOwnedValues("orders"), "21|Ann|T1")
	staging.RequireRows(selectOwnedValues("orders_c"), "21|Ann|T1")
}

func TestRenamedTable_KeepsPhaseAndHistory(t *testing.T) {
	forEachMode(t, cutoverModes, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.WriteJob(ordersPipeline + withMode(mode))
		rename := func(from, to string) {
			f.erp.Exec("ALTER TABLE " + from + " RENAME TO " + to)
			f.WriteJob(strings.Replace(ordersPipeline, "orders", to, 1) + withMode(mode))
			f.MustRun("backfill")
		}
		f.MustRun("backfill", "cutover")
		rename(getLiveTableName(mode), "sales")
		f.MustRun("rollback")
		original := "sales"
		if mode == "redirect" {
			original = "orders"
		}
		f.erp.RequireRows(selectOwnedValues(original), originalRows...)

		f.MustRun("cutover", "finish --drop-old")
		rename("sales", "purchases")
		assert.Contains(t, f.MustRun("status").Stdout(), "finished")
		assert.Contains(t, f.MustRun("history --key 1").Stdout(), `"stale" -> "Ann"`)
		f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
		f.CatchUp()
		f.erp.RequireRows("SELECT customer_name FROM purchases WHERE id = 1", "Al")
		f.erp.RequireRows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", "purchases")
	})
}
