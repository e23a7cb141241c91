package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

const (
	listMirrorCopies  = "SELECT tablename FROM pg_tables WHERE schemaname = 'onesource' AND tablename ~ '_copy_'"
	countSyncTriggers = "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass AND tgname ~ '_sync$'"
)

// sharedMirrorFixture has a second table, invoices, which is cut over in place and shares the mirror of orders.
type sharedMirrorFixture struct {
	*fixture
	changeCount int
}

func newSharedMirrorFixture(f *fixture) *sharedMirrorFixture {
	f.erp.Exec("CREATE TABLE invoices (LIKE orders INCLUDING ALL); INSERT INTO invoices TABLE orders")
	f.WriteJob(ordersPipeline + formatExtraPipeline("invoices") + inPlace)
	f.MustRun("backfill", "cutover --only erp.invoices")
	f.erp.RequireRows("SELECT count(*) FROM pg_tables WHERE tablename ~ '_m[0-9a-f]{10}$'", "1")
	return &sharedMirrorFixture{fixture: f}
}

// requireInvoicesFollowMaster renames customer 1, and waits until invoices has the new name, which it returns.
func (f *sharedMirrorFixture) requireInvoicesFollowMaster() string {
	f.T.Helper()
	f.changeCount++
	name := fmt.Sprint("name ", f.changeCount)
	f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", name)
	f.erp.WaitForRows("SELECT customer_name FROM invoices WHERE id = 1", name)
	return name
}

func (f *fixture) selectCutoverHistory() string {
	return "SELECT row_key, column_name, old_value, new_value FROM " + f.formatStateTable("history") +
		" WHERE table_name = 'public.orders' AND kind = 'cutover' ORDER BY 1, 2"
}

