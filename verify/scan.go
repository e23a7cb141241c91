package verify

import (
	"context"
	"errors"
	"slices"
	"sync"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// streamRunner is the subset of *engine.Runner that verification needs.
type streamRunner interface {
	Converge(ctx context.Context, targets []*plan.Target) error
	CatchUp(ctx context.Context, targets []*plan.Target) error
	TrackKeys(t *plan.Target, keys []schema.Key) (stop func() map[schema.Key]bool)
	EnqueueKeys(ctx context.Context, t *plan.Target, keys []schema.Key) error
	RetryRejectedRows(ctx context.Context, targets ...*plan.Target) error
	ScanTarget(
		ctx context.Context, t *plan.Target, limits target.Limits, emit target.EmitFunc,
	) ([]state.Coverage, error)
}

// stateStore is the subset of *state.Store that verification needs.
type stateStore interface {
	FindRejectedRows(ctx context.Context, targetID string, keys []schema.Key) (state.RejectedRows, error)
	CountRejectedRows(ctx context.Context, targetID string) (state.RejectedCounts, error)
	ClearAttemptHashes(ctx context.Context, targetID string) error
	SaveVerification(ctx context.Context, targetID string, differenceCount int64) error
	VisitHeldRowsByKey(ctx context.Context, mirrorID string, keys []schema.Key, visit func(state.HeldRow) error) error
	CountHeldRows(ctx context.Context, mirrorID string) (state.HeldRowCounts, error)
}

// verifier verifies one target.
type verifier struct {
	target    *plan.Target
	runner    streamRunner
	store     stateStore
	newLimits func(task string) target.Limits
	// markChanged is called before each repair.
	markChanged func(context.Context)
}

func (v *verifier) run(ctx context.Context, options Options) (Result, error) {
	scan := v.scan
	if options.Repair {
		scan = v.repairAndRescan
	}
	result, err := scan(ctx, options)
	if err != nil {
		return result, err
	}
	if v.target.Review != nil {
		held, err := v.store.CountHeldRows(ctx, v.target.ID)
		if err != nil {
			return result, err
		}
		result.HeldCount = held.MasterRows
		result.HeldLiveCount = held.LiveRows
	}
	rejected, countErr := v.store.CountRejectedRows(ctx, v.target.ID)
	result.RejectedCount = rejected.Total - rejected.Acknowledged
	result.AcknowledgedCount = rejected.Acknowledged
	result.MissingCount = rejected.Missing
	saveErr := v.store.SaveVerification(ctx, v.target.ID, result.DifferenceCount)
	return result, errors.Join(countErr, saveErr)
}

func (v *verifier) repairAndRescan(ctx context.Context, options Options) (Result, error) {
	if err := v.retryRejectedRows(ctx); err != nil {
		return Result{}, err
	}
	before, err := v.scan(ctx, options)
	if err != nil || before.DifferenceCount == 0 {
		return before, err
	}
	after, err := v.scan(ctx, Options{MaxSamples: options.MaxSamples})
	after.RepairedCount = max(before.DifferenceCount-after.DifferenceCount, 0)
	if after.DifferenceCount == 0 {
		after.Samples = before.Samples
	}
	return after, err
}

// retryRejectedRows also repeats the corrections that a trigger reverted, which the stream's own retries skip.
func (v *verifier) retryRejectedRows(ctx context.Context) error {
	if v.target.Capabilities.IsLive {
		if err := v.store.ClearAttemptHashes(ctx, v.target.ID); err != nil {
			return err
		}
	}
	return v.runner.RetryRejectedRows(ctx, v.target)
}

// scan compares the whole target once, and rechecks each key that differs.
// With options.Repair, it queues the keys that are confirmed.
func (v *verifier) scan(ctx context.Context, options Options) (Result, error) {
	result := Result{Target: v.target.Name, Kind: v.target.Kind, Samples: []target.Difference{}}
	if err := v.runner.Converge(ctx, []*plan.Target{v.target}); err != nil {
		return result, err
	}
	limits := v.newLimits("verify " + v.target.String())
	counter := &rowCounter{display: limits.Progress}
	limits.Progress = counter
	// Scan emits concurrently. The mutex guards result, and allows one recheck at a time.
	var mutex sync.Mutex
	coverage, err := v.runner.ScanTarget(ctx, v.target, limits, func(candidates []schema.Key, _ state.Priority) error {
		mutex.Lock()
		defer mutex.Unlock()
		differences, err := v.recheckKeys(ctx, candidates)
		if err != nil {
			return err
		}
		keys := listKeys(differences)
		result.DifferenceCount += int64(len(keys))
		result.Samples = mergeSamples(result.Samples, differences, options.MaxSamples)
		if !options.Repair || len(keys) == 0 {
			return nil
		}
		v.markChanged(ctx)
		return v.runner.EnqueueKeys(ctx, v.target, keys)
	})
	result.RowCount = counter.totalRows
	result.Coverage = coverage
	return result, err
}

// listKeys returns the distinct keys of differences. A row has one difference for each of its documents.
func listKeys(differences []target.Difference) []schema.Key {
	keys := xslices.Map(differences, func(difference target.Difference) schema.Key { return difference.Key })
	return schema.DeduplicateKeys(keys)
}

// mergeSamples keeps the maxCount lowest keys, so that the samples do not depend on the order of the chunks.
func mergeSamples(samples, differences []target.Difference, maxCount int) []target.Difference {
	samples = append(samples, differences...)
	slices.SortStableFunc(samples, func(a, b target.Difference) int { return a.Key.Compare(b.Key) })
	return samples[:min(len(samples), maxCount)]
}

// rowCounter is a target.Progress that records how many rows a scan covers.
type rowCounter struct {
	// display may be nil.
	display   target.Progress
	totalRows int64
}

func (c *rowCounter) Start(totalRows, doneRows int64) {
	c.totalRows = totalRows
	if c.display != nil {
		c.display.Start(totalRows, doneRows)
	}
}

func (c *rowCounter) Add(rowCount int64) {
	if c.display != nil {
		c.display.Add(rowCount)
	}
}
