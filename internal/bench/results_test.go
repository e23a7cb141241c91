//go:build bench

package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"onesource/internal/testenv"
)

// results collects the runs of each measurement, and prints their medians when the test ends.
type results struct {
	names  []string
	values map[string][]float64
}

func newResults(t *testing.T) *results {
	report := &results{values: map[string][]float64{}}
	t.Cleanup(func() {
		for _, name := range report.names {
			samples := report.values[name]
			fmt.Printf("RESULT %-28s %-46s %9.2f   of %.2f\n", t.Name(), name, computePercentile(samples, 50), samples)
		}
	})
	return report
}

func computePercentile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)*percent/100]
}

func (report *results) addSample(name string, value float64) {
	if report.values[name] == nil {
		report.names = append(report.names, name)
	}
	report.values[name] = append(report.values[name], value)
}

func (report *results) measureDuration(name string, work func()) {
	started := time.Now()
	work()
	report.addSample(name+", s", time.Since(started).Seconds())
}

var peakRSSPattern = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// readPeakRSS returns the peak resident set size of a running process in MB, or 0 if it has exited.
func readPeakRSS(process *testenv.Process) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	match := peakRSSPattern.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return kilobytes / 1000
}

// measureCommands records the total duration and the peak RSS of a sequence of onesource commands.
func (report *results) measureCommands(name string, r *testenv.Workspace, commands ...string) {
	peakRSS := 0.0
	report.measureDuration(name, func() {
		for _, command := range commands {
			process := r.StartCommand(strings.Fields(command)...)
			for process.IsRunning() {
				peakRSS = max(peakRSS, readPeakRSS(process))
				time.Sleep(10 * time.Millisecond)
			}
			process.RequireExit(0)
		}
	})
	report.addSample(name+", MB", peakRSS)
}

// measureLatency records the milliseconds from the commit of write until isVisible returns true.
// It takes one sample, and then more while shouldContinue returns true.
func (report *results) measureLatency(
	name string, shouldContinue func() bool, write func(marker string), isVisible func(marker string) bool,
) {
	var latencies []float64
	for n := 0; n == 0 || shouldContinue(); n++ {
		marker := fmt.Sprint("p", time.Now().UnixMicro())
		write(marker)
		committed := time.Now()
		for !isVisible(marker) {
			time.Sleep(2 * time.Millisecond)
		}
		latencies = append(latencies, time.Since(committed).Seconds()*1000)
		time.Sleep(time.Duration(n%20) * time.Millisecond)
	}
	report.addLatencies(name, latencies)
}

func (report *results) addLatencies(name string, milliseconds []float64) {
	if len(milliseconds) == 1 {
		report.addSample(name+", ms", milliseconds[0])
		return
	}
	report.addSample(name+" p50, ms", computePercentile(milliseconds, 50))
	report.addSample(name+" p99, ms", computePercentile(milliseconds, 99))
}

// probeOnce is the shouldContinue argument for a single sample.
func probeOnce() bool { return false }
