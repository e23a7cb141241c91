package pipe

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

func TestApply_ChangesOnlyBatchKeys(t *testing.T) {
	sink := &fakeSink{rows: table{"B": "old", "C": "old", "D": "old"}}
	pipe := newTestPipe(table{"a": "new", "b": "new", "d": "new"}, sink)
	result, err := pipe.Apply(t.Context(), target.Batch{Keys: []schema.Key{"a", "b", "c", "invalid"}})
	require.NoError(t, err)
	assert.Empty(t, result.Rejected)
	assert.Equal(t, table{"A": "new", "B": "new", "D": "old"}, sink.rows)
}

func TestApply_DeletesRejectedRowsAndListsSourceKeys(t *testing.T) {
	sink := &fakeSink{rows: table{"A": "old", "B": "old", "C": "old", "D": "old"}}
	pipe := newTestPipe(table{"a": unreadableValue, "b": unconvertibleValue, "c": unwritableValue, "d": "new"}, sink)
	result, err := pipe.Apply(t.Context(), target.Batch{Keys: []schema.Key{"a", "b", "c", "d"}})
	require.NoError(t, err)
	expected := []schema.RejectedRow{
		{Key: "a", Reason: "read failed", IsMissing: true},
		{Key: "b", Reason: "conversion failed", IsMissing: true},
		{Key: "c", Reason: "write failed", IsMissing: true},
	}
	assert.Equal(t, expected, result.Rejected)
	assert.Equal(t, table{"D": "new"}, sink.rows)
}

func TestApply_ListsUndeletableRowOnce(t *testing.T) {
	sink := &fakeSink{rows: table{"A": undeletableValue, "B": undeletableValue, "C": "old"}}
	pipe := newTestPipe(table{"a": unwritableValue}, sink)
	result, err := pipe.Apply(t.Context(), target.Batch{Keys: []schema.Key{"a", "b", "c"}})
	require.NoError(t, err)
	expected := []schema.RejectedRow{
		{Key: "a", Reason: "write failed; the stale row cannot be deleted: delete failed"},
		{Key: "b", Reason: "the stale row cannot be deleted: delete failed"},
	}
	assert.Equal(t, expected, result.Rejected)
	assert.Equal(t, table{"A": undeletableValue, "B": undeletableValue}, sink.rows)
}

func TestApply_ReturnsTransientError(t *testing.T) {
	pipe := newTestPipe(table{"a": "new"}, &fakeSink{writeErr: assert.AnError})
	result, err := pipe.Apply(t.Context(), target.Batch{Keys: []schema.Key{"a"}})
	require.ErrorIs(t, err, assert.AnError)
	assert.Empty(t, result.Rejected)
}

func TestCopyChunk_WritesInGroupsBeforeMarkingDone(t *testing.T) {
	large := strings.Repeat("x", flushBytes/2)
	sink := &fakeSink{rows: table{}}
	pipe := newTestPipe(table{"a": large, "b": large, "c": large, "d": unconvertibleValue}, sink)
	var rejectedKeys []schema.Key
	markDone := func(_ state.Querier, rejected []schema.RejectedRow) error {
		assert.Equal(t, []int{2, 1}, sink.writeSizes)
		rejectedKeys = schema.ListRejectedKeys(rejected)
		return nil
	}
	require.NoError(t, pipe.CopyChunk(t.Context(), target.Chunk{MarkDone: markDone}))
	assert.Equal(t, []schema.Key{"d"}, rejectedKeys)
}

func TestCopyChunk_IsNotMarkedDoneAfterFailure(t *testing.T) {
	chunk := target.Chunk{MarkDone: func(state.Querier, []schema.RejectedRow) error {
		t.Error("the chunk was marked done")
		return nil
	}}
	failing := newTestPipe(table{"a": "new"}, &fakeSink{writeErr: assert.AnError})
	assert.ErrorIs(t, failing.CopyChunk(t.Context(), chunk), assert.AnError)

	fenced := newTestPipe(table{"a": "new"}, &fakeSink{rows: table{}})
	fenced.Backend = fakeFencer{isFenced: true}
	assert.ErrorIs(t, fenced.CopyChunk(t.Context(), chunk), errs.ErrFenced)
}

func TestApply_DefersKeysAtDeadlineAndDeletesNoneOfThem(t *testing.T) {
	large := strings.Repeat("x", flushBytes)
	cases := map[string]struct {
		firstValue   string
		expectedRows table
	}{
		"refused write": {firstValue: unwritableValue, expectedRows: table{"B": "old", "C": "old"}},
		"failed read":   {firstValue: unreadableValue, expectedRows: table{"B": "old", "C": "old"}},
		"large row":     {firstValue: large, expectedRows: table{"A": large, "B": "old", "C": "old"}},
	}
	for name, testCase := range cases {
		sink := &fakeSink{rows: table{"A": "old", "B": "old", "C": "old"}}
		pipe := newTestPipe(table{"a": testCase.firstValue, "b": "new"}, sink)
		batch := target.Batch{Keys: []schema.Key{"a", "b", "c"}, Deadline: target.NewDeadline(0)}
		result, err := pipe.Apply(t.Context(), batch)
		require.NoError(t, err, name)
		assert.Equal(t, []schema.Key{"b", "c"}, result.DeferredKeys, name)
		assert.Equal(t, testCase.expectedRows, sink.rows, name)
	}
}
