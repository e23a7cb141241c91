package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/health"
	"onesource/internal/state"
)

func TestProofs_Evaluate(t *testing.T) {
	now := time.Date(2027, 1, 9, 12, 0, 0, 0, time.UTC)
	newLeader := func(silence time.Duration) state.LeaderStatus {
		return state.LeaderStatus{Name: "host:1", Beacon: state.NewBeacon(now.Add(-silence)), Now: now}
	}
	follower := health.Proof{CurrentAt: now.Add(-time.Minute), FollowsBeacon: true}
	stalled := health.Proof{CurrentAt: now.Add(-time.Minute), Stall: health.Stall{Code: health.RowsLocked}}
	for name, test := range map[string]struct {
		leader       state.LeaderStatus
		proof        health.Proof
		expectedLag  float64
		expectedCode health.Code
	}{
		"current": {leader: newLeader(time.Second), proof: follower, expectedLag: 1},
		"stalled": {leader: newLeader(time.Second), proof: stalled, expectedLag: 60, expectedCode: "rows_locked"},
		"frozen leader": {
			leader: newLeader(8 * time.Second), proof: follower, expectedLag: 8, expectedCode: "leader_frozen",
		},
		"no leader": {
			leader: state.LeaderStatus{Now: now}, proof: stalled, expectedLag: 60, expectedCode: "no_leader",
		},
		"no beacon": {
			leader: state.LeaderStatus{Name: "host:1", Now: now}, proof: follower,
			expectedLag: 60, expectedCode: "leader_starting",
		},
	} {
		lag, stall := proofs{leader: test.leader}.evaluate(test.proof)
		assert.Equal(t, test.expectedLag, lag, name)
		assert.Equal(t, test.expectedCode, stall.Code, name)
	}
}
