package verify

import (
	"context"
	"fmt"
	"slices"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// fakeEnvironment is the target, the runner and the state store of one verifier.
type fakeEnvironment struct {
	target.Target

	// scannedKeys are the keys that ScanTarget emits, one at a time.
	scannedKeys []schema.Key
	// compare returns the differences of a key. round counts the calls of Compare from 0.
	compare func(key schema.Key, round int) []target.Difference
	// isApplied reports whether the stream applied the tracked keys during a round. It may be nil.
	isApplied  func(round int) bool
	catchUpErr error
	// heldKeys are the keys of the rows that a hold has.
	heldKeys []schema.Key

	roundCount int
	queuedKeys []schema.Key
	calls      []string
	hasChanges bool
}

func (e *fakeEnvironment) newVerifier(capabilities target.Capabilities) *verifier {
	return &verifier{
		target:      &plan.Target{Writer: e, Name: "erp.orders", Kind: plan.KindStaging, Capabilities: capabilities},
		runner:      e,
		store:       e,
		newLimits:   func(string) target.Limits { return target.Limits{} },
		markChanged: func(context.Context) { e.hasChanges = true },
	}
}

func (e *fakeEnvironment) recordCall(name string) error {
	e.calls = append(e.calls, name)
	return nil
}

func (e *fakeEnvironment) ScanTarget(
	_ context.Context, _ *plan.Target, limits target.Limits, emit target.EmitFunc,
) ([]state.Coverage, error) {
	limits.Progress.Start(100, 0)
	for _, key := range e.scannedKeys {
		if err := emit([]schema.Key{key}, state.BulkPriority); err != nil {
			return nil, err
		}
	}
	limits.Progress.Add(100)
	return nil, nil
}

func (e *fakeEnvironment) Compare(_ context.Context, batch target.Batch) ([]target.Difference, error) {
	var differences []target.Difference
	for _, key := range batch.Keys {
		differences = append(differences, e.compare(key, e.roundCount)...)
	}
	e.roundCount++
	return differences, e.recordCall("compare")
}

func (e *fakeEnvironment) Converge(context.Context, []*plan.Target) error {
	return e.recordCall("converge")
}

func (e *fakeEnvironment) CatchUp(context.Context, []*plan.Target) error {
	e.calls = append(e.calls, "catch up")
	return e.catchUpErr
}

func (e *fakeEnvironment) TrackKeys(_ *plan.Target, keys []schema.Key) func() map[schema.Key]bool {
	e.calls = append(e.calls, "track")
	round := e.roundCount
	return func() map[schema.Key]bool {
		e.calls = append(e.calls, "stop tracking")
		applied := map[schema.Key]bool{}
		for _, key := range keys {
			applied[key] = e.isApplied != nil && e.isApplied(round)
		}
		return applied
	}
}

func (e *fakeEnvironment) EnqueueKeys(_ context.Context, _ *plan.Target, keys []schema.Key) error {
	e.queuedKeys = slices.Concat(e.queuedKeys, keys)
	return nil
}

func (e *fakeEnvironment) RetryRejectedRows(context.Context, ...*plan.Target) error {
	return e.recordCall("retry rejected")
}

func (e *fakeEnvironment) FindRejectedRows(context.Context, string, []schema.Key) (state.RejectedRows, error) {
	return nil, nil
}

func (e *fakeEnvironment) CountRejectedRows(context.Context, string) (state.RejectedCounts, error) {
	return state.RejectedCounts{Total: 5, Missing: 4}, nil
}

func (e *fakeEnvironment) VisitHeldRowsByKey(
	_ context.Context, _ string, keys []schema.Key, visit func(state.HeldRow) error,
) error {
	for _, key := range keys {
		if !slices.Contains(e.heldKeys, key) {
			continue
		}
		if err := visit(state.HeldRow{Key: key}); err != nil {
			return err
		}
	}
	return nil
}

func (e *fakeEnvironment) CountHeldRows(context.Context, string) (state.HeldRowCounts, error) {
	return state.HeldRowCounts{MasterRows: int64(len(e.heldKeys)), LiveRows: 30}, nil
}

func (e *fakeEnvironment) ClearAttemptHashes(context.Context, string) error {
	return e.recordCall("clear attempts")
}

func (e *fakeEnvironment) SaveVerification(_ context.Context, _ string, differenceCount int64) error {
	return e.recordCall(fmt.Sprint("save ", differenceCount))
}

// newDifference returns a difference in one column for each of actualValues.
func newDifference(key schema.Key, actualValues ...string) []target.Difference {
	difference := target.Difference{Key: key, Kind: target.Different}
	for i, actual := range actualValues {
		column := target.ColumnDifference{Column: fmt.Sprint("c", i), Expected: new("expected"), Actual: new(actual)}
		difference.Columns = append(difference.Columns, column)
	}
	return []target.Difference{difference}
}
