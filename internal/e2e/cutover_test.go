package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// Each transaction reads before it writes, and some go through a view or a child table, in either order.
// Under redirect the application switches to the table that the error message names.
func TestCutover_CausesNoErrorOrLostWriteUnderLoad(t *testing.T) {
	t.Parallel()
	for _, mode := range selectVariants(t, cutoverModes...) {
		t.Run(mode, func(t *testing.T) {
			f := newCustomFixture(t, ordersSchema+`CREATE VIEW recent AS TABLE orders;
				CREATE TABLE line (id serial PRIMARY KEY, order_id bigint REFERENCES orders, customer_id int,
				    name text)`, customerSchema)
			f.EnableRaceDetector()
			longPause := f.allowLongPause()
			f.WriteJob(ordersPipeline + withMode(mode) + "  - {db: erp, table: line, " +
				"masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {name: name}}]}\n")
			f.MustRun("backfill")
			f.StartStream()
			var stops []func() int
			for worker := range 3 {
				const prepare = `DEALLOCATE ALL; PREPARE pay (int) AS UPDATE %s SET amount = amount + 1 WHERE id = $1;
					PREPARE add AS INSERT INTO %[1]s (id, customer_id) VALUES (nextval('orders_id_seq'), 1)`
				session := f.erp.OpenSession(fmt.Sprintf(prepare, "orders"))
				steps := []string{
					"SELECT amount FROM recent WHERE id = 1",
					fmt.Sprintf("EXECUTE pay (%d)", worker+1),
					"EXECUTE add",
					"INSERT INTO line (order_id, customer_id) VALUES (4, 1)",
				}
				runTransaction := func() error {
					rand.Shuffle(len(steps), func(i, k int) { steps[i], steps[k] = steps[k], steps[i] })
					for _, step := range slices.Concat([]string{"BEGIN"}, steps, []string{"COMMIT"}) {
						if err := session.TryExec(step); err != nil {
							return err
						}
					}
					return nil
				}
				stops = append(stops, startBackgroundLoad(t, func(int) error {
					time.Sleep(10 * time.Millisecond)
					for {
						err := runTransaction()
						match := retiredTableError.FindStringSubmatch(fmt.Sprint(err))
						if match == nil || mode != "redirect" {
							return err
						}
						if err := session.TryExec("ROLLBACK; " + fmt.Sprintf(prepare, match[1])); err != nil {
							return err
						}
					}
				}))
			}
			f.MustRun("cutover --all"+longPause, "rollback --all"+longPause, "cutover --all"+longPause)
			transactionCount := 0
			for _, stop := range stops {
				transactionCount += stop()
			}
			total := fmt.Sprint(transactionCount)
			f.MustRun("verify")
			f.erp.RequireRows(`SELECT sum(amount), count(*) FILTER (WHERE id > 5 AND customer_name = 'Ann'),
				(SELECT count(name) FROM line) FROM `+getLiveTableName(mode), total+"|"+total+"|"+total)
		})
	}
}

var retiredTableError = regexp.MustCompile(`takes no writes; use (\w+)`)

func TestCutover_IsNotBlockedByAutovacuum(t *testing.T) {
	f := newIsolatedFixture(t, "autovacuum_naptime = 1s")
	f.erp.Exec("INSERT INTO orders (customer_id) SELECT 1 FROM generate_series(1, 40000)")
	f.MustRun("backfill")
	f.erp.Exec(`ALTER TABLE orders SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
		UPDATE orders SET amount = 1`)
	f.erp.WaitForRows("SELECT count(*) FROM pg_stat_progress_vacuum WHERE relid = 'orders'::regclass", "1")
	f.MustRun("cutover --deadline 1m")
	f.erp.RequireRows("SELECT count(*) FROM orders WHERE customer_name = 'Ann'", "40001")
}

