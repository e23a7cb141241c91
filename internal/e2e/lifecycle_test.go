package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestLifecycle_CompletesOnEveryVersion(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"12", "", "18"} {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, testenv.NewPostgresVersionStarter(version)).URL("")
			f := newFixtureOn(t, server, ordersSchema, server, customerSchema)
			staging := f.addStaging()
			f.WriteJob(ordersPipeline + withStaging)
			f.MustRun("check", "backfill", "backfill", "verify")
			f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
			f.erp.RequireRows(selectOwnedValues("orders_new"), correctedRows...)
			staging.RequireRows(selectOwnedValues("orders_c"), correctedRows...)

			// Before the cutover, a row reverts to its own value when the master has none.
			f.mdm.Exec(`DELETE FROM customer WHERE id = 1;
				UPDATE customer SET tax_no = NULL WHERE id = 3;
				INSERT INTO customer VALUES (9, 'Late', 'T9')`)
			f.erp.Exec("UPDATE orders SET customer_id = 2 WHERE id = 5; DELETE FROM orders WHERE id = 2")
			f.CatchUp()
			beforeCutover := []string{"1|stale|x", "3||NULL", "4|Late|T9", "5|客户乙|NULL"}
			f.erp.RequireRows(selectOwnedValues("orders_new"), beforeCutover...)
			staging.RequireRows(selectOwnedValues("orders_c"), beforeCutover...)

			stream := f.StartStream()
			f.MustRun("cutover", "cutover")
			f.erp.RequireRows(selectOwnedValues("orders"), beforeCutover...)

			// After the cutover, a row keeps the last value that was applied.
			f.mdm.Exec("DELETE FROM customer WHERE id = 9; UPDATE customer SET name = 'Bo' WHERE id = 2")
			f.erp.Exec("INSERT INTO orders VALUES (6, 3, 'typed', 'y')")
			afterCutover := []string{"1|stale|x", "3||NULL", "4|Late|T9", "5|Bo|NULL", "6||y"}
			f.erp.WaitForRows(selectOwnedValues("orders"), afterCutover...)
			staging.WaitForRows(selectOwnedValues("orders_c"), afterCutover...)
			f.MustRun("verify", "finish --drop-old", "finish --drop-old")
			stream.Stop()
			f.MustRun("teardown", "teardown")
			f.erp.RequireRows(selectOwnedValues("orders"), afterCutover...)
			f.erp.RequireRows("SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'onesource') ORDER BY 1",
				"orders", f.JobName+"_commands", f.JobName+"_history")
			f.erp.RequireRows("SELECT count(*) FROM pg_replication_slots UNION ALL SELECT count(*) FROM pg_publication",
				"0", "0")
			f.mdm.RequireRows("SELECT count(*) FROM pg_publication", "0")
			assert.Contains(t, f.MustRun("history --key 5").Stdout(), `"客户乙" -> "Bo"`)
			f.MustRun("teardown --drop-history")
			f.erp.RequireRows("SELECT count(*) FROM pg_namespace WHERE nspname = 'onesource'", "0")
		})
	}
}

