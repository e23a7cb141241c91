package plan

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"onesource/internal/config"
	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/xslices"
)

// An absent pipeline is one that is stored, but that the job file lacks. It keeps running until a teardown names it.

// absentSearchTimeout bounds the wait for a database in which the job file has no pipeline.
const absentSearchTimeout = 2 * time.Second

// ListAbsentEdits returns an edit for each absent pipeline.
func (s StoredState) ListAbsentEdits() []Edit {
	var edits []Edit
	for _, pipeline := range s.Pipelines {
		if _, isConfigured := s.FindConfigured(pipeline.ID); isConfigured {
			continue
		}
		ref := pipeline.Definition.Ref()
		edit := newEdit(EditAbsent, pipeline.Definition)
		edit.applied = pipeline
		edit.RemoveCommand = "onesource teardown --only " + display.QuoteShellWord(ref.String())
		if slices.ContainsFunc(s.Configured, func(c ConfiguredPipeline) bool { return c.Definition.Ref() == ref }) {
			edit.RemoveCommand += " --absent"
		}
		edits = append(edits, edit)
	}
	return edits
}

// LogAbsent warns of each of the scope's edits that is an absent pipeline. Later calls do nothing.
func (s *Scope) LogAbsent(edits []Edit) {
	if s.hasLoggedAbsent {
		return
	}
	s.hasLoggedAbsent = true
	for _, edit := range edits {
		if edit.Kind == EditAbsent {
			slog.Warn("pipeline is applied, but absent from the job file; it is left as it is",
				"pipeline", edit.FormatName(), "remove_with", edit.RemoveCommand)
		}
	}
}

// ReadStoredRefs returns the table of each pipeline that job has stored in its database db, and whether the job has
// any state there. The job file need not have a pipeline in db.
func (r *Runtime) ReadStoredRefs(
	ctx context.Context, job *config.Job, db string,
) (refs config.Selection, hasState bool, err error) {
	if job.Databases[db].Engine == config.Search {
		return nil, false, nil
	}
	scope, err := r.newScope(job, nil, db)
	if err != nil {
		return nil, false, err
	}
	instanceID, err := scope.Store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" {
		return nil, false, err
	}
	pipelines, err := scope.Store.ListPipelines(ctx)
	for _, pipeline := range pipelines {
		// Another name of the job file can lead to the same state.
		if ref := pipeline.Definition.Ref(); ref.DB == db {
			refs = append(refs, ref)
		}
	}
	return refs, true, err
}

// AddAbsentScopes appends a scope for each database that has only absent pipelines. scopes must not be empty, and must
// select the whole job. A database that cannot be read is skipped, as it is usually a master or a staging server.
func AddAbsentScopes(ctx context.Context, scopes []*Scope) ([]*Scope, error) {
	first := scopes[0]
	otherNames := slices.DeleteFunc(slices.Sorted(maps.Keys(first.Job.Databases)), func(name string) bool {
		return slices.ContainsFunc(scopes, func(scope *Scope) bool { return scope.Name == name })
	})
	ctx, cancel := context.WithTimeout(ctx, absentSearchTimeout)
	defer cancel()
	refs, err := xslices.MapConcurrently(otherNames, func(name string) (config.Selection, error) {
		refs, _, err := first.Runtime.ReadStoredRefs(ctx, first.Job, name)
		return refs, err
	})
	if err != nil {
		slog.Debug("could not search every database for pipelines that the job file lacks", "error", err)
	}
	for _, name := range slices.Concat(refs...).ListDatabases() {
		scope, err := first.Runtime.newScope(first.Job, first.Selection, name)
		if err != nil {
			return nil, err
		}
		scopes = append(scopes, scope)
	}
	return scopes, nil
}

// CheckAbsentConflicts refuses each of edits that cannot run beside an absent pipeline, for a reason that validation
// would give if the job file had both.
func (s *Scope) CheckAbsentConflicts(ctx context.Context, edits []Edit) error {
	var problems []error
	for _, absent := range edits {
		switch {
		case absent.Kind != EditAbsent:
		case absent.applied.Definition.Table != nil:
			problems = append(problems, s.checkOwnershipCycle(absent, edits))
		default:
			problems = append(problems, s.checkIDCollision(ctx, absent, edits))
		}
	}
	return errors.Join(problems...)
}

func (s *Scope) checkOwnershipCycle(absent Edit, edits []Edit) error {
	if !slices.ContainsFunc(edits, func(edit Edit) bool { return edit.proposed.Table != nil }) {
		return nil
	}
	tables := append(slices.Clone(s.Job.Tables), *absent.applied.Definition.Table)
	cycles := config.FindOwnershipCycles(tables)
	if len(cycles) == 0 {
		return nil
	}
	return s.newConflict(absent, "ownership goes in a cycle: "+cycles[0])
}

func (s *Scope) checkIDCollision(ctx context.Context, absent Edit, edits []Edit) error {
	document := absent.applied.Definition.Document
	index := slices.IndexFunc(edits, func(edit Edit) bool {
		return edit.proposed.Document != nil && config.CanIDsCollide(edit.proposed.Document, document)
	})
	if index < 0 {
		return nil
	}
	reader, err := s.Runtime.OpenReader(s.Job, s.Name)
	if err != nil {
		return err
	}
	b := &builder{scope: s, graph: &Graph{}}
	_, err = b.describeTable(ctx, reader, absent.applied.Definition.FindSourceTable(document.DB, document.Table))
	if errs.Is[*errs.Problem](err) {
		return nil // its root table was renamed or dropped, so it writes nothing
	}
	if err != nil {
		return err
	}
	return s.newConflict(absent, "its document ids could collide with those of "+edits[index].Table)
}

func (s *Scope) newConflict(absent Edit, reason string) error {
	const format = "pipeline %s is absent from the job file but still applied, and %s"
	hint := "Remove it first: " + absent.RemoveCommand
	return errs.NewProblem(s.Name, hint, format, absent.FormatName(), reason)
}
