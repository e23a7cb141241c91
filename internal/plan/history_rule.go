package plan

import (
	"context"

	"onesource/internal/postgres/pgtable"
	"onesource/internal/rule"
	"onesource/internal/schema"
)

// CompileRetiredRule resolves the pipeline's applied definition against its retired table, which DDL on the live
// table has not changed. It also works for a stopped pipeline, and leaves the graph as it is.
func (g *Graph) CompileRetiredRule(
	ctx context.Context, pipeline *Pipeline, retired *schema.Table,
) (*pgtable.Rule, pgtable.History, error) {
	definition := pipeline.State.Definition.Table
	history := g.Scope.NewPostgresHistory(pipeline.State)
	var err error
	history.Backend, err = pgtable.WithTableSearchPath(ctx, g.Scope.Postgres, retired, definition)
	if err != nil {
		return nil, history, err
	}
	b := &builder{scope: g.Scope, graph: g}
	openMaster := func(ctx context.Context, db, name string) (rule.MasterTable, error) {
		reader, err := g.Scope.Runtime.OpenReader(g.Scope.Job, db)
		if err != nil {
			return rule.MasterTable{}, err
		}
		table, err := b.describeTable(ctx, reader, pipeline.State.Definition.FindSourceTable(db, name))
		return b.newMasterTable(db, reader, table), err
	}
	compiled, err := pgtable.NewRule(ctx, history.Backend, retired, definition, openMaster)
	return compiled, history, err
}
