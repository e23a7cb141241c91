package lifecycle

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const (
	// leaderResponseTimeout is how long Rebind waits for a running leader to take up the new binding.
	leaderResponseTimeout = 10 * time.Second
	leaderPollInterval    = 200 * time.Millisecond
)

// RebindResult is the outcome of Rebind or Fork in one scope.
type RebindResult struct {
	// DB is the business database whose state holds the binding.
	DB string `json:"db"`
	// IsChanged is false if the work was done already.
	IsChanged bool   `json:"changed"`
	From      string `json:"from,omitempty"`
	To        string `json:"to"`
	// LeftBehind describes the job's objects in the former database, which the job will no longer use or drop.
	LeftBehind []string `json:"left_behind,omitempty"`
}

// rebinding is a scope's binding of one database, and what that database's URL leads to now.
type rebinding struct {
	scope    *plan.Scope
	db       string
	bindings plan.Bindings
	binding  state.Binding
	actual   connect.Identity
}

func readRebinding(ctx context.Context, scope *plan.Scope, db string) (*rebinding, error) {
	bindings, err := scope.ReadBindings(ctx)
	if err != nil || !bindings.IsBound(db) {
		return nil, err
	}
	actual, err := scope.Identify(ctx, db)
	if err != nil {
		return nil, err
	}
	return &rebinding{scope: scope, db: db, bindings: bindings, binding: bindings.Get(db), actual: actual}, nil
}

// Rebind binds db to the database that its URL leads to now. The leader then resyncs every target that depends on it.
// The result is nil if the scope has no binding of db. The scope's bindings must not have been loaded.
func Rebind(ctx context.Context, scope *plan.Scope, db string) (*RebindResult, error) {
	r, err := readRebinding(ctx, scope, db)
	if r == nil {
		return nil, err
	}
	result := &RebindResult{DB: scope.Name, To: r.actual.String()}
	if db == scope.StateDB && !r.binding.Identity.IsSameProcess(r.actual) {
		if err := scope.CheckOriginalIsStopped(ctx, r.bindings); err != nil {
			return nil, err
		}
	}
	hasNewTables, err := r.hasRestoredTables(ctx)
	if err != nil {
		return nil, err
	}
	if r.binding.Identity.Matches(r.actual) && !hasNewTables {
		return result, nil
	}

	result.IsChanged = true
	result.From = r.binding.Identity.String()
	// In one cluster, the new slot replaces the former one of its name.
	changes, err := scope.NewChangeSource(db, r.bindings.InstanceID)
	isSource := slices.ContainsFunc(r.bindings.Checkpoints, func(c state.Checkpoint) bool { return c.DB == db })
	if err == nil && isSource && !r.binding.Identity.MatchesServer(r.actual) {
		result.LeftBehind = changes.ListCreatedObjects()
	}

	r.binding.Former = r.binding.Identity
	r.binding.Identity = r.actual
	if db == scope.StateDB {
		err = r.rebindStateDatabase(ctx)
	} else {
		err = r.rebindOtherDatabase(ctx)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// rebindStateDatabase discards the position, so that the reader starts a new stream and resyncs its targets.
func (r *rebinding) rebindStateDatabase(ctx context.Context) error {
	store := r.scope.Store
	return r.runAsOnlyLeader(ctx, func(ctx context.Context) error {
		pipelines, err := r.listPipelinesWithNewOIDs(ctx)
		if err != nil {
			return err
		}
		return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
			for _, pipeline := range pipelines {
				if err := store.SavePipeline(ctx, tx, pipeline); err != nil {
					return err
				}
			}
			for _, db := range []string{r.scope.Name, r.scope.StateDB} {
				if err := store.DiscardPosition(ctx, tx, db); err != nil {
					return err
				}
			}
			return store.ReplaceBinding(ctx, tx, r.binding)
		})
	})
}

// rebindOtherDatabase needs no lease, so a running leader keeps serving the pipelines that do not use the database.
func (r *rebinding) rebindOtherDatabase(ctx context.Context) error {
	store := r.scope.Store
	r.binding.NeedsResync = true
	replaceBinding := func(ctx context.Context) error { return store.ReplaceBinding(ctx, store, r.binding) }
	if store.NeedsMigration() {
		return r.runAsOnlyLeader(ctx, replaceBinding)
	}

	r.scope.MarkChanged(ctx)
	if err := replaceBinding(ctx); err != nil {
		return err
	}
	return r.waitForLeader(ctx)
}

