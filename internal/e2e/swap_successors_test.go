package e2e

import (
	"bytes"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

const listLeftovers = `SELECT relname FROM pg_class WHERE relname ~ '^onesource_.*_(new|old)_|_stale_'
	UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^onesource_.*_(new|old)_'`

// newSuccessorsFixture loads testdata/successors.sql, and runs the job as a role that is no superuser.
func newSuccessorsFixture(t *testing.T, version string) (f *fixture, dumpSchema func() string) {
	starter := testenv.NewPostgresVersionStarter(version, "timezone = 'Asia/Shanghai'", "deadlock_timeout = 10s")
	server := testenv.StartServer(t, starter)
	f = newFixtureOn(t, server.URL(""), ordersSchema, server.URL(""), customerSchema)
	f.erp.Exec("CREATE TABLESPACE archive LOCATION " + quoteLiteral(server.Dir))
	f.erp.Exec(`CREATE ROLE keeper; CREATE ROLE analyst; CREATE ROLE clerk;
		CREATE ROLE job LOGIN REPLICATION PASSWORD ` + quoteLiteral(password) + ` IN ROLE keeper, analyst, clerk;
		GRANT CREATE ON TABLESPACE archive TO analyst;
		GRANT CREATE ON DATABASE ` + f.erp.Name + " TO job")
	f.erp.Exec(readTestdata(t, "successors.sql"))
	if version != "12" {
		f.erp.Exec(readTestdata(t, "successors_15.sql"))
	}
	f.Databases["erp"] = withUser("job", f.erp.URL)
	return f, func() string { return f.runPgDump(server.Bin, "--schema-only") }
}

// requireSuccessorRows expects the given names of the first order's customer, and of its payer, on every path.
func (f *fixture) requireSuccessorRows(name, payer string) {
	f.T.Helper()
	f.erp.RequireRows(`SELECT name, payer_name, zone, who FROM "Report's"."Names" WHERE id = 1`,
		name+"|"+payer+"|Asia/Shanghai|analyst")
	f.erp.RequireRows("SELECT (whole_row).customer_name, label FROM whole_rows", name+"|"+name+"!")
	f.erp.RequireRows("SELECT customer_name, through_view FROM diamond WHERE id = 1", name+"|"+name)
	f.erp.RequireRows("SELECT label FROM labels WHERE id = 1", name+"!")
	f.erp.RequireRows("SELECT shout = upper("+quoteLiteral(name)+") FROM first_shout", "true")
	f.erp.RequireRows("SELECT matviewname FROM pg_matviews WHERE NOT ispopulated", "unpopulated")
	// It depends on no replaced object, so it keeps its rows.
	f.erp.RequireRows("TABLE behind_view", "STALE")
	f.erp.RequireRows(listLeftovers)
}

func TestSwap_MovesMaterializedViewsAndRoutines(t *testing.T) {
	t.Parallel()
	const itemPipeline = "  - {db: erp, table: item, " +
		"masters: [{db: mdm, table: customer, match: {payer: id}, set: {payer_name: name}}]}\n"
	const longPause = " --max-pause 10s"
	for _, version := range selectVariants(t, "12", "", "18") {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			f, dumpSchema := newSuccessorsFixture(t, version)
			f.WriteJob(ordersPipeline + itemPipeline)
			before := dumpSchema()
			f.MustRun("backfill")
			beforeDryRun := dumpSchema()
			assert.Contains(t, f.MustRun("cutover --all --dry-run").Stdout(), "CREATE MATERIALIZED VIEW public.shouted")
			require.Equal(t, beforeDryRun, dumpSchema())

			f.MustRun("cutover --all" + longPause)
			f.requireSuccessorRows("Ann", "客户乙")
			f.erp.RequireRows("TABLE listed", "Ann")
			f.MustRun("rollback --only erp.orders" + longPause)
			f.requireSuccessorRows("stale", "客户乙")
			f.erp.RequireRows("TABLE listed", "stale")
			f.MustRun("cutover --all"+longPause, "finish --all --drop-old", "teardown --all --drop-history")
			f.requireSuccessorRows("Ann", "客户乙")
			f.erp.RequireRows("SELECT label(o, l), count_rows(o, o), (find_order(2)).is_found "+
				"FROM orders o JOIN item l ON order_id = o.id", "Ann客户乙|2|true")
			require.Equal(t, before, dumpSchema())
		})
	}
}

func TestRedirect_MovesMaterializedViewsAndRoutines(t *testing.T) {
	t.Parallel()
	f, dumpSchema := newSuccessorsFixture(t, "")
	f.WriteJob(ordersPipeline + withMode("redirect"))
	before := dumpSchema()
	f.MustRun("backfill", "cutover --max-pause 10s")
	f.requireSuccessorRows("Ann", "old")
	f.erp.RequireRows("SELECT describe(o) FROM orders_new o WHERE id = 1", "Ann!Ann!")
	f.MustRun("rollback --max-pause 10s", "teardown --drop-history")
	f.requireSuccessorRows("stale", "old")
	require.Equal(t, before, dumpSchema())
}

