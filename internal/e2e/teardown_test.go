package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTeardown_RetainedOldTableDoesNotBlockNewJob(t *testing.T) {
	forEachMode(t, []string{"swap", "redirect"}, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill", "cutover", "teardown")
		f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
		f.MustRun("check", "backfill", "cutover")
		liveTable := "orders"
		retired := "orders_old"
		if mode == "redirect" {
			liveTable = "orders_new_new"
			retired = "orders"
		}
		f.erp.RequireRows("SELECT customer_name FROM "+liveTable+" WHERE id = 1", "Al")
		f.MustRun("rollback")
		f.erp.RequireRows(selectOwnedValues(getLiveTableName(mode)), correctedRows...)
		f.erp.RequireRows(selectOwnedValues(retired), originalRows...)
	})
}

func TestTeardown_AllowsJobToRestart(t *testing.T) {
	f := newFixture(t)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	stream := f.StartStream()
	f.MustRun("teardown")
	assert.Contains(t, stream.RequireExit(2).Stderr(), "torn down")
	f.requireNoObjects()
	f.erp.Exec("DELETE FROM orders WHERE id = 5")
	f.MustRun("backfill")
	staging.RequireRows(selectOwnedValues("orders_c"), correctedRows[:4]...)
}
