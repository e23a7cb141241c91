package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// errRuleUnresolved means that DDL has changed a master or the old table, which a job edit must follow.
var errRuleUnresolved = errors.New("the applied definition does not resolve against the old table and the masters")

// recordCutoverHistory records the values that a swap replaced, unless that is done. It resumes an interrupted call.
// Until it has succeeded, the old table and the pipeline's HistoryMirrors must not change.
func recordCutoverHistory(ctx context.Context, graph *plan.Graph, pipeline *plan.Pipeline) error {
	if !pipeline.State.NeedsHistory {
		return nil
	}
	store := graph.Scope.Store
	unlock, err := store.LockMutex(ctx, "history of "+pipeline.State.ID)
	if err != nil {
		return err
	}
	defer unlock()
	// Another caller may have finished since the graph was built.
	stored, err := store.ReadPipeline(ctx, pipeline.State.ID)
	if err != nil || !stored.NeedsHistory {
		return err
	}
	retired, err := graph.Scope.NewShadowTable(stored).FindTable(ctx)
	if err != nil {
		return err
	}
	// If the old table has been dropped, there is nothing to record from.
	if retired != nil {
		if err := recordChunks(ctx, graph, pipeline, retired); err != nil {
			return err
		}
	}
	// This durable commit also flushes the chunks.
	err = store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		if err := store.DeleteChunkPlan(ctx, tx, plan.FormatOldTableID(stored)); err != nil {
			return err
		}
		return store.ModifyPipeline(ctx, tx, stored.ID, (*state.Pipeline).MarkHistoryRecorded)
	})
	if err != nil {
		return err
	}
	// DropAbandonedSwapObjects drops a copy that is locked now.
	_, err = dropUnusedMirrorCopies(ctx, graph.Scope, slices.Collect(maps.Values(stored.HistoryMirrors)))
	return err
}

// recordChunks keeps its progress as the chunk plan of the old table's target, which has no backfill.
func recordChunks(ctx context.Context, graph *plan.Graph, pipeline *plan.Pipeline, retired *schema.Table) error {
	scope := graph.Scope
	swap, err := describeSwap(ctx, graph, pipeline, retired)
	if err != nil {
		return err
	}
	unlock, err := lockSwapScans(ctx, scope, retired)
	if err != nil {
		return err
	}
	defer unlock()
	targetID := plan.FormatOldTableID(pipeline.State)
	limits := scope.NewLimits("history of " + pipeline.String())
	chunks, err := scope.Store.LoadChunkPlan(ctx, targetID)
	if err != nil {
		return err
	}
	if chunks == nil {
		// A release with state format 1 kept no record of the chunks that it had written.
		if pipeline.State.HistoryMirrors == nil {
			if err := swap.DeleteHistory(ctx); err != nil {
				return err
			}
		}
		chunks, err = swap.PlanChunks(ctx, limits)
		if err != nil {
			return err
		}
		if err := scope.Store.SaveChunkPlan(ctx, targetID, chunks); err != nil {
			return err
		}
	}
	return swap.RecordHistory(ctx, limits, chunks, func(tx state.Querier, number int) error {
		return scope.Store.MarkChunkDone(ctx, tx, targetID, number, nil)
	})
}

// describeSwap gives the history the names and types of the time of the swap. SyncIdentities converts it afterwards.
func describeSwap(
	ctx context.Context, graph *plan.Graph, pipeline *plan.Pipeline, retired *schema.Table,
) (pgtable.Swap, error) {
	stored := pipeline.State
	live, err := graph.Scope.Postgres.DB.LookupTable(ctx, stored.Names.Schema, plan.GetLiveTableName(stored))
	if err != nil {
		return pgtable.Swap{}, err
	}
	if key := findColumns(retired, stored.Identity.Key); key != nil {
		retired.Key = key
	}
	swap := pgtable.Swap{
		History:      pipeline.Postgres.History,
		Rule:         pipeline.Postgres.Rule,
		MirrorTables: stored.HistoryMirrors,
		RetiredTable: retired,
		LiveTable:    live,
		TargetID:     stored.ID,
		CutoverTime:  stored.CutoverTime,
	}
	if pipeline.Err != nil || !pgtable.HasColumns(retired, pipeline.Table().Columns) {
		swap.Rule, swap.History, err = graph.CompileRetiredRule(ctx, pipeline, retired)
		if errs.Is[*errs.Problem](err) {
			return swap, fmt.Errorf("%w: %w", errRuleUnresolved, err)
		}
		if err != nil {
			return swap, err
		}
	}
	for _, master := range swap.Rule.Masters {
		if stored.HistoryMirrors != nil && stored.HistoryMirrors[master.Mirror.ID] == "" {
			return swap, errs.NewProblem(graph.Scope.Name,
				"Revert that DDL until the history is recorded. Dropping "+retired.Name+" gives up the history.",
				"cannot record the history of %s: master %s has other key or match columns than at the cutover",
				pipeline, master.Mirror.Master.Table)
		}
	}
	return swap, nil
}

// findColumns returns nil unless table has a column of each of names.
func findColumns(table *schema.Table, names []string) []schema.Column {
	var columns []schema.Column
	for _, name := range names {
		index := slices.Index(schema.ListColumnNames(table.Columns), name)
		if index < 0 {
			return nil
		}
		columns = append(columns, table.Columns[index])
	}
	return columns
}

// needsMirrorUnchanged reports whether the pipeline's history has yet to be recorded from the mirror itself.
func needsMirrorUnchanged(pipeline *plan.Pipeline, mirrorID string) bool {
	stored := pipeline.State
	switch {
	case !stored.NeedsHistory:
		return false
	case stored.HistoryMirrors != nil:
		return stored.HistoryMirrors[mirrorID] == mirrorID
	case pipeline.Err != nil:
		return true // state format 1 does not list the mirrors, and a stopped pipeline has none in the graph
	default:
		return slices.ContainsFunc(pipeline.Mirrors, func(mirror *plan.Target) bool { return mirror.ID == mirrorID })
	}
}

// isNeededForHistory reports a mirror that must stay, although DDL may have given its pipeline another.
func isNeededForHistory(graph *plan.Graph, mirrorID string) bool {
	return slices.ContainsFunc(graph.Pipelines, func(pipeline *plan.Pipeline) bool {
		return needsMirrorUnchanged(pipeline, mirrorID)
	})
}
