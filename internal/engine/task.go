package engine

import (
	"context"

	"onesource/internal/state"
	"onesource/internal/target"
)

// runTask passes the entries of one input to the target's task for it, or discards them if there is none.
// They leave the queue in the transaction that queues their follow-on work.
func (w *worker) runTask(ctx context.Context, entries []state.QueueEntry) (stepResult, error) {
	input := entries[0].Input
	keys := collectKeys(entries)
	var result target.TaskResult
	if task, ok := w.target.Tasks[input]; ok {
		var err error
		result, err = task(ctx, keys)
		if err != nil {
			return stepIdle, err
		}
	}
	locked := state.QueueEntry{
		TargetID:  w.target.ID,
		Watermark: findOldestWatermark(entries),
		Priority:  state.BulkPriority,
		Input:     input,
		Keys:      result.LockedKeys,
	}
	affected := locked
	affected.Input = state.OwnInput
	affected.Keys = result.AffectedKeys
	err := w.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		if err := w.store.Enqueue(ctx, tx, locked, affected); err != nil {
			return err
		}
		return w.store.DeleteQueueEntries(ctx, tx, entries)
	})
	if len(result.LockedKeys) == len(keys) {
		return stepBlocked, err
	}
	return stepAdvanced, err
}