func TestCutover_ReportsBlockingReaderWithoutKillingIt(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	reader := f.erp.OpenSession("SET application_name = 'long_report'; BEGIN; SELECT count(*) FROM orders")
	app := f.erp.OpenSession("SET lock_timeout = '2s'")
	stop := startBackgroundLoad(t, func(int) error {
		return app.TryExec("UPDATE orders SET amount = amount + 1 WHERE id = 1")
	})
	output := f.RequireExit(1, "cutover", "--deadline", "4s").Stderr()
	assert.Contains(t, output, "long_report")
	assert.Contains(t, output, "no table was swapped")
	reader.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "stale")

	cutover := f.StartCommand("cutover").WaitForLog("long_report")
	reader.Exec("COMMIT")
	cutover.RequireExit(0)
	f.erp.RequireRows("SELECT customer_name, amount FROM orders WHERE id = 1", fmt.Sprint("Ann|", stop()))
}

func TestCutover_SurvivesKillOrFreezeAtEveryStep(t *testing.T) {
	t.Parallel()
	steps := []string{
		"CREATE VIEW onesource", "SHARE UPDATE EXCLUSIVE", "SHARE ROW EXCLUSIVE", "CREATE TRIGGER onesource",
		"backend_xmin", "ORDER BY version", "ACCESS EXCLUSIVE MODE", "'cutover'",
	}
	signals := map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP}
	for name, signal := range selectNamedVariants(t, signals) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			proxy := testenv.NewProxy(t, f.erp.URL)
			f.Databases["erp"] = proxy.URL
			f.WriteJob(ordersPipeline)
			f.MustRun("backfill")
			app := f.erp.OpenSession("SET lock_timeout = '3s'")
			stop := startBackgroundLoad(t, func(int) error {
				return app.TryExec("UPDATE orders SET amount = amount + 1 WHERE id = 1")
			})
			for _, step := range selectFraction(t, steps, 2) {
				var process atomic.Pointer[testenv.Process]
				signalled := make(chan struct{})
				sendSignal := sync.OnceFunc(func() {
					process.Load().Signal(signal)
					close(signalled)
				})
				proxy.SetInterceptor(func(sent []byte) testenv.ProxyAction {
					if bytes.Contains(sent, []byte(step)) {
						sendSignal()
					}
					return testenv.Forward
				})
				process.Store(f.StartCommand("cutover"))
				testenv.WaitUntil(t, "the cutover reaches "+step, func() bool { return isClosed(signalled) })
				threshold := f.erp.QueryValue("SELECT amount + 20 FROM orders WHERE id = 1")
				f.erp.WaitForRows("SELECT amount > "+threshold+" FROM orders WHERE id = 1", "true")
				process.Load().Signal(syscall.SIGCONT)
				process.Load().Wait()
				f.MustRun("cutover")
				f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
				f.MustRun("rollback")
				f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
			}
			f.erp.RequireRows("SELECT amount FROM orders WHERE id = 1", fmt.Sprint(stop()))
			f.erp.RequireRows("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass", "0")
		})
	}
}

func TestCutover_ReadsCatalogAfterLostCommitReply(t *testing.T) {
	f := newFixture(t)
	proxy := testenv.NewProxy(t, f.erp.URL)
	f.Databases["erp"] = proxy.URL
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	// An attempt that times out gets its error. Only the one that commits loses its reply.
	proxy.SetInterceptor(func(sent []byte) testenv.ProxyAction {
		if bytes.Contains(sent, []byte("ACCESS EXCLUSIVE MODE")) {
			return testenv.DropCommitReply
		}
		return testenv.Forward
	})
	assert.Contains(t, f.MustRun("cutover").Stderr(), "the swap failed; retrying")
	assert.EqualValues(t, 1, proxy.DroppedCommitCount.Load())
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.erp.RequireRows(selectOwnedValues("orders_old"), originalRows...)
}

