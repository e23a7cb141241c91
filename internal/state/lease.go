package state

import (
	"context"
	"log/slog"
	"time"

	"onesource/internal/retry"
)

const (
	lockPollInterval = 100 * time.Millisecond
	// standbyDelay is how long a process waits for a lock before it logs the holder and tries to evict it.
	standbyDelay = time.Second
)

// AcquireServiceLease blocks until this process is the scope's service and its leader, and every earlier leader is
// fenced. A command that leads meanwhile yields.
func (s *Store) AcquireServiceLease(ctx context.Context) (*LockSession, error) {
	session, err := s.openLockSession(ctx)
	if err != nil {
		return nil, err
	}
	if err := session.becomeService(); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (l *LockSession) becomeService() error {
	for _, lock := range []Lock{ServiceLock, LeaderLock} {
		tryLock := func() (bool, error) { return l.TryLock(lock) }
		if err := l.waitOnHolder(lock, "standing by", tryLock); err != nil {
			return err
		}
	}
	return l.fence()
}

// AcquireCommandLock blocks until no other command runs in the scope.
func (s *Store) AcquireCommandLock(ctx context.Context) (*LockSession, error) {
	session, err := s.openLockSession(ctx)
	if err != nil {
		return nil, err
	}
	tryLock := func() (bool, error) { return session.TryLock(CommandLock) }
	if err := session.waitOnHolder(CommandLock, "waiting for another command to end", tryLock); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// LeadUnlessServed makes a command the leader, and fences every earlier one. It returns false if a service runs.
func (l *LockSession) LeadUnlessServed() (isLeader bool, err error) {
	err = l.waitOnHolder(LeaderLock, "waiting for the leader to yield", func() (bool, error) {
		hasService, err := l.IsHeld(ServiceLock)
		if hasService || err != nil {
			return hasService, err
		}
		isLeader, err = l.TryLock(LeaderLock)
		return isLeader, err
	})
	if !isLeader || err != nil {
		return false, err
	}
	return true, l.fence()
}

func (l *LockSession) fence() error {
	if err := l.withLocks(func(locks Locks) error { return locks.Fence(l.Context) }); err != nil {
		return err
	}
	l.store.leaseSession.Store(l)
	return nil
}

// waitOnHolder polls isDone. If that takes long, it logs message with the holder of lock, and evicts a frozen one.
func (l *LockSession) waitOnHolder(lock Lock, message string, isDone func() (bool, error)) error {
	start := time.Now()
	loggedHolder := ""
	var describedAt time.Time
	return retry.Poll(l.Context, lockPollInterval, func() (bool, error) {
		done, err := isDone()
		if done || err != nil {
			return done, err
		}
		if time.Since(start) < standbyDelay || time.Since(describedAt) < standbyDelay {
			return false, nil
		}
		describedAt = time.Now()
		holder, err := l.DescribeHolder(lock)
		if err != nil {
			return false, err
		}
		if holder != loggedHolder && holder != "" {
			slog.Info(message, "db", l.store.DB, "leader", holder)
			loggedHolder = holder
		}
		return false, l.EvictFrozen(lock)
	})
}

// WithLeaseLocks gives use sole access to the connection that holds this process's lease. It fails with ErrLeaseLost
// if there is none. A query that is cancelled ends the lease.
func (s *Store) WithLeaseLocks(_ context.Context, use func(Locks) error) error {
	session := s.leaseSession.Load()
	if session == nil {
		return ErrLeaseLost
	}
	return session.withLocks(use)
}

// DescribeLeader describes the leader process. The result is empty if there is none.
func (s *Store) DescribeLeader(ctx context.Context) (string, error) {
	locks, err := s.OpenLocks(ctx)
	if err != nil {
		return "", err
	}
	defer locks.Close()
	return locks.DescribeHolder(ctx, LeaderLock)
}
