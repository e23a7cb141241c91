package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// addInvoices creates a second business table, whose pipeline shares the mirror of orders.
func (f *fixture) addInvoices() {
	f.erp.Exec(strings.ReplaceAll(ordersSchema, "orders", "invoices"))
}

// requireCorrection renames a customer, and waits until table has the new name.
func (f *fixture) requireCorrection(table, name string) {
	f.T.Helper()
	f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", name)
	f.erp.WaitForRows("SELECT customer_name FROM "+table+" WHERE id = 1", name)
}

func (f *fixture) readEpoch() string {
	return f.erp.QueryValue("SELECT last_value FROM " + f.formatStateTable("epoch"))
}

func TestService_RunsEveryCommandAndStaysLeader(t *testing.T) {
	f := newFixture(t)
	f.EnableRaceDetector()
	f.addInvoices()
	f.MustRun("backfill")
	service := f.StartStream()
	epoch := f.readEpoch()

	f.WriteJob(ordersPipeline + formatExtraPipeline("invoices"))
	backfill := f.MustRun("backfill")
	assert.Contains(t, backfill.Stderr(), `msg="task completed" task="new table erp.invoices_new" rows=5`)
	f.requireCorrection("invoices_new", "Ann")

	f.erp.Exec("UPDATE orders_new SET tax_no = NULL WHERE id = 1")
	assert.Equal(t, []string{"new table 1 different [{tax_no T1 }]"}, f.listDifferences())
	assert.Contains(t, f.RequireExit(3, "cutover", "--all").Stderr(), "cutover blocked")
	assert.Contains(t, f.RequireExit(2, "finish", "--all").Stderr(), "is not cut over")
	f.MustRun("verify --repair", "cutover --all")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)

	f.MustRun("rollback --only erp.invoices", "teardown --only erp.invoices")
	f.erp.RequireRows(selectOwnedValues("invoices"), originalRows...)
	f.WriteJob(ordersPipeline)
	f.mdm.Exec("INSERT INTO customer VALUES (9, 'mistake', NULL, '')")
	f.CatchUp()
	f.mdm.Exec("DELETE FROM customer WHERE id = 9")
	f.MustRun("undo --since 1h", "finish --drop-old")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.requireCorrection("orders", "Ann Lee")

	assert.Equal(t, epoch, f.readEpoch(), "no other process may have led")
	f.erp.RequireRows("SELECT count(*) FROM "+f.formatStateTable("requests"), "0")
	f.MustRun("teardown --drop-history")
	assert.Contains(t, service.RequireExit(2).Stderr(), "the job has been torn down")
	f.requireNoObjects()
}

func TestService_KeepsRateLimitOfInterruptedCutover(t *testing.T) {
	f := newFixture(t)
	f.erp.Exec("INSERT INTO orders (customer_id) SELECT 1 FROM generate_series(1, 5000)")
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill")
	service := f.StartStream()
	const countCorrected = "(SELECT count(*) FROM orders WHERE customer_name = 'Ann')"
	cutover := f.StartCommand("cutover", "--max-rows-per-second", "10")
	f.erp.WaitForRows("SELECT "+countCorrected+" > 20", "true")
	cutover.Signal(syscall.SIGINT)
	assert.Contains(t, cutover.RequireExit(1).Stderr(), "interrupted")
	service.WaitForLog("cancelled a command")

	threshold := f.erp.QueryValue("SELECT " + countCorrected + " + 20")
	f.erp.WaitForRows("SELECT "+countCorrected+" > "+threshold, "true")
	// An unthrottled batch corrects 1,000 rows at once.
	f.erp.RequireRows("SELECT "+countCorrected+" < 1000", "true")
}

func TestService_IsUnaffectedByBlockedCommands(t *testing.T) {
	f := newIsolatedFixture(t)
	f.EnableRaceDetector()
	f.addInvoices()
	f.MustRun("backfill", "cutover")
	service := f.StartStream()
	requireBothStreams := func(name string) {
		f.requireCorrection("orders", name)
		f.erp.Exec("UPDATE orders SET customer_name = 'wrong' WHERE id = 1")
		f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", name)
	}

	f.WriteJob(ordersPipeline + formatExtraPipeline("invoices"))
	writer := f.erp.OpenSession("BEGIN; UPDATE invoices SET amount = 1 WHERE id = 1")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, syscall.SIGSTOP} {
		cancelCount := strings.Count(service.Stderr(), "cancelled a command")
		backfill := f.StartCommand("backfill", "--only", "erp.invoices")
		backfill.WaitForLog("waiting for other transactions to end")
		requireBothStreams("waiting " + signal.String()[:4])
		backfill.Signal(signal)
		testenv.WaitUntil(t, "the service cancels the command", func() bool {
			return strings.Count(service.Stderr(), "cancelled a command") > cancelCount
		})
		requireBothStreams("after " + signal.String()[:4])
		if signal == syscall.SIGINT {
			assert.Contains(t, backfill.RequireExit(1).Stderr(), "interrupted")
		}
		backfill.Kill()
	}

	// A command continues by itself if the service dies.
	backfill := f.StartCommand("backfill").WaitForLog("waiting for other transactions to end")
	service.Kill()
	backfill.WaitForLog("continuing with the new leader")
	writer.Exec("COMMIT")
	backfill.RequireExit(0)
	f.erp.RequireRows("SELECT amount FROM invoices_new WHERE id = 1", "1")

	f.StartStream()
	reader := f.erp.OpenSession("BEGIN; SELECT FROM orders_old")
	finish := f.StartCommand("finish", "--only", "erp.orders", "--drop-old").WaitForLog("running in the service")
	finish.WaitForLog("waiting for other transactions to end")
	requireBothStreams("during finish")
	reader.Exec("COMMIT")
	finish.RequireExit(0)
}

