package plan

import (
	"errors"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
)

// NewChild returns a runtime for one command in the service. It shares r's connections.
func (r *Runtime) NewChild() *Runtime {
	child := &Runtime{parent: r}
	child.Processors.Dir = r.Processors.Dir
	child.Processors.Timeout = r.Processors.Timeout
	return child
}

// WithJob returns the scope under another version of its job file. The result shares s's state store, and so its
// lease, unless the entry of the database that holds the state has changed.
func (s *Scope) WithJob(job *config.Job, selection config.Selection) (*Scope, error) {
	return s.derive(s.Runtime, job, selection)
}

// NewGuestScope returns the scope of a command that another process has requested. It has that process's pipelines
// and approval, but only this one's databases.
func (s *Scope) NewGuestScope(
	runtime *Runtime, guest *config.Job, selection config.Selection,
) (*Scope, error) {
	job := *s.Job
	job.Tables = guest.Tables
	job.Documents = guest.Documents
	job.Approval = guest.Approval
	return s.derive(runtime, &job, selection)
}

func (s *Scope) derive(runtime *Runtime, job *config.Job, selection config.Selection) (*Scope, error) {
	derived, err := runtime.newScope(job, selection, s.Name)
	if err != nil {
		return nil, err
	}
	if formatClientKey(job.Databases[derived.StateDB]) == formatClientKey(s.Job.Databases[s.StateDB]) {
		derived.Store = s.Store
		derived.Postgres = s.Postgres
	}
	return derived, nil
}

// CheckGuestDatabases refuses a guest scope whose selected pipelines use a database that the service's job file lacks.
func (s *Scope) CheckGuestDatabases() error {
	var missing []string
	for _, definition := range s.ListDefinitions() {
		if !s.IsSelected(definition) {
			continue
		}
		for _, db := range ListServers(definition) {
			if s.Job.Databases[db] == nil && !slices.Contains(missing, db) {
				missing = append(missing, db)
			}
		}
	}
	var problems []error
	for _, db := range missing {
		const hint = "Add it to that file, and run again. If it needs a new environment variable, restart the service."
		problems = append(problems, errs.NewProblem(s.Name, hint,
			"the running service has no database %s in its job file %s", db, s.Job.Path))
	}
	return errors.Join(problems...)
}

// WithScope returns a view of g that has the selection of scope. It shares g's pipelines and targets.
func (g *Graph) WithScope(scope *Scope) *Graph {
	view := *g
	view.Scope = scope
	view.isView = true
	return &view
}

// IsSelected reports whether the command works on pipeline.
func (g *Graph) IsSelected(pipeline *Pipeline) bool {
	if g.isView {
		return g.Scope.IsSelected(pipeline.State.Definition)
	}
	return pipeline.IsSelected
}
