package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"onesource/internal/retry"
)

// Lock is one of a job's session locks in its business database. All releases must agree on the numbers.
type Lock int

const (
	// LeaderLock is held by the only process that may write.
	LeaderLock Lock = 1
	// CommandLock is held by the command whose turn it is.
	CommandLock Lock = 2
	// ServiceLock is held by the service that leads, or is about to. Commands send it requests.
	ServiceLock Lock = 4
)

// FrozenTimeout is how long the holder of a lock may send no heartbeat before it is evicted.
const FrozenTimeout = 10 * time.Second

const heartbeatInterval = time.Second

// Locks is a dedicated connection. Its locks end with Close, and at most FrozenTimeout after its process has died.
type Locks interface {
	// TryLock acquires lock if it is free, without waiting.
	TryLock(ctx context.Context, lock Lock) (bool, error)
	// IsHeld reports whether another connection holds lock. It is also the heartbeat, and fails if this
	// connection has lost its own locks.
	IsHeld(ctx context.Context, lock Lock) (bool, error)
	// DescribeHolder describes the process that holds lock. The result is empty if none does.
	DescribeHolder(ctx context.Context, lock Lock) (string, error)
	// EvictFrozen terminates the connection of lock's holder, if it has been idle for FrozenTimeout.
	EvictFrozen(ctx context.Context, lock Lock) error
	// Fence advances the epoch, so that no transaction of an earlier leader commits after it returns.
	Fence(ctx context.Context) error
	Close()
}

// ErrLeaseLost cancels a LockSession whose connection has failed.
var ErrLeaseLost = errors.New("lost the connection that holds the job's locks")

// LockSession holds locks on a connection that it keeps active until Close. It is safe for concurrent use.
type LockSession struct {
	// Context is cancelled when the holder must stop, as the locks may have been lost.
	Context context.Context

	store         *Store
	cancel        context.CancelCauseFunc
	stopHeartbeat context.CancelFunc
	heartbeat     sync.WaitGroup

	mutex sync.Mutex
	// locks is nil after Close.
	locks Locks
}

func (s *Store) openLockSession(ctx context.Context) (*LockSession, error) {
	locks, err := s.OpenLocks(ctx)
	if err != nil {
		return nil, err
	}
	session := &LockSession{store: s, locks: locks}
	session.Context, session.cancel = context.WithCancelCause(ctx)
	// The heartbeat outlives ctx, or this process could be evicted while its last writes are finishing.
	heartbeatCtx, stopHeartbeat := context.WithCancel(context.WithoutCancel(ctx))
	session.stopHeartbeat = stopHeartbeat
	session.heartbeat.Go(func() { session.runHeartbeat(heartbeatCtx) })
	return session, nil
}

func (l *LockSession) runHeartbeat(ctx context.Context) {
	for retry.Sleep(ctx, heartbeatInterval) == nil {
		if _, err := l.IsHeld(CommandLock); err != nil {
			return
		}
	}
}

// Close releases the locks. It must follow the last write, and is idempotent.
func (l *LockSession) Close() {
	l.stopHeartbeat()
	l.cancel(nil)
	l.heartbeat.Wait()
	l.store.leaseSession.CompareAndSwap(l, nil)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.locks != nil {
		l.locks.Close()
		l.locks = nil
	}
}

func (l *LockSession) withLocks(use func(Locks) error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.locks == nil {
		return ErrLeaseLost
	}
	return use(l.locks)
}

// runQuery ignores the cancellation of the session, which would close the connection. A failure cancels the session.
func (l *LockSession) runQuery[T any](lock Lock, query func(Locks, context.Context, Lock) (T, error)) (T, error) {
	var result T
	err := l.withLocks(func(locks Locks) (err error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(l.Context), FrozenTimeout)
		defer cancel()
		result, err = query(locks, ctx, lock)
		return err
	})
	if err != nil {
		// Not wrapping err keeps a lost lease transient, whatever the class of err.
		err = fmt.Errorf("%w: %s", ErrLeaseLost, err.Error())
		l.cancel(err)
	}
	return result, err
}

// TryLock acquires lock if it is free.
func (l *LockSession) TryLock(lock Lock) (bool, error) { return l.runQuery(lock, Locks.TryLock) }

// IsHeld reports whether another session holds lock.
func (l *LockSession) IsHeld(lock Lock) (bool, error) { return l.runQuery(lock, Locks.IsHeld) }

// DescribeHolder returns "" if no process holds lock.
func (l *LockSession) DescribeHolder(lock Lock) (string, error) {
	return l.runQuery(lock, Locks.DescribeHolder)
}

// EvictFrozen ends the session that holds lock, if it has sent no heartbeat for FrozenTimeout.
func (l *LockSession) EvictFrozen(lock Lock) error {
	_, err := l.runQuery(lock, func(locks Locks, ctx context.Context, lock Lock) (struct{}, error) {
		return struct{}{}, locks.EvictFrozen(ctx, lock)
	})
	return err
}
