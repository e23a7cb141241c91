//go:build bench

package bench

import (
	"fmt"
	"testing"

	"onesource/internal/testenv"
	"onesource/internal/workload"
)

// variant is a job file that is measured in turn with another, on the same databases.
type variant struct{ name, pipelines string }

// runVariants calls measure for each of variants in turn, beside a stream, after a cutover.
func runVariants(t *testing.T, variants []variant, measure func(j *job, name string)) {
	newBench(t, getStandardSize(), "").runOnCopy(workload.OrdersPipeline, func(j *job) {
		j.importMaster()
		j.addProbeRows()
		j.MustRun("backfill", "cutover", "finish --drop-old")
		for range *runCount {
			for _, v := range variants {
				j.WriteJob(v.pipelines)
				j.MustRun("backfill")
				j.erp.Exec("VACUUM ANALYZE")
				j.erp.Exec("CHECKPOINT")
				j.CatchUp()
				stream := j.StartStream()
				measure(j, v.name)
				stream.Stop()
				j.CatchUp()
				j.requireCorrected("orders")
			}
		}
	})
}

// The limit is never reached, so that each change is counted and applied.
func TestApproval(t *testing.T) {
	report := newResults(t)
	duration := fmt.Sprint(" -T ", *loadSeconds)
	variants := []variant{
		{"without approval", workload.OrdersPipeline},
		{"with approval", workload.OrdersPipeline + "approval: {max_rows: 100000000}\n"},
	}
	runVariants(t, variants, func(j *job, name string) {
		app := j.startPgbench("app.pgbench", j.erp, fmt.Sprint("-c 8 -R ", *loadRate, duration))
		master := j.startPgbench("rename.pgbench", j.mdm, fmt.Sprint("-c 2 -R ", *loadRate/10, duration))
		j.probeMasterChange(report, name+": latency", app.IsRunning)
		report.addSample(name+": the load's real rate", parseTPS(app))
		master.RequireExit(0)
	})
}

func TestOnWrite(t *testing.T) {
	report := newResults(t)
	variants := []variant{
		{"without on_write", workload.OrdersPipeline},
		{"with on_write", workload.OrdersPipeline + "    on_write: correct\n"},
	}
	runVariants(t, variants, func(j *job, name string) {
		app := j.startPgbench("app.pgbench", j.erp, fmt.Sprint("-c 8 -T ", *loadSeconds))
		report.addSample(name+": peak rate", parseTPS(app))
	})
}

// Coverage cannot be turned off, so its peer is another build. A tenth of the orders match no customer.
func TestCoverage(t *testing.T) {
	report := newResults(t)
	b := newBench(t, getStandardSize(), "UPDATE orders SET customer_id = -id WHERE id % 10 = 0;")
	measure := func(name, program string) {
		b.runOnCopy(workload.OrdersPipeline, func(j *job) {
			j.StartProgram(program, "backfill").RequireExit(0)
			j.importMaster()
			j.requireCorrected("orders_new")
			j.erp.Exec("VACUUM ANALYZE")
			j.erp.Exec("CHECKPOINT")
			j.StartProgram(program, "stream", "--until-caught-up").RequireExit(0)
			// The first run reads the backfill's WAL again, and is not timed.
			j.StartProgram(program, "verify").RequireExit(0)
			for range 3 {
				report.measureDuration(name, func() { j.StartProgram(program, "verify").RequireExit(0) })
			}
		})
	}
	for range *runCount {
		measure("verify", testenv.GetProgramPath())
		if *baseline != "" {
			measure("peer: verify without coverage", *baseline)
		}
	}
}
