package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"

	"onesource/internal/config"
	"onesource/internal/plan"
)

// reloadOnRequest returns when ctx ends. A job file with an error changes nothing.
func (s *service) reloadOnRequest(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.options.Reloads:
		}
		if err := s.reloadJob(ctx); err != nil {
			slog.Error("could not reload the job file; keeping the previous version", "error", err)
			continue
		}
		slog.Info("reloaded the job file")
	}
}

// reloadJob takes new URLs and credentials, and starts new business databases. It applies no edit of a pipeline.
func (s *service) reloadJob(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	job, selection, err := s.readJob()
	if err != nil {
		return err
	}
	if err := s.checkStateUnmoved(job); err != nil {
		return err
	}
	scopes, err := s.runtime.NewScopes(job, selection)
	if err != nil {
		return err
	}
	s.job = job
	s.members = slices.DeleteFunc(s.members, func(m *member) bool { return m.stopIfUnused(selection) })
	var failures []error
	for _, m := range s.members {
		failures = append(failures, m.setJob(job, selection))
	}
	for _, scope := range scopes {
		if slices.ContainsFunc(s.members, func(m *member) bool { return m.name == scope.Name }) {
			continue
		}
		m := s.newMember(ctx, scope)
		s.members = append(s.members, m)
		options := s.options
		options.BackfillFirst = false
		s.goroutines.Go(func() { m.run(options) })
	}
	return errors.Join(failures...)
}

// checkStateUnmoved refuses a job file that would stop a running member, by looking for its state elsewhere.
// The caller holds the mutex.
func (s *service) checkStateUnmoved(job *config.Job) error {
	for _, m := range s.members {
		former := s.job.GetStateDB(m.name)
		edited := job.GetStateDB(m.name)
		if m.refusal == nil && edited != former {
			const format = "the state of %s is in %s, but the job file has it in %s; restore its key state, or run " +
				"onesource teardown with the former file, and then onesource backfill with this one"
			return fmt.Errorf(format, m.name, former, edited)
		}
	}
	return nil
}

// readJob keeps the databases that the file no longer has, as applied pipelines may still use them.
// The caller holds the mutex.
func (s *service) readJob() (*config.Job, config.Selection, error) {
	job, err := config.Load(s.job.Path)
	if err != nil {
		return nil, nil, err
	}
	if job.Name != s.job.Name {
		const format = "name changed from %s to %s, which is another job; start a service of its own for that"
		return nil, nil, fmt.Errorf(format, s.job.Name, job.Name)
	}
	databases := maps.Clone(s.job.Databases)
	maps.Copy(databases, job.Databases)
	job.Databases = databases
	// An applied pipeline keeps its processor until a backfill applies the edit.
	for _, former := range s.job.LocalDocuments {
		if !job.AllowsProcessor(&former) {
			job.LocalDocuments = append(slices.Clip(job.LocalDocuments), former)
		}
	}
	selection, err := job.Select(s.options.Only)
	return job, selection, err
}

// refreshMember gives m the databases and processors that a pipeline of another process may need. Only a reload
// changes a database that the service has already.
func (s *service) refreshMember(m *member) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	job, selection, err := s.readJob()
	if err == nil {
		maps.Copy(job.Databases, s.job.Databases)
		s.job = job
		err = m.setJob(job, selection)
	}
	if err != nil {
		slog.Warn("could not read the job file again; keeping the previous version", "db", m.name, "error", err)
	}
}

// setJob leaves the member undisturbed if nothing that it uses has changed.
func (m *member) setJob(job *config.Job, selection config.Selection) error {
	current := m.engine.GetScope()
	scope, err := current.WithJob(job, selection)
	if err != nil {
		return err
	}
	if !isSameJob(current, scope) {
		m.engine.SetScope(scope)
	}
	return nil
}

func isSameJob(a, b *plan.Scope) bool {
	hasSameDatabases := reflect.DeepEqual(a.Job.Databases, b.Job.Databases)
	hasSamePipelines := reflect.DeepEqual(a.ListDefinitions(), b.ListDefinitions())
	return hasSameDatabases && hasSamePipelines && a.Job.History == b.Job.History
}

// stopIfUnused stops a member that has nothing to stream, once the job file no longer has its database.
func (m *member) stopIfUnused(selection config.Selection) bool {
	isUnused := errors.Is(m.refusal, plan.ErrNoState) && !slices.Contains(selection.ListDatabases(), m.name)
	if isUnused {
		m.stop()
	}
	return isUnused
}
