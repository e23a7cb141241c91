package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgrepl"
	"onesource/internal/state"
)

// Fork makes a copy of the database that holds the scope's state an independent job, and writes to no other one.
// The job gets a new instance id, which names its slots and marks its staging tables. It is bound anew to whatever its
// URLs lead to. An index has no such mark, so document pipelines are removed, and need a backfill into another index.
//
// The result is nil if there is no state. The scope's bindings must not have been loaded.
func Fork(ctx context.Context, scope *plan.Scope) (*RebindResult, error) {
	r, err := readRebinding(ctx, scope, scope.StateDB)
	if r == nil {
		return nil, err
	}
	bound := r.binding.Identity
	result := &RebindResult{DB: scope.Name, To: r.actual.String()}
	if r.binding.IsFork && bound.Matches(r.actual) && bound.Timeline == r.actual.Timeline {
		return result, nil
	}
	if err := r.checkIsCopy(); err != nil {
		return nil, err
	}
	if err := r.runAsOnlyLeader(ctx, r.fork); err != nil {
		return nil, err
	}
	result.IsChanged = true
	result.From = bound.String()
	return result, nil
}

// CheckIsNotOriginal refuses a scope beside a fork, unless it is a copy, a fork or has no state.
// The fork's job file would otherwise cut over or tear down the original's pipelines.
func CheckIsNotOriginal(ctx context.Context, scope *plan.Scope) error {
	r, err := readRebinding(ctx, scope, scope.StateDB)
	if r == nil || r.binding.IsFork || !r.binding.Identity.Matches(r.actual) {
		return err
	}
	return errs.NewProblem(scope.Name, "Take its pipelines out of this job file, or point its URL at a copy too.",
		"%s is the original, so commands with the fork's job file would change its pipelines", r.actual)
}

// checkIsCopy refuses the original's own state, a fork of which would abandon its slots and staging tables.
func (r *rebinding) checkIsCopy() error {
	bound := r.binding.Identity
	// State of format 1 records no server process, but only the original has its slot.
	hasOwnSlot := !r.binding.IsStored() && bound.DatabaseID != "" && bound.Matches(r.actual)
	if bound.IsSameProcess(r.actual) || hasOwnSlot {
		return errs.NewProblem(r.db, "Point the URL at the copy.", "%s is the original, not a copy", r.actual)
	}
	isOriginalServer := bound.ServerID == r.actual.ServerID && bound.MatchesServer(r.actual)
	if r.scope.Postgres == nil && isOriginalServer {
		return errs.NewProblem(r.db, "Give the copy's job file another name, and run onesource backfill.",
			"a MySQL server keeps one state for each job name, and this one belongs to %s", bound)
	}
	return nil
}

func (r *rebinding) fork(ctx context.Context) error {
	store := r.scope.Store
	// The inherited objects go first, as the former instance id is the only record of them.
	changes, err := r.scope.NewChangeSource(r.db, r.bindings.InstanceID)
	if slot, ok := changes.(*pgrepl.Source); ok {
		err = slot.DropInheritedObjects(ctx)
	}
	if err != nil {
		return err
	}

	tables, err := r.listPipelinesWithNewOIDs(ctx)
	if err != nil {
		return err
	}
	documents, err := store.ListPipelines(ctx)
	if err != nil {
		return err
	}
	documents = slices.DeleteFunc(documents, func(p state.Pipeline) bool { return p.Definition.Document == nil })
	targets, err := store.ListTargets(ctx)
	if err != nil {
		return err
	}

	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, pipeline := range tables {
			if err := store.SavePipeline(ctx, tx, pipeline); err != nil {
				return err
			}
		}
		for _, pipeline := range documents {
			if err := deleteDocumentPipeline(ctx, store, tx, pipeline, targets); err != nil {
				return err
			}
		}
		if err := store.RenewInstance(ctx, tx); err != nil {
			return err
		}
		return store.ReplaceBinding(ctx, tx, r.newForkBinding(documents))
	})
}

func deleteDocumentPipeline(
	ctx context.Context, store *state.Store, tx state.Querier, pipeline state.Pipeline, targets []state.Target,
) error {
	for _, target := range targets {
		if !strings.HasPrefix(target.ID, pipeline.ID) {
			continue
		}
		if err := store.DeleteTarget(ctx, tx, target.ID); err != nil {
			return err
		}
	}
	return store.DeletePipeline(ctx, tx, pipeline.ID)
}

func (r *rebinding) newForkBinding(documents []state.Pipeline) state.Binding {
	indexes := r.binding.OriginalIndexes
	for _, pipeline := range documents {
		index := pipeline.Definition.Document.Index
		indexes = append(indexes, state.OriginalIndex{Name: index.Name, Cluster: r.bindings.Get(index.DB).Identity})
	}
	return state.Binding{DB: state.OwnDB, Identity: r.actual, IsFork: true, OriginalIndexes: indexes}
}

// checkOriginalIndexes refuses each selected pipeline of a fork that would write an index of the original job.
func checkOriginalIndexes(ctx context.Context, graph *plan.Graph) error {
	scope := graph.Scope
	bindings, err := scope.ReadBindings(ctx)
	if err != nil {
		return err
	}

	var problems []error
	for _, original := range bindings.Get(scope.StateDB).OriginalIndexes {
		for _, pipeline := range graph.ListSelected() {
			document := pipeline.State.Definition.Document
			if document == nil || document.Index.Name != original.Name {
				continue
			}
			cluster, err := scope.Identify(ctx, document.Index.DB)
			if err == nil && mayBeSameCluster(original.Cluster, cluster) {
				err = errs.NewProblem(document.Index.DB, "Give the pipeline another index, or another cluster.",
					"index %s belongs to the job that %s was forked from", original.Name, scope.Name)
			}
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// mayBeSameCluster compares addresses only if a cluster withholds its id.
func mayBeSameCluster(original, actual connect.Identity) bool {
	if original.ServerID != "" && actual.ServerID != "" {
		return original.ServerID == actual.ServerID
	}
	return original.URLHost == "" || original.URLHost == actual.URLHost
}
