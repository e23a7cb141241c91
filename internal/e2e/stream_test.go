package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestStream_WaitsUntilDecodedCommitIsVisible(t *testing.T) {
	f := newIsolatedFixture(t, "synchronous_commit = local", "synchronous_standby_names = 'never'")
	f.MustRun("backfill")
	f.StartStream()
	sides := []struct {
		db              *testenv.DB
		write, expected string
	}{
		{db: f.mdm, write: "UPDATE customer SET name = 'Late' WHERE id = 1", expected: "Late|0"},
		{db: f.erp, write: "UPDATE orders SET amount = 7 WHERE id = 1", expected: "Late|7"},
	}
	for _, side := range sides {
		committed := side.db.OpenSession("SET synchronous_commit = on").ExecAsync(side.write)
		side.db.WaitForRows("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'", "1")
		flushedLSN := side.db.QueryValue("SELECT pg_current_wal_flush_lsn()")
		side.db.WaitForRows("SELECT count(*) FROM pg_stat_replication WHERE sent_lsn >= '"+flushedLSN+"'", "2")
		time.Sleep(time.Second)
		side.db.Exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
		require.NoError(t, <-committed)
		f.CatchUp()
		f.erp.RequireRows("SELECT customer_name, amount FROM orders_new WHERE id = 1", side.expected)
	}
}

func TestStream_ResumesAfterKillInLargeTransaction(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	f.erp.Exec(`INSERT INTO orders (customer_id, customer_name, tax_no) SELECT 1, 'Ann', 'T1'
		FROM generate_series(1, 120000)`)
	for range 2 {
		selectLastQueueID := "SELECT coalesce(max(id), 0) FROM " + f.formatStateTable("queued_keys")
		lastQueueID := f.erp.QueryValue(selectLastQueueID)
		stream := f.StartCommand("stream")
		testenv.WaitUntil(t, "more keys are queued, or all are applied", func() bool {
			return f.erp.QueryValue(selectLastQueueID) != lastQueueID ||
				f.erp.QueryValue("SELECT count(*) > 120000 FROM orders_new") == "true"
		})
		stream.Kill()
	}
	f.CatchUp()
	requireEqualTables(f.erp, "(SELECT * FROM orders WHERE id > 5)", "(SELECT * FROM orders_new WHERE id > 5)")
}

func TestIdleStream_ReleasesWALAndWritesNothing(t *testing.T) {
	f := newIsolatedFixture(t, "autovacuum = off")
	f.MustRun("backfill")
	f.StartStream()
	f.mdm.Exec("CREATE TABLE busy AS SELECT generate_series(1, 50000)")
	minimumLSN := f.mdm.QueryValue("SELECT pg_current_wal_lsn() - '0/0' - 65536")
	f.mdm.WaitForRows("SELECT bool_and(confirmed_flush_lsn - '0/0' >= "+minimumLSN+") FROM pg_replication_slots",
		"true")
	testenv.WaitUntil(t, "no transaction writes for two seconds", func() bool {
		before := f.erp.QueryValue("SELECT txid_snapshot_xmax(txid_current_snapshot())")
		time.Sleep(2 * time.Second)
		return before == f.erp.QueryValue("SELECT txid_snapshot_xmax(txid_current_snapshot())")
	})
}

func TestStream_ResyncsAfterGap(t *testing.T) {
	t.Parallel()
	const slots = " FROM pg_replication_slots WHERE database = current_database()"
	forEachPublication := func(statement string) string {
		return `DO $$ DECLARE p name; BEGIN FOR p IN SELECT pubname FROM pg_publication
			LOOP EXECUTE format('` + statement + "', p); END LOOP; END $$"
	}
	// before and after run around a write that the stream then cannot read.
	gaps := map[string]struct{ before, after string }{
		"slot dropped":  {before: "SELECT pg_drop_replication_slot(slot_name)" + slots},
		"slot advanced": {after: "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" + slots},
		"slot recreated": {
			after: `SELECT pg_create_logical_replication_slot(slot_name, 'pgoutput')
				FROM (SELECT slot_name, pg_drop_replication_slot(slot_name)` + slots + " OFFSET 0) s",
		},
		"publication dropped": {before: forEachPublication("DROP PUBLICATION %I")},
		"publication altered": {
			before: forEachPublication("ALTER PUBLICATION %I SET (publish = ''insert'')"),
			after:  forEachPublication("ALTER PUBLICATION %I SET (publish = ''insert, update, delete, truncate'')"),
		},
	}
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.EnableRaceDetector()
			f.MustRun("backfill")
			writes := map[*testenv.DB]string{
				f.mdm: "UPDATE customer SET name = 'Al' WHERE id = 1",
				f.erp: "DELETE FROM orders WHERE id > 1",
			}
			for db, write := range writes {
				for _, statement := range []string{gap.before, write, gap.after} {
					db.Exec(statement + ";")
				}
			}
			f.CatchUp()
			f.erp.RequireRows(selectOwnedValues("orders_new"), "1|Al|T1")
		})
	}
}

func TestStream_RecoversFromInvalidatedSlot(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresVersionStarter("18", "max_slot_wal_keep_size = 1MB")).URL("")
	f := newFixtureOn(t, server, ordersSchema, server, customerSchema)
	f.MustRun("backfill")
	for _, name := range []string{"a", "b", "c"} {
		f.mdm.Exec("UPDATE customer SET name = '" + name + "' WHERE id = 1; SELECT pg_switch_wal()")
	}
	f.mdm.Exec("CHECKPOINT")
	f.mdm.RequireRows("SELECT DISTINCT wal_status FROM pg_replication_slots", "lost")
	f.CatchUp()
	f.erp.RequireRows("SELECT customer_name FROM orders_new WHERE id = 1", "c")
}

func TestStream_FollowsTruncate(t *testing.T) {
	f := newFixture(t)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	f.StartStream()
	f.mdm.Exec("TRUNCATE customer")
	f.CatchUp()
	f.erp.RequireRows(selectOwnedValues("orders_new"), originalRows...)
	f.mdm.Exec("INSERT INTO customer VALUES (1, 'Al', 'T')")
	f.erp.Exec("TRUNCATE orders; INSERT INTO orders VALUES (1, 1, 'x', 'x'), (8, 1, 'x', 'x')")
	staging.WaitForRows(selectOwnedValues("orders_c"), "1|Al|T", "8|Al|T")
	f.MustRun("cutover")
	f.erp.Exec("TRUNCATE orders")
	f.CatchUp()
	staging.RequireRows(selectOwnedValues("orders_c"))
	f.erp.RequireRows(selectOwnedValues("orders_old"))
}
