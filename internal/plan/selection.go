package plan

import (
	"slices"

	"onesource/internal/config"
	"onesource/internal/state"
)

// IsSelected reports whether the command works on the pipeline that has definition.
// It is false for a pipeline that the job file lacks, also if a selected one has the same table.
func (s *Scope) IsSelected(definition state.Definition) bool {
	if s.ignoresKind(definition) || !slices.Contains(s.Selection, definition.Ref()) {
		return false
	}
	if definition.Table != nil {
		return s.hasTable(definition.Ref())
	}
	return slices.ContainsFunc(s.Job.Documents, func(document config.Document) bool {
		return document.HasSameRoute(definition.Document) && document.ID == definition.Document.ID
	})
}

func (s *Scope) ignoresKind(definition state.Definition) bool {
	return s.TablesOnly && definition.Table == nil
}

// IsServed reports whether a stream runs the stored pipeline that has definition. Unless --only limits the scope to
// some of its tables, it runs them all, whether or not the job file has them.
func (s *Scope) IsServed(definition state.Definition) bool {
	return (s.selectsAll && !s.ignoresKind(definition)) || s.IsSelected(definition)
}

// ListServed returns the pipelines that a stream runs and status shows.
func (g *Graph) ListServed() []*Pipeline {
	return slices.DeleteFunc(slices.Clone(g.Pipelines), func(p *Pipeline) bool {
		return !g.IsSelected(p) && !g.Scope.IsServed(p.State.Definition)
	})
}

// ListAwaited returns the served pipelines that must catch up before a stream may exit. It omits an unselected one
// that is stopped, paused or not backfilled, which no command with this job file could change.
func (g *Graph) ListAwaited() []*Pipeline {
	return slices.DeleteFunc(g.ListServed(), func(p *Pipeline) bool {
		targets, err := g.ListTargets(p)
		isIncomplete := slices.ContainsFunc(targets, func(t *Target) bool { return !t.State.IsBackfilled })
		return !g.IsSelected(p) && (err != nil || p.IsPaused || isIncomplete)
	})
}
