package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

func TestBackfill_ResumesFromCompletedChunks(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders ADD seat int UNIQUE;
		INSERT INTO orders (customer_id, seat) SELECT 1, n FROM generate_series(1, 6000) n`, customerSchema)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	backfill := f.StartCommand("backfill", "--max-rows-per-second", "500", "--workers", "1")
	f.erp.WaitForRows("SELECT to_regclass('orders_new') IS NOT NULL", "true")
	f.erp.WaitForRows("SELECT count(*) >= 1000 FROM orders_new", "true")
	backfill.Kill()
	f.erp.RequireRows("SELECT count(*) FROM pg_indexes WHERE tablename = 'orders_new'", "0")
	assert.Contains(t, f.RequireExit(1, "stream", "--until-caught-up").Stderr(), "is not complete")
	copiedXmin := f.erp.QueryValue("SELECT xmin::text FROM orders_new WHERE id = 300")

	// A unique value moves from a completed chunk to a pending one, and the table is rewritten.
	f.erp.Exec("DELETE FROM orders WHERE seat = 1; UPDATE orders SET seat = 1 WHERE seat = 6000")
	f.erp.Exec("VACUUM FULL orders")
	f.mdm.Exec("UPDATE customer SET name = 'Cy' WHERE id = 3")
	f.MustRun("backfill", "verify")
	assert.Equal(t, copiedXmin, f.erp.QueryValue("SELECT xmin::text FROM orders_new WHERE id = 300"))
	requireEqualTables(f.erp, "(SELECT id, seat FROM orders)", "(SELECT id, seat FROM orders_new)")
	staging.RequireRows("SELECT count(*), sum(customer_name = 'Ann'), sum(customer_name = 'Cy') FROM orders_c",
		"6004|6000|1")
}

func TestBackfill_SurvivesSnapshotLoss(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"INSERT INTO orders (customer_id) SELECT 1 FROM generate_series(1, 2000)",
		customerSchema)
	backfill := f.StartCommand("backfill", "--max-rows-per-second", "500", "--workers", "1")
	f.erp.WaitForRows("SELECT to_regclass('orders_new') IS NOT NULL", "true")
	f.erp.WaitForRows("SELECT count(*) > 0 FROM orders_new", "true")
	f.erp.RequireRows(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND state = 'idle in transaction'
		  AND (query = 'SELECT' OR query LIKE '%pg_export_snapshot()')`, "true")
	f.erp.Exec("UPDATE orders SET amount = id")
	backfill.RequireExit(0)
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM orders_new WHERE amount = id", "2005")
}

func TestChunks_AreEvenForEveryKeyDistribution(t *testing.T) {
	t.Parallel()
	keys := map[string]struct{ columns, values string }{
		"skewed": {
			columns: "a bigint, b int, PRIMARY KEY (a)",
			values:  "CASE WHEN n < 2990 THEN -n ELSE n::bigint << 50 END, 0",
		},
		"text":      {columns: "a text, b int, PRIMARY KEY (a)", values: `repeat('é,\', n % 3) || md5(n::text), 0`},
		"uuid":      {columns: "a uuid, b int, PRIMARY KEY (a)", values: "md5(n::text)::uuid, 0"},
		"composite": {columns: "a timestamptz, b int, PRIMARY KEY (a, b)", values: "to_timestamp(n / 2000), n"},
	}
	for name, key := range keys {
		t.Run(name, func(t *testing.T) {
			f := newCustomFixture(t,
				fmt.Sprintf("CREATE TABLE orders (%s, customer_id int, customer_name text, tax_no text)", key.columns),
				customerSchema)
			f.erp.Exec("ANALYZE orders; INSERT INTO orders SELECT " + key.values + " FROM generate_series(1, 3000) n")
			f.MustRun("backfill --max-rows-per-second 1000")
			requireEqualTables(f.erp, "orders", "orders_new")
			f.erp.RequireRows("SELECT count(*) FROM orders_new GROUP BY xmin::text", "1000", "1000", "1000")
		})
	}
}

