package backfill

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/config"
	"onesource/internal/document"
	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// beginRebuilds creates a successor for each index that only the selected pipelines write to.
// An index that has other writers cannot be replaced, so its documents are rewritten in place.
func beginRebuilds(ctx context.Context, leader *engine.Leader, options Options) error {
	scope := leader.Scope
	stored, err := readStoredPipelines(ctx, scope)
	if err != nil {
		return err
	}
	if stored == nil {
		if err := scope.Store.Install(ctx); err != nil {
			return err
		}
	}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	for _, group := range groupByIndex(graph) {
		if err := group.beginRebuild(ctx, leader, stored, options); err != nil {
			return err
		}
	}
	return nil
}

func (g *indexGroup) beginRebuild(
	ctx context.Context, leader *engine.Leader, stored map[string]state.Pipeline, options Options,
) error {
	store := leader.Scope.Store
	if g.pipelines[0].State.RebuildIndex != "" {
		return g.resyncProcessedDocuments(ctx, store)
	}
	isNeeded, err := g.needsRebuild(ctx)
	if !isNeeded || err != nil {
		return err
	}
	isExclusive, err := g.ownsIndex(ctx, leader)
	if err != nil {
		return err
	}
	if !isExclusive {
		return g.rebuildInPlace(ctx, store)
	}
	return g.createSuccessor(ctx, store, stored, options)
}

// resyncProcessedDocuments is for a resumed rebuild, because a processor's code may have changed since it began.
func (g *indexGroup) resyncProcessedDocuments(ctx context.Context, store *state.Store) error {
	hasNoProcessor := func(p *plan.Pipeline) bool { return len(p.State.Definition.Document.Processor) == 0 }
	return scheduleResyncs(ctx, store, slices.DeleteFunc(slices.Clone(g.pipelines), hasNoProcessor))
}

// needsRebuild returns false if a first backfill can do all that a rebuild would. It has then applied the mappings.
func (g *indexGroup) needsRebuild(ctx context.Context) (bool, error) {
	if slices.ContainsFunc(g.pipelines, func(p *plan.Pipeline) bool { return p.Main.State.IsBackfilled }) {
		return true, nil
	}
	err := applyMappings(ctx, g.listWriters())
	if isMappingConflict(err) {
		return true, nil
	}
	return false, err
}

// ownsIndex reports whether the group is the index's only writer. It reads every document id,
// and meanwhile keeps all targets current under their stored definitions.
func (g *indexGroup) ownsIndex(ctx context.Context, leader *engine.Leader) (isExclusive bool, err error) {
	writerCount := 0
	for _, definition := range leader.Scope.Job.Documents {
		if getIndexRef(&definition) == g.index {
			writerCount++
		}
	}
	if writerCount != len(g.pipelines) {
		return false, nil
	}
	err = leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		startIfAnyBackfilled(runner)
		isExclusive, err = document.OwnsAllDocuments(ctx, g.listWriters())
		return engine.Done, err
	})
	return isExclusive, err
}

// createSuccessor saves each new definition together with the former one, which the live index keeps following.
func (g *indexGroup) createSuccessor(
	ctx context.Context, store *state.Store, stored map[string]state.Pipeline, options Options,
) error {
	var formerDefinitions []*config.Document
	for _, pipeline := range g.pipelines {
		former := stored[pipeline.State.ID].Definition.Document
		if former != nil {
			formerDefinitions = append(formerDefinitions, former)
		}
	}
	proposedName := fmt.Sprintf("%s-onesource-%d", g.index.Table, time.Now().UnixMilli())
	name, err := document.CreateSuccessor(ctx, proposedName, g.listWriters(), formerDefinitions)
	if err != nil {
		return err
	}
	states := g.copyStates()
	for i := range states {
		states[i].RebuildIndex = name
		states[i].LiveDefinition = stored[states[i].ID].Definition.Document
		states[i].KeepOld = options.KeepOld
	}
	return savePipelines(ctx, store, states)
}

func (g *indexGroup) rebuildInPlace(ctx context.Context, store *state.Store) error {
	slog.InfoContext(ctx, "the index has other writers, so it is rebuilt in place", "index", g.index.String())
	err := applyMappings(ctx, g.listWriters())
	if isMappingConflict(err) {
		const hint = "Give the pipeline its own index, or rename the field."
		const format = "%s; index %s has other writers, so a rebuild cannot replace it"
		return errs.NewProblem("", hint, format, formatWithoutHint(err), g.index.Table)
	}
	if err != nil {
		return err
	}
	return scheduleResyncs(ctx, store, g.pipelines)
}

func scheduleResyncs(ctx context.Context, store *state.Store, pipelines []*plan.Pipeline) error {
	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, pipeline := range pipelines {
			if err := store.ScheduleResync(ctx, tx, pipeline.Main.ID); err != nil {
				return err
			}
		}
		return nil
	})
}
