package plan

import (
	"context"
	"slices"

	"onesource/internal/health"
	"onesource/internal/xslices"
)

// DescribeLayout returns the targets of each pipeline, and what feeds them, in a form that can be stored.
func (g *Graph) DescribeLayout() health.Layout {
	sourceNames := map[*Target][]string{}
	for _, src := range g.Sources {
		for _, feed := range src.Feeds {
			if !slices.Contains(sourceNames[feed.Target], src.DB) {
				sourceNames[feed.Target] = append(sourceNames[feed.Target], src.DB)
			}
		}
	}
	describeTarget := func(t *Target) health.TargetLayout {
		return health.TargetLayout{
			ID:             t.ID,
			Name:           t.Name,
			Kind:           string(t.Kind),
			Sources:        sourceNames[t],
			Dependencies:   xslices.Map(t.Dependencies, func(dependency *Target) string { return dependency.ID }),
			IsRollbackOnly: t.Capabilities.IsRollbackOnly,
		}
	}
	layout := health.Layout{}
	for _, pipeline := range g.Pipelines {
		targets, stoppedErr := g.ListTargets(pipeline)
		described := health.PipelineLayout{Targets: xslices.Map(targets, describeTarget)}
		if stoppedErr != nil {
			described.Error = stoppedErr.Error()
		}
		layout[pipeline.State.ID] = described
	}
	return layout
}

// BuildUnresolvedGraph returns the stored pipelines, without sources or targets. Unlike BuildGraph, it needs no server
// but that of the state, and no lock on a user's table.
func (s *Scope) BuildUnresolvedGraph(ctx context.Context) (*Graph, error) {
	stored, err := s.LoadState(ctx)
	if err != nil {
		return nil, err
	}
	b := &builder{scope: s, graph: &Graph{Scope: s, InstanceID: stored.InstanceID, configured: stored.Configured}}
	b.graph.Pipelines = b.listPipelines(ctx, stored)
	return b.graph, b.graph.markPaused(ctx)
}
