package engine

import (
	"sync"

	"onesource/internal/plan"
	"onesource/internal/schema"
)

// TrackKeys starts recording which of keys the worker of t applies. stop returns the record.
// Only one caller at a time may track a target.
func (r *Runner) TrackKeys(t *plan.Target, keys []schema.Key) (stop func() map[schema.Key]bool) {
	tracker := &r.workers[t].tracker
	tracker.start(keys)
	return tracker.stop
}

type keyTracker struct {
	mutex sync.Mutex
	// isApplied has an element for each tracked key.
	isApplied map[schema.Key]bool
}

func (t *keyTracker) start(keys []schema.Key) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.isApplied = make(map[schema.Key]bool, len(keys))
	for _, key := range keys {
		t.isApplied[key] = false
	}
}

func (t *keyTracker) stop() map[schema.Key]bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	isApplied := t.isApplied
	t.isApplied = nil
	return isApplied
}

func (t *keyTracker) markApplied(keys []schema.Key) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isApplied == nil {
		return
	}
	for _, key := range keys {
		if _, isTracked := t.isApplied[key]; isTracked {
			t.isApplied[key] = true
		}
	}
}
