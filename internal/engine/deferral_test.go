package engine

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

func makeKeys(count int) []schema.Key {
	keys := make([]schema.Key, count)
	for i := range keys {
		keys[i] = schema.Key(strconv.Itoa(i))
	}
	return keys
}

func TestSplitBySize_KeepsEntryWithoutKeysWithLargeOnes(t *testing.T) {
	large := newEntry(state.HighPriority, 1, makeKeys(21)...)
	expanded := newEntry(state.HighPriority, 1)
	single := newEntry(state.HighPriority, 2, "a")
	small, others := splitBySize([]state.QueueEntry{large, expanded, single})
	assert.Equal(t, []state.QueueEntry{single}, small)
	assert.Equal(t, []state.QueueEntry{large, expanded}, others)
}

func TestRequeueDeferred_DemotesLargeEntryOfSlowBatchWithoutThrottlingIt(t *testing.T) {
	keys := makeKeys(5000)
	small := newEntry(state.HighPriority, 2, "small")
	entries := []state.QueueEntry{newEntry(state.HighPriority, 1, keys...), small}
	var sizer batchSizer
	requeued := sizer.requeueDeferred(entries, 5001, target.ApplyResult{DeferredKeys: append(keys[100:], "small")})
	assert.Equal(t, []state.QueueEntry{small, newEntry(state.BulkPriority, 1, keys[100:]...)}, requeued)
	assert.Equal(t, 400, sizer.getBulkKeyLimit())
	assert.Zero(t, sizer.takeThrottledCount(4000))
	assert.Equal(t, 100, sizer.takeThrottledCount(1000))
}

func TestRequeueDeferred_KeepsPriorityOfFastBatch(t *testing.T) {
	keys := makeKeys(5000)
	entries := []state.QueueEntry{newEntry(state.HighPriority, 1, keys...)}
	var sizer batchSizer
	requeued := sizer.requeueDeferred(entries, 5000, target.ApplyResult{DeferredKeys: keys[2000:]})
	assert.Equal(t, []state.QueueEntry{newEntry(state.HighPriority, 1, keys[2000:]...)}, requeued)
	assert.Equal(t, maxBulkBatchKeys, sizer.getBulkKeyLimit())
	assert.True(t, sizer.isCongested)
	assert.Empty(t, sizer.requeueDeferred(requeued, 3000, target.ApplyResult{}))
	assert.False(t, sizer.isCongested)
}

func TestBatchSizer_ShrinksToOneKeyWithoutDeadlineAndRecovers(t *testing.T) {
	var sizer batchSizer
	sizer.recordBatch(0, 100)
	assert.Equal(t, 1, sizer.getBulkKeyLimit())
	assert.False(t, chooseDeadline(1).IsSet())
	for range 14 {
		sizer.recordBatch(sizer.getBulkKeyLimit(), 0)
	}
	assert.Equal(t, maxBulkBatchKeys, sizer.getBulkKeyLimit())
}

func TestRemoveKeys_LeavesInputUnchanged(t *testing.T) {
	entries := []state.QueueEntry{newEntry(state.HighPriority, 1, "a", "b", "c")}
	assert.Equal(t, []schema.Key{"c"}, collectKeys(removeKeys(entries, []schema.Key{"a", "b"})))
	assert.Equal(t, []schema.Key{"a", "b", "c"}, entries[0].Keys)
}
