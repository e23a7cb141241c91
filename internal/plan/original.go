package plan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"onesource/internal/errs"
	"onesource/internal/postgres/pgrepl"
	"onesource/internal/retry"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

const (
	consumerPollInterval = 500 * time.Millisecond
	// consumerRestartTime is how long a leader may leave its slots inactive while it rebuilds its graph.
	consumerRestartTime = 2 * time.Second
)

// CheckOriginalIsStopped refuses a business database that has no leader while onesource reads one of its slots.
// That reader leads another database with the same state. Nothing else tells a promoted copy from a failover.
//
// It waits only while a slot is being read, for as long as a former leader of this database could hold it.
func (s *Scope) CheckOriginalIsStopped(ctx context.Context, bindings Bindings) error {
	deadline := time.Now().Add(pgrepl.SlotReleaseTimeout)
	var lastSeenTime time.Time
	return retry.Poll(ctx, consumerPollInterval, func() (bool, error) {
		leader, err := s.Store.DescribeLeader(ctx)
		if leader != "" || err != nil {
			return true, err
		}
		consumer := s.describeConsumer(ctx, bindings)
		if consumer == "" {
			return time.Since(lastSeenTime) > consumerRestartTime, nil
		}
		lastSeenTime = time.Now()
		if lastSeenTime.Before(deadline) {
			return false, nil
		}
		hint := fmt.Sprintf("To make this copy an independent job, run onesource rebind --db %s --fork. "+
			"If it replaces the original, stop that process first.", s.StateDB)
		return true, errs.NewProblem(s.StateDB, hint,
			"the database is a copy, and the job is running on the original: %s, but is not the leader here", consumer)
	})
}

// describeConsumer returns "" unless a onesource process is reading one of the scope's slots on a reachable server.
func (s *Scope) describeConsumer(ctx context.Context, bindings Bindings) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	consumers, _ := xslices.MapConcurrently(bindings.Checkpoints, func(checkpoint state.Checkpoint) (string, error) {
		changes, err := s.NewChangeSource(checkpoint.DB, bindings.InstanceID)
		if slot, ok := changes.(*pgrepl.Source); ok {
			return slot.DescribeConsumer(ctx)
		}
		return "", err
	})
	return cmp.Or(consumers...)
}
