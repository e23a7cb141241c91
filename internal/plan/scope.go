package plan

import (
	"slices"
	"sync/atomic"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/mysql/mysqlstate"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/throttle"
)

// Scope is one business database with its pipelines, state and leader. Scopes share only connections.
type Scope struct {
	Runtime   *Runtime
	Name      string
	Job       *config.Job
	Selection config.Selection
	Store     *state.Store
	// StateDB is the database that holds Store. It is Name, unless that database has the key state.
	StateDB string
	// TablesOnly is set for a command that ignores document pipelines.
	TablesOnly bool
	// Postgres is the state backend if that is PostgreSQL, which it is for every scope that has table pipelines.
	Postgres *pgstate.Backend

	throttler *throttle.Throttler
	// hasLoggedAbsent keeps a startup that is retried from repeating its warnings.
	hasLoggedAbsent bool
	// isCommandRecorded is set once MarkChanged has stored the command.
	isCommandRecorded atomic.Bool
	// selectsAll is set unless the command is limited to some of the scope's pipelines.
	selectsAll bool
}

// NewScopes returns a scope for each business database of the selection. It does not connect.
func (r *Runtime) NewScopes(job *config.Job, selection config.Selection) ([]*Scope, error) {
	var scopes []*Scope
	for _, name := range selection.ListDatabases() {
		scope, err := r.newScope(job, selection, name)
		if err != nil {
			return nil, err
		}
		scopes = append(scopes, scope)
	}
	return scopes, nil
}

func (r *Runtime) newScope(job *config.Job, selection config.Selection, name string) (*Scope, error) {
	s := &Scope{Runtime: r, Name: name, Job: job, Selection: selection, StateDB: job.GetStateDB(name)}
	client, err := r.OpenReader(job, s.StateDB)
	if err != nil {
		return nil, err
	}
	prefix := job.Prefix()
	if s.HasRemoteState() {
		prefix = job.FormatRemotePrefix(name)
	}
	s.Store = newStore(client, name, prefix)
	hasTables := slices.ContainsFunc(job.Tables, func(table config.Table) bool { return table.DB == name })
	if !hasTables && !s.HasRemoteState() {
		s.Store.AlternativeHint = "Or add state: NAME to database " + name +
			", which keeps the state of its documents in the job's writable database NAME."
	}
	measureLag := s.measureListedReplicas
	if backend, ok := s.Store.Backend.(*pgstate.Backend); ok {
		backend.SlotPrefix = job.Prefix()
		s.Postgres = backend
		measureLag = backend.DB.MeasureReplicaLag
	}
	s.throttler = throttle.New(name, r.RowsPerSecond, measureLag)
	s.selectsAll = !slices.ContainsFunc(s.ListDefinitions(), func(definition state.Definition) bool {
		return !slices.Contains(selection, definition.Ref())
	})
	return s, nil
}

// newStore returns the state that has prefix in the database of client. db names it in messages.
func newStore(client source.Reader, db, prefix string) *state.Store {
	store := &state.Store{DB: db, Prefix: prefix}
	switch client := client.(type) {
	case *postgres.DB:
		store.Backend = pgstate.NewBackend(client, prefix)
	case *mysql.DB:
		store.Backend = mysqlstate.New(client, prefix)
	}
	return store
}

// HasRemoteState reports whether the scope's database has the key state. The scope then has only documents.
func (s *Scope) HasRemoteState() bool { return s.StateDB != s.Name }

// ListDefinitions returns the scope's pipelines as the job file has them.
func (s *Scope) ListDefinitions() []state.Definition {
	var definitions []state.Definition
	for i := range s.Job.Tables {
		definitions = append(definitions, state.Definition{Table: &s.Job.Tables[i]})
	}
	for i := range s.Job.Documents {
		definitions = append(definitions, state.Definition{Document: &s.Job.Documents[i]})
	}
	return slices.DeleteFunc(definitions, func(definition state.Definition) bool {
		return definition.Ref().DB != s.Name
	})
}

// NewLimits returns the limits of one bulk task. It shows no progress if task is empty.
func (s *Scope) NewLimits(task string) target.Limits {
	limits := target.Limits{
		Workers:       s.Runtime.Workers,
		RowsPerSecond: s.Runtime.RowsPerSecond,
		Throttle:      s.throttler.Wait,
	}
	if task != "" && s.Runtime.NewProgress != nil {
		limits.Progress = s.Runtime.NewProgress(task)
	}
	return limits
}

// ListDatabases returns the databases that a pipeline reads, possibly with duplicates.
func ListDatabases(definition state.Definition) []string {
	var names []string
	if definition.Table == nil {
		definition.Document.Walk(func(node *config.Node) { names = append(names, node.DB) })
		return names
	}
	config.WalkMasters(definition.Table.Masters, func(master *config.Master) { names = append(names, master.DB) })
	return append(names, definition.Table.DB)
}
