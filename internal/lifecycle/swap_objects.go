package lifecycle

import (
	"context"
	"maps"
	"slices"

	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/postgres/pgtable"
)

// DropAbandonedSwapObjects is DropSwapObjects for every stored pipeline.
func DropAbandonedSwapObjects(ctx context.Context, scope *plan.Scope) (droppedAll bool, err error) {
	pipelines, err := scope.Store.ListPipelines(ctx)
	if err != nil {
		return false, err
	}
	var ids []string
	for _, pipeline := range pipelines {
		if pipeline.Definition.Table != nil {
			ids = append(ids, pipeline.ID)
		}
	}
	return DropSwapObjects(ctx, scope, ids)
}

// DropSwapObjects drops the pipelines' sync triggers, and the other objects of an interrupted cutover or rollback.
// It returns false if one is locked. A trigger that remains is a no-op.
// It makes a concurrent cutover or rollback fail.
func DropSwapObjects(ctx context.Context, scope *plan.Scope, pipelineIDs []string) (droppedAll bool, err error) {
	if scope.Postgres == nil {
		return true, nil
	}
	droppedAll = true
	for _, id := range pipelineIDs {
		isDropped, err := dropSyncTrigger(ctx, scope, id)
		if err != nil {
			return false, err
		}
		droppedAll = droppedAll && isDropped
	}
	droppedLeftovers, err := pgswap.DropAllLeftovers(ctx, scope.Postgres)
	if err != nil {
		return false, err
	}
	if err := pgswap.DropHorizonTable(ctx, scope.Postgres); err != nil {
		return false, err
	}
	copyIDs, err := pgtable.ListMirrorCopies(ctx, scope.Postgres)
	if err != nil {
		return false, err
	}
	droppedCopies, err := dropUnusedMirrorCopies(ctx, scope, copyIDs)
	return droppedAll && droppedLeftovers && droppedCopies, err
}

func dropSyncTrigger(ctx context.Context, scope *plan.Scope, pipelineID string) (isDropped bool, err error) {
	unlock, err := scope.Store.LockMutex(ctx, "sync trigger of "+pipelineID)
	if err != nil {
		return false, err
	}
	defer unlock()
	return pgswap.DropSyncTrigger(ctx, scope.Postgres, pipelineID)
}

// dropUnusedMirrorCopies drops those of tableIDs that are mirror copies which no history needs.
func dropUnusedMirrorCopies(ctx context.Context, scope *plan.Scope, tableIDs []string) (droppedAll bool, err error) {
	droppedAll = true
	for _, id := range tableIDs {
		if !pgtable.IsMirrorCopyID(id) {
			continue
		}
		isDropped, err := pgswap.DropMirrorCopy(ctx, scope.Postgres, id, func() (bool, error) {
			return isMirrorCopyNeeded(ctx, scope, id)
		})
		if err != nil {
			return false, err
		}
		droppedAll = droppedAll && isDropped
	}
	return droppedAll, nil
}

func isMirrorCopyNeeded(ctx context.Context, scope *plan.Scope, copyID string) (bool, error) {
	pipelines, err := scope.Store.ListPipelines(ctx)
	for _, pipeline := range pipelines {
		if slices.Contains(slices.Collect(maps.Values(pipeline.HistoryMirrors)), copyID) {
			return true, nil
		}
	}
	return false, err
}
