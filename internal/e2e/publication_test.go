package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func (f *fixture) requireWritable() {
	f.T.Helper()
	f.erp.Exec("UPDATE orders SET amount = amount + 1 WHERE id = 1; DELETE FROM orders WHERE id = 404")
	f.mdm.Exec("UPDATE customer SET remarks = 'written' WHERE id = 1; DELETE FROM customer WHERE id = 404")
}

func TestPublication_NeverBlocksWritesOnPostgres18(t *testing.T) {
	server := startPostgres18(t)
	addGenerated := func(table, storage string) string {
		return "ALTER TABLE " + table + " ADD twice bigint GENERATED ALWAYS AS (id * 2) " + storage +
			", REPLICA IDENTITY FULL;"
	}
	t.Run("virtual column is refused", func(t *testing.T) {
		f := newFixtureOn(t, server, ordersSchema+addGenerated("orders", "VIRTUAL"),
			server, customerSchema+addGenerated("customer", "VIRTUAL"))
		output := f.RequireExit(2, "backfill").Stderr()
		assert.Contains(t, output, "table orders has REPLICA IDENTITY FULL and the virtual generated column twice")
		assert.Contains(t, output, "table customer has REPLICA IDENTITY FULL and the virtual generated column twice")
		f.requireWritable()
		f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp, "mdm": f.mdm})
		f.MustRun("backfill", "cutover")
		f.requireWritable()
		f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	})
	t.Run("printed publication has stored columns", func(t *testing.T) {
		f := newFixtureOn(t, server, ordersSchema, server, customerSchema+addGenerated("customer", "STORED"))
		f.Databases["mdm"] = "{url: '" + f.mdm.URL + "', publication: by_owner}"
		f.WriteJob(ordersPipeline)
		for _, setup := range []string{"SELECT", "DROP PUBLICATION by_owner; CREATE PUBLICATION by_owner"} {
			f.mdm.Exec(setup)
			f.applyCheckSQL(map[string]*testenv.DB{"mdm": f.mdm})
			f.requireWritable()
		}
		f.MustRun("backfill", "teardown")
	})
	t.Run("publication from version 17 is repaired", func(t *testing.T) {
		f := newFixtureOn(t, server, ordersSchema+addGenerated("orders", "STORED"), server, customerSchema)
		f.MustRun("backfill")
		publication := f.erp.QueryValue("SELECT pubname FROM pg_publication")
		f.erp.Exec("ALTER PUBLICATION " + publication + " SET (publish_generated_columns = none)")
		require.Error(t, f.erp.TryExec("UPDATE orders SET amount = 1"))
		f.CatchUp()
		f.requireWritable()
	})
	statements := map[string]string{
		"virtual column": addGenerated("orders", "VIRTUAL"),
		"no identity":    "ALTER TABLE orders REPLICA IDENTITY NOTHING",
		"no key":         "ALTER TABLE orders DROP CONSTRAINT orders_pkey",
	}
	for name, ddl := range statements {
		t.Run("later DDL unpublishes the table: "+name, func(t *testing.T) {
			f := newFixtureOn(t, server, ordersSchema+"CREATE TABLE invoice (LIKE orders INCLUDING ALL)",
				server, customerSchema)
			f.WriteJob(ordersPipeline + formatExtraPipeline("invoice"))
			f.MustRun("backfill")
			f.StartStream()
			f.erp.Exec(ddl)
			f.erp.WaitForRows("SELECT tablename FROM pg_publication_tables", "invoice")
			f.requireWritable()
			f.erp.Exec("INSERT INTO invoice VALUES (1, 1)")
			f.erp.WaitForRows(selectOwnedValues("invoice_new"), "1|Ann|T1")

			f.erp.Exec(`ALTER TABLE orders DROP
				CONSTRAINT IF EXISTS orders_pkey, ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT`)
			f.erp.WaitForRows("SELECT amount FROM orders_new WHERE id = 1", "1")
		})
	}
}

func TestPublication_ExcludesTableWithoutReplicaIdentity(t *testing.T) {
	f := newCustomFixture(t, strings.Replace(ordersSchema, "PRIMARY KEY", "UNIQUE", 1), customerSchema)
	f.RequireExit(2, "backfill")
	f.erp.Exec("UPDATE orders SET amount = 1")
	f.erp.Exec(f.RequireExit(2, "check", "--sql").Stdout())
	f.MustRun("backfill", "cutover")
	f.erp.Exec("UPDATE orders SET id = 7, customer_id = 1 WHERE id = 5")
	f.CatchUp()
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 7", "Ann")
}
