package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shortFaultCount is the length of the soak in make test-all.
const shortFaultCount = 24

var (
	faultCount   = flag.Int("faults", shortFaultCount, "number of faults that TestSoak injects")
	seed         = flag.Uint64("seed", 1, "random seed of TestSoak's faults and writes")
	soakDuration = flag.Duration("duration", 0, "time after which TestSoak injects no more faults; 0 is no limit")
	faultKinds   = flag.String("kinds", "", "regular expression that selects the kinds of fault that TestSoak injects")
	masterPoll   = flag.String("poll", "", "interval at which TestSoak polls its masters; by default it streams them")
)

// soak runs every command under write load, while it injects process, network, server and operator faults.
// It has two oracles, which share no code with the product: requireConsistency and stalenessOracle.
type soak struct {
	*soakFixture
	t         *testing.T
	random    *rand.Rand
	service   *soakService
	commands  *soakCommands
	staleness *stalenessOracle
	// writing is read-locked during each application write, and write-locked to pause the application.
	writing sync.RWMutex

	faultCounts      map[string]int
	consistencyCount int
	// journal has a line with the time of each fault, to read beside the logs of the processes.
	journal strings.Builder
}

// fault is one kind of fault. It is over when inject returns, though its effects may last.
type fault struct {
	kind string
	// weight is its relative frequency.
	weight int
	// inject returns false if the fault was not applicable, and so does not count.
	inject func(*soak) bool
}

func TestSoak(t *testing.T) { runSoak(t, *masterPoll) }

func TestSoak_PolledMasters(t *testing.T) { runSoak(t, "500ms") }

// runSoak polls the masters at pollInterval, unless that is empty.
func runSoak(t *testing.T, pollInterval string) {
	if isSampled {
		t.Skip("make test-all and make soak run it")
	}
	t.Parallel()
	const (
		faultsPerCheck  = 25
		faultsPerOutage = 40
	)
	s := newSoak(t, pollInterval)
	defer s.reportResults()
	stopApplication := s.startApplication()
	s.backfillWithKills()
	s.MustRun("cutover --only erp.invoice", "cutover --only pos.invoice", "cutover --only pos.account")
	s.staleness.start()

	startTime := time.Now()
	faults := selectFaults(transientFaults, serverFaults, operatorFaults)
	outages := slices.DeleteFunc(s.listOutages(), func(o outage) bool { return !isKindSelected(outagePrefix + o.kind) })
	require.NotZero(t, len(faults)+len(outages), "-kinds %q matches no kind of fault", *faultKinds)
	cycle := newShuffledCycle(s.random, faults)
	nextCheck := faultsPerCheck
	nextOutage := shortFaultCount - 3
	for s.countFaults() < *faultCount && (*soakDuration == 0 || time.Since(startTime) < *soakDuration) {
		require.False(t, t.Failed(), "an oracle failed; see the first error")
		switch {
		case s.countFaults() >= nextCheck:
			s.requireConsistency()
			t.Logf("every row is correct after %d faults", s.countFaults())
			nextCheck = s.countFaults() + faultsPerCheck
		case len(outages) > 0 && (s.countFaults() >= nextOutage || len(faults) == 0):
			s.injectOutage(outages[0])
			outages = append(outages[1:], outages[0])
			nextOutage += faultsPerOutage
		default:
			s.service.restartStreams()
			s.commands.keepOneRunning()
			s.injectFault(cycle.drawFault())
		}
	}

	s.service.restartStreams()
	s.commands.waitForAll()
	s.MustRun("cutover --only erp.account")
	writeCount := stopApplication()
	s.requireConsistency()
	s.MustRun("verify")
	assert.NotEqual(t, "0", s.erp.QueryValue("SELECT count(*) FROM receipt"))
	t.Logf("result: %d application writes", writeCount)
}

