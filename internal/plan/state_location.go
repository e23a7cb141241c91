package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/postgres/pgrepl"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// storedScope is state that the job has in some database.
type storedScope struct {
	// name is the scope's name when its pipelines were applied.
	name string
	// stateDB is the job file's name for the database that holds the state.
	stateDB string
	// isRemote is set if the scope had the key state. source is then the database that it reads.
	isRemote bool
	source   connect.Identity
}

// checkNoStateElsewhere is for a scope that has no state. It refuses one whose documents were applied under another
// value of the key state, as a backfill would start a second job, and a teardown would leave the first one's slot.
func (s *Scope) checkNoStateElsewhere(ctx context.Context) error {
	if !slices.ContainsFunc(s.Job.Documents, func(document config.Document) bool { return document.DB == s.Name }) {
		return nil
	}
	searchCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stateProblem, objectProblem error
	var group sync.WaitGroup
	group.Go(func() { stateProblem = s.findFormerState(searchCtx) })
	group.Go(func() { objectProblem = s.findFormerObjects(searchCtx) })
	group.Wait()
	problem := cmp.Or(stateProblem, objectProblem)
	if problem == nil {
		return nil
	}
	// What was found may belong to a first backfill that another process has begun meanwhile.
	instanceID, err := s.Store.ReadInstanceID(ctx)
	if err != nil || instanceID != "" {
		return err
	}
	return problem
}

// findFormerState returns a Problem if a database of the job holds the scope's state. It skips an unreadable one.
func (s *Scope) findFormerState(ctx context.Context) error {
	names := slices.Sorted(maps.Keys(s.Job.Databases))
	problems, _ := xslices.MapConcurrently(names, func(db string) (error, error) {
		for _, stored := range s.listStoredScopes(ctx, db) {
			if s.isFormerScope(ctx, stored) {
				return s.newFormerStateProblem(stored), nil
			}
		}
		return nil, nil
	})
	return cmp.Or(problems...)
}

// listStoredScopes returns the job's states in db that are readable and have a pipeline.
func (s *Scope) listStoredScopes(ctx context.Context, db string) []storedScope {
	client, err := s.Runtime.openClient[source.Reader](s.Job, db)
	if err != nil {
		return nil
	}
	prefixes, err := newStore(client, db, s.Job.Prefix()).ListPrefixes(ctx)
	if err != nil {
		slog.Debug("could not search a database for the job's state", "db", db, "error", err)
	}
	var scopes []storedScope
	for _, prefix := range prefixes {
		if prefix != s.Job.Prefix() && !strings.HasPrefix(prefix, s.Job.RemotePrefixStem()) {
			continue
		}
		stored, err := readStoredScope(ctx, newStore(client, db, prefix))
		if err != nil {
			slog.Debug("could not read a state", "db", db, "prefix", prefix, "error", err)
		}
		stored.isRemote = prefix == s.Job.FormatRemotePrefix(stored.name)
		if stored.name != "" && (stored.isRemote || prefix == s.Job.Prefix()) {
			scopes = append(scopes, stored)
		}
	}
	return scopes
}

// readStoredScope leaves isRemote unset. The result is zero if the state has no pipeline.
func readStoredScope(ctx context.Context, store *state.Store) (storedScope, error) {
	if _, err := store.ReadInstanceID(ctx); err != nil {
		return storedScope{}, err
	}
	pipelines, err := store.ListPipelines(ctx)
	if err != nil || len(pipelines) == 0 {
		return storedScope{}, err
	}
	name := pipelines[0].Definition.Ref().DB
	list, err := store.ListBindings(ctx)
	return storedScope{name: name, stateDB: store.DB, source: Bindings{list: list}.Get(name).Identity}, err
}

// isFormerScope reports whether stored is this scope, under another value of the key state or under another name.
func (s *Scope) isFormerScope(ctx context.Context, stored storedScope) bool {
	if stored.name == s.Name {
		return stored.isRemote || s.HasRemoteState()
	}
	if !stored.isRemote || s.Job.Databases[stored.name] != nil || stored.source.Database == "" {
		return false
	}
	actual, err := s.Identify(ctx, s.Name)
	return err == nil && stored.source.Matches(actual)
}

func (s *Scope) newFormerStateProblem(stored storedScope) error {
	const moveHint = " To move the state, run onesource teardown --only %s with that job file, and then " +
		"onesource backfill with this one. The indexes keep their documents meanwhile."
	hint := fmt.Sprintf(moveHint, display.QuoteShellWord(stored.name))
	switch {
	case stored.name != s.Name:
		return errs.NewProblem(s.Name, "Call it "+stored.name+" throughout the job file."+hint,
			"the job knows this database as %s already, with its state in %s", stored.name, stored.stateDB)
	case stored.isRemote:
		return errs.NewProblem(s.Name, "Set state: "+stored.stateDB+" again."+hint,
			"the job's state for this database is in %s, not in %s", stored.stateDB, s.StateDB)
	default:
		return errs.NewProblem(s.Name, "Remove state again, and point the URL at the writable server."+hint,
			"the job's state is in this database itself, not in %s", s.StateDB)
	}
}

// findFormerObjects returns a Problem if the scope's database has a slot or a publication of another instance of the
// scope. These show a former state whose database the job file no longer has.
func (s *Scope) findFormerObjects(ctx context.Context) error {
	changes, _ := s.NewChangeSource(s.Name, "") // the builder reports a missing database
	slot, ok := changes.(*pgrepl.Source)
	if !ok {
		return nil
	}
	err := slot.CheckNoOtherInstance(ctx)
	if !errors.Is(err, pgrepl.ErrOtherInstance) {
		return nil // the preflight checks report a server that fails
	}
	return err
}
