package lifecycle

import (
	"context"
	"slices"

	"onesource/internal/plan"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// GrantAccess keeps pg_dump working for the owners of the database and of its tables. An owner who may read all the
// job's tables gets SELECT on all its relations. Any other gets only the mirrors and history of its own tables.
func GrantAccess(ctx context.Context, graph *plan.Graph) error {
	owners, err := findOwners(ctx, graph)
	if err != nil {
		return err
	}
	var partialOwners []pgstate.Owner
	for _, owner := range owners {
		if !owner.ReadsAll {
			partialOwners = append(partialOwners, owner)
			continue
		}
		if err := graph.Scope.Postgres.GrantSelect(ctx, owner, listRelations(graph)); err != nil {
			return err
		}
	}
	return grantPartialAccess(ctx, graph, partialOwners)
}

func grantPartialAccess(ctx context.Context, graph *plan.Graph, owners []pgstate.Owner) error {
	backend := graph.Scope.Postgres
	ownerByHistoryName := map[string]uint32{}
	mirrorsByOwner := map[uint32][]string{}
	for _, owner := range owners {
		for _, pipeline := range graph.Pipelines {
			if pipeline.Rule == nil || !slices.Contains(owner.Tables, pipeline.Table().ID) {
				continue
			}
			ownerByHistoryName[pipeline.Postgres.History.Table] = owner.ID
			for _, mirror := range pipeline.Mirrors {
				mirrorsByOwner[owner.ID] = append(mirrorsByOwner[owner.ID], backend.QualifyName(mirror.ID))
			}
		}
	}
	if len(ownerByHistoryName) == 0 {
		return nil
	}
	history := pgtable.History{Backend: backend}
	view, err := history.CreateOwnersView(ctx, ownerByHistoryName)
	if err != nil {
		return err
	}
	for _, owner := range owners {
		mirrors, ok := mirrorsByOwner[owner.ID]
		if !ok {
			continue
		}
		if err := backend.GrantSelect(ctx, owner, append(mirrors, view)); err != nil {
			return err
		}
	}
	return nil
}

// resetAccess is GrantAccess after the set of tables has changed, when an owner may no longer read them all.
func resetAccess(ctx context.Context, graph *plan.Graph) error {
	owners, err := findOwners(ctx, graph)
	if err != nil {
		return err
	}
	for _, owner := range owners {
		if owner.ReadsAll {
			continue
		}
		if err := graph.Scope.Postgres.RevokeSelect(ctx, owner, listRelations(graph)); err != nil {
			return err
		}
	}
	return GrantAccess(ctx, graph)
}

// findOwners returns none while a pipeline is stopped, as the privileges on its table are then unknown.
func findOwners(ctx context.Context, graph *plan.Graph) ([]pgstate.Owner, error) {
	if graph.Scope.Postgres == nil || !graph.IsHealthy() || len(graph.Pipelines) == 0 {
		return nil, nil
	}
	if graph.Scope.HasRemoteState() {
		// The tables are in another database, where their OIDs mean something else.
		return graph.Scope.Postgres.FindOwners(ctx, nil)
	}
	return graph.Scope.Postgres.FindOwners(ctx, xslices.Map(graph.Pipelines, (*plan.Pipeline).Table))
}

// listRelations returns the quoted name of every relation that the job has created in the business database.
func listRelations(graph *plan.Graph) []string {
	names := slices.Concat(state.StateTables, []string{"epoch", "history"})
	for _, t := range graph.Targets {
		if t.Capabilities.IsMirror {
			names = append(names, t.ID)
		}
	}
	relations := xslices.Map(names, graph.Scope.Postgres.QualifyName)
	for _, pipeline := range graph.Pipelines {
		if hasNewTable(pipeline) {
			relations = append(relations, graph.Scope.NewShadowTable(pipeline.State).QuoteName())
		}
	}
	return relations
}
