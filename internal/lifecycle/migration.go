package lifecycle

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/plan"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/state"
)

// Migrate upgrades state that an earlier release wrote to the current format. Only the leader may call it.
func Migrate(ctx context.Context, scope *plan.Scope) error {
	upgradeHistory := func(ctx context.Context) error {
		if scope.Postgres == nil {
			return nil
		}
		return pgtable.History{Backend: scope.Postgres}.Upgrade(ctx)
	}
	migration := scope.Store.NewFormat2Migration(upgradeHistory)
	convertTables := migration.Apply
	migration.Apply = func(ctx context.Context, tx state.Querier) error {
		// This read uses another connection, so it must precede the locks that the conversion takes.
		removed, err := listRemovedPipelines(ctx, scope)
		if err != nil {
			return err
		}
		if err := convertTables(ctx, tx); err != nil {
			return err
		}
		for _, pipeline := range removed {
			if err := scope.Store.AddPause(ctx, tx, pipeline.ID); err != nil {
				return err
			}
		}
		return nil
	}
	return scope.Store.Migrate(ctx, []state.Migration{migration})
}

// listRemovedPipelines returns the pipelines that a release of format 1 stopped because they had been taken out of the
// job file. They are paused, as they would otherwise begin to write again.
func listRemovedPipelines(ctx context.Context, scope *plan.Scope) ([]state.Pipeline, error) {
	stored, err := scope.ReadState(ctx)
	if err != nil {
		return nil, err
	}
	fingerprints, err := scope.Store.ListFingerprints(ctx)
	if err != nil {
		return nil, err
	}
	var removed []state.Pipeline
	for _, pipeline := range stored.Pipelines {
		_, isConfigured := stored.FindConfigured(pipeline.ID)
		wasStopped := slices.ContainsFunc(fingerprints, func(fingerprint state.Fingerprint) bool {
			return strings.HasPrefix(fingerprint.TargetID, pipeline.ID) && fingerprint.Digest == unfedDigest
		})
		if wasStopped && !isConfigured {
			removed = append(removed, pipeline)
		}
	}
	return removed, nil
}