func TestBackfill_PreservesToastStorage(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders ALTER customer_name TYPE varchar(9000), ADD body text,
		ADD raw text, ADD twice text GENERATED ALWAYS AS (raw || raw) STORED;
		ALTER TABLE orders ALTER raw SET STORAGE EXTERNAL;
		CREATE INDEX ON orders (tax_no);
		UPDATE orders SET raw = repeat('r', 9000), body = CASE id WHEN 1 THEN repeat('b', 9000)
		    ELSE (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n) END`,
		customerSchema+"UPDATE customer SET name = repeat('n', 9000) WHERE id = 1")
	f.MustRun("backfill")
	sizes := `(SELECT id, pg_column_size(body) AS body, pg_column_size(raw) AS raw,
		pg_column_size(twice) < 9000 AS twice FROM %s)`
	requireEqualTables(f.erp, fmt.Sprintf(sizes, "orders"), fmt.Sprintf(sizes, "orders_new"))
	f.erp.RequireRows("SELECT length(customer_name), pg_column_size(customer_name) < 1000 FROM orders_new WHERE id = 1",
		"9000|true")
	storage := `(SELECT attname, attstorage FROM pg_attribute WHERE attnum > 0
		AND (attrelid = '%s'::regclass
		    OR attrelid IN (SELECT indexrelid FROM pg_index WHERE indrelid = '%[1]s'::regclass)))`
	requireEqualTables(f.erp, fmt.Sprintf(storage, "orders"), fmt.Sprintf(storage, "orders_new"))
}

func TestBackfill_ThrottlesOnReplicaLag(t *testing.T) {
	t.Parallel()
	primary := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, primary.URL(""), ordersSchema, primary.URL(""), customerSchema)
	testenv.StartServer(t, func(ctx context.Context) (*servers.Server, error) {
		return primary.StartReplica(ctx, "standby", "recovery_min_apply_delay = 1h",
			"wal_receiver_status_interval = 1s")
	})
	testenv.WaitUntil(t, "the replica lags", func() bool {
		f.erp.Exec("UPDATE orders SET amount = 0")
		return f.erp.QueryValue("SELECT replay_lag > '11s' FROM pg_stat_replication") == "true"
	})
	assert.Contains(t, f.MustRun("backfill").Stderr(), "throttling bulk work for a lagging replica")
}

func TestBackfill_DropsPartialShadowTableOnFullDisk(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`
		CREATE TABLE disk AS SELECT false AS is_full;
		CREATE FUNCTION has_room(bigint) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
		    IF $1 = 5 AND (TABLE public.disk) THEN RAISE disk_full; END IF; RETURN true; END $$;
		ALTER TABLE orders ADD CHECK (has_room(id)); UPDATE disk SET is_full = true`, customerSchema)
	assert.Regexp(t, `orders_new, which needs about \d+ KiB`, f.MustRun("check").Stdout())
	assert.Contains(t, f.RequireExit(1, "backfill", "--max-rows-per-second", "3").Stderr(), "the disk filled up")
	f.erp.RequireRows("SELECT to_regclass('orders_new') IS NULL", "true")
	f.erp.Exec("UPDATE disk SET is_full = false")
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
}

func TestBackfill_ReportsSessionThatBlocksSlotCreation(t *testing.T) {
	f := newIsolatedFixture(t)
	open := f.erp.OpenSession("SET application_name = 'night_batch'; BEGIN; UPDATE orders SET amount = 9")
	backfill := f.StartCommand("backfill").WaitForLog("night_batch")
	open.Exec("COMMIT")
	backfill.RequireExit(0)
	f.CatchUp()
	f.erp.RequireRows("SELECT DISTINCT amount FROM orders_new", "9")
}

func TestBackfill_NeverOverwritesExistingTables(t *testing.T) {
	f := newFixture(t)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.erp.Exec("CREATE TABLE orders_new AS SELECT 'mine' AS note; CREATE TABLE orders_old ()")
	staging.Exec("CREATE TABLE orders_c (note text); INSERT INTO orders_c VALUES ('mine')")
	output := f.RequireExit(2, "backfill").Stderr()
	for _, name := range []string{"orders_new", "orders_c", "orders_old"} {
		assert.Contains(t, output, name+" exists already")
	}
	f.MustRun("teardown")
	f.erp.RequireRows("TABLE orders_new", "mine")
	staging.RequireRows("SELECT * FROM orders_c", "mine")
}