func TestCorrectionRule_SupportsEveryOption(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE SCHEMA sales;
		CREATE TABLE sales.line (site text, n int, code text, token uuid, name text, region text, price numeric(8, 2),
		    state text, PRIMARY KEY (site, n));
		INSERT INTO sales.line VALUES ('a,\', 1, 'P1', NULL, 'x', 'x', 1, 'open'),
		    ('a,\', 2, 'P2', NULL, 'x', 'x', 1, 'open'), ('b', 1, 'P1', NULL, 'x', 'x', 1, 'billed'), ('b', 2, 'P3',
		    '00000000-0000-0000-0000-000000000001', 'x', 'x', 1, 'open'), ('b', 3, 'P1', NULL, 'x', 'x', 1, NULL);
		CREATE TABLE tariff (token uuid PRIMARY KEY, cents bigint);
		INSERT INTO tariff VALUES ('00000000-0000-0000-0000-000000000001', 1999);`, `
		CREATE TABLE product (id serial PRIMARY KEY, code text UNIQUE, name text, land text, zone int, retired boolean);
		INSERT INTO product (code, name, land, zone, retired)
		    VALUES ('P1', 'pen', 'cn', 1, false), ('P2', NULL, 'cn', 2, false), ('P3', 'gone', 'cn', 1, true);
		CREATE TABLE region (land text, zone int, label text, PRIMARY KEY (land, zone));
		INSERT INTO region VALUES ('cn', 1, '华北');`)
	f.WriteJob(`tables:
  - db: erp
    table: Sales.LINE
    new_table: fixed
    where: state <> 'billed'
    masters:
      - db: mdm
        table: product
        match: {code: code}
        set: {name: upper(name)}
        where: not retired
        on_null: clear
        masters:
          - {table: region, match: {land: land, zone: zone}, set: {region: label}}
      - {table: tariff, match: {token: token}, set: {price: cents / 100.0}}
`)
	const fixed = "SELECT site, n, name, region, price FROM sales.fixed ORDER BY 1, 2"
	assert.Contains(t, f.MustRun("check").Stdout(), `CREATE INDEX CONCURRENTLY ON "sales"."line" ("code");`)
	f.MustRun("backfill")
	f.erp.RequireRows(fixed, `a,\|1|PEN|华北|1.00`, `a,\|2|NULL|x|1.00`, "b|1|x|x|1.00", "b|2|x|x|19.99", "b|3|x|x|1.00")
	f.mdm.Exec(`INSERT INTO region VALUES ('cn', 2, 'south');
		DELETE FROM region WHERE zone = 1;
		UPDATE product SET retired = false;
		UPDATE product SET code = 'P9' WHERE code = 'P1'`)
	f.erp.Exec(`UPDATE tariff SET cents = 5;
		UPDATE sales.line SET code = 'P9', state = 'open' WHERE (site, n) = ('b', 1)`)
	f.CatchUp()
	f.erp.RequireRows(fixed, `a,\|1|x|x|1.00`, `a,\|2|NULL|south|1.00`, "b|1|PEN|x|1.00", "b|2|GONE|x|0.05",
		"b|3|x|x|1.00")
	f.MustRun("verify", "cutover")
	f.mdm.Exec("UPDATE region SET label = 'S'")
	f.CatchUp()
	assert.Contains(t, f.MustRun(`history --key a\,\\,2`).Stdout(), `region: "south" -> "S"`)
}

func TestLifecycle_HandlesEmptyTables(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"TRUNCATE orders", customerSchema+"TRUNCATE customer")
	f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("preview", "backfill", "verify", "cutover")
	f.mdm.Exec("INSERT INTO customer VALUES (1, 'Ann')")
	f.erp.Exec("INSERT INTO orders VALUES (1, 1)")
	f.CatchUp()
	f.erp.RequireRows(selectOwnedValues("orders"), "1|Ann|NULL")
}

func TestLifecycle_HandlesIdentityGeneratedAndDroppedColumns(t *testing.T) {
	t.Parallel()
	for _, mode := range selectVariants(t, swapAndInPlace...) {
		t.Run(mode, func(t *testing.T) {
			f := newCustomFixture(t, `
				CREATE TABLE orders (gone int, id int GENERATED ALWAYS AS IDENTITY,
				    half int GENERATED ALWAYS AS (id / 2) STORED, customer_id bigint, customer_name text, tax_no text,
				    loud text GENERATED ALWAYS AS (upper(customer_name)) STORED,
				    ticket int GENERATED ALWAYS AS IDENTITY (START -5 INCREMENT -1), PRIMARY KEY (id, half));
				ALTER TABLE orders DROP gone;
				INSERT INTO orders (customer_id, customer_name) VALUES (1, 'x'), (9, 'y')`, customerSchema)
			staging := f.addStaging()
			f.WriteJob(ordersPipeline + withStaging + withMode(mode))
			f.MustRun("backfill")
			f.erp.Exec("UPDATE orders SET customer_name = 'z' WHERE id = 2")
			f.MustRun("verify")
			staging.RequireRows("SELECT id, half, loud, ticket FROM orders_c ORDER BY 1", "1|0|ANN|-5", "2|1|Z|-6")
			f.MustRun("cutover")
			f.erp.Exec("INSERT INTO orders (customer_id, customer_name) VALUES (1, 'w')")
			f.MustRun("verify", "rollback")
			f.erp.Exec("INSERT INTO orders (customer_name) VALUES ('v')")
			f.erp.RequireRows("SELECT loud FROM orders ORDER BY id", "X", "Z", "W", "V")
			f.erp.RequireRows("SELECT loud FROM orders ORDER BY ticket DESC", "X", "Z", "W", "V")
		})
	}
}
