package state

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// LockMutex waits for the mutex called name. It excludes only the leader's own goroutines, under any graph, as the
// lease excludes other processes.
func (s *Store) LockMutex(ctx context.Context, name string) (unlock func(), err error) {
	stored, _ := s.mutexes.LoadOrStore(name, semaphore.NewWeighted(1))
	mutex := stored.(*semaphore.Weighted)
	if err := mutex.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	return func() { mutex.Release(1) }, nil
}
