package plan

import (
	"context"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/rule"
	"onesource/internal/source"
	"onesource/internal/state"
)

type postgresEngine struct {
	*postgres.DB
	backend *pgstate.Backend
}

// NewPostgresHistory is NewHistory in a PostgreSQL database.
func (s *Scope) NewPostgresHistory(pipeline state.Pipeline) pgtable.History {
	return pgtable.History{Backend: s.Postgres, Table: formatHistoryName(pipeline), PipelineID: pipeline.ID}
}

func (e postgresEngine) newHistory(table, pipelineID string) rule.History {
	return pgtable.History{Backend: e.backend, Table: table, PipelineID: pipelineID}
}

func (e postgresEngine) compileRule(
	ctx context.Context, pipeline *Pipeline, described *describedTable, open rule.OpenMasterFunc,
) error {
	table := described.table
	definition := pipeline.State.Definition.Table
	backend, err := pgtable.WithTableSearchPath(ctx, e.backend, table, definition)
	if err != nil {
		return err
	}
	history := pipeline.History.(pgtable.History)
	history.Backend = backend
	pipeline.History = history
	pipeline.Postgres.History = history
	compiled, err := pgtable.NewRule(ctx, backend, table, definition, open)
	if err != nil {
		return err
	}
	pipeline.Rule = compiled
	pipeline.Postgres.Rule = compiled
	return nil
}

func (e postgresEngine) createWriters(ctx context.Context, pipeline *Pipeline) (err error) {
	parts := &pipeline.Postgres
	stored := pipeline.State
	parts.Identity = stored.Identity
	parts.CanRowsConflict, err = pgtable.CanRowsConflict(ctx, e.backend, pipeline.Table())
	if err == nil && stored.Phase != state.BeforeCutover {
		parts.Reversal, err = parts.History.NewReversal(ctx, pipeline.Table(), stored.OwnedColumns, stored.CutoverTime)
	}
	pipeline.Writers = *parts
	return err
}

func (e postgresEngine) getReader(pipeline *Pipeline) source.Reader {
	return pipeline.Postgres.History.Backend.DB
}
