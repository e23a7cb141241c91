package poll

import (
	"sync"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// maxReportedKeys bounds the memory of a reportedVersions.
const maxReportedKeys = 50_000

// reportedVersions remembers the versions that polls have reported lately. Approval must know every transaction whose
// values it has read. If it read only these versions, that takes no further poll.
// It is safe for concurrent use. A nil value records nothing.
type reportedVersions struct {
	mutex sync.Mutex
	// hashes has zero for a deleted row.
	hashes versions
	// hasUnseen is set if a read since the start of the last full comparison returned another version.
	hasUnseen bool
}

func (r *reportedVersions) recordReported(keys []schema.Key, current versions) {
	if r == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.hashes == nil || len(r.hashes) > maxReportedKeys {
		r.hashes = versions{}
	}
	for _, key := range keys {
		r.hashes[key] = current[key]
	}
}

// recordRead ignores any read that is not by key, as approval makes none. rows is nil if they are unknown.
func (r *reportedVersions) recordRead(filter source.Filter, rows versions) {
	if r == nil || filter.Columns != nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, key := range filter.Values {
		if hash, isReported := r.hashes[key]; !isReported || hash != rows[key] {
			r.hasUnseen = true
		}
	}
}

// beginFullComparison must precede the snapshot, which is then newer than every read so far.
func (r *reportedVersions) beginFullComparison() {
	if r == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.hasUnseen = false
}

func (r *reportedVersions) hasUnseenVersion() bool {
	if r == nil {
		return false
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.hasUnseen
}
