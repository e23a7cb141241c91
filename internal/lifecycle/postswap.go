package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// scheduleSwapCompletion makes each pipeline's own workers wait for CompleteSwap. It does not access the database.
func scheduleSwapCompletion(_ context.Context, graph *plan.Graph) error {
	for _, pipeline := range graph.Pipelines {
		if pipeline.Main != nil && pipeline.Rule != nil {
			pipeline.Main.Prepare = func(ctx context.Context, scope *plan.Scope) error {
				return prepareTable(ctx, graph.WithScope(scope), pipeline)
			}
		}
	}
	for _, t := range graph.Targets {
		if t.Capabilities.IsMirror && isNeededForHistory(graph, t.ID) {
			t.Prepare = func(ctx context.Context, scope *plan.Scope) error {
				return prepareMirror(ctx, graph.WithScope(scope), t)
			}
		}
	}
	return nil
}

func prepareTable(ctx context.Context, graph *plan.Graph, pipeline *plan.Pipeline) error {
	if err := CompleteSwap(ctx, graph, pipeline); err != nil {
		return err
	}
	if !pipeline.State.NeedsHistory {
		return nil
	}
	// SyncIdentities defers the conversion of a history that is incomplete.
	identity, err := pipeline.Postgres.History.ReadIdentity(ctx, pipeline.Table())
	if err == nil && !reflect.DeepEqual(identity, pipeline.State.Identity) {
		return errs.ErrReplan
	}
	return err
}

// prepareMirror records the histories itself, as a paused or stopped pipeline has no worker.
func prepareMirror(ctx context.Context, graph *plan.Graph, mirror *plan.Target) error {
	for _, pipeline := range graph.Pipelines {
		if !needsMirrorUnchanged(pipeline, mirror.ID) {
			continue
		}
		if err := recordCutoverHistory(ctx, graph, pipeline); err != nil {
			return err
		}
	}
	return nil
}

// CompleteSwap does the work that must precede any write for a table pipeline after a cutover or a rollback, whether
// that committed or not. It is idempotent, and waits for a concurrent call. It leaves pipeline.State as it is.
func CompleteSwap(ctx context.Context, graph *plan.Graph, pipeline *plan.Pipeline) error {
	if pipeline.Shadow != nil {
		// An object that cannot be dropped now has no effect, and DropAbandonedSwapObjects drops it later.
		if _, err := dropSyncTrigger(ctx, graph.Scope, pipeline.State.ID); err != nil {
			return err
		}
		if _, err := pgswap.DropLeftovers(ctx, graph.Scope.Postgres, pipeline.NewSwapPair()); err != nil {
			return err
		}
	}
	if err := recordCutoverHistory(ctx, graph, pipeline); err != nil {
		return fmt.Errorf("recording the values that the cutover of %s replaced: %w", pipeline, err)
	}
	return queueRepublishing(ctx, graph.Scope, pipeline)
}

// completeSwapsBeforeEdit completes the swaps of the job file's selected pipelines, under their applied definitions.
// If DDL has invalidated one of those, its history is left for the edited definition.
func completeSwapsBeforeEdit(ctx context.Context, scope *plan.Scope, stored plan.StoredState) error {
	for _, configured := range stored.Configured {
		pipeline, isStored := stored.FindPipeline(configured.ID)
		if !isStored || pipeline.Definition.Table == nil || !scope.IsSelected(configured.Definition) {
			continue
		}
		if err := completeStoredSwap(ctx, scope, pipeline); err != nil && !errors.Is(err, errRuleUnresolved) {
			return err
		}
	}
	return nil
}

// completeStoredSwap is CompleteSwap for a caller that has no graph. It also drops the swap's other objects.
func completeStoredSwap(ctx context.Context, scope *plan.Scope, stored state.Pipeline) error {
	// A sync trigger's view would keep a mirror from being dropped.
	if _, err := DropSwapObjects(ctx, scope, []string{stored.ID}); err != nil {
		return err
	}
	if !stored.NeedsHistory && !stored.NeedsRepublish {
		return nil
	}
	graph, err := scope.BuildGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	for _, pipeline := range graph.Pipelines {
		if pipeline.State.ID == stored.ID {
			return CompleteSwap(ctx, graph, pipeline)
		}
	}
	return nil
}

// lockSwapScans lets one retired table be scanned at a time, so that a swap of many tables does not take every
// connection. It first waits until the table is readable, so a lock on it delays no other scan.
func lockSwapScans(ctx context.Context, scope *plan.Scope, retired *schema.Table) (unlock func(), err error) {
	if err := scope.Postgres.ExecDDL(ctx, "LOCK "+retired.SQL+" IN ACCESS SHARE MODE"); err != nil {
		return nil, err
	}
	return scope.Store.LockMutex(ctx, "swap scans")
}

// RunPostSwapStatements runs what swaps deferred until after their locks, such as validating constraints.
// The statements block neither readers nor writers of a table.
func RunPostSwapStatements(ctx context.Context, graph *plan.Graph) error {
	store := graph.Scope.Store
	pipelines, err := store.ListPipelines(ctx)
	if err != nil {
		return err
	}
	for _, pipeline := range pipelines {
		if pipeline.PostSwapStatements == nil {
			continue
		}
		if err := runPostSwapStatements(ctx, graph.Scope, pipeline); err != nil {
			return err
		}
		err := store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
			return store.ModifyPipeline(ctx, tx, pipeline.ID, func(next *state.Pipeline) {
				next.PostSwapStatements = nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func runPostSwapStatements(ctx context.Context, scope *plan.Scope, pipeline state.Pipeline) error {
	for _, statement := range pipeline.PostSwapStatements {
		if err := pgswap.RunPostSwapStatement(ctx, scope.Postgres, statement); err != nil {
			return err
		}
	}
	return nil
}
