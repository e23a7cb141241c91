package backfill

import (
	"context"

	"onesource/internal/document"
	"onesource/internal/plan"
	"onesource/internal/search"
)

// ApplyMappingEdits extends each live index with the mappings of the selected pipelines that are new or edited.
// It must precede a backfill without a rebuild, so that an edit that an index refuses is never stored.
func ApplyMappingEdits(ctx context.Context, scope *plan.Scope) error {
	if len(scope.Job.Documents) == 0 {
		return nil
	}
	stored, err := readStoredPipelines(ctx, scope)
	if err != nil {
		return err
	}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	var edited []*document.Target
	for _, group := range groupByIndex(graph) {
		for _, pipeline := range group.pipelines {
			storedPipeline, isStored := stored[pipeline.State.ID]
			if !isStored || graph.IsEdited(storedPipeline) {
				edited = append(edited, getMainWriter(pipeline))
			}
		}
	}
	return applyMappings(ctx, edited)
}

// applyMappings checks every writer before it changes any index.
func applyMappings(ctx context.Context, writers []*document.Target) error {
	for _, writer := range writers {
		if err := writer.CheckMappings(ctx); err != nil {
			return err
		}
	}
	for _, writer := range writers {
		if err := writer.ExtendLiveMappings(ctx); err != nil {
			return err
		}
	}
	return nil
}

func isMappingConflict(err error) bool {
	return document.IsRebuildRequired(err) || search.IsBadRequest(err)
}

// IsIndexError reports whether a search server returned err, or an index needs a rebuild.
// Such an error affects no other target.
func IsIndexError(err error) bool {
	return search.IsServerError(err) || document.IsRebuildRequired(err)
}