func TestSwap_DelaysNoPipelineThatSharesItsMirror(t *testing.T) {
	f := newSharedMirrorFixture(newIsolatedFixture(t))
	f.StartStream()

	// The cutover waits for a lock, then for a snapshot under its sync trigger, and then for the old table's history.
	reader := f.erp.OpenSession("SET application_name = 'lock_holder'; BEGIN; TABLE orders")
	snapshot := f.erp.OpenSession(`SET application_name = 'snapshot_holder';
		BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	cutover := f.StartCommand("cutover", "--only", "erp.orders").WaitForLog("lock_holder")
	f.requireInvoicesFollowMaster()
	f.mdm.Exec("DELETE FROM customer WHERE id = 3; INSERT INTO customer VALUES (9, 'Late', 'T9', '')")
	f.erp.Exec("INSERT INTO orders VALUES (6, 1, 'queued', 'T1', 0)")
	reader.Exec("COMMIT")
	cutover.WaitForLog("snapshot_holder")
	f.requireInvoicesFollowMaster()
	f.erp.Exec("INSERT INTO orders VALUES (7, 1, 'synced', 'T1', 0); UPDATE orders SET amount = 1")
	writer := f.erp.OpenSession("BEGIN; UPDATE invoices SET amount = 1 WHERE id = 5")
	// The history's chunks are the only writes to this table, so the lock blocks nothing else.
	chunkLock := f.erp.OpenSession("SET application_name = 'chunk_lock'; BEGIN; LOCK " +
		f.formatStateTable("chunks") + " IN SHARE MODE")
	snapshot.Exec("COMMIT")
	cutover.WaitForLog("chunk_lock")
	latestName := f.requireInvoicesFollowMaster()
	writer.Exec("COMMIT")
	f.erp.Exec("UPDATE orders SET id = 8 WHERE id = 7; UPDATE orders SET tax_no = 'app' WHERE id = 2")
	require.True(t, cutover.IsRunning())
	chunkLock.Exec("COMMIT")
	cutover.RequireExit(0)

	f.erp.WaitForRows(selectOwnedValues("orders"), "1|"+latestName+"|T1", "2|客户乙|app", "3||T3", "4|Late|T9",
		"5|walk-in|NULL", "6|"+latestName+"|T1", "8|"+latestName+"|T1")
	f.erp.RequireRows(f.selectCutoverHistory(),
		"1|customer_name|stale|Ann", "1|tax_no|x|T1", "2|customer_name|NULL|客户乙", "3|customer_name|old|",
		"3|tax_no|NULL|T3", "6|customer_name|queued|Ann", "8|customer_name|synced|Ann")
	f.erp.RequireRows(listMirrorCopies)

	reader.Exec("BEGIN; TABLE orders")
	snapshot.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	rollback := f.StartCommand("rollback", "--only", "erp.orders").WaitForLog("lock_holder")
	f.requireInvoicesFollowMaster()
	reader.Exec("COMMIT")
	rollback.WaitForLog("snapshot_holder")
	latestName = f.requireInvoicesFollowMaster()
	f.erp.Exec("UPDATE orders SET amount = 2")
	snapshot.Exec("COMMIT")
	rollback.RequireExit(0)
	f.erp.RequireRows(selectOwnedValues("orders"), "1|stale|x", "2|NULL|app", "3|old|NULL", "4|orphan|NULL",
		"5|walk-in|NULL", "6|queued|T1", "8|synced|T1")
	f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", latestName)

	// An abandoned cutover leaves nothing behind, and its shadow table gets the changes that it has missed.
	snapshot.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	cutover = f.StartCommand("cutover", "--only", "erp.orders").WaitForLog("snapshot_holder")
	f.erp.RequireRows(countSyncTriggers, "1")
	latestName = f.requireInvoicesFollowMaster()
	cutover.Signal(syscall.SIGINT)
	cutover.RequireExit(1)
	snapshot.Exec("COMMIT")
	f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", latestName)
	f.erp.WaitForRows(countSyncTriggers, "0")
	f.erp.WaitForRows(listMirrorCopies)

	f.MustRun("cutover --only erp.orders")
	reader.Exec("BEGIN; TABLE orders_old")
	finish := f.StartCommand("finish", "--drop-old", "--only", "erp.orders").WaitForLog("lock_holder")
	latestName = f.requireInvoicesFollowMaster()
	f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", latestName)
	reader.Exec("COMMIT")
	finish.RequireExit(0)
	f.erp.RequireRows("SELECT to_regclass('orders_old')", "NULL")
}

// killCutoverDuringHistory leaves orders cut over, with only the first of the history's chunks recorded.
func (f *fixture) killCutoverDuringHistory(pipelines string) {
	f.T.Helper()
	proxy := testenv.NewProxy(f.T, f.erp.URL)
	f.Databases["erp"] = proxy.URL
	f.WriteJob(pipelines)
	var chunkCount atomic.Int64
	proxy.SetInterceptor(func(sent []byte) testenv.ProxyAction {
		if bytes.Contains(sent, []byte("onesource:history_insert_swap")) && chunkCount.Add(1) > 1 {
			return testenv.DropRequest
		}
		return testenv.Forward
	})
	cutover := f.StartCommand("cutover", "--only", "erp.orders", "--workers", "1", "--max-rows-per-second", "200")
	testenv.WaitUntil(f.T, "the cutover records a second chunk", func() bool { return chunkCount.Load() > 1 })
	cutover.Kill()
	f.Databases["erp"] = f.erp.URL
	f.WriteJob(pipelines)
}

func TestCutoverHistory_ResumesAfterKill(t *testing.T) {
	t.Parallel()
	sharedPipelines := ordersPipeline + formatExtraPipeline("invoices")
	for name, test := range selectNamedVariants(t, map[string]struct {
		pipelines string
		// After the kill, ddl runs, the job file gets editedPipelines if that is set, and command runs.
		ddl             string
		editedPipelines string
		command         string
		// renamedColumn is the name that ddl gives tax_no.
		renamedColumn string
	}{
		"shared mirror, then DDL": {
			pipelines: sharedPipelines,
			ddl:       "ALTER TABLE orders ADD note text, ALTER tax_no TYPE text",
			command:   "stream --until-caught-up",
		},
		"shared mirror, then a teardown": {pipelines: sharedPipelines, command: "teardown --all"},
		"own mirror, then a stream":      {pipelines: ordersPipeline, command: "stream --until-caught-up"},
		"own mirror, then a finish":      {pipelines: ordersPipeline, command: "finish --drop-old"},
		"own mirror, then a job edit": {
			pipelines:       ordersPipeline,
			editedPipelines: ordersPipeline + "    where: id < 10\n",
			command:         "backfill --accept-changes",
		},
		"own mirror, then a renamed column": {
			pipelines: ordersPipeline,
			ddl: "ALTER TABLE orders RENAME tax_no TO tax_id; " +
				"ALTER TABLE orders_old RENAME tax_no TO tax_id",
			editedPipelines: strings.Replace(ordersPipeline, "tax_no: tax_no", "tax_id: tax_no", 1),
			command:         "backfill --accept-changes",
			renamedColumn:   "tax_id",
		},
	}) {
		t.Run(name, func(t *testing.T) {
			f := newCustomFixture(t, ordersSchema+`
				CREATE TABLE invoices (LIKE orders INCLUDING ALL);
				INSERT INTO orders SELECT n, NULL FROM generate_series(100, 300) n;
				INSERT INTO orders VALUES (30000, 1, 'last', 'y', 0)`, customerSchema)
			f.WriteJob(test.pipelines)
			f.MustRun("backfill")
			f.killCutoverDuringHistory(test.pipelines)
			assert.Len(t, f.erp.QueryRows(f.selectCutoverHistory()), 5)

			f.mdm.Exec("UPDATE customer SET name = 'Al', tax_no = 'T0' WHERE id = 1")
			f.erp.Exec(test.ddl + "; UPDATE orders SET customer_name = 'app' WHERE id = 3")
			f.WriteJob(cmp.Or(test.editedPipelines, test.pipelines))
			f.MustRun(test.command)
			taxColumn := cmp.Or(test.renamedColumn, "tax_no")
			f.erp.RequireRows(f.selectCutoverHistory(),
				"1|customer_name|stale|Ann", "1|"+taxColumn+"|x|T1", "2|customer_name|NULL|客户乙",
				"3|customer_name|old|", "3|"+taxColumn+"|NULL|T3",
				"30000|customer_name|last|Ann", "30000|"+taxColumn+"|y|T1")
			f.erp.RequireRows(listMirrorCopies)
			if test.ddl == "" {
				return
			}
			f.MustRun("rollback --only erp.orders")
			f.erp.RequireRows("SELECT id, customer_name, "+taxColumn+" FROM orders WHERE customer_id <= 2 ORDER BY 1",
				"1|stale|x", "2|NULL|own", "30000|last|y")
		})
	}
}
