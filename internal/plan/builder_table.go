package plan

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

func (b *builder) addTablePipeline(ctx context.Context, pipeline *Pipeline) error {
	// Without the table's description its row events would be missed, so this has no lock timeout.
	described, err := b.describeLiveTable(postgres.WithLockTimeout(ctx, 0), pipeline)
	if err != nil {
		return err
	}
	table := described.table
	stored := &pipeline.State
	isCutOver := stored.Phase != state.BeforeCutover
	// No resync can recover a missed row event, so they are queued even if the pipeline stops below.
	if isCutOver {
		feed := Feed{Target: &Target{ID: stored.ID}, Input: state.RowEventsInput}
		b.addWatch(source.Watch{Table: table, RowEvents: true}, feed)
	}
	pipeline.History = b.scope.NewHistory(*stored)
	// These errors are independent, so check reports them all at once.
	if err := errors.Join(b.compileRule(ctx, pipeline, described), b.describeStaging(pipeline, table)); err != nil {
		return err
	}
	for _, column := range pipeline.Rule.ListOwnedColumns() {
		if !slices.Contains(stored.OwnedColumns, column.Name) {
			stored.OwnedColumns = append(stored.OwnedColumns, column.Name)
		}
	}
	if err := b.scope.getTableEngine().createWriters(ctx, pipeline); err != nil {
		return err
	}

	b.addMirrors(pipeline)
	if isCutOver {
		b.addLiveTable(pipeline)
	}
	b.addShadowTable(pipeline)
	if pipeline.Staging != nil {
		b.addStaging(pipeline)
	}
	return nil
}

func (b *builder) describeLiveTable(ctx context.Context, pipeline *Pipeline) (*describedTable, error) {
	names := pipeline.State.Names
	for _, other := range b.graph.Pipelines {
		if other != pipeline && other.State.Names.Schema == names.Schema && other.State.Names.Table == names.Table {
			const hint = "Put all its masters in one pipeline."
			return nil, errs.NewProblem(b.scope.Name, hint, "table %s is listed twice", names.Table)
		}
	}
	liveName := GetLiveTableName(pipeline.State)
	describe := func(ctx context.Context, _ source.Reader) (*schema.Table, error) {
		return b.scope.getTableEngine().DescribeKeyedTable(ctx, names.Schema, liveName)
	}
	// No name in a job file has a NUL, so this key is distinct from those of describeByName.
	ref := config.TableRef{DB: b.scope.Name, Table: pipeline.State.ID + "\x00"}
	return b.describeOnce(ctx, pipeline, ref, describe)
}

func (b *builder) compileRule(ctx context.Context, pipeline *Pipeline, table *describedTable) error {
	openMaster := func(ctx context.Context, db, name string) (rule.MasterTable, error) {
		master, err := b.describeByName(ctx, pipeline, db, name)
		if err != nil {
			return rule.MasterTable{}, err
		}
		return b.newMasterTable(db, master.reader, master.table), nil
	}
	return b.scope.getTableEngine().compileRule(ctx, pipeline, table, openMaster)
}

func (b *builder) newMasterTable(db string, reader source.Reader, table *schema.Table) rule.MasterTable {
	isForeignEngine := b.scope.Job.Databases[db].Engine != b.scope.Job.Databases[b.scope.Name].Engine
	return rule.MasterTable{DB: reader, Table: table, IsForeignEngine: isForeignEngine}
}

func (b *builder) addMirrors(pipeline *Pipeline) {
	for _, master := range pipeline.Rule.ListMasters() {
		mirror := b.graph.FindTarget(master.Mirror.GetID())
		if mirror == nil {
			mirror = b.addMirror(master.Mirror)
		}
		pipeline.Mirrors = append(pipeline.Mirrors, mirror)
	}
}

func (b *builder) addMirror(mirror rule.Mirror) *Target {
	masterTable := mirror.GetMasterTable()
	t := &Target{
		Writer: mirror.NewPipe(),
		Capabilities: target.Capabilities{
			CommitsWithState:     true,
			AllowsParallelWrites: true,
			IsMirror:             true,
			BackfillStage:        target.MirrorStage,
		},
		ID:     mirror.GetID(),
		Name:   masterTable.String(),
		Kind:   KindMirror,
		Server: masterTable.DB,
		Mirror: mirror,
	}
	b.addTarget(t)
	watch := source.Watch{Table: masterTable, SeparatesTransactions: b.hasApproval}
	b.addWatch(watch, Feed{Target: t, Input: state.OwnInput})
	return t
}

func (b *builder) addLiveTable(pipeline *Pipeline) {
	originMarker := rand.Text()
	writer := pipeline.Writers.NewCorrector(originMarker)
	if pipeline.State.Phase == state.RollingBack {
		writer = pipeline.Writers.NewRollbackWriter(originMarker)
	}
	pipeline.Main = &Target{
		Writer:       writer,
		Capabilities: target.Capabilities{CommitsWithState: true, AllowsParallelWrites: true, IsLive: true},
		ID:           pipeline.State.ID,
		Name:         pipeline.Table().String(),
		Kind:         KindLiveTable,
		Pipeline:     pipeline,
		Server:       b.scope.Name,
		Tasks:        newTasks(pipeline),
	}
	b.addTarget(pipeline.Main)
	b.feedFromRule(pipeline.Main, originMarker)
}

func newTasks(pipeline *Pipeline) map[state.InputID]target.Task {
	applyRowEvents := func(ctx context.Context, events []schema.Key) (target.TaskResult, error) {
		return pipeline.History.ApplyRowEvents(ctx, pipeline.Table(), events)
	}
	tasks := map[state.InputID]target.Task{state.RowEventsInput: applyRowEvents}
	if pipeline.Postgres.Rule != nil {
		tasks[state.RepublishInput] = pipeline.NewRepublisher().Republish
	}
	return tasks
}

// feedFromRule feeds t with the changes of its pipeline's table and masters. Transactions that carry originMarker
// are skipped.
func (b *builder) feedFromRule(t *Target, originMarker string) {
	pipeline := t.Pipeline
	isRollingBack := pipeline.State.Phase == state.RollingBack
	t.DefinitionHash = config.HashStrings(pipeline.Rule.HashDefinition(), strconv.FormatBool(isRollingBack))
	t.Dependencies = pipeline.Mirrors
	for i, master := range pipeline.Rule.ListMasters() {
		mirror := pipeline.Mirrors[i]
		mirror.Forwards = append(mirror.Forwards, Feed{Target: t, Input: master.Input})
	}
	watch := source.Watch{Table: pipeline.Table(), OriginMarker: originMarker}
	b.addWatch(watch, Feed{Target: t, Input: state.OwnInput})
}

func addFollower(t, follower *Target) {
	t.Followers = append(t.Followers, follower)
	follower.Dependencies = []*Target{t}
}
