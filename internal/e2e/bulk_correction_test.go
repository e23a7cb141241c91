package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestBulkCorrection_PreservesIndexedColumns(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders ADD serial int GENERATED ALWAYS AS IDENTITY,
		ADD twice int GENERATED ALWAYS AS (amount * 2) STORED, ADD "Odd name" text;
		CREATE INDEX ON orders (serial, twice, "Odd name", customer_name);
		INSERT INTO orders (customer_id, amount, "Odd name") SELECT 1, n, n FROM generate_series(1, 2500) n`,
		customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	const otherColumns = `(SELECT id, customer_id, amount, serial, twice, "Odd name" FROM orders)`
	f.erp.Exec("CREATE TABLE before AS " + otherColumns)
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows("SELECT count(*) FROM orders WHERE customer_name = 'Ann'", "2501")
	requireEqualTables(f.erp, "before", otherColumns)
	f.erp.RequireRows("SELECT DISTINCT column_name FROM "+f.formatStateTable("history")+" ORDER BY 1",
		"customer_name", "tax_no")
}

func TestBulkCorrection_DistinguishesSimilarRows(t *testing.T) {
	cases := map[string]struct{ schema, extraKeys, skipCondition string }{
		"plain": {skipCondition: "false"},
		"where": {extraKeys: "    where: amount <> 7\n", skipCondition: "amount = 7"},
		"check": {
			schema:        "ALTER TABLE orders ADD CHECK (amount <> 7 OR customer_name <> 'Ann')",
			skipCondition: "amount = 7 AND customer_id = 1",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := newCustomFixture(t, ordersSchema+`DELETE FROM orders;
				INSERT INTO orders SELECT n, CASE WHEN n % 50 = 2 THEN 3
				    ELSE 1 END, CASE n % 50 WHEN 3 THEN 'WAS' WHEN 4 THEN 'was ' ELSE 'was' END,
				                          CASE n % 50 WHEN 5 THEN NULL WHEN 6 THEN 'T1' ELSE '' END, n % 50
				                          FROM generate_series(1, 3000) n;
				CREATE TABLE before AS TABLE orders;`+tc.schema, customerSchema)
			f.WriteJob(ordersPipeline + inPlace + tc.extraKeys)
			f.MustRun("backfill", "cutover --accept-rejected")
			expected := strings.ReplaceAll(`(SELECT id,
				CASE WHEN spared THEN customer_name WHEN customer_id = 1 THEN 'Ann'
				    ELSE '' END AS customer_name, CASE WHEN spared THEN tax_no ELSE 'T' || customer_id END AS tax_no
				    FROM before)`, "spared", tc.skipCondition)
			requireEqualTables(f.erp, expected, "(SELECT id, customer_name, tax_no FROM orders)")
			requireEqualTables(f.erp,
				"(SELECT row_key, column_name, old_value, new_value FROM "+f.formatStateTable("history")+")", `(
				SELECT id::text, v.* FROM before b JOIN orders o USING (id),
				LATERAL (VALUES ('customer_name', b.customer_name, o.customer_name),
				    ('tax_no', b.tax_no, o.tax_no)) v (name, old, new) WHERE old IS DISTINCT FROM new)`)
		})
	}
}

func TestFanOut_SkipsConcurrentlyReassignedRows(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`INSERT INTO orders SELECT n, 1, 'Ann', 'T1'
		FROM generate_series(100, 30099) n`, customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	app := f.erp.OpenSession("SELECT setseed(0)")
	stop := startBackgroundLoad(t, func(int) error {
		return app.TryExec(`UPDATE orders SET customer_id = 9, customer_name = 'moved', amount = 1
			WHERE id = (SELECT 100 + (random() * 29999)::int);
			SELECT pg_sleep(0.003)`)
	})
	for _, name := range []string{"Al", "Bo", "Cy"} {
		f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", name)
		f.CatchUp()
	}
	stop()
	f.CatchUp()
	f.erp.RequireRows("SELECT DISTINCT amount, customer_id, customer_name FROM orders WHERE id >= 100 ORDER BY 1",
		"0|1|Cy", "1|9|moved")
}

func TestFanOut_ContinuesWhileReplicationIsStalled(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec("INSERT INTO orders (customer_id) SELECT 1 FROM generate_series(1, 6000)")
	replicationProxy := testenv.NewProxy(t, f.erp.URL)
	f.Databases["erp"] = "{url: '" + f.erp.URL + "', replication_url: '" + replicationProxy.URL + "'}"
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.StartStream()
	f.erp.WaitForRows("SELECT count(*) FROM pg_replication_slots WHERE active", "2")
	replicationProxy.Stalled.Store(true)
	f.erp.Exec(advanceWAL)
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows("SELECT count(*) FROM orders WHERE customer_name = 'Al'", "6001")
}

func TestBulkCorrection_DoesNotStarveDDL(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders ALTER customer_name TYPE text;
		INSERT INTO orders (customer_id, customer_name) SELECT 1, repeat('x', 1500) FROM generate_series(1, 12000)`,
		customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill")
	admin := f.erp.OpenSession("SET lock_timeout = '30s'")
	stop := startBackgroundLoad(t, func(int) error { return admin.TryExec("BEGIN; LOCK orders; COMMIT") })
	f.MustRun("cutover")
	stop()
	f.erp.RequireRows("SELECT count(*) FROM orders WHERE customer_name = 'Ann'", "12001")
}

func TestFanOut_UsesShortTransactionsAndIgnoresUnusedColumns(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`INSERT INTO orders (customer_id, customer_name, tax_no) SELECT 1, 'Ann', 'T1'
		FROM generate_series(1, 30000)`, customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	versions := f.erp.QueryValue("SELECT sum(xmin::text::bigint) FROM orders")
	f.mdm.Exec("UPDATE customer SET remarks = 'called'")
	f.CatchUp()
	assert.Equal(t, versions, f.erp.QueryValue("SELECT sum(xmin::text::bigint) FROM orders"))

	stream := f.StartStream("--max-rows-per-second", "100")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows("SELECT count(*) > 1 FROM orders WHERE customer_name = 'Al'", "true")
	f.mdm.Exec("UPDATE customer SET name = 'Bo' WHERE id = 2")
	f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 2", "Bo")
	f.erp.RequireRows("SELECT count(*) > 0 FROM orders WHERE customer_name = 'Ann'", "true")
	stream.Kill()
	f.CatchUp()
	f.erp.RequireRows(`SELECT sum(n), max(n) <= 1000
		FROM (SELECT count(*) AS n FROM orders WHERE customer_name = 'Al' GROUP BY xmin::text) t`, "30001|true")
}
