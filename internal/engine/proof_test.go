package engine

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

func TestTimeline_StaysBoundedAndNeverUnderstatesLag(t *testing.T) {
	const sampleCount = 100_000
	start := time.Unix(0, 0)
	var samples timeline[int64]
	for second := range int64(sampleCount) {
		samples.add(start.Add(time.Duration(second)*time.Second), second)
	}
	assert.LessOrEqual(t, len(samples), maxTimelineLength)
	for _, reached := range []int64{0, 1, 5000, sampleCount - 300} {
		assert.LessOrEqual(t, samples.findTime(reached).Unix(), reached)
	}
	assert.True(t, samples.findTime(-1).IsZero())
	assert.EqualValues(t, sampleCount-1, samples.findTime(math.MaxInt64).Unix())
	samples.trim(math.MaxInt64)
	assert.Len(t, samples, 1)
}

func TestSourceProver_NeedsOffsetAndDelivery(t *testing.T) {
	prover := &sourceProver{reader: &reader{}}
	prover.offsets.add(time.Unix(10, 0), 100)
	prover.offsets.add(time.Unix(20, 0), 200)
	for _, step := range []struct {
		name                           string
		queuedOffset                   uint64
		deliverySecond, expectedSecond int64
	}{
		{name: "between two samples", queuedOffset: 199, deliverySecond: 15, expectedSecond: 10},
		{name: "silent stream", queuedOffset: 200, deliverySecond: 17, expectedSecond: 17},
		{name: "current", queuedOffset: 200, deliverySecond: 25, expectedSecond: 20},
		{name: "disconnected", queuedOffset: 0, deliverySecond: 30, expectedSecond: 20},
	} {
		prover.reader.queuedOffset.Store(step.queuedOffset)
		prover.reader.deliveredAt.Store(new(time.Unix(step.deliverySecond, 0)))
		prover.advance(&state.Store{})
		assert.Equal(t, step.expectedSecond, prover.currentAt.Unix(), step.name)
	}
}

func TestProver_CombinesUpstreamQueuesAndSources(t *testing.T) {
	backfilled := state.Target{IsBackfilled: true}
	mirror := &plan.Target{ID: "mirror", State: backfilled}
	shadow := &plan.Target{ID: "shadow", State: backfilled, Dependencies: []*plan.Target{mirror}}
	staging := &plan.Target{ID: "staging", State: backfilled, Dependencies: []*plan.Target{shadow}}
	index := &plan.Target{ID: "index", State: backfilled}
	incomplete := &plan.Target{ID: "incomplete"}
	graph := &plan.Graph{Targets: []*plan.Target{mirror, shadow, staging, index, incomplete}}
	erp, mdm := &sourceProver{}, &sourceProver{}
	for second := range int64(10) {
		erp.watermarks.add(time.Unix(second, 0), 10*second+1)
	}
	for second := range int64(8) {
		mdm.watermarks.add(time.Unix(second, 0), 10*second+2)
	}
	p := &prover{
		runner:      &Runner{Graph: graph, runnerState: &runnerState{}},
		sources:     map[string]*sourceProver{"erp": erp, "mdm": mdm},
		sourceNames: map[string][]string{"mirror": {"mdm"}, "shadow": {"erp"}, "index": {"erp"}, "incomplete": {"erp"}},
		backlogs:    map[string]state.Backlog{"staging": {Oldest: state.Watermark{Sequence: 35}}},
	}
	expected := map[string]time.Time{
		"mirror": time.Unix(7, 0), "shadow": time.Unix(7, 0), "staging": time.Unix(3, 0), "index": time.Unix(9, 0),
		"incomplete": {},
	}
	assert.Equal(t, expected, p.proveTargets())
}

func TestSavedReport_IsNotRewrittenWhileIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startTime := time.Now()
		newReport := func(proof health.Proof) health.Report {
			paused := health.Proof{CurrentAt: startTime, Stall: health.Stall{Code: health.Paused}}
			return health.Report{Targets: map[string]health.Proof{"t1": proof, "t2": paused}}
		}
		first := newReport(health.Proof{CurrentAt: startTime, FollowsBeacon: true})
		saved := savedReport{report: first, savedAt: startTime}
		time.Sleep(time.Minute)
		current := newReport(health.Proof{CurrentAt: time.Now(), FollowsBeacon: true})
		assert.False(t, saved.isOutdated(current))
		assert.True(t, saved.isOutdated(newReport(health.Proof{CurrentAt: time.Now()})), "it left the beacon")
		time.Sleep(idleReportInterval)
		assert.True(t, saved.isOutdated(current))
	})
}

func TestSavedReport_IsRewrittenAtOnceUnlessOnlyADurationChanges(t *testing.T) {
	newReport := func(detail string) health.Report {
		proof := health.Proof{Stall: health.Stall{Code: health.RowsLocked, Detail: detail}}
		return health.Report{Targets: map[string]health.Proof{"t1": proof}}
	}
	synctest.Test(t, func(t *testing.T) {
		saved := savedReport{report: newReport("locked by psql, open for 00:00:01"), savedAt: time.Now()}
		assert.True(t, saved.isOutdated(newReport("locked by billing, open for 00:00:01")))
		later := newReport("locked by psql, open for 00:00:02")
		assert.False(t, saved.isOutdated(later))
		time.Sleep(busyReportInterval + time.Second)
		assert.True(t, saved.isOutdated(later))
	})
}

func TestAttemptTimeout_DoublesUntilWorkFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeout := attemptTimeout{initial: time.Minute}
		describe := func() health.Stall { return health.NewStall(health.CommitNotVisible, "waiting") }
		work := func(ctx context.Context) error { return retry.Sleep(ctx, 3*time.Minute) }
		require.EqualError(t, timeout.run(t.Context(), describe, work), "timed out after 1m0s: waiting")
		err := timeout.run(t.Context(), describe, work)
		assert.Equal(t, health.CommitNotVisible, convertError(health.SourceFailing, "mdm", err).Code)
		require.NoError(t, timeout.run(t.Context(), describe, work))
		require.EqualError(t, timeout.run(t.Context(), describe, work), "timed out after 1m0s: waiting")
	})
}

func TestRetryState_RepeatsSaveThatFailed(t *testing.T) {
	var saved []string
	saveErr := errTransient
	retries := NewRetryState("index")
	retries.savedMessage = "an error of the previous leader"
	retries.saveError = func(_ context.Context, message string) error {
		saved = append(saved, message)
		return saveErr
	}
	retries.saveSuccess(t.Context())
	saveErr = nil
	retries.saveSuccess(t.Context())
	retries.saveSuccess(t.Context())
	assert.Equal(t, []string{"", ""}, saved)
}
