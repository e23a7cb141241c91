package state_test

import (
	"context"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/state"
)

// lockServer is a backend that implements only session locks, in memory.
type lockServer struct {
	state.Backend
	mutex      sync.Mutex
	holders    map[state.Lock]*lockSession
	fenceCount int
	// heartbeatErr, if set, is the result of IsHeld.
	heartbeatErr error
}

func newLockServer() (*lockServer, *state.Store) {
	server := &lockServer{holders: map[state.Lock]*lockSession{}}
	return server, &state.Store{Backend: server, DB: "erp"}
}

func (s *lockServer) OpenLocks(context.Context) (state.Locks, error) {
	return &lockSession{server: s}, nil
}

type lockSession struct {
	server     *lockServer
	lastActive time.Time
}

// beginQuery locks the server, and returns the function that unlocks it.
func (l *lockSession) beginQuery() func() {
	l.server.mutex.Lock()
	l.lastActive = time.Now()
	return l.server.mutex.Unlock
}

func (l *lockSession) TryLock(_ context.Context, lock state.Lock) (bool, error) {
	defer l.beginQuery()()
	if l.server.holders[lock] == nil {
		l.server.holders[lock] = l
	}
	return l.server.holders[lock] == l, nil
}

func (l *lockSession) IsHeld(_ context.Context, lock state.Lock) (bool, error) {
	defer l.beginQuery()()
	holder := l.server.holders[lock]
	return holder != nil && holder != l, l.server.heartbeatErr
}

func (l *lockSession) DescribeHolder(context.Context, state.Lock) (string, error) {
	return "holder", nil
}

func (l *lockSession) EvictFrozen(_ context.Context, lock state.Lock) error {
	defer l.beginQuery()()
	holder := l.server.holders[lock]
	if holder != nil && time.Since(holder.lastActive) > state.FrozenTimeout {
		delete(l.server.holders, lock)
	}
	return nil
}

func (l *lockSession) Fence(context.Context) error {
	defer l.beginQuery()()
	l.server.fenceCount++
	return nil
}

func (l *lockSession) Close() {
	defer l.beginQuery()()
	for lock, holder := range l.server.holders {
		if holder == l {
			delete(l.server.holders, lock)
		}
	}
}

// startInBackground calls acquire in a goroutine, and lets a minute pass.
func startInBackground(
	t *testing.T, acquire func(context.Context) (*state.LockSession, error),
) chan *state.LockSession {
	result := make(chan *state.LockSession, 1)
	go func() {
		session, err := acquire(t.Context())
		assert.NoError(t, err)
		result <- session
	}()
	time.Sleep(time.Minute)
	return result
}

func requireLeader(t *testing.T, session *state.LockSession, expected bool) {
	isLeader, err := session.LeadUnlessServed()
	require.NoError(t, err)
	require.Equal(t, expected, isLeader)
}

func TestLease_ServiceStaysLeaderBesideCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, store := newLockServer()
		service := <-startInBackground(t, store.AcquireServiceLease)
		standby := startInBackground(t, store.AcquireServiceLease)
		command := <-startInBackground(t, store.AcquireCommandLock)
		requireLeader(t, command, false)
		require.NoError(t, service.Context.Err())
		require.Empty(t, standby)

		service.Close()
		(<-standby).Close()
		command.Close()
		assert.Equal(t, 2, server.fenceCount)
		assert.Empty(t, server.holders)
	})
}

func TestLease_ServiceWaitsUntilCommandHasYielded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, store := newLockServer()
		command := <-startInBackground(t, store.AcquireCommandLock)
		requireLeader(t, command, true)
		service := startInBackground(t, store.AcquireServiceLease)
		require.Empty(t, service)
		isServiceWaiting, err := command.IsHeld(state.ServiceLock)
		require.NoError(t, err)
		assert.True(t, isServiceWaiting)
		command.Close()
		(<-service).Close()
	})
}

func TestLease_CommandsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, store := newLockServer()
		first := <-startInBackground(t, store.AcquireCommandLock)
		pending := startInBackground(t, store.AcquireCommandLock)
		require.NoError(t, first.Context.Err())
		require.Empty(t, pending)
		first.Close()
		(<-pending).Close()
	})
}

func TestLease_HeartbeatOutlivesCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, store := newLockServer()
		ctx, cancel := context.WithCancel(t.Context())
		lease, err := store.AcquireServiceLease(ctx)
		require.NoError(t, err)
		cancel()
		assert.Error(t, lease.Context.Err())
		standby := startInBackground(t, store.AcquireServiceLease)
		require.Empty(t, standby)
		lease.Close()
		(<-standby).Close()
	})
}

func TestLease_EvictsFrozenHolder(t *testing.T) {
	for _, lock := range []state.Lock{state.LeaderLock, state.ServiceLock} {
		synctest.Test(t, func(t *testing.T) {
			server, store := newLockServer()
			server.holders[lock] = &lockSession{server: server, lastActive: time.Now()}
			pending := startInBackground(t, store.AcquireServiceLease)
			require.Len(t, pending, 1)
			(<-pending).Close()
		})
	}
}

func TestLease_FailedHeartbeatIsTransient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, store := newLockServer()
		server.heartbeatErr = &errs.Problem{Message: "terminating connection", Err: io.EOF}
		lease := <-startInBackground(t, store.AcquireServiceLease)
		defer lease.Close()
		cause := context.Cause(lease.Context)
		assert.ErrorIs(t, cause, state.ErrLeaseLost)
		assert.ErrorContains(t, cause, "terminating connection")
		assert.True(t, errs.IsTransient(cause))
	})
}

func TestLease_CancelledWaitReleasesServiceLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, store := newLockServer()
		server.holders[state.LeaderLock] = &lockSession{server: server, lastActive: time.Now()}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := store.AcquireServiceLease(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NotContains(t, server.holders, state.ServiceLock)
		assert.Zero(t, server.fenceCount)
	})
}
