package lifecycle

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"onesource/internal/plan"
	"onesource/internal/source"
	"onesource/internal/state"
)

// SyncBindings loads the scope's bindings, binds the state's database, and schedules the full resyncs that a rebind
// or a restored business database needs. The leader calls it before it builds a graph.
func SyncBindings(ctx context.Context, scope *plan.Scope) error {
	bindings, err := scope.LoadBindings(ctx)
	if err != nil || bindings.InstanceID == "" {
		return err
	}
	for _, binding := range bindings.ListOthers() {
		if !binding.NeedsResync {
			continue
		}
		if err := completeRebind(ctx, scope, binding); err != nil {
			return err
		}
	}
	return syncOwnBinding(ctx, scope, bindings)
}

// completeRebind discards the database's position, so that its reader starts a new stream and resyncs its targets.
func completeRebind(ctx context.Context, scope *plan.Scope, binding state.Binding) error {
	slog.Info("the database was rebound; scheduling a full resync",
		"db", scope.Name, "database", binding.DB, "identity", binding.Identity.String())
	targetIDs, err := listDestinationTargets(ctx, scope, func(db string) bool { return db == binding.DB })
	if err != nil {
		return err
	}
	binding.NeedsResync = false
	return resyncTargets(ctx, scope, targetIDs, func(tx state.Querier) error {
		if err := scope.Store.DiscardPosition(ctx, tx, binding.DB); err != nil {
			return err
		}
		return scope.Store.SaveBinding(ctx, tx, binding)
	})
}

// syncOwnBinding resyncs indexes and staging tables after a restart that may have been a restore. That rewinds the
// state together with the tables, so only a process that knew the state before the restart can rule it out.
func syncOwnBinding(ctx context.Context, scope *plan.Scope, bindings plan.Bindings) error {
	var position source.Position
	for _, checkpoint := range bindings.Checkpoints {
		if checkpoint.DB == scope.Name {
			position = checkpoint.Position
		}
	}
	actual, err := scope.Identify(ctx, scope.StateDB)
	if err != nil {
		return err
	}

	binding := bindings.Get(scope.StateDB)
	var targetIDs []string
	hasRestarted := binding.IsStored() && binding.Identity.StartTime != actual.StartTime
	if hasRestarted && !scope.Store.IsKnownToFollow(position) {
		targetIDs, err = listDestinationTargets(ctx, scope, func(db string) bool { return db != "" })
		if err != nil {
			return err
		}
	}
	if len(targetIDs) > 0 {
		slog.Info("the database that holds the state restarted and may have been restored; "+
			"scheduling a full resync of the indexes and staging tables", "db", scope.Name, "targets", len(targetIDs))
	}

	if !binding.IsStored() || actual.Supersedes(binding.Identity) {
		binding.Identity = actual
		save := func(tx state.Querier) error { return scope.Store.SaveBinding(ctx, tx, binding) }
		if err := resyncTargets(ctx, scope, targetIDs, save); err != nil {
			return err
		}
		scope.Expect(scope.StateDB, binding)
	}
	scope.Store.RememberPosition(position)
	return nil
}

// listDestinationTargets returns the ids of the indexes and staging tables that hold rows in the selected databases.
func listDestinationTargets(ctx context.Context, scope *plan.Scope, isSelected func(db string) bool) ([]string, error) {
	pipelines, err := scope.Store.ListPipelines(ctx)
	if err != nil {
		return nil, err
	}
	targets, err := scope.Store.ListTargets(ctx)
	if err != nil {
		return nil, err
	}

	var ids []string
	for _, pipeline := range pipelines {
		if !isSelected(plan.GetDestination(pipeline.Definition)) {
			continue
		}
		for _, target := range targets {
			hasRows := target.IsBackfilled || target.CompletedChunkCount > 0
			if hasRows && strings.HasPrefix(target.ID, plan.FormatDestinationIDPrefix(pipeline)) {
				ids = append(ids, target.ID)
			}
		}
	}
	return ids, nil
}

// resyncTargets schedules a full resync of each target, in one transaction with save. No runner may be running.
func resyncTargets(ctx context.Context, scope *plan.Scope, targetIDs []string, save func(state.Querier) error) error {
	if err := scope.Store.OpenQueue(ctx); err != nil {
		return err
	}
	return scope.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, id := range targetIDs {
			if err := scope.Store.ScheduleResync(ctx, tx, id); err != nil {
				return err
			}
		}
		return save(tx)
	})
}

// PollBindings reports whether the graph is still current, which it is not once a database has been rebound.
// It also binds the servers that the graph has connected to since it was built, and records their failovers.
func PollBindings(ctx context.Context, graph *plan.Graph) (isCurrent bool, err error) {
	stored, err := graph.Scope.Store.ListBindings(ctx)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(stored, func(binding state.Binding) bool { return binding.NeedsResync }) {
		return false, nil
	}
	return true, saveAdmittedIdentities(ctx, graph, stored)
}

// reconcileBindings binds the servers that the process has connected to, and releases those that are no longer used.
func reconcileBindings(ctx context.Context, graph *plan.Graph) error {
	store := graph.Scope.Store
	stored, err := store.ListBindings(ctx)
	if err != nil {
		return err
	}
	checkpoints, err := store.ListCheckpoints(ctx)
	if err != nil {
		return err
	}
	usedNames := append(listOtherServers(graph), state.OwnDB)
	// A source stays bound until its slot is dropped.
	for _, checkpoint := range checkpoints {
		usedNames = append(usedNames, checkpoint.DB)
	}

	for _, binding := range stored {
		if slices.Contains(usedNames, binding.DB) {
			continue
		}
		release := func(tx state.Querier) error { return store.DeleteBinding(ctx, tx, binding.DB) }
		if err := store.RunFenced(ctx, state.Durable, release); err != nil {
			return err
		}
	}
	return saveAdmittedIdentities(ctx, graph, stored)
}

// saveAdmittedIdentities waits for no server but the business database.
func saveAdmittedIdentities(ctx context.Context, graph *plan.Graph, stored []state.Binding) error {
	scope := graph.Scope
	for _, db := range listOtherServers(graph) {
		binding := state.Binding{DB: db}
		if index := slices.IndexFunc(stored, func(b state.Binding) bool { return b.DB == db }); index >= 0 {
			binding = stored[index]
		}
		actual, isConnected := scope.GetAdmittedIdentity(db)
		isCurrent := binding.IsStored() && !actual.Supersedes(binding.Identity)
		if !isConnected || isCurrent || binding.NeedsResync {
			continue
		}

		binding.Identity = actual
		save := func(tx state.Querier) error { return scope.Store.SaveBinding(ctx, tx, binding) }
		if err := scope.Store.RunFenced(ctx, state.Durable, save); err != nil {
			return err
		}
		scope.Expect(db, binding)
	}
	return nil
}

// listOtherServers returns the databases that the graph's pipelines use, other than the one that holds the state.
func listOtherServers(graph *plan.Graph) []string {
	var names []string
	for _, pipeline := range graph.Pipelines {
		names = append(names, plan.ListServers(pipeline.State.Definition)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(db string) bool { return db == graph.Scope.StateDB })
}
