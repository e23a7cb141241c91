package plan

import (
	"context"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/mysql/staging"
	"onesource/internal/pipe"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// describeStaging sets pipeline.Staging if the pipeline has a staging table.
func (b *builder) describeStaging(pipeline *Pipeline, table *schema.Table) error {
	definition := pipeline.State.Definition.Table.Staging
	if definition == nil {
		return nil
	}
	db, err := b.scope.Runtime.openClient[*mysql.DB](b.scope.Job, definition.DB)
	if err != nil {
		return err
	}
	owner := b.scope.newStagingOwner(pipeline.State, b.graph.InstanceID)
	pipeline.Staging, err = staging.NewTable(db, definition, table, b.scope.Store, owner)
	return err
}

// addStaging copies the corrected table. Where there is none yet, the staging target evaluates the rule itself.
func (b *builder) addStaging(pipeline *Pipeline) {
	const chunkRows = 100_000
	definition := pipeline.State.Definition.Table.Staging
	table := pipeline.Table()
	store := b.scope.Store
	writer := &pipe.Pipe{
		Sink:        pipeline.Staging,
		Columns:     schema.ListColumnNames(table.Columns),
		KeyIndexes:  schema.FindColumnIndexes(table.Key, table.Columns),
		Backend:     store,
		ExpandInput: pipeline.Rule.ExpandKeys,
	}
	t := &Target{
		Writer:       writer,
		Capabilities: target.Capabilities{AllowsParallelWrites: true, BackfillStage: target.ExternalStage},
		ID:           pipeline.State.ID + "_s" + config.HashStrings(definition.DB, definition.Table),
		Name:         definition.DB + "." + definition.Table,
		Kind:         KindStaging,
		Pipeline:     pipeline,
		Server:       definition.DB,
	}
	b.addTarget(t)
	if hasBackfilledRows(t) {
		pipeline.Staging.OnDataLoss = func(ctx context.Context) error {
			scheduleResync := func(tx state.Querier) error { return store.ScheduleResync(ctx, tx, t.ID) }
			return store.RunFenced(ctx, state.Durable, scheduleResync)
		}
	}
	if pipeline.Main == nil {
		writer.Source = pipeline.Rule.NewReader()
		b.feedFromRule(t, "")
		return
	}
	corrected := *table
	if pipeline.State.Phase == state.BeforeCutover {
		corrected.SQL = b.scope.NewShadowTable(pipeline.State).QuoteName()
	}
	writer.Source = pipe.QueryReader{
		DB:        b.scope.getTableEngine().getReader(pipeline),
		Query:     source.Query{Table: &corrected, Columns: table.Columns},
		ChunkRows: chunkRows,
	}
	addFollower(pipeline.Main, t)
}

func hasBackfilledRows(t *Target) bool {
	return t.State.IsBackfilled || t.State.CompletedChunkCount > 0
}

func (s *Scope) newStagingOwner(pipeline state.Pipeline, instanceID string) staging.Owner {
	return staging.Owner{Job: s.Store.Prefix, Instance: instanceID, Pipeline: pipeline.ID}
}

// ReleaseStaging removes the job's ownership mark from the staging table of a table pipeline, if it has one.
func (s *Scope) ReleaseStaging(ctx context.Context, pipeline state.Pipeline, instanceID string) error {
	definition := pipeline.Definition.Table.Staging
	if definition == nil {
		return nil
	}
	db, err := s.Runtime.openClient[*mysql.DB](s.Job, definition.DB)
	if err != nil {
		return nil //nolint:nilerr // a server that the job file no longer has must not be touched
	}
	return staging.ReleaseTable(ctx, db, definition, s.newStagingOwner(pipeline, instanceID))
}
