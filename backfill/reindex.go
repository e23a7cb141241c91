package backfill

import (
	"context"
	"slices"

	"onesource/internal/config"
	"onesource/internal/document"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// A rebuild backfills a successor index while the live index keeps serving searches, and then moves the aliases.
// Its steps are in reindex_begin.go, reindex_check.go and reindex_finish.go; reindex_discard.go abandons it.

// indexGroup holds the selected pipelines that write to one index, which are rebuilt together.
type indexGroup struct {
	index     config.TableRef
	pipelines []*plan.Pipeline
}

// groupByIndex groups the selected document pipelines that are not stopped, in the graph's order.
func groupByIndex(graph *plan.Graph) []*indexGroup {
	var groups []*indexGroup
	groupsByIndex := map[config.TableRef]*indexGroup{}
	for _, pipeline := range graph.ListSelected() {
		definition := pipeline.State.Definition.Document
		if definition == nil || pipeline.Err != nil {
			continue
		}
		index := getIndexRef(definition)
		group := groupsByIndex[index]
		if group == nil {
			group = &indexGroup{index: index}
			groupsByIndex[index] = group
			groups = append(groups, group)
		}
		group.pipelines = append(group.pipelines, pipeline)
	}
	return groups
}

func getIndexRef(definition *config.Document) config.TableRef {
	return config.TableRef{DB: definition.Index.DB, Table: definition.Index.Name}
}

// getMainWriter returns the writer of the successor during a rebuild, and otherwise that of the live index.
func getMainWriter(pipeline *plan.Pipeline) *document.Target {
	return pipeline.Documents[0]
}

func getLiveTarget(pipeline *plan.Pipeline) *plan.Target {
	return pipeline.Targets[0]
}

// isReplacedIndex reports whether t is the live index of a pipeline that is being rebuilt.
func isReplacedIndex(t *plan.Target) bool {
	return t.Pipeline != nil && t.Pipeline.Documents != nil && t != t.Pipeline.Main
}

// followsNewDefinition reports whether the live index of a pipeline under rebuild has had to take the edited
// definition. A full resync would then rewrite the index that searches use.
func followsNewDefinition(pipeline *plan.Pipeline) bool {
	former := state.Definition{Document: pipeline.State.LiveDefinition}
	return getLiveTarget(pipeline).DefinitionHash != config.HashStrings(former.Encode())
}

func (g *indexGroup) listWriters() []*document.Target {
	return xslices.Map(g.pipelines, getMainWriter)
}

func (g *indexGroup) listSuccessors() []*plan.Target {
	return xslices.Map(g.pipelines, func(pipeline *plan.Pipeline) *plan.Target { return pipeline.Main })
}

func (g *indexGroup) listLiveTargets() []*plan.Target {
	return xslices.Map(g.pipelines, getLiveTarget)
}

// copyStates returns the pipelines' states for the caller to modify and save.
func (g *indexGroup) copyStates() []state.Pipeline {
	return xslices.Map(g.pipelines, func(pipeline *plan.Pipeline) state.Pipeline { return pipeline.State })
}

// findRebuilding returns the first pipeline that has a successor, or nil.
func (g *indexGroup) findRebuilding() *plan.Pipeline {
	index := slices.IndexFunc(g.pipelines, func(p *plan.Pipeline) bool { return p.State.RebuildIndex != "" })
	if index < 0 {
		return nil
	}
	return g.pipelines[index]
}

// readStoredPipelines returns the stored pipelines by id, or nil if the state tables are not installed.
func readStoredPipelines(ctx context.Context, scope *plan.Scope) (map[string]state.Pipeline, error) {
	instanceID, err := scope.Store.ReadInstanceID(ctx)
	if instanceID == "" || err != nil {
		return nil, err
	}
	pipelines, err := scope.Store.ListPipelines(ctx)
	if err != nil {
		return nil, err
	}
	stored := make(map[string]state.Pipeline, len(pipelines))
	for _, pipeline := range pipelines {
		stored[pipeline.ID] = pipeline
	}
	return stored, nil
}

// savePipelines saves all pipelines in one transaction.
func savePipelines(ctx context.Context, store *state.Store, pipelines []state.Pipeline) error {
	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, pipeline := range pipelines {
			if err := store.SavePipeline(ctx, tx, pipeline); err != nil {
				return err
			}
		}
		return nil
	})
}