func newSoak(t *testing.T, pollInterval string) *soak {
	s := &soak{
		soakFixture: newSoakFixture(t, pollInterval),
		t:           t,
		random:      rand.New(rand.NewPCG(*seed, 0)),
		faultCounts: map[string]int{},
	}
	s.service = &soakService{workspace: s.Workspace}
	s.commands = &soakCommands{workspace: s.Workspace, exitCounts: map[string]int{}}
	s.staleness = newStalenessOracle(t, s.soakFixture, s.service, &s.writing)
	return s
}

func isLongSoak() bool { return *faultCount > shortFaultCount }

func isKindSelected(kind string) bool { return regexp.MustCompile(*faultKinds).MatchString(kind) }

func selectFaults(lists ...[]fault) []fault {
	return slices.DeleteFunc(slices.Concat(lists...), func(f fault) bool { return !isKindSelected(f.kind) })
}

// backfillWithKills kills each backfill later than the one before, until one completes.
func (s *soak) backfillWithKills() {
	for delay := 200 * time.Millisecond; ; delay *= 2 {
		backfill := s.StartCommand("backfill")
		deadline := time.Now().Add(delay)
		for backfill.IsRunning() && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
		backfill.Kill()
		if backfill.Wait() == 0 {
			return
		}
		require.Contains(s.t, []int{exitBySignal, 1}, backfill.Wait(), backfill.CombinedOutput())
	}
}

func (s *soak) injectFault(f fault) {
	s.recordEvent("fault: %s", f.kind)
	if f.inject(s) {
		s.faultCounts[f.kind]++
	}
	s.sleepRandomly()
}

func (s *soak) sleepRandomly() { time.Sleep(time.Duration(s.random.IntN(700)) * time.Millisecond) }

func (s *soak) countFaults() (total int) {
	for _, count := range s.faultCounts {
		total += count
	}
	return total
}

func (s *soak) recordEvent(format string, args ...any) {
	fmt.Fprintln(&s.journal, time.Now().Format(time.RFC3339Nano), fmt.Sprintf(format, args...))
}

// reportResults logs the counts, with the prefix that make soak selects, and saves the logs as artifacts.
func (s *soak) reportResults() {
	s.staleness.stop()
	s.t.Logf("result: seed %d: %d faults, %d comparisons of every row", *seed, s.countFaults(), s.consistencyCount)
	s.t.Logf("result: faults by kind: %s", formatCounts(s.faultCounts))
	s.t.Logf("result: exit codes of background commands: %s", formatCounts(s.commands.exitCounts))
	s.t.Logf("result: staleness oracle: %s", s.staleness.formatCounts())
	journal := s.journal.String()
	if s.t.Failed() {
		s.t.Logf("the journal ends with:\n%s", journal[max(len(journal)-1500, 0):])
	}
	files := map[string]string{
		"journal.log":  journal,
		"streams.log":  formatProcessLogs(s.service.started),
		"commands.log": formatProcessLogs(s.commands.started),
	}
	for name, text := range files {
		assert.NoError(s.t, os.WriteFile(filepath.Join(s.t.ArtifactDir(), name), []byte(text), 0o600))
	}
}

func formatCounts(counts map[string]int) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%s=%d", name, counts[name]))
	}
	return strings.Join(items, ", ")
}

// shuffledCycle draws faults without replacement, so that a short run covers many kinds. The first cycle has each
// fault once, and each later cycle has it as often as its weight.
type shuffledCycle struct {
	random    *rand.Rand
	weighted  []fault
	remaining []fault
}

func newShuffledCycle(random *rand.Rand, faults []fault) *shuffledCycle {
	cycle := &shuffledCycle{random: random, remaining: slices.Clone(faults)}
	for _, f := range faults {
		cycle.weighted = append(cycle.weighted, slices.Repeat([]fault{f}, f.weight)...)
	}
	return cycle
}

func (c *shuffledCycle) drawFault() fault {
	if len(c.remaining) == 0 {
		c.remaining = slices.Clone(c.weighted)
	}
	index := c.random.IntN(len(c.remaining))
	drawn := c.remaining[index]
	c.remaining = slices.Delete(c.remaining, index, index+1)
	return drawn
}

func chooseRandomly[Item any](random *rand.Rand, items ...Item) Item {
	return items[random.IntN(len(items))]
}