// waitForLeader returns once no leader works under the former binding, so that a command that follows has the new one.
func (r *rebinding) waitForLeader(ctx context.Context) error {
	deadline := time.Now().Add(leaderResponseTimeout)
	return retry.Poll(ctx, leaderPollInterval, func() (bool, error) {
		leader, err := r.scope.Store.DescribeLeader(ctx)
		if leader == "" || err != nil {
			return true, err
		}
		bindings, err := r.scope.ReadBindings(ctx)
		if err != nil || !bindings.Get(r.db).NeedsResync {
			return true, err
		}
		if time.Now().Before(deadline) {
			return false, nil
		}
		slog.Warn("the leader has not taken up the new binding yet", "db", r.scope.Name, "leader", leader)
		return true, nil
	})
}

// runAsOnlyLeader runs work under the lease, on state of the current format. It refuses state that a service uses.
func (r *rebinding) runAsOnlyLeader(ctx context.Context, work func(context.Context) error) error {
	scope := r.scope
	scope.Expect(r.db, state.Binding{Identity: r.actual})
	session, err := scope.Store.AcquireCommandLock(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	isLeader, err := session.LeadUnlessServed()
	if err != nil {
		return err
	}
	if !isLeader {
		return errs.NewProblem(scope.Name, "Stop it first.", "a service is running the job with this state")
	}

	scope.Runtime.HasChanges.Store(true)
	if err := Migrate(session.Context, scope); err != nil {
		return err
	}
	scope.MarkChanged(ctx)
	return work(session.Context)
}

// listPipelinesWithNewOIDs returns the stored table pipelines, with their tables found again by name.
// A restore assigns new OIDs, and may give the former ones to other tables.
func (r *rebinding) listPipelinesWithNewOIDs(ctx context.Context) ([]state.Pipeline, error) {
	stored, err := r.scope.Store.ListPipelines(ctx)
	if err != nil {
		return nil, err
	}
	var pipelines []state.Pipeline
	for _, pipeline := range stored {
		if pipeline.Definition.Table == nil {
			continue
		}
		pipeline.Identity.TableID = 0
		pipeline.Identity.HistoryID = 0
		pipeline.ShadowTableID, err = r.findShadowTableID(ctx, pipeline)
		if err != nil {
			return nil, err
		}
		pipelines = append(pipelines, pipeline)
	}
	return pipelines, nil
}

// hasRestoredTables reports whether a dump was restored over the business database itself, which keeps its identity.
// A shadow table with another OID may also be a user's, unless the state was created after the stored one too.
func (r *rebinding) hasRestoredTables(ctx context.Context) (bool, error) {
	if r.db != r.scope.StateDB || r.scope.Postgres == nil || r.scope.Store.NeedsMigration() {
		return false, nil
	}
	stateTable := r.scope.Postgres.QualifyName(state.PipelinesTable)
	stateTableID, err := postgres.QueryUint(ctx, r.scope.Postgres, "SELECT $1::regclass::oid", stateTable)
	if err != nil {
		return false, err
	}
	pipelines, err := r.scope.Store.ListPipelines(ctx)
	if err != nil {
		return false, err
	}
	for _, pipeline := range pipelines {
		id, err := r.findShadowTableID(ctx, pipeline)
		if err != nil {
			return false, err
		}
		isRetired := pipeline.Phase != state.BeforeCutover
		if id != 0 && id != pipeline.ShadowTableID && (isRetired || stateTableID > uint64(pipeline.ShadowTableID)) {
			return true, nil
		}
	}
	return false, nil
}

// findShadowTableID returns zero if the pipeline no longer has a shadow table or an old table.
func (r *rebinding) findShadowTableID(ctx context.Context, pipeline state.Pipeline) (uint32, error) {
	if pipeline.ShadowTableID == 0 {
		return 0, nil
	}
	backend := r.scope.Postgres
	table, err := backend.DB.LookupTable(ctx, pipeline.Names.Schema, r.scope.NewShadowTable(pipeline).Name)
	if table == nil || err != nil {
		return 0, err
	}
	if pipeline.Phase == state.BeforeCutover {
		return table.ID, nil
	}
	// The old table may have been dropped, and its name given to a table that onesource must never drop.
	isRetired, err := pgswap.IsRetired(ctx, backend, table)
	if !isRetired {
		return 0, err
	}
	return table.ID, nil
}
