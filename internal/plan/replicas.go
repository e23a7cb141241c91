package plan

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/xslices"
)

// replicaTimeout bounds the delay that a replica which does not answer adds to each measurement.
const replicaTimeout = 500 * time.Millisecond

func (s *Scope) measureReplicaLags(ctx context.Context) ([]time.Duration, error) {
	return xslices.MapConcurrently(s.Job.Databases[s.StateDB].Replicas, func(name string) (time.Duration, error) {
		replica, err := s.Runtime.openClient[*mysql.DB](s.Job, name)
		if err != nil {
			return 0, err
		}
		return replica.MeasureOwnLag(ctx)
	})
}

// measureListedReplicas returns the greatest lag of those replicas in the job file that answer. One that is down must
// not stop corrections.
func (s *Scope) measureListedReplicas(ctx context.Context) (time.Duration, error) {
	replicaCtx, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	lags, err := s.measureReplicaLags(replicaCtx)
	if err != nil {
		slog.DebugContext(ctx, "could not read the lag of a replica", "db", s.Name, "error", err)
	}
	return slices.Max(append(lags, 0)), ctx.Err()
}

// CheckReplicas warns of each replica in the job file whose lag cannot be read.
func (s *Scope) CheckReplicas(ctx context.Context) error {
	_, err := s.measureReplicaLags(ctx)
	var warnings []error
	for _, failure := range errs.Flatten(err) {
		problem, isProblem := errors.AsType[*errs.Problem](failure)
		if !isProblem {
			const hint = "Bulk work does not wait for it until it answers."
			problem = errs.NewProblem(s.Name, hint, "the lag of a replica cannot be read: %v", failure)
		}
		warnings = append(warnings, problem.AsWarning())
	}
	return errors.Join(warnings...)
}
