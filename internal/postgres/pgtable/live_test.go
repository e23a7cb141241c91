package pgtable

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

func newStaleRow(key schema.Key, actual, expected string) staleRow {
	values := decodeStaleValues(newRow("t", actual, expected, "NULL", "job_edit", "9"))
	return staleRow{key: key, xmin: []byte("700"), values: values}
}

func newTestCorrection() *correction {
	c := newTestLiveTarget(newSimpleRule()).newCorrection(target.Batch{})
	c.triggersHash = "triggers"
	return c
}

func TestFormatInputArrays_KeepsNullApartFromEmptyText(t *testing.T) {
	rows := []staleRow{newStaleRow("1", "NULL", "Ann"), newStaleRow("2", "old", "")}
	expected := []string{
		"{1,2}", "{700,700}", "{t,t}", "{NULL,old}", `{Ann,""}`, "{NULL,NULL}", "{job_edit,job_edit}", "{9,9}",
	}
	assert.Equal(t, expected, newTestLiveTarget(newSimpleRule()).formatInputArrays(rows))
}

func TestClassifyExceptions(t *testing.T) {
	tests := []struct {
		name      string
		mode      updateMode
		exception schema.Row
		isLocked  bool
	}{
		{name: "changed by the application", exception: newRow("1", "f", "f", "typed"), isLocked: true},
		{name: "deleted", exception: newRow("1", "f", "NULL", "NULL"), isLocked: true},
		{name: "skipped as locked", mode: skipLocked, exception: newRow("1", "f", "t", "old"), isLocked: true},
		{name: "suppressed by a trigger", exception: newRow("1", "f", "t", "old")},
		{name: "changed by a trigger", mode: skipLocked, exception: newRow("1", "t", "f", "ANN")},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var result target.ApplyResult
			rows := []staleRow{newStaleRow("7", "old", "Ann")}
			exceptions := []schema.Row{test.exception}
			err := newTestCorrection().classifyExceptions(t.Context(), rows, exceptions, test.mode, &result)
			require.NoError(t, err)
			if test.isLocked {
				assert.Equal(t, target.ApplyResult{LockedKeys: []schema.Key{"7"}}, result)
				return
			}
			assert.Empty(t, result.LockedKeys)
			require.Len(t, result.Rejected, 1)
			nextAttempt := newStaleRow("7", string(test.exception[3]), "Ann")
			assert.Equal(t, nextAttempt.hashAttempt("triggers"), result.Rejected[0].AttemptHash)
		})
	}
}

func TestSkipRepeatedAttempts_RetriesOnlyAfterAChange(t *testing.T) {
	undone := newStaleRow("1", "ANN", "Ann")
	rejected := state.RejectedRows{
		"1": {Key: "1", AttemptHash: undone.hashAttempt("triggers")},
		"2": {Key: "2", AttemptHash: undone.hashAttempt("triggers")},
		"3": {Key: "3", AttemptHash: undone.hashAttempt("former triggers")},
	}
	retried := []staleRow{
		newStaleRow("2", "ANN", "Anne"), newStaleRow("3", "ANN", "Ann"), newStaleRow("4", "ANN", "Ann"),
	}
	c := newTestCorrection()

	remaining, err := c.skipRepeatedAttempts(t.Context(), append([]staleRow{undone}, retried...), rejected)
	require.NoError(t, err)
	assert.Equal(t, retried, remaining)
	assert.Equal(t, []schema.RejectedRow{rejected["1"]}, c.result.Rejected)
}

func TestFitsOneMessage_AlwaysAllowsOneRow(t *testing.T) {
	small := newStaleRow("1", "old", "new")
	large := newStaleRow("2", "old", strings.Repeat("x", 1<<20))
	assert.True(t, fitsOneMessage([]staleRow{small, small}))
	assert.True(t, fitsOneMessage([]staleRow{large}))
	assert.False(t, fitsOneMessage([]staleRow{small, large}))
}

func TestFindExchanges(t *testing.T) {
	type holders = map[schema.Key][]schema.Key
	type groups = [][]schema.Key
	tests := []struct {
		name     string
		holders  holders
		expected groups
	}{
		{name: "cycle", holders: holders{"1": {"2"}, "2": {"3"}, "3": {"1"}}, expected: groups{{"1", "2", "3"}}},
		{
			name:     "two pairs",
			holders:  holders{"1": {"2"}, "2": {"1"}, "3": {"4"}, "4": {"3"}},
			expected: groups{{"1", "2"}, {"3", "4"}},
		},
		{name: "holder keeps its value", holders: holders{"1": {"2"}, "2": {"9"}}},
		{name: "row behind a pair", holders: holders{"1": {"2"}, "2": {"1"}, "3": {"1"}}, expected: groups{{"1", "2"}}},
	}
	for _, test := range tests {
		assert.Equal(t, test.expected, findExchanges(test.holders), test.name)
	}
}
