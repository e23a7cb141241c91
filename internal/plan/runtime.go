// Package plan resolves a job against its databases, into a graph of sources and targets.
// Its builder is the only code that chooses an engine.
package plan

import (
	"fmt"
	"sync"
	"sync/atomic"

	"onesource/internal/config"
	"onesource/internal/document/processor"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/postgres"
	"onesource/internal/search"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Runtime holds the settings, counters and connections that all scopes of one command share.
type Runtime struct {
	Workers       int
	RowsPerSecond int
	Processors    processor.Runtime
	// NewProgress returns the progress display of a task. It may be nil.
	NewProgress func(task string) target.Progress

	// Command describes the command that this runtime belongs to. Its Role is empty unless another process sent it.
	Command state.Command

	// AppliedCount and CorrectedCount count rows.
	AppliedCount   atomic.Int64
	CorrectedCount atomic.Int64
	// HasChanges is set once the command has changed a phase, a definition or data. No later error is a refusal.
	HasChanges atomic.Bool

	// parent, unless it is nil, holds the connections.
	parent  *Runtime
	mutex   sync.Mutex
	clients map[string]client
}

type client interface{ Close() }

// Close closes every connection.
func (r *Runtime) Close() {
	for _, client := range r.clients {
		client.Close()
	}
}

// OpenReader returns the client of the job's PostgreSQL or MySQL database name. It does not connect yet.
func (r *Runtime) OpenReader(job *config.Job, name string) (source.Reader, error) {
	return r.openClient[source.Reader](job, name)
}

// openClient fails unless the job has the database name, with an engine whose client is a Client.
func (r *Runtime) openClient[Client any](job *config.Job, name string) (Client, error) {
	var none Client
	database := job.Databases[name]
	if database == nil {
		return none, newMissingDatabaseError(name)
	}
	shared, err := r.getSharedClient(database)
	if err != nil {
		return none, err
	}
	client, ok := shared.(Client)
	if !ok {
		return none, newMissingDatabaseError(name)
	}
	return client, nil
}

func newMissingDatabaseError(name string) error {
	const hint = "Put it back under databases. It can be removed after onesource backfill or teardown has released it."
	return errs.NewProblem(name, hint, "the job's saved state uses this database, but the job file does not have it")
}

// getSharedClient returns one client for each distinct configuration, so an edited URL gets new connections.
func (r *Runtime) getSharedClient(database *config.Database) (client, error) {
	if r.parent != nil {
		return r.parent.getSharedClient(database)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := formatClientKey(database)
	if shared, ok := r.clients[key]; ok {
		return shared, nil
	}
	created, err := newClient(database)
	if err != nil {
		return nil, err
	}
	if r.clients == nil {
		r.clients = map[string]client{}
	}
	r.clients[key] = created
	return created, nil
}

func formatClientKey(database *config.Database) string {
	return fmt.Sprintln(database.Name, database.URL, database.ReplicationURL, database.PasswordFile,
		database.Publication, database.CAFile, database.APIKeyFile)
}

func newClient(database *config.Database) (client, error) {
	switch database.Engine {
	case config.Postgres:
		return postgres.Open(database)
	case config.MySQL:
		return mysql.Open(database), nil
	default:
		return search.NewClient(database)
	}
}
