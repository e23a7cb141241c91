package plan

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/state"
)

// Graph is a scope's pipelines, resolved against the current catalogs: which changes lead to which targets.
type Graph struct {
	Scope *Scope
	// InstanceID is empty before the first backfill.
	InstanceID string
	Pipelines  []*Pipeline
	Sources    []*Source
	// Targets has each target after its dependencies.
	Targets []*Target

	// StoredTargets holds the state of every target, including those that the graph no longer has.
	StoredTargets []state.Target
	// SelectedTables holds the tables that selected pipelines read, even stopped ones.
	SelectedTables []*schema.Table

	configured []ConfiguredPipeline
	// isView is set by WithScope. Pipeline.IsSelected is then that of another scope.
	isView bool
}

// Close stops the graph's processors.
func (g *Graph) Close() {
	for _, pipeline := range g.Pipelines {
		for _, documents := range pipeline.Documents {
			documents.Close()
		}
	}
}

// IsHealthy reports whether no pipeline is stopped.
func (g *Graph) IsHealthy() bool {
	return !slices.ContainsFunc(g.Pipelines, func(p *Pipeline) bool { return p.Err != nil })
}

// ListSelected returns the pipelines that the command works on.
func (g *Graph) ListSelected() []*Pipeline {
	return slices.DeleteFunc(slices.Clone(g.Pipelines), func(p *Pipeline) bool { return !g.IsSelected(p) })
}

// ListTargets returns every target that pipelines write or read, and the errors of those that are stopped.
func (g *Graph) ListTargets(pipelines ...*Pipeline) ([]*Target, error) {
	var targets []*Target
	var failures []error
	for _, pipeline := range pipelines {
		targets = append(targets, pipeline.Targets...)
		targets = append(targets, pipeline.Mirrors...)
		failures = append(failures, pipeline.Err)
	}
	return g.ListUpstream(targets...), errors.Join(failures...)
}

// ListUpstream returns targets with their transitive dependencies, in the graph's order.
func (g *Graph) ListUpstream(targets ...*Target) []*Target {
	isUpstream := map[*Target]bool{}
	pending := slices.Clone(targets)
	for i := 0; i < len(pending); i++ {
		isUpstream[pending[i]] = true
		pending = append(pending, pending[i].Dependencies...)
	}
	return slices.DeleteFunc(slices.Clone(g.Targets), func(t *Target) bool { return !isUpstream[t] })
}

// ListCorrectors returns the selected live tables whose corrections reach another of targets, or a dependency of one,
// through the change stream.
func (g *Graph) ListCorrectors(targets []*Target) []*Target {
	upstream := g.ListUpstream(targets...)
	var correctors []*Target
	for _, t := range g.Targets {
		if t.Capabilities.IsLive && g.IsSelected(t.Pipeline) && g.isWatchedByAny(t, upstream) {
			correctors = append(correctors, t)
		}
	}
	return correctors
}

func (g *Graph) isWatchedByAny(live *Target, targets []*Target) bool {
	src := g.findSource(g.Scope.Name)
	for i, watch := range src.Watches {
		watcher := src.Feeds[i].Target
		if watch.Table.ID == live.Pipeline.Table().ID && watcher != live && slices.Contains(targets, watcher) {
			return true
		}
	}
	return false
}

// ListUnapplied returns the selected definitions of the job file that no backfill has applied yet.
func (g *Graph) ListUnapplied() []state.Definition {
	var definitions []state.Definition
	for _, configured := range g.configured {
		isApplied := slices.ContainsFunc(g.Pipelines, func(p *Pipeline) bool { return p.State.ID == configured.ID })
		if !isApplied && g.Scope.IsSelected(configured.Definition) {
			definitions = append(definitions, configured.Definition)
		}
	}
	return definitions
}

// IsEdited reports whether the job file has another definition for a stored pipeline.
func (g *Graph) IsEdited(pipeline state.Pipeline) bool {
	for _, configured := range g.configured {
		if configured.ID == pipeline.ID {
			return configured.Definition.Encode() != pipeline.Definition.Encode()
		}
	}
	return false
}

func (g *Graph) markPaused(ctx context.Context) error {
	if g.InstanceID == "" {
		return nil
	}
	pauses, err := g.Scope.Store.ListPauses(ctx)
	for _, pipeline := range g.Pipelines {
		pipeline.IsPaused = slices.ContainsFunc(pauses, func(pause state.Pause) bool {
			return pause.PipelineID == pipeline.State.ID
		})
	}
	return err
}

// FindTarget returns nil if the graph has no target with id.
func (g *Graph) FindTarget(id string) *Target {
	for _, t := range g.Targets {
		if t.ID == id {
			return t
		}
	}
	return nil
}

func (g *Graph) findSource(db string) *Source {
	for _, src := range g.Sources {
		if src.DB == db {
			return src
		}
	}
	return nil
}
