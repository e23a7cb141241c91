package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestSwap_PreservesSchema(t *testing.T) {
	t.Parallel()
	for _, version := range selectVariants(t, "12", "", "18") {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, testenv.NewPostgresVersionStarter(version))
			f := newFixtureOn(t, server.URL(""), readTestdata(t, "dependants.sql"), server.URL(""), customerSchema)
			if version != "12" {
				f.erp.Exec(readTestdata(t, "dependants_15.sql"))
			}
			f.WriteJob(ordersPipeline + "  - {db: erp, table: line, " +
				"masters: [{db: mdm, table: customer, match: {payer: id}, set: {payer_name: name}}]}\n")
			longPause := f.allowLongPause()
			before := f.runPgDump(server.Bin, "--schema-only")
			f.MustRun("backfill", "cutover --all"+longPause, "rollback --all"+longPause, "cutover --all"+longPause)
			f.erp.RequireRows("SELECT customer_name FROM report.summary ORDER BY 1", "Ann", "客户乙")
			f.erp.RequireRows("SELECT count(*) FROM audit", "0")
			f.erp.Exec("INSERT INTO orders (customer_id, parent) VALUES (1, 1); INSERT INTO line (order_id) VALUES (1)")
			assert.ErrorContains(t, f.erp.TryExec("INSERT INTO payment VALUES (404)"), "payment_order")
			assert.ErrorContains(t, f.erp.TryExec("DELETE FROM orders_old"), "retired")
			f.MustRun("verify", "finish --all --drop-old", "teardown --all --drop-history")
			require.Equal(t, before, f.runPgDump(server.Bin, "--schema-only"))
		})
	}
}

func TestRedirect_MovesDependantsAndRetiresOldTable(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, server.URL(""), readTestdata(t, "dependants.sql"), server.URL(""), customerSchema)
	f.WriteJob(ordersPipeline + "    cutover: redirect\n")
	longPause := f.allowLongPause()
	before := f.runPgDump(server.Bin, "--schema-only")
	f.MustRun("backfill")
	f.erp.Exec("CREATE INDEX extra ON orders_new (tax_no)")
	assert.Contains(t, f.MustRun("cutover"+longPause).Stdout(), "index extra was only on the shadow table")
	f.erp.RequireRows("SELECT customer_name FROM report.summary ORDER BY 1", "Ann", "客户乙")
	assert.ErrorContains(t, f.erp.TryExec("UPDATE orders SET amount = 1"), "use orders_new")
	f.erp.Exec(`INSERT INTO orders_new (id, customer_id) OVERRIDING SYSTEM VALUE VALUES (50, 1);
		INSERT INTO payment VALUES (50)`)
	f.erp.RequireRows("SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND NOT convalidated", "1")
	f.MustRun("rollback" + longPause)
	f.erp.RequireRows("SELECT count(*), count(customer_name) FROM orders", "3|2")
	assert.ErrorContains(t, f.erp.TryExec("UPDATE orders_new SET amount = 1"), "use orders")
	f.erp.Exec("DROP INDEX extra")
	f.MustRun("teardown --drop-history")
	require.Equal(t, before, f.runPgDump(server.Bin, "--schema-only"))
}

func TestSwap_RefusesUnmovableDependantsByName(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	f.erp.Exec(`CREATE VIEW whole_rows AS SELECT o FROM orders o;
		CREATE FUNCTION label(orders) RETURNS text LANGUAGE sql AS 'SELECT $1.customer_name';
		CREATE CAST (orders AS text) WITH FUNCTION label;
		CREATE FUNCTION add_amount(numeric, orders) RETURNS numeric LANGUAGE sql AS 'SELECT $1 + $2.amount';
		CREATE AGGREGATE total(orders) (SFUNC = add_amount, STYPE = numeric);
		CREATE MATERIALIZED VIEW totals AS SELECT sum(amount) FROM orders;
		CREATE TABLE past_totals (was totals);
		ALTER MATERIALIZED VIEW totals OWNER TO pg_monitor;
		ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
		CREATE TABLE archive (was orders[], n bigint DEFAULT nextval('orders_id_seq'))`)
	for _, command := range []string{"check", "cutover"} {
		output := f.RequireExit(2, command).Stderr()
		expectedFragments := []string{
			"column o of view public.whole_rows", "cast from public.orders to text", "function public.total(",
			"column was of table public.past_totals, which depends on type public.totals",
			"materialized view public.totals, whose owner pg_monitor is subject to the table's row-level security",
			"column was of table public.archive",
			"column n of table public.archive", "in_place",
		}
		for _, expected := range expectedFragments {
			assert.Contains(t, output, expected)
		}
	}
	f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.erp.RequireRows("SELECT to_regclass('orders_new') IS NULL", "true")
}