// blockableViewSchema has a materialized view whose refresh waits while a session holds advisory lock 1.
const blockableViewSchema = `
	CREATE FUNCTION wait_for_lock() RETURNS boolean LANGUAGE sql
		AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT true';
	CREATE MATERIALIZED VIEW names AS SELECT id, customer_name FROM orders WHERE wait_for_lock();
	CREATE UNIQUE INDEX ON names (id);
	CREATE FUNCTION list_orders() RETURNS SETOF orders LANGUAGE plpgsql
		AS 'BEGIN RETURN QUERY TABLE orders; END';
	CREATE FUNCTION label(o orders) RETURNS text LANGUAGE sql AS 'SELECT o.customer_name';
	CREATE FUNCTION first_label() RETURNS text LANGUAGE plpgsql
		AS 'DECLARE o orders; BEGIN SELECT * INTO o FROM list_orders() WHERE id = 1; RETURN label(o); END'`

// startBlockedBuild returns once command is loading the successor of names. The load continues after unblock.
func (f *fixture) startBlockedBuild(command string) (process *testenv.Process, unblock func()) {
	blocker := f.erp.OpenSession("SELECT pg_advisory_lock(1)")
	process = f.StartCommand(command)
	f.erp.WaitForRows(`SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event = 'advisory' AND query LIKE '%REFRESH%'`, "1")
	return process, func() { blocker.Exec("SELECT pg_advisory_unlock(1)") }
}

func TestSwap_KeepsMaterializedViewsAndRoutinesUsable(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec(blockableViewSchema)
	f.MustRun("backfill")
	session := f.erp.OpenSession(`PREPARE read_first AS
		SELECT label(o), first_label(), (SELECT customer_name FROM names WHERE id = 1)
		FROM list_orders() o WHERE id = 1`)
	session.RequireRows("EXECUTE read_first", "stale|stale|stale")
	stopReading := startBackgroundLoad(t, func(int) error {
		return f.erp.TryExec(`SELECT 1 / count(*) FROM names; SELECT 1 / count(*) FROM list_orders();
			SELECT label(o) FROM orders o`)
	})

	// The load blocks no write, and DDL during it makes the command build the successors again.
	cutover, unblock := f.startBlockedBuild("cutover")
	f.erp.Exec("UPDATE orders SET amount = 1; COMMENT ON FUNCTION label IS 'late'")
	unblock()
	cutover.RequireExit(0)
	session.RequireRows("EXECUTE read_first", "Ann|Ann|Ann")
	f.erp.RequireRows("SELECT obj_description('label'::regproc, 'pg_proc')", "late")

	// A REFRESH after the load must not be lost.
	snapshot := f.erp.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	rollback := f.StartCommand("rollback").WaitForLog("table swap")
	f.erp.Exec("REFRESH MATERIALIZED VIEW names")
	f.erp.Exec("INSERT INTO orders (id) VALUES (6); REFRESH MATERIALIZED VIEW CONCURRENTLY names")
	snapshot.Exec("COMMIT")
	assert.NotContains(t, rollback.RequireExit(0).Stderr(), "the swap failed")
	stopReading()
	session.RequireRows("EXECUTE read_first", "stale|stale|stale")
	f.erp.RequireRows("SELECT count(*) FROM names", "6")
	f.erp.RequireRows(listLeftovers)
}

// killBeforeOriginalsAreDropped kills command just after its swap has committed.
func (f *fixture) killBeforeOriginalsAreDropped(command string) {
	proxy := testenv.NewProxy(f.T, f.erp.URL)
	var isDropping atomic.Bool
	proxy.SetInterceptor(func(sent []byte) testenv.ProxyAction {
		if !bytes.Contains(sent, []byte("DROP MATERIALIZED VIEW IF EXISTS public.")) {
			return testenv.Forward
		}
		isDropping.Store(true)
		return testenv.DropRequest
	})
	f.Databases["erp"] = proxy.URL
	f.WriteJob(ordersPipeline)
	process := f.StartCommand(command)
	testenv.WaitUntil(f.T, "the command drops the originals", isDropping.Load)
	process.Kill()
	require.NotEmpty(f.T, f.erp.QueryRows(listLeftovers))
	f.Databases["erp"] = f.erp.URL
	f.WriteJob(ordersPipeline)
}

func TestSwap_DropsSuccessorsAfterFailureOrKill(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec(blockableViewSchema)
	killDuringBuild := func(command string) {
		process, unblock := f.startBlockedBuild(command)
		process.Kill()
		unblock()
		require.NotEmpty(t, f.erp.QueryRows(listLeftovers))
	}
	f.MustRun("backfill")
	killDuringBuild("cutover")
	f.MustRun("teardown --drop-history")
	f.erp.RequireRows(listLeftovers)

	// Only the corrected rows violate this index.
	f.erp.Exec("UPDATE orders SET customer_id = 1 WHERE id = 3; CREATE UNIQUE INDEX one_each ON names (customer_name)")
	f.MustRun("backfill")
	assert.Contains(t, f.RequireExit(2, "cutover").Stderr(), "cannot build index public.one_each")
	f.erp.RequireRows(listLeftovers)
	f.erp.RequireRows("SELECT customer_name FROM names WHERE id = 1", "stale")
	f.erp.Exec("DROP INDEX one_each")

	killDuringBuild("cutover")
	f.MustRun("cutover")
	f.killBeforeOriginalsAreDropped("rollback")
	f.MustRun("cutover")
	f.erp.RequireRows(listLeftovers)
	killDuringBuild("rollback")
	f.MustRun("finish --drop-old")
	f.erp.RequireRows(listLeftovers)
	f.erp.RequireRows("SELECT customer_name, first_label() FROM names WHERE id = 1", "Ann|Ann")
}
