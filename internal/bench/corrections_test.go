//go:build bench

package bench

import (
	"testing"

	"onesource/internal/workload"
)

const inPlace = workload.OrdersPipeline + "    cutover: in_place\n"

const singleUpdate = `
	UPDATE orders o SET customer_name = coalesce(c.name, o.customer_name), tax_no = coalesce(c.tax_no, o.tax_no)
	FROM customer c
	WHERE c.id = o.customer_id
	  AND (o.customer_name, o.tax_no)
	      IS DISTINCT FROM (coalesce(c.name, o.customer_name), coalesce(c.tax_no, o.tax_no))`

func TestInPlace(t *testing.T) {
	b := newBench(t, getStandardSize(), "")
	report := newResults(t)
	for range *runCount {
		b.runOnCopy(inPlace, func(j *job) {
			j.importMaster()
			j.MustRun("backfill")
			report.measureCommands("cutover in place", j.Workspace, "cutover")
			j.requireCorrected("orders")
		})
		b.runOnCopy(inPlace, func(j *job) {
			j.importMaster()
			report.measureDuration("peer: one UPDATE", func() { j.erp.Exec(singleUpdate) })
			j.requireCorrected("orders")
		})
	}
}

func TestFanOut(t *testing.T) {
	b := newBench(t, getStandardSize(), `
		UPDATE orders SET customer_id = 1, customer_name = '客户 1 Trading Co.', tax_no = '910000000000000001'
		    WHERE id % 2 = 0;
		UPDATE orders SET customer_name = '客户 ' || customer_id || ' Trading Co.' WHERE customer_name LIKE 'old%';
		CLUSTER orders USING orders_pkey`)
	report := newResults(t)
	const rename = "UPDATE customer SET name = 'renamed' WHERE id = 1"
	for range *runCount {
		b.runOnCopy(inPlace, func(j *job) {
			j.importMaster()
			j.addProbeRows()
			j.MustRun("backfill", "cutover")
			stream := j.StartStream()
			j.probeMasterChange(report, "before it", probeOnce)
			report.measureDuration("one master row, half the orders", func() {
				j.mdm.Exec(rename)
				j.probeBothSides(report, "other changes meanwhile", func() bool {
					queue := "onesource." + j.JobName + "_queued_keys"
					return j.erp.QueryValue("SELECT true FROM "+queue+" WHERE bulk LIMIT 1") != ""
				})
			})
			report.addSample("one master row, MB", readPeakRSS(stream))
			j.requireCorrected("orders")
		})
		b.runOnCopy(inPlace, func(j *job) {
			j.importMaster()
			j.mdm.Exec(rename)
			report.measureDuration("peer: one UPDATE", func() { j.erp.Exec(singleUpdate + " AND c.id = 1") })
			j.requireCorrected("orders")
		})
	}
}

func TestTakeover(t *testing.T) {
	report := newResults(t)
	newBench(t, workload.Size{Orders: 1000, Customers: 100}, "").runOnCopy(inPlace, func(j *job) {
		j.addProbeRows()
		j.MustRun("backfill", "cutover")
		leader := j.StartStream()
		for range *runCount {
			leader = measureTakeover(j.Workspace, leader, func(name string) {
				j.probeMasterChange(report, name, probeOnce)
			})
		}
	})
}