func TestSwap_KeepsBlockedNextvalUnique(t *testing.T) {
	f := newIsolatedFixture(t, "deadlock_timeout = 1min")
	f.MustRun("backfill")
	// The event trigger pauses the swap after it renames the sequence, until a session blocks on that sequence.
	f.erp.Exec(`CREATE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
		    WHILE NOT EXISTS (SELECT FROM pg_locks JOIN pg_sequence ON seqrelid = relation WHERE NOT granted)
		    LOOP PERFORM pg_sleep(0.01); END LOOP; END $$;
		CREATE EVENT TRIGGER hold ON ddl_command_end WHEN TAG IN ('ALTER SEQUENCE') EXECUTE FUNCTION hold()`)
	cutover := f.StartCommand("cutover", "--max-pause", "1m")
	f.erp.WaitForRows("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", "1")
	nextID := f.erp.QueryValue("SELECT nextval('orders_id_seq')")
	cutover.RequireExit(0)
	f.erp.Exec("INSERT INTO orders (id) VALUES (" + nextID + `); INSERT INTO orders (amount) SELECT 0
		FROM generate_series(1, 3000)`)
	f.erp.RequireRows("SELECT count(*) FROM orders", "3006")
}

func TestSwap_PreservesOpenWritesAndOldSnapshots(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec("CREATE TABLE other ()")
	f.MustRun("backfill")
	const snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM other"
	const countSyncTriggers = "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass"
	earlyReader := f.erp.OpenSession(snapshot)
	writer := f.erp.OpenSession(snapshot)
	open := f.erp.OpenSession("BEGIN; INSERT INTO orders VALUES (6, 1)")
	cutover := f.StartCommand("cutover").WaitForLog("sync trigger installation")
	open.Exec("COMMIT")
	f.erp.WaitForRows(countSyncTriggers, "2")
	cutover.WaitForLog("table swap")

	f.erp.Exec("UPDATE orders SET id = 7, amount = 7 WHERE id = 2; DELETE FROM orders WHERE id = 3")
	lateReader := f.erp.OpenSession(snapshot)
	f.erp.Exec("DELETE FROM orders WHERE id = 4")
	assert.ErrorContains(t, writer.TryExec("UPDATE orders SET amount = 1 WHERE id = 1"), "40001")
	writer.Exec("ROLLBACK")
	earlyReader.RequireRows("SELECT count(*) FROM orders", "5")
	earlyReader.Exec("COMMIT")
	cutover.RequireExit(0)

	lateReader.RequireRows("SELECT id, amount FROM orders ORDER BY 1", "1|0", "4|0", "5|0", "6|0", "7|7")
	lateReader.Exec("UPDATE orders SET amount = 6 WHERE id = 6; COMMIT")
	f.erp.RequireRows("SELECT id, customer_name, amount FROM orders ORDER BY 1",
		"1|Ann|0", "5|walk-in|0", "6|Ann|6", "7|客户乙|7")
}

func TestSyncTrigger_KeepsConcurrentTruncateAndDDL(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	old := f.erp.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	cutover := f.StartCommand("cutover").WaitForLog("table swap")
	f.erp.Exec("TRUNCATE orders; INSERT INTO orders VALUES (8, 1)")
	f.erp.RequireRows(selectOwnedValues("orders_new"), "8|Ann|T1")
	f.erp.Exec(`ALTER TABLE orders ADD note text DEFAULT 'n';
		CREATE INDEX by_note ON orders (note);
		INSERT INTO orders VALUES (9, 3)`)
	old.Exec("COMMIT")
	cutover.RequireExit(0)
	f.erp.RequireRows("SELECT id, tax_no, note FROM orders ORDER BY 1", "8|T1|n", "9|T3|n")
	f.erp.RequireRows("SELECT tablename FROM pg_indexes WHERE indexname = 'by_note'", "orders")
}

