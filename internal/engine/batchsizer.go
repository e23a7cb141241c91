package engine

import "onesource/internal/state"

// maxBulkBatchKeys is the most keys that PeekQueue returns for a limit of maxBulkKeys.
const maxBulkBatchKeys = maxBulkKeys + state.MaxEntryKeys

// batchSizer adapts the size of batches to what the target applies before their deadline.
// Only the worker's goroutine uses it. The zero value allows maxBulkBatchKeys bulk keys.
type batchSizer struct {
	bulkKeyLimit int
	// exemptKeyCount is the number of queued bulk keys that the throttle must not count: it has counted them before
	// they were deferred, or they had high priority.
	exemptKeyCount int
	// isCongested is set if the last high-priority batch deferred keys.
	isCongested bool
}

func (s *batchSizer) getBulkKeyLimit() int {
	if s.bulkKeyLimit == 0 {
		return maxBulkBatchKeys
	}
	return s.bulkKeyLimit
}

// recordBatch leaves headroom above appliedCount, so that a target whose batches run in parallel keeps doing so.
func (s *batchSizer) recordBatch(appliedCount, deferredCount int) {
	const headroomFactor = 4
	bulkKeyLimit := 2 * s.getBulkKeyLimit()
	if deferredCount > 0 {
		bulkKeyLimit = headroomFactor * appliedCount
	}
	s.bulkKeyLimit = min(max(bulkKeyLimit, 1), maxBulkBatchKeys)
}

// takeThrottledCount returns how many of the next keyCount bulk keys the throttle must count.
func (s *batchSizer) takeThrottledCount(keyCount int) int {
	exemptCount := min(s.exemptKeyCount, keyCount)
	s.exemptKeyCount -= exemptCount
	return keyCount - exemptCount
}
