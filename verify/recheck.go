package verify

import (
	"context"
	"reflect"
	"slices"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// maxRecheckRounds limits how often a row that keeps changing is compared again.
const maxRecheckRounds = 16

// mismatch is one way in which a row differs: a column's values, or a missing or extra row or document.
type mismatch struct {
	document string
	kind     target.DifferenceKind
	column   target.ColumnDifference
}

// equals compares the column's values, which == would compare by address.
func (m mismatch) equals(other mismatch) bool {
	return reflect.DeepEqual(m, other)
}

func listMismatches(differences []target.Difference) []mismatch {
	var mismatches []mismatch
	for _, difference := range differences {
		current := mismatch{document: difference.Document, kind: difference.Kind}
		if difference.Columns == nil {
			mismatches = append(mismatches, current)
		}
		for _, column := range difference.Columns {
			current.column = column
			mismatches = append(mismatches, current)
		}
	}
	return mismatches
}

// observation is one round's comparison of a row that differs.
type observation struct {
	differences []target.Difference
	// wasApplied is set if the stream applied the row between the start of the comparison and catching up.
	wasApplied bool
}

// candidate is a row that has differed in every round so far.
type candidate struct {
	// previous holds the last round's mismatches.
	previous []mismatch
	// persistent holds the mismatches that every round found.
	persistent []mismatch
	// wasQuiescent is set if the row was not applied in the last round.
	wasQuiescent bool
}

// record adds a round, and reports whether the row differed identically in the last two, without being applied.
func (c *candidate) record(observed observation) (isConfirmed bool) {
	mismatches := listMismatches(observed.differences)
	isConfirmed = c.wasQuiescent && !observed.wasApplied && slices.EqualFunc(c.previous, mismatches, mismatch.equals)
	c.previous = mismatches
	c.wasQuiescent = !observed.wasApplied
	c.persistent = slices.DeleteFunc(c.persistent, func(earlier mismatch) bool {
		return !slices.ContainsFunc(mismatches, earlier.equals)
	})
	return isConfirmed
}

// recheckKeys returns the differences among keys that replication lag does not explain.
//
// A lagging row is applied while the stream catches up. So a row is wrong if it differs identically before and after,
// and was not applied between. A row that is applied in every round is wrong if one mismatch survives all the writes.
func (v *verifier) recheckKeys(ctx context.Context, keys []schema.Key) ([]target.Difference, error) {
	var confirmed []target.Difference
	candidates := map[schema.Key]*candidate{}
	for round := 0; len(keys) > 0; round++ {
		observations, err := v.observeKeys(ctx, keys)
		if err != nil {
			return nil, err
		}
		keys = nil
		for key, observed := range observations {
			if candidates[key] == nil {
				candidates[key] = &candidate{persistent: listMismatches(observed.differences)}
			}
			isConfirmed := candidates[key].record(observed)
			switch {
			case isConfirmed:
				confirmed = append(confirmed, observed.differences...)
			case round < maxRecheckRounds:
				keys = append(keys, key)
			case v.target.Capabilities.IsLive:
				// The application writes its own value again after each correction.
			case len(candidates[key].persistent) > 0:
				confirmed = append(confirmed, observed.differences...)
			}
		}
	}
	return confirmed, nil
}

// observeKeys compares keys and, if any differs, waits until the stream has caught up.
func (v *verifier) observeKeys(ctx context.Context, keys []schema.Key) (map[schema.Key]observation, error) {
	// Tracking starts first, or a write during the comparison would go unnoticed.
	stopTracking := v.runner.TrackKeys(v.target, keys)
	differences, err := v.compareAndCatchUp(ctx, keys)
	appliedKeys := stopTracking()
	if err != nil {
		return nil, err
	}
	// A row's documents must be in the same order in every round.
	slices.SortFunc(differences, func(a, b target.Difference) int {
		return schema.Key(a.Document).Compare(schema.Key(b.Document))
	})
	observations := map[schema.Key]observation{}
	for _, difference := range differences {
		observed := observations[difference.Key]
		observed.differences = append(observed.differences, difference)
		observed.wasApplied = appliedKeys[difference.Key]
		observations[difference.Key] = observed
	}
	return observations, nil
}

func (v *verifier) compareAndCatchUp(ctx context.Context, keys []schema.Key) ([]target.Difference, error) {
	keys, err := v.omitHeldKeys(ctx, keys)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	rejected, err := v.store.FindRejectedRows(ctx, v.target.ID, keys)
	if err != nil {
		return nil, err
	}
	differences, err := v.target.Writer.Compare(ctx, target.Batch{Keys: keys, Rejected: rejected})
	if err != nil || len(differences) == 0 {
		return nil, err
	}
	return differences, v.runner.CatchUp(ctx, []*plan.Target{v.target})
}

// omitHeldKeys removes the rows that a mirror is meant to lack the master's values of.
func (v *verifier) omitHeldKeys(ctx context.Context, keys []schema.Key) ([]schema.Key, error) {
	if v.target.Review == nil {
		return keys, nil
	}
	var heldKeys []schema.Key
	err := v.store.VisitHeldRowsByKey(ctx, v.target.ID, keys, func(held state.HeldRow) error {
		heldKeys = append(heldKeys, held.Key)
		return nil
	})
	return schema.SubtractKeys(keys, heldKeys), err
}
