package backfill

import (
	"context"
	"log/slog"

	"onesource/internal/document"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// discardOutdatedRebuilds abandons each rebuild whose successor is not what the current job file and processor would
// produce: its definition or column types changed since it began, or it was refused and is now requested again.
func discardOutdatedRebuilds(ctx context.Context, scope *plan.Scope, options Options) error {
	stored, err := readStoredPipelines(ctx, scope)
	if err != nil {
		return err
	}
	pipelinesBySuccessor := map[string][]state.Pipeline{}
	for _, pipeline := range stored {
		if pipeline.RebuildIndex != "" {
			pipelinesBySuccessor[pipeline.RebuildIndex] = append(pipelinesBySuccessor[pipeline.RebuildIndex], pipeline)
		}
	}
	if len(pipelinesBySuccessor) == 0 {
		return nil
	}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	for _, group := range groupByIndex(graph) {
		rebuilding := group.findRebuilding()
		if rebuilding == nil {
			continue
		}
		isOutdated, err := group.hasOutdatedSuccessor(ctx, graph, stored)
		if err != nil {
			return err
		}
		isRequestedAgain := rebuilding.State.RebuildRefused && options.Rebuild && !options.AcceptRejected
		if !isOutdated && !isRequestedAgain {
			continue
		}
		pipelines := pipelinesBySuccessor[rebuilding.State.RebuildIndex]
		if err := discardRebuild(ctx, scope.Store, getMainWriter(rebuilding), pipelines); err != nil {
			return err
		}
	}
	return nil
}

func (g *indexGroup) hasOutdatedSuccessor(
	ctx context.Context, graph *plan.Graph, stored map[string]state.Pipeline,
) (bool, error) {
	for _, pipeline := range g.pipelines {
		if pipeline.State.RebuildIndex == "" || graph.IsEdited(stored[pipeline.State.ID]) {
			return true, nil
		}
		isOutdated, err := getMainWriter(pipeline).HasOutdatedMappings(ctx)
		if isOutdated || err != nil {
			return isOutdated, err
		}
	}
	return false, nil
}

func discardRebuild(
	ctx context.Context, store *state.Store, successor *document.Target, pipelines []state.Pipeline,
) error {
	isLive, err := successor.IsLive(ctx)
	if err != nil {
		return err
	}
	if isLive {
		// The command that moved the aliases was killed before it could record that.
		return savePipelines(ctx, store, xslices.Map(pipelines, markRebuilt))
	}
	slog.InfoContext(ctx, "discarding an unfinished rebuild", "index", successor.Index.Name)
	// The fenced commit comes first: until then, another leader could make the successor the live index.
	err = store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, pipeline := range pipelines {
			if err := store.DeleteTarget(ctx, tx, pipeline.GetSuccessorID()); err != nil {
				return err
			}
			if err := store.SavePipeline(ctx, tx, markDiscarded(pipeline)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return successor.Index.Delete(context.WithoutCancel(ctx))
}

// markDiscarded returns pipeline without its rebuild, and with the definition that the live index follows.
func markDiscarded(pipeline state.Pipeline) state.Pipeline {
	if pipeline.LiveDefinition != nil {
		pipeline.Definition.Document = pipeline.LiveDefinition
	}
	pipeline.DocumentState = state.DocumentState{Generation: pipeline.Generation, FormerID: pipeline.FormerID}
	return pipeline
}
