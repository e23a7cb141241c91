package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// newBacklogFixture returns a backfilled job with a slot backlog, on a dedicated PostgreSQL 18 server.
func newBacklogFixture(t *testing.T, settings ...string) *fixture {
	f := newIsolatedFixtureOn(t, testenv.NewPostgresVersionStarter("18", settings...))
	// The key is not the first column, so its position changes if the first column is dropped.
	f.erp.Exec(`ALTER TABLE orders RENAME TO typed; CREATE TABLE orders (note text, LIKE typed INCLUDING ALL);
		INSERT INTO orders SELECT NULL, * FROM typed; DROP TABLE typed`)
	f.MustRun("backfill")
	f.erp.Exec(advanceWAL)
	return f
}

func (f *fixture) requireShadowEqualsLive() {
	requireEqualTables(f.erp, "(SELECT id, amount, note FROM orders)", "(SELECT id, amount, note FROM orders_new)")
}

func TestSlotBacklog_ResumesAfterKill(t *testing.T) {
	f := newBacklogFixture(t, "synchronous_commit = off")
	// These messages exceed the first LSN range of a catch-up.
	f.erp.Exec("DO $$ BEGIN FOR n IN 1..140000 LOOP INSERT INTO orders (amount) VALUES (n); COMMIT; END LOOP; END $$")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	for delay := 200 * time.Millisecond; delay < time.Second; delay *= 2 {
		stream := f.StartCommand("stream")
		time.Sleep(delay)
		stream.Kill()
	}
	f.erp.Exec(advanceWAL)
	written := f.erp.QueryValue("SELECT pg_current_wal_lsn()")
	stream := f.StartStream()
	f.erp.WaitForRows(fmt.Sprintf("SELECT count(*), bool_and(restart_lsn >= '%s') FROM pg_replication_slots", written),
		"2|true")
	f.erp.Exec("DELETE FROM orders WHERE id = 2")
	f.erp.WaitForRows("SELECT count(*) FROM orders_new", "140004")
	f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", "Al")
	f.requireShadowEqualsLive()
	assert.NotContains(t, stream.Stderr(), "cannot be resumed")
}

func TestSlotBacklog_KeepsOpenTransaction(t *testing.T) {
	f := newBacklogFixture(t)
	open := f.erp.OpenSession("BEGIN; UPDATE orders SET amount = 1 WHERE id = 1")
	for range 2 {
		f.erp.Exec("UPDATE orders SET amount = amount + 1 WHERE id = 2; " + advanceWAL)
		f.CatchUp()
		f.requireShadowEqualsLive()
	}
	open.Exec("UPDATE orders SET amount = 3 WHERE id = 3; COMMIT")
	f.CatchUp()
	f.erp.RequireRows("SELECT amount FROM orders_new WHERE id <= 3 ORDER BY id", "1", "2", "3")
}

func TestSlotBacklog_NeedsNoTempFileOrExtraSlot(t *testing.T) {
	f := newBacklogFixture(t, "temp_file_limit = 0", "max_replication_slots = 2")
	f.erp.Exec("INSERT INTO orders (note) SELECT repeat('x', 100000) FROM generate_series(1, 800)")
	assert.NotContains(t, f.MustRun("stream --until-caught-up").Stderr(), "cannot be resumed")
	f.erp.RequireRows("SELECT count(*) FROM orders_new WHERE length(note) = 100000", "800")
}

const insertManyOrders = "INSERT INTO orders (amount) SELECT generate_series(1, 20000)"

func TestSlotBacklog_AppliesOnlyCommittedLargeTransactions(t *testing.T) {
	f := newBacklogFixture(t)
	open := f.erp.OpenSession("BEGIN; UPDATE orders SET amount = 1 WHERE id = 1; " + insertManyOrders)
	f.erp.Exec("BEGIN; UPDATE orders SET id = -2 WHERE id = 2; SAVEPOINT s; " + insertManyOrders +
		"; ROLLBACK TO s; " + insertManyOrders + "; COMMIT")
	f.erp.Exec("DELETE FROM orders WHERE id = 3")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM orders_new", "20004")
	f.requireShadowEqualsLive()

	open.Exec("COMMIT")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM orders_new", "40004")
	f.requireShadowEqualsLive()
}

func TestSlotBacklog_IgnoresRolledBackDDL(t *testing.T) {
	f := newBacklogFixture(t)
	f.erp.Exec("UPDATE orders SET amount = 1 WHERE id = 1")
	f.erp.Exec("BEGIN; " + insertManyOrders + "; ALTER TABLE orders DROP note; " + insertManyOrders + "; ROLLBACK")
	f.erp.Exec("UPDATE orders SET amount = 2, note = '5' WHERE id = 2")
	f.CatchUp()
	f.requireShadowEqualsLive()
}

func TestSlotBacklog_AppliesTruncateInLargeTransaction(t *testing.T) {
	f := newBacklogFixture(t)
	f.erp.Exec("BEGIN; " + insertManyOrders + "; TRUNCATE orders; " + insertManyOrders + "; COMMIT")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM orders_new", "20000")
	f.requireShadowEqualsLive()
}

func TestSlotBacklog_AppliesTransactionBeyondKeyLimit(t *testing.T) {
	f := newBacklogFixture(t)
	f.erp.Exec("UPDATE orders SET amount = 1 WHERE id = 1")
	f.erp.Exec("INSERT INTO orders (amount) SELECT generate_series(1, 350000)")
	f.erp.Exec("DELETE FROM orders WHERE id = 2")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM orders_new", "350004")
	f.requireShadowEqualsLive()
}

func TestSlotBacklog_AppliesInterleavedLargeTransactions(t *testing.T) {
	f := newBacklogFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	// A session writes only rows whose amount is its number, so no session blocks another.
	steps := []string{
		"INSERT INTO orders (amount) SELECT @ FROM generate_series(1, 20000)",
		`INSERT INTO orders (amount, note) SELECT @, string_agg(md5(n::text), '') FROM generate_series(1, 30000) n
			GROUP BY n / 300`,
		"UPDATE orders SET id = -id WHERE amount = @ AND id % 3 = 0",
		"DELETE FROM orders WHERE amount = @ AND id % 5 = 0",
		"SAVEPOINT s",
		"ROLLBACK TO s",
		"COMMIT; BEGIN; SAVEPOINT s",
		"COMMIT; BEGIN; SAVEPOINT s",
		"ROLLBACK; BEGIN; SAVEPOINT s",
	}
	var sessions []*testenv.DB
	for range 3 {
		sessions = append(sessions, f.erp.OpenSession("BEGIN; SAVEPOINT s"))
	}
	for range 100 {
		n := random.IntN(len(sessions))
		step := steps[random.IntN(len(steps))]
		sessions[n].Exec(strings.ReplaceAll(step, "@", fmt.Sprint(n+1)))
	}
	f.CatchUp()
	f.requireShadowEqualsLive()
	for _, session := range sessions {
		session.Exec("COMMIT")
	}
	f.CatchUp()
	f.requireShadowEqualsLive()
}
