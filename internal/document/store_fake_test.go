package document

import (
	"context"
	"slices"
	"sync"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
)

// frozenClock is what memoryStore's clock always reads.
const frozenClock int64 = 2 * minExternalVersion

// memoryStore is a stateStore and a stateClock.
type memoryStore struct {
	mutex       sync.Mutex
	entries     []state.ReverseIndexEntry
	queuedKeys  []schema.Key
	resyncCount int
	// rejectedRows is indexed by target id.
	rejectedRows map[string]state.RejectedRows
	// fenceErr fails RunFenced, and addErr fails AddReverseIndexEntries if there is an entry to add.
	fenceErr error
	addErr   error
}

func (s *memoryStore) RunFenced(_ context.Context, _ state.Durability, run func(state.Querier) error) error {
	if s.fenceErr != nil {
		return s.fenceErr
	}
	return run(nil)
}

func (s *memoryStore) ReadClock(context.Context, state.Querier) (int64, error) {
	return frozenClock, nil
}

func (s *memoryStore) NewWatermark(time.Time) state.Watermark { return state.Watermark{} }

func (s *memoryStore) Enqueue(_ context.Context, _ state.Querier, entries ...state.QueueEntry) error {
	for _, entry := range entries {
		s.queuedKeys = append(s.queuedKeys, entry.Keys...)
	}
	return nil
}

func (s *memoryStore) ScheduleResync(context.Context, state.Querier, string) error {
	s.resyncCount++
	return nil
}

func (s *memoryStore) AddReverseIndexEntries(_ context.Context, entries []state.ReverseIndexEntry) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, entry := range entries {
		if s.addErr != nil {
			return s.addErr
		}
		if !slices.Contains(s.entries, entry) {
			s.entries = append(s.entries, entry)
		}
	}
	return nil
}

func (s *memoryStore) LookupReverseIndex(
	_ context.Context, indexID state.ReverseIndexID, keys []schema.Key,
) ([]state.ReverseIndexEntry, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(s.entries), func(entry state.ReverseIndexEntry) bool {
		return entry.IndexID != indexID || !slices.Contains(keys, entry.Key)
	}), nil
}

func (s *memoryStore) DeleteReverseIndexEntries(
	ctx context.Context, entries []state.ReverseIndexEntry, queued ...state.QueueEntry,
) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.entries = slices.DeleteFunc(s.entries, func(entry state.ReverseIndexEntry) bool {
		return slices.Contains(entries, entry)
	})
	return s.Enqueue(ctx, nil, queued...)
}

func (s *memoryStore) FindRejectedRows(_ context.Context, targetID string, _ []schema.Key) (state.RejectedRows, error) {
	return s.rejectedRows[targetID], nil
}

func (s *memoryStore) VisitRejectedRows(
	_ context.Context, targetID string, visit func(schema.RejectedRow) error,
) error {
	for _, row := range s.rejectedRows[targetID] {
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}
