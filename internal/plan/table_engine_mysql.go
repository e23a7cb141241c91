package plan

import (
	"context"

	"onesource/internal/mysql"
	"onesource/internal/mysql/binlog"
	"onesource/internal/mysql/mysqlstate"
	"onesource/internal/mysql/mysqltable"
	"onesource/internal/rule"
	"onesource/internal/source"
	"onesource/internal/state"
)

type mysqlEngine struct {
	*mysql.DB
	backend *mysqltable.Backend
}

// NewMySQLBackend returns the business database of a scope whose Postgres is nil.
func (s *Scope) NewMySQLBackend() *mysqltable.Backend {
	stateBackend := s.Store.Backend.(*mysqlstate.Backend)
	backend := &mysqltable.Backend{DB: stateBackend.GetDB(), State: stateBackend, Limits: s.NewLimits("")}
	if s.Job.Databases[s.Name].GetPollInterval() == 0 {
		backend.ReadBinlogOffset = binlog.New(backend.DB, "").ReadCurrentOffset
	}
	return backend
}

// NewMySQLHistory is NewHistory in a MySQL database.
func (s *Scope) NewMySQLHistory(pipeline state.Pipeline) mysqltable.History {
	return mysqltable.History{Backend: s.NewMySQLBackend(), Table: formatHistoryName(pipeline), PipelineID: pipeline.ID}
}

func (e mysqlEngine) newHistory(table, pipelineID string) rule.History {
	return mysqltable.History{Backend: e.backend, Table: table, PipelineID: pipelineID}
}

func (e mysqlEngine) compileRule(
	ctx context.Context, pipeline *Pipeline, described *describedTable, open rule.OpenMasterFunc,
) error {
	e.backend.Reader = described.reader
	compiled, err := mysqltable.NewRule(ctx, e.backend, described.table, pipeline.State.Definition.Table, open)
	if err == nil {
		pipeline.Rule = compiled
	}
	return err
}

func (e mysqlEngine) createWriters(_ context.Context, pipeline *Pipeline) error {
	pipeline.Writers = mysqltable.Pipeline{
		Rule:         pipeline.Rule.(*mysqltable.Rule),
		History:      pipeline.History.(mysqltable.History),
		SinceCutover: rule.Selection{Columns: pipeline.State.OwnedColumns, Since: pipeline.State.CutoverTime},
	}
	return nil
}

func (e mysqlEngine) getReader(*Pipeline) source.Reader { return e.DB }
