package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

const (
	// stalenessLimit is how long a target may be stale before the monitors must say so.
	stalenessLimit = 20 * time.Second
	// monitorMaxAge is how old a monitor's answer may be: a read of up to 4 seconds, which is cached for one more.
	monitorMaxAge = 5 * time.Second
	probeInterval = time.Second
)

// stalenessOracle writes probes to the sources, and reads them from the targets. Whenever a target has been stale for
// stalenessLimit, whatever the reason, it requires the monitors to say so.
type stalenessOracle struct {
	t       *testing.T
	fixture *soakFixture
	service *soakService
	// writing is the application's lock.
	writing *sync.RWMutex
	paths   []*probePath
	probes  []*probe

	lastSequence atomic.Int64
	cancel       context.CancelFunc
	group        sync.WaitGroup

	mutex        sync.Mutex
	maxStaleness time.Duration
	// checkCounts has the number of times that a stale target was looked up in each kind of monitor.
	checkCounts map[string]int
	// episodeCount is the number of separate periods in which some target was stale.
	episodeCount int
}

func newStalenessOracle(t *testing.T, f *soakFixture, service *soakService, writing *sync.RWMutex) *stalenessOracle {
	o := &stalenessOracle{
		t:           t,
		fixture:     f,
		service:     service,
		writing:     writing,
		paths:       newProbePaths(f),
		cancel:      func() {},
		checkCounts: map[string]int{},
	}
	for _, path := range o.paths {
		if !slices.Contains(o.probes, path.probe) {
			o.probes = append(o.probes, path.probe)
		}
	}
	return o
}

func (o *stalenessOracle) start() {
	var ctx context.Context
	ctx, o.cancel = context.WithCancel(o.t.Context())
	repeat := func(step func()) {
		for ctx.Err() == nil {
			step()
			time.Sleep(probeInterval)
		}
	}
	for _, probe := range o.probes {
		// stop does not wait for these, as a failed test can leave one waiting for a lock.
		go repeat(func() { o.writeProbe(probe) })
	}
	o.group.Go(func() { repeat(o.checkTargets) })
}

func (o *stalenessOracle) stop() {
	o.cancel()
	o.group.Wait()
}

func (o *stalenessOracle) writeProbe(probe *probe) {
	o.writing.RLock()
	defer o.writing.RUnlock()
	probe.write(&o.lastSequence)
}

// writeProbes writes every probe, and returns a sequence number that no earlier write reaches.
func (o *stalenessOracle) writeProbes() int64 {
	sequence := o.lastSequence.Load() + 1
	for _, probe := range o.probes {
		o.writeProbe(probe)
	}
	return sequence
}

// waitForPropagation waits until a new change to each of sources has reached all its targets.
func (o *stalenessOracle) waitForPropagation(sources ...*soakDatabase) {
	o.t.Helper()
	sequence := o.writeProbes()
	for _, path := range o.paths {
		if !slices.Contains(sources, path.probe.source) {
			continue
		}
		testenv.WaitUntil(o.t, fmt.Sprint("a new change reaches ", path), func() bool {
			isCurrent := path.readSequence() >= sequence
			if !isCurrent {
				time.Sleep(200 * time.Millisecond)
			}
			return isCurrent
		})
	}
}

// discardCommits forgets the probes of a source whose restored snapshot lacks them.
func (o *stalenessOracle) discardCommits(source *soakDatabase) {
	for _, probe := range o.probes {
		if probe.source == source {
			probe.mutex.Lock()
			probe.commits = nil
			probe.mutex.Unlock()
		}
	}
}

func (o *stalenessOracle) listPaths(pipeline string) []*probePath {
	return slices.DeleteFunc(slices.Clone(o.paths), func(path *probePath) bool { return path.pipeline != pipeline })
}

// checkTargets asks the monitors between two reads of a stale target. So the target was stale for the whole time that
// they took, and a slow machine cannot fail the test.
func (o *stalenessOracle) checkTargets() {
	stalePaths := o.findStalePaths()
	if len(stalePaths) == 0 {
		return
	}
	askedAt := time.Now()
	reports := readMonitors(o.t, o.fixture.Workspace, o.service.listStreams())
	for _, path := range stalePaths {
		staleness := path.measureStaleness(askedAt)
		if staleness < stalenessLimit {
			continue
		}
		for _, report := range reports {
			assert.NoError(o.t, report.checkReportsLag(path, staleness-monitorMaxAge),
				"%s had been stale for %s at %s, and %s said:\n%s",
				path, staleness, askedAt.Format(time.RFC3339Nano), report.monitor, report.text)
			o.mutex.Lock()
			o.checkCounts[report.monitor]++
			o.mutex.Unlock()
		}
	}
}

func (o *stalenessOracle) findStalePaths() (stalePaths []*probePath) {
	now := time.Now()
	var maxStaleness time.Duration
	for _, path := range o.paths {
		staleness := path.measureStaleness(now)
		maxStaleness = max(maxStaleness, staleness)
		if staleness >= stalenessLimit {
			stalePaths = append(stalePaths, path)
		}
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if maxStaleness >= stalenessLimit && o.maxStaleness < stalenessLimit {
		o.episodeCount++
	}
	o.maxStaleness = maxStaleness
	return stalePaths
}

// getMaxStaleness returns the staleness of the stalest target, when the targets were last read.
func (o *stalenessOracle) getMaxStaleness() time.Duration {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.maxStaleness
}

func (o *stalenessOracle) countChecks() int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.checkCounts[httpMonitor] + o.checkCounts[statusMonitor]
}

func (o *stalenessOracle) formatCounts() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return fmt.Sprintf("%d periods with a target stale for %s; checks of a stale target: %s",
		o.episodeCount, stalenessLimit, formatCounts(o.checkCounts))
}
