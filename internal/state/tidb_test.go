package state_test

import (
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/state"
	"onesource/internal/testenv"
)

func TestTiDBBackend_OnStandInServer(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	serverURL := testenv.StartMariaDBAsTiDB(t)
	t.Run("LastSessionDropsTable", func(t *testing.T) { testLeaseTableLifetime(t, newFixture(t, serverURL)) })
	t.Run("OneWinner", func(t *testing.T) { testLeaseRace(t, newFixture(t, serverURL)) })
	t.Run("Expiry", func(t *testing.T) { testLeaseExpiry(t, newFixture(t, serverURL)) })
	t.Run("FenceAtCommit", func(t *testing.T) { testFenceAtCommit(t, newFixture(t, serverURL)) })
}

func openLocks(t *testing.T, store *state.Store) state.Locks {
	locks, err := store.OpenLocks(t.Context())
	require.NoError(t, err)
	t.Cleanup(locks.Close)
	return locks
}

func acquireLock(t *testing.T, store *state.Store, lock state.Lock) state.Locks {
	locks := openLocks(t, store)
	isAcquired, err := locks.TryLock(t.Context(), lock)
	require.NoError(t, err)
	require.True(t, isAcquired)
	return locks
}

func (f *fixture) expireLeases() {
	f.admin.Exec("UPDATE " + f.qualifyName("leases") + " SET expires_at = 0")
}

func testLeaseTableLifetime(t *testing.T, f *fixture) {
	store := f.openStore()
	leader, err := store.DescribeLeader(t.Context())
	require.NoError(t, err)
	assert.Empty(t, leader)
	assert.Empty(t, f.listTables())

	command := acquireLock(t, store, state.CommandLock)
	service := acquireLock(t, store, state.ServiceLock)
	command.Close()
	assert.Equal(t, []string{"leases"}, f.listTables())
	service.Close()
	assert.Empty(t, f.listTables())
}

func testLeaseRace(t *testing.T, f *fixture) {
	var winnerCount atomic.Int32
	var contenders sync.WaitGroup
	for range 8 {
		locks := openLocks(t, f.openStore())
		contenders.Go(func() {
			isAcquired, err := locks.TryLock(t.Context(), state.LeaderLock)
			assert.NoError(t, err)
			if isAcquired {
				winnerCount.Add(1)
			}
		})
	}
	contenders.Wait()
	assert.EqualValues(t, 1, winnerCount.Load())
}

func testLeaseExpiry(t *testing.T, f *fixture) {
	ctx := t.Context()
	store := f.openStore()
	frozen := acquireLock(t, f.openStore(), state.LeaderLock)
	_, err := frozen.(state.BeaconLocks).MoveBeacon(ctx, 42)
	require.NoError(t, err)
	leader, err := store.ReadLeader(ctx)
	require.NoError(t, err)
	assert.Contains(t, leader.Name, ":"+strconv.Itoa(os.Getpid()))
	assert.EqualValues(t, 42, leader.Beacon)

	f.expireLeases()
	leader, err = store.ReadLeader(ctx)
	require.NoError(t, err)
	assert.Equal(t, state.LeaderStatus{Now: leader.Now}, leader)

	require.NoError(t, acquireLock(t, store, state.LeaderLock).Fence(ctx))
	_, err = frozen.IsHeld(ctx, state.CommandLock)
	require.ErrorContains(t, err, "expired")
	require.ErrorContains(t, frozen.Fence(ctx), "expired")
	frozen.Close()
	require.NoError(t, store.CheckFence(ctx))
	name, err := store.DescribeLeader(ctx)
	require.NoError(t, err)
	assert.NotEmpty(t, name)
}

func testFenceAtCommit(t *testing.T, f *fixture) {
	ctx := t.Context()
	former := f.openStore()
	require.NoError(t, acquireLock(t, former, state.LeaderLock).Fence(ctx))
	require.NoError(t, former.Install(ctx))
	successor := f.openStore()

	err := former.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		require.NoError(t, former.ScheduleResync(ctx, tx, "target"))
		// An open transaction delays neither another one of its leader, nor the next leader.
		require.NoError(t, former.CheckFence(ctx))
		f.expireLeases()
		return acquireLock(t, successor, state.LeaderLock).Fence(ctx)
	})
	require.ErrorIs(t, err, errs.ErrFenced)
	assertRows(t, successor.ListPendingResyncs)
	require.ErrorIs(t, former.CheckFence(ctx), errs.ErrFenced)
	require.NoError(t, successor.CheckFence(ctx))
}
