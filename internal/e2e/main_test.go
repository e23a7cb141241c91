package e2e

import (
	"flag"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"onesource/internal/testenv"
)

// TestMain runs the end-to-end tests. They run the built binary against real servers, and assert on its output and
// on the servers' contents.
func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		return // every test here needs a server
	}
	os.Exit(testenv.RunTests(m, getBuildFlags()...))
}

// getBuildFlags enables the race detector in the binary under test if the test binary has it.
func getBuildFlags() []string {
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return []string{"-race"}
	}
	return nil
}
