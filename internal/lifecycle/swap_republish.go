package lifecycle

import (
	"context"
	"time"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// queueRepublishing queues the rows that a swap changed, for logical subscribers, unless that is done. It must run
// before the retired table is written to again, as that table is the record of what the subscribers hold.
func queueRepublishing(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline) error {
	if !pipeline.State.NeedsRepublish || pipeline.Main == nil {
		return nil
	}
	store := scope.Store
	unlock, err := store.LockMutex(ctx, "republishing of "+pipeline.State.ID)
	if err != nil {
		return err
	}
	defer unlock()
	// Another caller may have finished since the graph was built.
	stored, err := store.ReadPipeline(ctx, pipeline.State.ID)
	if err != nil || !stored.NeedsRepublish {
		return err
	}
	if err := queueChangedRows(ctx, scope, pipeline); err != nil {
		return err
	}
	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		return store.ModifyPipeline(ctx, tx, stored.ID, func(next *state.Pipeline) { next.NeedsRepublish = false })
	})
}

func queueChangedRows(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline) error {
	republisher := pipeline.NewRepublisher()
	hasSubscribers, err := republisher.HasSubscribers(ctx)
	if err != nil || !hasSubscribers {
		return err
	}
	retired, err := scope.NewShadowTable(pipeline.State).FindTable(ctx)
	if err != nil || retired == nil {
		return err
	}
	unlock, err := lockSwapScans(ctx, scope, retired)
	if err != nil {
		return err
	}
	defer unlock()
	enqueue := func(keys []schema.Key, _ state.Priority) error {
		entry := state.QueueEntry{
			TargetID:  pipeline.State.ID,
			Priority:  state.BulkPriority,
			Input:     state.RepublishInput,
			Watermark: scope.Store.NewWatermark(time.Now()),
			Keys:      keys,
		}
		return scope.Store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
			return scope.Store.Enqueue(ctx, tx, entry)
		})
	}
	return republisher.FindChangedKeys(ctx, retired, scope.NewLimits(""), enqueue)
}
