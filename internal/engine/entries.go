package engine

import (
	"cmp"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/state"
)

func isBulk(entry state.QueueEntry) bool {
	return entry.Priority == state.BulkPriority
}

func groupByInput(entries []state.QueueEntry) map[state.InputID][]state.QueueEntry {
	groups := map[state.InputID][]state.QueueEntry{}
	for _, entry := range entries {
		groups[entry.Input] = append(groups[entry.Input], entry)
	}
	return groups
}

// splitByPriority returns the high-priority entries and then the bulk ones, and omits an empty group.
func splitByPriority(entries []state.QueueEntry) [][]state.QueueEntry {
	var highPriority, bulk []state.QueueEntry
	for _, entry := range entries {
		if isBulk(entry) {
			bulk = append(bulk, entry)
		} else {
			highPriority = append(highPriority, entry)
		}
	}
	groups := [][]state.QueueEntry{highPriority, bulk}
	return slices.DeleteFunc(groups, func(group []state.QueueEntry) bool { return len(group) == 0 })
}

func compareWatermarks(a, b state.QueueEntry) int {
	return cmp.Compare(a.Watermark.Sequence, b.Watermark.Sequence)
}

func findOldestWatermark(entries []state.QueueEntry) state.Watermark {
	return slices.MinFunc(entries, compareWatermarks).Watermark
}

func collectKeys(entries []state.QueueEntry) []schema.Key {
	var keys []schema.Key
	for _, entry := range entries {
		keys = append(keys, entry.Keys...)
	}
	return schema.DeduplicateKeys(keys)
}

// limitBulkKeys takes every high-priority key and at most limit bulk keys, so that throttling delays only bulk work.
func limitBulkKeys(entries []state.QueueEntry, limit int) (taken, remaining []state.QueueEntry, bulkKeyCount int) {
	for _, entry := range entries {
		if isBulk(entry) {
			count := min(len(entry.Keys), limit-bulkKeyCount)
			rest := entry
			rest.Keys = entry.Keys[count:]
			remaining = append(remaining, rest)
			entry.Keys = entry.Keys[:count]
			bulkKeyCount += count
		}
		taken = append(taken, entry)
	}
	return taken, remaining, bulkKeyCount
}

// requeueKeys returns entries for keys that were not applied, in their order, each under the oldest watermark that
// named it. So a row that was locked after a caller began to wait does not delay that caller.
func requeueKeys(entries []state.QueueEntry, keys []schema.Key) []state.QueueEntry {
	if len(keys) == 0 {
		return nil
	}
	requeued := slices.SortedFunc(slices.Values(entries), compareWatermarks)
	// A target may report a key in another text form than it was given. That keeps the index 0, of the oldest entry.
	entryIndexes := make(map[schema.Key]int, len(keys))
	for _, key := range keys {
		entryIndexes[key] = 0
	}
	for i, entry := range slices.Backward(requeued) {
		for _, key := range entry.Keys {
			if _, isRequeued := entryIndexes[key]; isRequeued {
				entryIndexes[key] = i
			}
		}
		requeued[i].Keys = nil
	}
	for _, key := range schema.DeduplicateKeys(keys) {
		entry := &requeued[entryIndexes[key]]
		entry.Keys = append(entry.Keys, key)
	}
	return requeued
}

// removeKeys returns a copy of entries without keys.
func removeKeys(entries []state.QueueEntry, keys []schema.Key) []state.QueueEntry {
	if len(keys) == 0 {
		return entries
	}
	isRemoved := make(map[schema.Key]bool, len(keys))
	for _, key := range keys {
		isRemoved[key] = true
	}
	entries = slices.Clone(entries)
	for i, entry := range entries {
		remaining := slices.Clone(entry.Keys)
		entries[i].Keys = slices.DeleteFunc(remaining, func(key schema.Key) bool { return isRemoved[key] })
	}
	return entries
}
