package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/state"
)

func TestApproval_CountsUsageInSlidingWindow(t *testing.T) {
	getTime := func(seconds int64) time.Time { return time.Unix(1_700_000_000+seconds, 0) }
	approval := state.Approval{Window: 10 * time.Minute, MaxRows: 100}
	// The first two changes share a bucket of 10 s, which expires with the second.
	approval.AddUsage(getTime(0), 10)
	approval.AddUsage(getTime(5), 20)
	approval.AddUsage(getTime(300), 40)
	assert.EqualValues(t, 30, approval.CountRemainingRows(getTime(300)))
	assert.EqualValues(t, 30, approval.CountRemainingRows(getTime(604)))
	assert.EqualValues(t, 60, approval.CountRemainingRows(getTime(605)))
	assert.EqualValues(t, 100, approval.CountRemainingRows(getTime(900)))

	approval.AddUsage(getTime(900), 150)
	assert.Zero(t, approval.CountRemainingRows(getTime(900)))
}

func TestApproval_BoundsBucketCount(t *testing.T) {
	approval := state.Approval{Window: time.Minute, MaxRows: 1000}
	now := time.Unix(1_700_000_000, 0)
	for range 10_000 {
		now = now.Add(100 * time.Millisecond)
		approval.AddUsage(now, 1)
		approval.CountRemainingRows(now)
	}
	assert.LessOrEqual(t, len(approval.Usage), 61)
	// The window has 600 changes, and its oldest bucket up to 10 more.
	assert.InDelta(t, 395, approval.CountRemainingRows(now), 5)
}
