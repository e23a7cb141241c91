package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"onesource/internal/plan"
	"onesource/internal/postgres"
	"onesource/internal/state"
)

// Reconcile makes the stored state match the graph. It is idempotent, and the leader calls it before any other write.
// If an unused mirror stays locked for dropTimeout, as by pg_dump, a later call drops it. Zero is no limit.
func Reconcile(ctx context.Context, graph *plan.Graph, dropTimeout time.Duration) error {
	deleteTargets := func(ctx context.Context, graph *plan.Graph) error {
		return deleteUnusedTargets(postgres.WithLockTimeout(ctx, dropTimeout), graph)
	}
	steps := []func(context.Context, *plan.Graph) error{
		reconcileBindings,
		reconcileColumnClaims,
		createRuleFunctions,
		GrantAccess,
		scheduleSwapCompletion,
		registerTargets,
		deleteTargets,
		deleteOrphanedQueues,
	}
	for _, step := range steps {
		if err := step(ctx, graph); err != nil {
			return err
		}
	}
	return nil
}

func createRuleFunctions(ctx context.Context, graph *plan.Graph) error {
	for _, pipeline := range graph.Pipelines {
		if pipeline.Err != nil || pipeline.Postgres.Rule == nil {
			continue
		}
		if err := pipeline.Postgres.Rule.CreateFunctions(ctx); err != nil {
			return err
		}
	}
	return nil
}

// unfedDigest matches no real fingerprint, so a target that has it gets a full resync when it is fed again.
const unfedDigest = "unfed"

// registerTargets stores the graph's new targets, and invalidates the fingerprints of those that it does not feed.
func registerTargets(ctx context.Context, graph *plan.Graph) error {
	store := graph.Scope.Store
	fingerprints, err := store.ListFingerprints(ctx)
	if err != nil {
		return err
	}
	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, fingerprint := range fingerprints {
			if fingerprint.Digest == unfedDigest || isFed(graph, fingerprint) {
				continue
			}
			fingerprint.Digest = unfedDigest
			if err := store.SaveFingerprint(ctx, tx, fingerprint); err != nil {
				return err
			}
		}
		for _, t := range graph.Targets {
			if t.State.ID != "" {
				continue
			}
			const isBackfilled = false
			if err := store.AddTarget(ctx, tx, t.ID, isBackfilled); err != nil {
				return err
			}
		}
		return nil
	})
}

func isFed(graph *plan.Graph, fingerprint state.Fingerprint) bool {
	feedsTarget := func(feed plan.Feed) bool { return feed.Target.ID == fingerprint.TargetID && !feed.IsRowEvents() }
	return slices.ContainsFunc(graph.Sources, func(src *plan.Source) bool {
		return src.DB == fingerprint.DB && slices.ContainsFunc(src.Feeds, feedsTarget)
	})
}

func deleteUnusedTargets(ctx context.Context, graph *plan.Graph) error {
	scope := graph.Scope
	for _, stored := range graph.StoredTargets {
		if !isTargetUnused(graph, stored.ID) {
			continue
		}
		isNeeded, err := isNeededForHolds(ctx, graph, stored.ID)
		if err != nil {
			return err
		}
		if isNeeded {
			continue
		}
		err = scope.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
			if strings.HasPrefix(stored.ID, plan.MirrorIDPrefix) {
				if err := scope.Store.DeleteMirrorHeldRows(ctx, tx, stored.ID); err != nil {
					return err
				}
				if err := tx.Exec(ctx, "DROP TABLE IF EXISTS "+scope.Store.QualifyName(stored.ID)); err != nil {
					return err
				}
			}
			return scope.Store.DeleteTarget(ctx, tx, stored.ID)
		})
		if postgres.GetSQLState(err) == postgres.LockNotAvailable {
			slog.WarnContext(ctx, "an unused mirror is locked; it is dropped when the readers next restart",
				"db", scope.Name, "mirror", scope.Store.QualifyName(stored.ID))
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteOrphanedQueues removes what the previous runner queued for targets after a command had deleted them.
func deleteOrphanedQueues(ctx context.Context, graph *plan.Graph) error {
	store := graph.Scope.Store
	targets, err := store.ListTargets(ctx)
	if err != nil {
		return err
	}
	backlogs, err := store.ListBacklogs(ctx)
	if err != nil {
		return err
	}
	for _, backlog := range backlogs {
		if slices.ContainsFunc(targets, func(t state.Target) bool { return t.ID == backlog.TargetID }) {
			continue
		}
		deleteTarget := func(tx state.Querier) error { return store.DeleteTarget(ctx, tx, backlog.TargetID) }
		if err := store.RunFenced(ctx, state.Durable, deleteTarget); err != nil {
			return err
		}
	}
	return nil
}

// isTargetUnused is false for a target that a stopped pipeline might need.
func isTargetUnused(graph *plan.Graph, id string) bool {
	if graph.FindTarget(id) != nil {
		return false
	}
	if strings.HasPrefix(id, plan.MirrorIDPrefix) {
		return graph.IsHealthy() && !isNeededForHistory(graph, id)
	}
	for _, pipeline := range graph.Pipelines {
		if strings.HasPrefix(id, pipeline.State.ID) {
			return pipeline.Err == nil
		}
	}
	return false
}

// DropUnusedSources drops the slots and publications that no pipeline needs, as each would retain WAL for ever.
func DropUnusedSources(ctx context.Context, graph *plan.Graph) error {
	checkpoints, err := graph.Scope.Store.ListCheckpoints(ctx)
	if err != nil {
		return err
	}
	var usedDatabases []string
	for _, pipeline := range graph.Pipelines {
		usedDatabases = append(usedDatabases, plan.ListDatabases(pipeline.State.Definition)...)
	}
	var failures []error
	for _, checkpoint := range checkpoints {
		if !slices.Contains(usedDatabases, checkpoint.DB) {
			failures = append(failures, dropSource(ctx, graph, checkpoint.DB))
		}
	}
	return errors.Join(failures...)
}

// dropSource deletes the checkpoint last, as that is the only record of the source's objects.
func dropSource(ctx context.Context, graph *plan.Graph, db string) error {
	changes, err := graph.Scope.NewChangeSource(db, graph.InstanceID)
	if err != nil {
		return err
	}
	if err := changes.DropObjects(ctx); err != nil {
		return err
	}
	return graph.Scope.Store.DeleteCheckpoint(ctx, db)
}
