package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/health"
	"onesource/internal/state"
	"onesource/internal/testenv"
)

func TestHealth_IsVisibleToAnotherProcess(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		store := f.installStore()
		observer := f.openStore()
		readLeader := func() state.LeaderStatus {
			leader, err := observer.ReadLeader(ctx)
			require.NoError(t, err)
			return leader
		}
		assert.Empty(t, readLeader().Name)

		session, err := store.AcquireServiceLease(ctx)
		require.NoError(t, err)
		leader := readLeader()
		assert.NotEmpty(t, leader.Name)
		assert.Zero(t, leader.Beacon)
		for _, age := range []time.Duration{2 * time.Second, 2 * time.Second, time.Second, 0} {
			beacon := state.NewBeacon(leader.Now.Add(-age))
			now, err := store.MoveBeacon(ctx, beacon)
			require.NoError(t, err)
			assert.False(t, now.Before(leader.Now))
			assert.Equal(t, beacon, readLeader().Beacon)
		}

		stall := health.Stall{Code: health.TargetFailing, Detail: "客户 😀 \x00 '?' @name"}
		expected := health.Report{Targets: map[string]health.Proof{"t1": {CurrentAt: leader.Now.UTC(), Stall: stall}}}
		require.NoError(t, store.SaveHealthReport(ctx, health.Report{Leader: "earlier"}))
		require.NoError(t, store.SaveHealthReport(ctx, expected))
		actual, err := observer.LoadHealthReport(ctx)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)

		session.Close()
		testenv.WaitUntil(t, "the beacon has ended with the lease", func() bool { return readLeader().Beacon == 0 })
	})
}