func TestPause_QueuesChangesUntilResume(t *testing.T) {
	f := newFixture(t)
	f.EnableRaceDetector()
	f.addInvoices()
	f.WriteJob(ordersPipeline + formatExtraPipeline("invoices"))
	f.MustRun("backfill", "cutover --all")
	service := f.StartStream()

	f.MustRun("pause --only erp.orders")
	f.erp.Exec("INSERT INTO orders VALUES (6, 3, 'typed', NULL, 0)")
	f.requireCorrection("invoices", "Ann Lee")
	for _, command := range []string{"verify", "backfill", "rollback --all", "undo --all --since 1h"} {
		assert.Contains(t, f.RequireExit(2, strings.Fields(command)...).Stderr(), "the pipeline for orders is paused")
	}
	service.Kill()
	f.StartStream()
	f.requireCorrection("invoices", "Ann Wu")
	for _, db := range []*testenv.DB{f.erp, f.mdm} {
		lsn := db.QueryValue("SELECT pg_current_wal_lsn()")
		db.Exec("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 100000))")
		const isReleased = `SELECT confirmed_flush_lsn >= '%s' FROM pg_replication_slots
			WHERE database = current_database()`
		db.WaitForRows(fmt.Sprintf(isReleased, lsn), "true")
	}
	const selectNames = "SELECT customer_name FROM orders WHERE id IN (1, 6) ORDER BY id"
	f.erp.RequireRows(selectNames, "Ann", "typed")

	f.MustRun("resume")
	f.erp.WaitForRows(selectNames, "Ann Wu", "")
}

func TestService_ReloadsCredentialsAndDatabases(t *testing.T) {
	f := newFixture(t)
	f.EnableRaceDetector()
	crm := testenv.NewDB(t, testenv.GetBusinessURL(t), ordersSchema)
	role := f.JobName + "_reader"
	shop := testenv.NewDB(t, testenv.GetStagingURL(t), "")
	shop.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", role, password))
	shop.Exec("GRANT ALL ON *.* TO " + role)
	t.Cleanup(func() { shop.Exec("DROP USER " + role) })
	f.WriteFile("password", password)
	f.Databases["staging"] = fmt.Sprintf("{url: %q, password_file: password}", withUser(role, shop.URL))
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")

	f.WriteFile("password", "expired")
	service := f.StartStream().WaitForLog("authentication failed")
	f.requireCorrection("orders_new", "Ann Lee")

	f.AddDatabase("crm", crm)
	crmPipeline := strings.Replace(formatExtraPipeline("orders"), "db: erp", "db: crm", 1)
	f.WriteJob(ordersPipeline + withStaging + crmPipeline)
	f.MustRun("backfill --only crm")
	job := f.ReadFile("onesource.yaml")
	require.NoError(t, os.Remove(f.WriteFile("onesource.yaml", "")))
	service.Signal(syscall.SIGHUP)
	service.WaitForLog("could not reload the job file")

	f.WriteFile("onesource.yaml", job)
	f.WriteFile("password", password)
	service.Signal(syscall.SIGHUP)
	shop.WaitForRows("SELECT customer_name FROM orders_c WHERE id = 1", "Ann Lee")
	f.requireCorrection("orders_new", "Ann Wu")
	crm.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", "Ann Wu")
	service.Stop()
}

// A pause replaces the graph, which describes every table again.
func TestService_ReplansWhileOneTableIsLocked(t *testing.T) {
	f := newIsolatedFixture(t)
	f.addInvoices()
	f.erp.Exec("ALTER TABLE invoices ADD CHECK (customer_name <> 'refused')")
	f.WriteJob(ordersPipeline + formatExtraPipeline("invoices") + "    where: id < 100\n")
	f.MustRun("backfill", "cutover --only erp.invoices")
	f.StartStream()
	f.requireCorrection("invoices", "Al")

	migration := f.erp.OpenSession("BEGIN; LOCK invoices")
	f.MustRun("pause --only erp.orders", "resume --only erp.orders")
	f.requireCorrection("orders_new", "Bo")
	migration.Exec("UPDATE invoices SET id = 11 WHERE id = 1; COMMIT")
	f.erp.WaitForRows("SELECT customer_name FROM invoices WHERE id = 11", "Bo")
	f.MustRun("rollback --only erp.invoices")
	f.erp.RequireRows("SELECT customer_name FROM invoices WHERE id = 11", "stale")
}

func TestService_DropsUnusedMirrorOnceItIsUnlocked(t *testing.T) {
	f := newIsolatedFixture(t)
	f.addInvoices()
	f.WriteJob(ordersPipeline + strings.Replace(formatExtraPipeline("invoices"), ", tax_no: tax_no", "", 1))
	f.MustRun("backfill")
	service := f.StartStream()
	const listMirrors = "SELECT oid::regclass::text FROM pg_class WHERE relname ~ '_m[0-9a-f]{10}$'"
	mirrors := f.erp.QueryRows(listMirrors)
	assert.Len(t, mirrors, 2)

	dump := f.erp.OpenSession("BEGIN; LOCK " + strings.Join(mirrors, ", ") + " IN ACCESS SHARE MODE")
	f.MustRun("teardown --only erp.invoices")
	service.WaitForLog("an unused mirror is locked")
	f.requireCorrection("orders_new", "Al")
	dump.Exec("COMMIT")
	f.WriteJob(ordersPipeline)
	f.MustRun("pause")
	assert.Len(t, f.erp.QueryRows(listMirrors), 1)
}
