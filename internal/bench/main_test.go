//go:build bench

// Package bench compares onesource with peer tools on the same servers, with durability on. Run it with make bench.
package bench

import (
	"flag"
	"os"
	"testing"
	"time"

	"onesource/internal/testenv"
)

var (
	orderCount  = flag.Int("orders", 2_000_000, "number of orders in the workload; other sizes derive from it")
	runCount    = flag.Int("runs", 3, "number of runs of each measurement, alternating with its peer")
	baseline    = flag.String("baseline", "", "path of a build without coverage, as the peer of TestCoverage")
	loadRate    = flag.Int("rate", 2000, "transactions a second of the application in TestApproval")
	loadSeconds = flag.Int("seconds", 15, "duration of each load, in seconds")
)

func TestMain(m *testing.M) {
	testenv.ProcessTimeout = time.Hour
	os.Exit(testenv.RunTests(m))
}