func TestRollback_ValidatesForeignKeysThatKilledCutoverLeft(t *testing.T) {
	f := newFixture(t)
	f.erp.Exec("CREATE TABLE payment (order_id bigint CONSTRAINT paid_order REFERENCES orders)")
	const isValidated = "SELECT convalidated FROM pg_constraint WHERE conname = 'paid_order'"
	proxy := testenv.NewProxy(t, f.erp.URL)
	f.Databases["erp"] = proxy.URL
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	var isValidating atomic.Bool
	proxy.SetInterceptor(func(sent []byte) testenv.ProxyAction {
		// The swap's transaction also sends the statement, as part of the stored pipeline.
		isStored := bytes.Contains(sent, []byte("post_swap_statements"))
		if !isStored && bytes.Contains(sent, []byte("VALIDATE CONSTRAINT paid_order")) {
			isValidating.Store(true)
			<-t.Context().Done()
		}
		return testenv.Forward
	})
	cutover := f.StartCommand("cutover")
	testenv.WaitUntil(t, "the cutover validates the foreign key", isValidating.Load)
	cutover.Kill()
	f.erp.RequireRows(isValidated, "false")

	f.Databases["erp"] = f.erp.URL
	f.WriteJob(ordersPipeline)
	f.erp.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND application_name LIKE 'onesource%'`)
	f.MustRun("rollback")
	f.erp.RequireRows(isValidated, "true")
}

func TestCutover_LogsSessionThatHoldsMaintenanceLock(t *testing.T) {
	f := newIsolatedFixture(t)
	f.MustRun("backfill")
	vacuum := f.erp.OpenSession(`SET application_name = 'maintenance';
		BEGIN; LOCK orders IN SHARE UPDATE EXCLUSIVE MODE`)
	cutover := f.StartCommand("cutover").WaitForLog("maintenance")
	vacuum.Exec("COMMIT")
	cutover.RequireExit(0)
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
}

func TestCutover_DropsSyncTriggersOnInterrupt(t *testing.T) {
	f := newIsolatedFixture(t, "max_prepared_transactions = 1")
	f.MustRun("backfill")
	interrupt := func(blocker string) {
		cutover := f.StartCommand("cutover").WaitForLog(blocker)
		cutover.Signal(syscall.SIGINT)
		cutover.RequireExit(1)
		f.erp.RequireRows(`SELECT tgname FROM pg_trigger UNION ALL SELECT viewname FROM pg_views
			WHERE schemaname = 'onesource'`)
	}
	for _, statement := range []string{"SELECT 1", "TABLE orders"} {
		reader := f.erp.OpenSession(`SET application_name = 'report';
			BEGIN ISOLATION LEVEL REPEATABLE READ; ` + statement)
		interrupt("report")
		reader.Exec("COMMIT")
	}
	f.erp.Exec("BEGIN; UPDATE orders SET amount = 1; PREPARE TRANSACTION 'payment-17'")
	interrupt("prepared transaction 'payment-17'")
	f.erp.Exec("COMMIT PREPARED 'payment-17'")
	f.erp.Exec("ALTER TABLE orders ALTER amount TYPE bigint")
	f.MustRun("cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
}

// The size of a group follows from --max-pause, which this test therefore cannot raise. So it is not parallel.
func TestCutover_SwapsManyTablesInGroups(t *testing.T) {
	const tableCount = 24
	const linkedCount = 8
	schema := ordersSchema
	pipelines := ordersPipeline
	var union []string
	for n := range tableCount {
		table := fmt.Sprint("orders_", n)
		schema += fmt.Sprintf("CREATE TABLE %s (LIKE orders INCLUDING ALL); INSERT INTO %[1]s TABLE orders;", table)
		if n < linkedCount {
			schema += "ALTER TABLE " + table + " ADD FOREIGN KEY (id) REFERENCES orders;"
		}
		pipelines += formatExtraPipeline(table)
		union = append(union, "SELECT id, customer_name, tax_no FROM "+table)
	}
	f := newFixtureOn(t, testenv.GetBusinessURL(t), schema, testenv.GetMasterURL(t), customerSchema)
	f.WriteJob(pipelines)
	f.MustRun("backfill")
	assert.Contains(t, f.RequireExit(2, "cutover", "--only", "erp", "--max-pause", "50ms").Stderr(),
		"25 tables cannot be swapped in one transaction")
	assert.Contains(t, f.RequireExit(2, "cutover", "--all", "--max-pause", "20ms").Stderr(),
		"9 tables cannot be swapped in one transaction")
	allRows := strings.Join(union, " UNION ") + " ORDER BY 1"
	f.MustRun("cutover --all")
	f.erp.RequireRows(allRows, correctedRows...)
	f.erp.RequireRows("SELECT count(DISTINCT xmin::text) > 1 FROM pg_trigger WHERE tgname = 'onesource_retired'",
		"true")
	f.MustRun("rollback --all")
	f.erp.RequireRows(allRows, originalRows...)
	f.erp.RequireRows("SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated",
		fmt.Sprint(linkedCount))
}