func TestSwap_KeepsConcurrentDumpConsistent(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, server.URL(""), ordersSchema+"CREATE TABLE receipt (n int)", server.URL(""), customerSchema)
	f.MustRun("backfill")
	stop := startBackgroundLoad(t, func(int) error {
		return f.erp.TryExec(`INSERT INTO orders (customer_id, amount) VALUES (1, 4242);
			INSERT INTO receipt VALUES (7777)`)
	})
	for _, command := range []string{"cutover", "rollback"} {
		process := f.StartCommand(command)
		for dumpCount := 0; dumpCount == 0 || process.IsRunning(); dumpCount++ {
			dump := f.runPgDump(server.Bin, "--data-only", "--table=orders", "--table=receipt")
			require.Equal(t, strings.Count(dump, "\n7777"), strings.Count(dump, "\t4242\n"))
		}
		process.RequireExit(0)
	}
	stop()
}

func TestSwap_CancelsOlderSnapshotsOnReplicaWithoutFeedback(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, server.URL(""), ordersSchema+"CREATE TABLE other ()", server.URL(""), customerSchema)
	replica := startReplica(t, server, "replica", f.erp.Name, "max_standby_streaming_delay = 100ms")
	reader := replica.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM other")
	f.MustRun("backfill", "cutover")
	replica.WaitForRows(selectOwnedValues("orders"), correctedRows...)
	assert.Error(t, reader.TryExec("TABLE orders"))
	replica.WaitForRows("SELECT sum(confl_snapshot) FROM pg_stat_database_conflicts", "1")
}

func TestSwap_CarriesPostgres18Constraints(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresVersionStarter("18"))
	f := newFixtureOn(t, server.URL(""), `
		CREATE EXTENSION btree_gist;
		CREATE TABLE known (tax_no text PRIMARY KEY);
		CREATE TABLE orders (id int, valid daterange, customer_id bigint, customer_name text, tax_no text, note text,
		    PRIMARY KEY (id, valid WITHOUT OVERLAPS), UNIQUE (customer_id, valid WITHOUT OVERLAPS),
		    CHECK (customer_name <> 'Ann') NOT ENFORCED, FOREIGN KEY (tax_no) REFERENCES known NOT ENFORCED);
		CREATE TABLE line (order_id int, valid daterange,
		    FOREIGN KEY (order_id, PERIOD valid) REFERENCES orders (id, PERIOD valid));
		INSERT INTO orders VALUES (1, '[2020-01-01,2021-01-01)', 1, 'stale'), (1, '[2021-01-01,)', 3, 'old');
		INSERT INTO line VALUES (1, '[2020-06-01,2021-06-01)');
		ALTER TABLE orders ADD CONSTRAINT has_note NOT NULL note NOT VALID`, server.URL(""), customerSchema)
	f.MustRun("backfill")
	f.erp.Exec("ALTER TABLE orders ADD loud text GENERATED ALWAYS AS (upper(customer_name)) VIRTUAL")
	dumpSchema := func() string { return f.runPgDump(server.Bin, "--schema-only", "--table=orders", "--table=line") }
	expected := dumpSchema()
	const rows = "SELECT customer_name, tax_no, note, loud FROM orders ORDER BY valid"
	f.MustRun("cutover")
	f.erp.RequireRows(rows, "Ann|T1|NULL|ANN", "|T3|NULL|")
	require.Equal(t, expected, dumpSchema())
	f.MustRun("rollback")
	f.erp.RequireRows(rows, "stale|NULL|NULL|STALE", "old|NULL|NULL|OLD")
	require.Equal(t, expected, dumpSchema())
}

func TestCheck_WarnsOfTriggerThatDerivesFromOwnedColumn(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`
		ALTER TABLE orders ADD words tsvector;
		CREATE TRIGGER index_words BEFORE INSERT OR UPDATE ON orders FOR EACH ROW
		    EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', customer_name)`, customerSchema)
	const warning = "trigger index_words on orders uses column customer_name"
	assert.Contains(t, f.MustRun("check").CombinedOutput(), warning)
	f.WriteJob(ordersPipeline + inPlace)
	assert.NotContains(t, f.MustRun("check").CombinedOutput(), warning)
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows("SELECT id FROM orders WHERE words @@ 'ann'::tsquery", "1")
}
