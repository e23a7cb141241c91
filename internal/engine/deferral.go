package engine

import (
	"cmp"
	"slices"
	"time"

	"onesource/internal/state"
	"onesource/internal/target"
)

// maxSmallChangeKeys is the size of the largest high-priority entry that never waits for deferred keys.
const maxSmallChangeKeys = 20

// chooseDeadline gives a very large batch more than one time slice, as deferring its keys takes time too.
// One key has no deadline, so every target makes progress.
func chooseDeadline(keyCount int) target.Deadline {
	const timePerKey = 10 * time.Microsecond
	if keyCount <= 1 {
		return target.Deadline{}
	}
	return target.NewDeadline(max(target.TimeSlice, time.Duration(keyCount)*timePerKey))
}

// splitBySize separates the entries of small changes. An entry without keys is not one: its keys were expanded into
// another entry, so it must not leave the queue before that one.
func splitBySize(entries []state.QueueEntry) (small, others []state.QueueEntry) {
	for _, entry := range entries {
		if len(entry.Keys) > 0 && len(entry.Keys) <= maxSmallChangeKeys {
			small = append(small, entry)
		} else {
			others = append(others, entry)
		}
	}
	return small, others
}

// isSlowBatch reports whether the target refused most rows, or would need over ten time slices for keyCount keys.
func isSlowBatch(keyCount int, result target.ApplyResult) bool {
	appliedCount := countAppliedKeys(keyCount, result)
	return 10*appliedCount < keyCount || 2*len(result.Rejected) > appliedCount
}

// countAppliedKeys is approximate, as a target may defer a key in another text form than it was given.
func countAppliedKeys(keyCount int, result target.ApplyResult) int {
	return max(keyCount-len(result.DeferredKeys), 0)
}

// demoteLargeEntries gives bulk priority to all but the smallest and newest entries, which keep at most
// retainedKeyLimit keys.
func demoteLargeEntries(entries []state.QueueEntry, retainedKeyLimit int) (demotedKeyCount int) {
	slices.SortStableFunc(entries, func(a, b state.QueueEntry) int {
		return cmp.Or(cmp.Compare(len(a.Keys), len(b.Keys)), compareWatermarks(b, a))
	})
	keyCount := 0
	for i := range entries {
		keyCount += len(entries[i].Keys)
		if keyCount > retainedKeyLimit {
			entries[i].Priority = state.BulkPriority
			demotedKeyCount += len(entries[i].Keys)
		}
	}
	return demotedKeyCount
}

// requeueDeferred returns entries for the deferred keys of a batch of keyCount keys, and adapts the next batches.
// A slow high-priority batch becomes bulk work, or it would delay later changes.
func (s *batchSizer) requeueDeferred(
	entries []state.QueueEntry, keyCount int, result target.ApplyResult,
) []state.QueueEntry {
	requeued := requeueKeys(entries, result.DeferredKeys)
	appliedCount := countAppliedKeys(keyCount, result)
	deferredCount := len(result.DeferredKeys)
	if isBulk(entries[0]) {
		s.recordBatch(appliedCount, deferredCount)
		s.exemptKeyCount += deferredCount
		return requeued
	}
	s.isCongested = deferredCount > 0
	if s.isCongested && isSlowBatch(keyCount, result) {
		retainedKeyLimit := maxSmallChangeKeys
		if appliedCount == 0 {
			// Only a bulk batch can shrink, which a target that applied nothing needs.
			retainedKeyLimit = 0
		}
		s.recordBatch(appliedCount, deferredCount)
		s.exemptKeyCount += demoteLargeEntries(requeued, retainedKeyLimit)
	}
	return requeued
}
