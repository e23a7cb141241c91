//go:build bench

package bench

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"onesource/internal/workload"
)

const (
	// The only invoice belongs to the customer that addProbeRows creates.
	invoicesSQL = `;
		CREATE TABLE invoice (id bigint PRIMARY KEY, customer_id bigint, customer_name text, tax_no text);
		CREATE INDEX ON invoice (customer_id);
		INSERT INTO invoice VALUES (-1, -1, 'probe', NULL)`
	// invoicePipeline shares its mirror with the workload's pipeline.
	invoicePipeline = `
  - db: erp
    table: invoice
    cutover: in_place
    masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {customer_name: name, tax_no: tax_no}}]
`
)

// TestCommandsBesideService measures how long each command on the orders delays the corrections of another table.
func TestCommandsBesideService(t *testing.T) {
	b := newBench(t, getStandardSize(), invoicesSQL)
	report := newResults(t)
	for range *runCount {
		b.runOnCopy("tables:"+invoicePipeline, func(j *job) {
			j.addProbeRows()
			j.MustRun("backfill", "cutover")
			j.StartStream()
			j.WriteJob(workload.OrdersPipeline + invoicePipeline)
			for _, command := range []string{"backfill", "verify", "cutover", "rollback"} {
				process := j.StartCommand(command, "--only", "erp.orders")
				j.measureWorstDelay(report, command, process.IsRunning)
				process.RequireExit(0)
			}
			for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
				// The cutover waits for this snapshot, with its sync trigger installed.
				reader := j.erp.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
				process := j.StartCommand("cutover", "--only", "erp.orders")
				j.measureWorstDelay(report, "cutover, until it waits", func() bool {
					return process.IsRunning() && !strings.Contains(process.Stderr(), "waiting for other transactions")
				})
				process.Signal(signal)
				deadline := time.Now().Add(13 * time.Second)
				isBeforeDeadline := func() bool { return time.Now().Before(deadline) }
				j.measureWorstDelay(report, "cutover "+signal.String(), isBeforeDeadline)
				process.Kill()
				reader.Exec("COMMIT")
			}
			j.CatchUp()
			j.importMaster()
			j.requireCorrected("orders_new")
			process := j.StartCommand("teardown", "--only", "erp.orders")
			j.measureWorstDelay(report, "teardown", process.IsRunning)
			process.RequireExit(0)
		})
	}
}

// measureWorstDelay records the longest time from a master change to its correction in the invoice.
// It goes on for a while after shouldContinue returns false, as the service then replaces its graph.
func (j *job) measureWorstDelay(report *results, name string, shouldContinue func() bool) {
	const aftermath = 2 * time.Second
	var worst time.Duration
	for endTime := time.Now().Add(aftermath); time.Now().Before(endTime); time.Sleep(20 * time.Millisecond) {
		marker := time.Now().Format(time.RFC3339Nano)
		j.mdm.Exec("UPDATE customer SET name = $1 WHERE id = -1", marker)
		committed := time.Now()
		j.erp.WaitForRows("SELECT customer_name FROM invoice", marker)
		worst = max(worst, time.Since(committed))
		if shouldContinue() {
			endTime = time.Now().Add(aftermath)
		}
	}
	report.addSample(name+", worst delay, s", worst.Seconds())
}
