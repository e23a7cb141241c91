package pipe

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

func newDivergedPipe() *Pipe {
	sink := &fakeSink{rows: table{"EQUAL": "v", "CHANGED": "old", "EXTRA": "v"}}
	return newTestPipe(table{"equal": "v", "changed": "new", "missing": "v"}, sink)
}

func TestScan_EmitsSourceKeysOfDifferingRows(t *testing.T) {
	limits := target.Limits{Workers: 1, Throttle: func(context.Context, int) error { return nil }}
	var emitted []schema.Key
	err := newDivergedPipe().Scan(t.Context(), limits, func(keys []schema.Key, _ state.Priority) error {
		emitted = append(emitted, keys...)
		return nil
	})
	require.NoError(t, err)
	assert.ElementsMatch(t, []schema.Key{"changed", "missing", "extra"}, emitted)
}

func TestCompare_ClassifiesDifferences(t *testing.T) {
	batch := target.Batch{Keys: []schema.Key{"equal", "Equal", "changed", "missing", "extra", "absent", "invalid"}}
	differences, err := newDivergedPipe().Compare(t.Context(), batch)
	require.NoError(t, err)
	expected := []target.Difference{
		{
			Key:     "changed",
			Kind:    target.Different,
			Columns: []target.ColumnDifference{{Column: "value", Expected: new("new"), Actual: new("old")}},
		},
		{Key: "missing", Kind: target.Missing},
		{Key: "extra", Kind: target.Extra},
	}
	assert.Equal(t, expected, differences)
}

func TestCompare_ExpectsRejectedRowToBeAbsent(t *testing.T) {
	batch := target.Batch{
		Keys:     []schema.Key{"equal", "missing"},
		Rejected: state.RejectedRows{"equal": {IsMissing: true}, "missing": {IsMissing: true}},
	}
	differences, err := newDivergedPipe().Compare(t.Context(), batch)
	require.NoError(t, err)
	assert.Equal(t, []target.Difference{{Key: "equal", Kind: target.Extra}}, differences)
}
