package plan

import (
	"context"
	"errors"

	"onesource/internal/errs"
	"onesource/internal/state"
)

// ErrNoState is wrapped by the refusal of a command that needs a backfill first.
var ErrNoState = errors.New("no saved state")

// StoredState pairs a scope's stored pipelines with those of the job file.
type StoredState struct {
	// InstanceID is empty before the first backfill.
	InstanceID string
	Pipelines  []state.Pipeline
	Configured []ConfiguredPipeline
}

// ConfiguredPipeline is a pipeline of the job file, with the id that it is or would be stored under.
type ConfiguredPipeline struct {
	ID         string
	Definition state.Definition
}

// FindPipeline returns the stored pipeline that has id.
func (s StoredState) FindPipeline(id string) (state.Pipeline, bool) {
	for _, pipeline := range s.Pipelines {
		if pipeline.ID == id {
			return pipeline, true
		}
	}
	return state.Pipeline{}, false
}

// FindConfigured returns the job file's definition of the pipeline that has id.
func (s StoredState) FindConfigured(id string) (state.Definition, bool) {
	for _, configured := range s.Configured {
		if configured.ID == id {
			return configured.Definition, true
		}
	}
	return state.Definition{}, false
}

// LoadState reads the stored pipelines. It changes nothing on the server.
func (s *Scope) LoadState(ctx context.Context) (StoredState, error) {
	if err := s.EnsureBindings(ctx); err != nil {
		return StoredState{}, err
	}
	return s.ReadState(ctx)
}

// ReadState is LoadState without the check of the bindings, which a copy fails until it has been rebound.
func (s *Scope) ReadState(ctx context.Context) (StoredState, error) {
	instanceID, err := s.Store.ReadInstanceID(ctx)
	if err != nil {
		return StoredState{}, err
	}
	stored := StoredState{InstanceID: instanceID}
	if instanceID != "" {
		stored.Pipelines, err = s.Store.ListPipelines(ctx)
		if err != nil {
			return StoredState{}, err
		}
	}
	stored.Configured, err = s.assignIDs(ctx, stored.Pipelines)
	if err != nil {
		return StoredState{}, err
	}
	return stored, nil
}

// RequireApplied refuses each selected pipeline whose definition in the job file has not been applied by a backfill.
// It warns once of the stored pipelines that the job file lacks.
func (s *Scope) RequireApplied(ctx context.Context) error {
	stored, err := s.LoadState(ctx)
	if err != nil {
		return err
	}
	s.LogAbsent(stored.ListAbsentEdits())
	var problems []error
	for _, configured := range stored.Configured {
		definition := configured.Definition
		if !s.IsSelected(definition) {
			continue
		}
		name := definition.Ref().Table
		if definition.Document != nil {
			name += ", in index " + definition.Document.Index.Name + ","
		}
		pipeline, isStored := stored.FindPipeline(configured.ID)
		if !isStored {
			problem := errs.NewProblem(s.Name, "Run onesource backfill.", "%s has not been backfilled", name)
			problem.Err = ErrNoState
			problems = append(problems, problem)
			continue
		}
		if pipeline.Definition.Encode() != definition.Encode() {
			const hint = "See what the edit does with onesource preview, and apply it with onesource backfill."
			problems = append(problems, errs.NewProblem(s.Name, hint, "the pipeline for %s was edited", name))
		}
	}
	return errors.Join(problems...)
}
