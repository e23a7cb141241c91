package plan

import (
	"context"

	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// NewShadowTable returns the table of a pipeline that the application does not use. It needs no graph.
func (s *Scope) NewShadowTable(pipeline state.Pipeline) *pgtable.ShadowTable {
	return &pgtable.ShadowTable{
		Backend:   s.Postgres,
		LiveTable: &schema.Table{Schema: pipeline.Names.Schema, Name: GetLiveTableName(pipeline)},
		Name:      getShadowTableName(pipeline),
		ID:        pipeline.ShadowTableID,
	}
}

// addShadowTable adds the target for the table that the application does not use, if the pipeline maintains one.
func (b *builder) addShadowTable(pipeline *Pipeline) {
	capabilities := target.Capabilities{
		CommitsWithState:     true,
		AllowsParallelWrites: !pipeline.Postgres.CanRowsConflict,
	}
	switch {
	case getShadowTableName(pipeline.State) == "":
	case pipeline.State.Phase == state.BeforeCutover:
		b.addNewTable(pipeline, capabilities)
	case pipeline.State.Phase == state.AfterCutover:
		b.addOldTable(pipeline, capabilities)
	}
}

func (b *builder) addNewTable(pipeline *Pipeline, capabilities target.Capabilities) {
	capabilities.BackfillStage = target.ShadowStage
	pipeline.Main = &Target{
		Capabilities: capabilities,
		ID:           pipeline.State.ID,
		Kind:         KindShadowTable,
		Tasks:        newTasks(pipeline),
	}
	b.addShadow(pipeline, pipeline.Main, pipeline.Postgres.Rule.BuildExpectedRows())
	b.feedFromRule(pipeline.Main, "")
}

func (b *builder) addOldTable(pipeline *Pipeline, capabilities target.Capabilities) {
	capabilities.IsRollbackOnly = true
	t := &Target{Capabilities: capabilities, ID: FormatOldTableID(pipeline.State), Kind: KindOldTable}
	b.addShadow(pipeline, t, pipeline.Postgres.Reversal.BuildRollbackRows(pipeline.Postgres.Rule.Table))
	addFollower(pipeline.Main, t)
}

// addShadow completes t as the target that keeps the pipeline's shadow table equal to expected.
func (b *builder) addShadow(pipeline *Pipeline, t *Target, expected pgtable.ExpectedRows) {
	table := b.scope.NewShadowTable(pipeline.State)
	table.Backend = pipeline.Postgres.History.Backend
	table.LiveTable = pipeline.Postgres.Rule.Table
	table.IsBackfilled = b.findTargetState(t.ID).IsBackfilled
	table.ScheduleResync = func(ctx context.Context, tx state.Querier) error {
		return b.scope.Store.ScheduleResync(ctx, tx, t.ID)
	}
	pipeline.Shadow = t
	pipeline.ShadowWriter = &pgtable.ShadowTarget{
		ExpectedRows: expected,
		ShadowTable:  *table,
		ExpandInput:  pipeline.Postgres.Rule.ExpandKeys,
	}
	t.Writer = pipeline.ShadowWriter
	t.Name = b.scope.Name + "." + table.Name
	t.Pipeline = pipeline
	t.Server = b.scope.Name
	b.addTarget(t)
}
