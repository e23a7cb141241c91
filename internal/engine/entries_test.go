package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

func newEntry(priority state.Priority, sequence int64, keys ...schema.Key) state.QueueEntry {
	watermark := state.Watermark{Sequence: sequence}
	return state.QueueEntry{TargetID: "t", Priority: priority, Watermark: watermark, Keys: keys}
}

func TestSplitByPriority_PutsHighPriorityFirst(t *testing.T) {
	bulk := newEntry(state.BulkPriority, 1, "a")
	high := newEntry(state.HighPriority, 2, "b")
	assert.Equal(t, [][]state.QueueEntry{{high}, {bulk}}, splitByPriority([]state.QueueEntry{bulk, high}))
	assert.Equal(t, [][]state.QueueEntry{{bulk}}, splitByPriority([]state.QueueEntry{bulk}))
	assert.Empty(t, splitByPriority(nil))
}

func TestLimitBulkKeys_KeepsEveryKey(t *testing.T) {
	entries := []state.QueueEntry{
		newEntry(state.BulkPriority, 1, "a", "b"),
		newEntry(state.HighPriority, 2, "x", "y", "z"),
		newEntry(state.BulkPriority, 3, "c", "d"),
	}
	taken, remaining, bulkKeyCount := limitBulkKeys(entries, 3)
	assert.Equal(t, []schema.Key{"a", "b", "x", "y", "z", "c"}, collectKeys(taken))
	assert.Equal(t, []schema.Key{"d"}, collectKeys(remaining))
	assert.Equal(t, 3, bulkKeyCount)
	assert.EqualValues(t, 3, remaining[len(remaining)-1].Watermark.Sequence)
}

func TestRequeueKeys_UsesOldestWatermarkOfEachKey(t *testing.T) {
	entries := []state.QueueEntry{
		newEntry(state.HighPriority, 9, "a", "b", "c"),
		newEntry(state.HighPriority, 4, "a", "d"),
	}
	actual := map[schema.Key][]int64{}
	for _, entry := range requeueKeys(entries, []schema.Key{"a", "b", "other form"}) {
		for _, key := range entry.Keys {
			actual[key] = append(actual[key], entry.Watermark.Sequence)
		}
	}
	assert.Equal(t, map[schema.Key][]int64{"a": {4}, "b": {9}, "other form": {4}}, actual)
	assert.Equal(t, []schema.Key{"a", "b", "c"}, entries[0].Keys, "the input is unchanged")
}

func TestDiffRejectedRows_ChangesOnlyWhatDiffers(t *testing.T) {
	stored := state.RejectedRows{}
	for _, key := range []schema.Key{"same", "reworded", "locked", "corrected"} {
		stored[key] = schema.RejectedRow{Key: key, Reason: "too long"}
	}
	reworded := schema.RejectedRow{Key: "reworded", Reason: "not a number"}
	fresh := schema.RejectedRow{Key: "fresh", Reason: "too long"}
	result := target.ApplyResult{
		Rejected:   []schema.RejectedRow{stored["same"], reworded, fresh},
		LockedKeys: []schema.Key{"locked"},
	}
	cleared, added := diffRejectedRows(stored, result)
	assert.ElementsMatch(t, []schema.Key{"reworded", "corrected"}, cleared)
	assert.Equal(t, []schema.RejectedRow{reworded, fresh}, added)
}

func TestChooseDurability_IsDurableForUndeclaredCapabilities(t *testing.T) {
	local := &plan.Target{Capabilities: target.Capabilities{CommitsWithState: true}}
	assert.Equal(t, state.Asynchronous, chooseDurability(local))
	assert.Equal(t, state.Durable, chooseDurability(local, &plan.Target{}))
}

func TestBuildQueueEntries_SeparatesPrioritiesAndResyncs(t *testing.T) {
	feeds := []plan.Feed{{Target: &plan.Target{ID: "t"}, Input: 7}}
	batch := &source.Batch{Keys: [][]schema.Key{{"a"}}, BulkKeys: [][]schema.Key{{"b"}}, NeedsResync: []bool{true}}
	expected := []state.QueueEntry{
		{TargetID: "t", Input: 7, Priority: state.HighPriority, Keys: []schema.Key{"a"}},
		{TargetID: "t", Input: 7, Priority: state.BulkPriority, Keys: []schema.Key{"b"}},
		{TargetID: "t", Input: state.ResyncInput, Priority: state.BulkPriority},
	}
	assert.Equal(t, expected, buildQueueEntries(feeds, batch, state.Watermark{}))
}

func TestCombineFingerprints_FollowsSchemaAndDefinitionOnly(t *testing.T) {
	table := &plan.Target{ID: "t", DefinitionHash: "first"}
	src := &plan.Source{DB: "erp", Feeds: []plan.Feed{
		{Target: table},
		{Target: &plan.Target{ID: "t"}, Input: state.RowEventsInput},
	}}
	original := combineFingerprints(src, []string{"a", "a"})
	assert.Len(t, original, 1)
	assert.Equal(t, original, combineFingerprints(src, []string{"a", "b"}))
	assert.NotEqual(t, original, combineFingerprints(src, []string{"b", "a"}))
	table.DefinitionHash = "second"
	assert.NotEqual(t, original, combineFingerprints(src, []string{"a", "a"}))
}

func TestKeyTracker_RecordsOnlyTrackedKeysWhileStarted(t *testing.T) {
	var tracker keyTracker
	tracker.markApplied([]schema.Key{"b"})
	tracker.start([]schema.Key{"a", "b"})
	tracker.markApplied([]schema.Key{"a", "c"})
	assert.Equal(t, map[schema.Key]bool{"a": true, "b": false}, tracker.stop())
}
