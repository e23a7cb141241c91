//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
	"onesource/internal/workload"
)

var tpsPattern = regexp.MustCompile(`tps = ([\d.]+)`)

// parseTPS waits for pgbench to succeed, and returns its transactions per second.
func parseTPS(process *testenv.Process) float64 {
	match := tpsPattern.FindStringSubmatch(process.RequireExit(0).Stdout())
	tps, _ := strconv.ParseFloat(match[1], 64)
	return tps
}

func TestPhaseTwo(t *testing.T) {
	report := newResults(t)
	duration := fmt.Sprint(" -T ", *loadSeconds)
	newBench(t, getStandardSize(), "").runOnCopy(workload.OrdersPipeline, func(j *job) {
		j.importMaster()
		j.addProbeRows()
		j.MustRun("backfill", "cutover", "stream --until-caught-up")
		j.erp.Exec("CREATE PUBLICATION peer FOR TABLE orders")
		for _, window := range []string{"rollback window open", "finished"} {
			for range *runCount {
				j.erp.Exec("VACUUM ANALYZE")
				j.CatchUp()
				stream := j.StartStream()
				app := j.startPgbench("app.pgbench", j.erp, "-c 8 -R 2000"+duration)
				master := j.startPgbench("rename.pgbench", j.mdm, "-c 2 -R 200"+duration)
				j.probeMasterChange(report, window+": latency", app.IsRunning)
				report.addSample(window+": the load's real rate", parseTPS(app))
				master.RequireExit(0)
				report.addSample(window+": peak rate", parseTPS(j.startPgbench("app.pgbench", j.erp, "-c 8"+duration)))
				report.addSample(window+": MB", readPeakRSS(stream))
				stream.Stop()
				j.CatchUp()
				j.requireCorrected("orders")

				j.erp.Exec("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')")
				reader := j.StartProgram(j.getToolPath("pg_recvlogical"), "-d", j.erp.URL, "--slot=peer", "--start",
					"-o", "proto_version=1", "-o", "publication_names=peer", "-f", "peer.log")
				report.addSample(window+": peer's peak rate",
					parseTPS(j.startPgbench("app.pgbench", j.erp, "-c 8"+duration)))
				reader.Signal(syscall.SIGINT)
				reader.Wait()
				testenv.WaitUntil(t, "the slot is free", func() bool {
					return j.erp.TryExec("SELECT pg_drop_replication_slot('peer')") == nil
				})
			}
			j.MustRun("finish --drop-old")
		}
	})
}

// readMaxLatency returns the highest latency in pgbench's logs, in milliseconds. It includes the schedule lag.
func (j *job) readMaxLatency(prefix string) float64 {
	logs, _ := filepath.Glob(filepath.Join(j.Dir, prefix+".*"))
	var latencies []float64
	for _, log := range logs {
		text, _ := os.ReadFile(log)
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) > 2 {
				micros, _ := strconv.ParseFloat(fields[2], 64)
				latencies = append(latencies, micros/1000)
			}
		}
	}
	return slices.Max(latencies)
}

type cutoverOutput struct {
	Databases []struct {
		Pause float64 `json:"pause_ms"`
	}
}

// status takes no lock, so it gives the baseline latency of the application on this machine.
func TestPause(t *testing.T) {
	report := newResults(t)
	newBench(t, getStandardSize(), "").runOnCopy(workload.OrdersPipeline, func(j *job) {
		j.importMaster()
		j.MustRun("backfill", "stream --until-caught-up")
		j.erp.Exec("VACUUM ANALYZE")
		j.StartStream()
		for run := range *runCount {
			for _, command := range []string{"status", "cutover", "rollback"} {
				log := fmt.Sprint(command, run)
				app := j.startPgbench("app.pgbench", j.erp, "-c 8 -R 1000 -T 3600 -l --log-prefix "+log)
				time.Sleep(2 * time.Second)
				var result cutoverOutput
				report.measureDuration(command, func() {
					result = testenv.DecodeOutput[cutoverOutput](j.MustRun(command + " --json"))
				})
				time.Sleep(3 * time.Second)
				// pgbench treats SIGALRM as the end of its duration, and flushes its log.
				app.Signal(syscall.SIGALRM)
				require.NotContains(t, app.RequireExit(0).Stderr(), "ERROR")
				report.addSample(command+": pause that it printed, ms", result.Databases[0].Pause)
				report.addSample(command+": slowest transaction, ms", j.readMaxLatency(log))
				j.CatchUp()
			}
			j.requireCorrected("orders_new")
		}
	})
}
