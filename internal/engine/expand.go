package engine

import (
	"context"
	"errors"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// enqueueKeys queues keys of the target's own rows.
func (w *worker) enqueueKeys(
	ctx context.Context, watermark state.Watermark, keys []schema.Key, priority state.Priority,
) error {
	defer w.wakeup.Notify()
	return w.store.RunFenced(ctx, chooseDurability(w.target), func(tx state.Querier) error {
		entry := state.QueueEntry{TargetID: w.target.ID, Watermark: watermark, Priority: priority, Keys: keys}
		return w.store.Enqueue(ctx, tx, entry)
	})
}

func (w *worker) newEmitter(ctx context.Context, watermark state.Watermark) target.EmitFunc {
	return func(keys []schema.Key, priority state.Priority) error {
		return w.enqueueKeys(ctx, watermark, keys, priority)
	}
}

// expandEntries turns changes of one input and one priority into the target's own keys. It queues bulk keys.
// It returns the high-priority ones in the given entries, which stay in the queue until those keys are applied.
func (w *worker) expandEntries(ctx context.Context, entries []state.QueueEntry) ([]state.QueueEntry, error) {
	watermark := findOldestWatermark(entries)
	var immediateKeys []schema.Key
	emittedCount := 0
	emit := func(keys []schema.Key, priority state.Priority) error {
		emittedCount += len(keys)
		if isBulk(entries[0]) {
			priority = state.BulkPriority
		}
		// Expansion for an index deletes the reverse index entries that led to the keys, so those must be durable.
		if priority == state.BulkPriority || !w.target.Capabilities.CommitsWithState {
			return w.enqueueKeys(ctx, watermark, keys, priority)
		}
		immediateKeys = append(immediateKeys, keys...)
		return nil
	}
	changedKeys := collectKeys(entries)
	if err := w.target.Writer.ExpandKeys(ctx, entries[0].Input, changedKeys, emit); err != nil {
		return nil, err
	}
	const largeExpansionKeys = 500
	if !isBulk(entries[0]) && emittedCount > largeExpansionKeys {
		if err := w.enqueueSmallExpansions(ctx, entries[0].Input, changedKeys, watermark); err != nil {
			return nil, err
		}
	}
	if len(immediateKeys) == 0 {
		return nil, w.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
			return w.store.DeleteQueueEntries(ctx, tx, entries)
		})
	}
	for i := range entries {
		entries[i].Input = state.OwnInput
		entries[i].Watermark = watermark
		entries[i].Keys = nil
	}
	entries[0].Keys = immediateKeys
	return entries, nil
}

// enqueueSmallExpansions expands a few changes again, one at a time, and queues each small result as its own entry.
// So a change to one row does not wait for a large change that it was expanded together with.
func (w *worker) enqueueSmallExpansions(
	ctx context.Context, input state.InputID, changedKeys []schema.Key, watermark state.Watermark,
) error {
	const maxChangedKeys = 16
	if len(changedKeys) == 1 || len(changedKeys) > maxChangedKeys {
		return nil
	}
	emit := func(keys []schema.Key, _ state.Priority) error {
		if len(keys) > maxSmallChangeKeys {
			return errs.ErrStopIteration
		}
		return w.enqueueKeys(ctx, watermark, keys, state.HighPriority)
	}
	for _, key := range changedKeys {
		err := w.target.Writer.ExpandKeys(ctx, input, []schema.Key{key}, emit)
		if err != nil && !errors.Is(err, errs.ErrStopIteration) {
			return err
		}
	}
	return nil
}
