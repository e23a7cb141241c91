package plan

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/poll"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// builder makes one graph. It reads catalogs, and changes nothing.
type builder struct {
	scope *Scope
	graph *Graph
	// isProposal is set if selected pipelines take their definitions from the job file.
	isProposal bool
	// hasApproval is set if the state limits master changes.
	hasApproval bool
	tables      map[config.TableRef]*describedTable
	// outages holds the databases that could not be reached, so that each costs at most one timeout.
	outages []*errs.UnreachableError
	// lockTimeout is how long a pipeline may wait for a table's lock before it is stopped. Zero is no limit.
	lockTimeout time.Duration
}

// No pipeline runs until the service's graph is complete. So locked tables together may delay it only briefly.
const (
	firstLockTimeout = 500 * time.Millisecond
	laterLockTimeout = 10 * time.Millisecond
)

// BuildGraph resolves the applied definitions. A pipeline that cannot be resolved is stopped, with its error.
func (s *Scope) BuildGraph(ctx context.Context) (*Graph, error) {
	b := &builder{scope: s}
	return b.build(ctx)
}

// BuildServiceGraph is BuildGraph, but stops a pipeline instead of waiting for it: if one of its tables is locked, or
// it reads a database of outages, which is not contacted.
func (s *Scope) BuildServiceGraph(ctx context.Context, outages []*errs.UnreachableError) (*Graph, error) {
	b := &builder{scope: s, outages: slices.Clone(outages), lockTimeout: firstLockTimeout}
	return b.build(ctx)
}

// BuildProposedGraph returns the graph as it would be if the selected definitions of the job file were applied.
func (s *Scope) BuildProposedGraph(ctx context.Context) (*Graph, error) {
	b := &builder{scope: s, isProposal: true}
	return b.build(ctx)
}

func (b *builder) build(ctx context.Context) (*Graph, error) {
	stored, err := b.scope.LoadState(ctx)
	if err != nil {
		return nil, err
	}
	b.graph = &Graph{Scope: b.scope, InstanceID: stored.InstanceID, configured: stored.Configured}
	b.tables = map[config.TableRef]*describedTable{}
	if stored.InstanceID != "" {
		b.graph.StoredTargets, err = b.scope.Store.ListTargets(ctx)
		if err != nil {
			return nil, err
		}
		approval, err := b.scope.Store.ReadApproval(ctx)
		if err != nil {
			return nil, err
		}
		b.hasApproval = approval.IsEnabled()
	}
	b.graph.Pipelines = b.listPipelines(ctx, stored)
	if err := b.graph.markPaused(ctx); err != nil {
		return nil, err
	}
	for _, pipeline := range b.graph.Pipelines {
		pipeline.Err = b.addPipeline(postgres.WithLockTimeout(ctx, b.lockTimeout), pipeline)
		if postgres.GetSQLState(pipeline.Err) == postgres.LockNotAvailable {
			b.lockTimeout = laterLockTimeout
			pipeline.Err = errs.NewProblem(b.scope.Name, "It resumes when that transaction ends.",
				"another transaction has locked a table of %s", pipeline)
		}
		if ctx.Err() != nil {
			return nil, errors.Join(pipeline.Err, context.Cause(ctx))
		}
	}
	return b.graph, b.addReviews(ctx)
}

func (b *builder) listPipelines(ctx context.Context, stored StoredState) []*Pipeline {
	var pipelines []*Pipeline
	for _, configured := range stored.Configured {
		storedPipeline, isStored := stored.FindPipeline(configured.ID)
		pipeline := &Pipeline{State: storedPipeline, IsSelected: b.scope.IsSelected(configured.Definition)}
		if b.isProposal && pipeline.IsSelected {
			pipeline.State.ID = configured.ID
			pipeline.Err = b.scope.proposeDefinition(ctx, &pipeline.State, configured.Definition)
		} else if !isStored {
			continue
		}
		pipelines = append(pipelines, pipeline)
	}
	for _, storedPipeline := range stored.Pipelines {
		if _, isConfigured := stored.FindConfigured(storedPipeline.ID); !isConfigured {
			pipelines = append(pipelines, &Pipeline{State: storedPipeline, IsAbsent: true})
		}
	}
	return pipelines
}

func (b *builder) addPipeline(ctx context.Context, pipeline *Pipeline) error {
	// The sources of a stopped pipeline are read too, so that their servers need not retain WAL or binlog.
	var sourceErrs []error
	for _, db := range ListDatabases(pipeline.State.Definition) {
		sourceErrs = append(sourceErrs, b.addSource(db))
	}
	if err := b.checkPolledBusinessTable(pipeline.State.Definition.Table); err != nil {
		return err
	}
	// A table's row events must be queued even if a master's database is missing. describeOnce then stops the pipeline.
	if pipeline.Err == nil && pipeline.State.Definition.Table != nil {
		return b.addTablePipeline(ctx, pipeline)
	}
	if err := errors.Join(pipeline.Err, errors.Join(sourceErrs...)); err != nil {
		return err
	}
	return b.addDocumentPipeline(ctx, pipeline)
}

func (b *builder) addSource(db string) error {
	if b.graph.findSource(db) != nil {
		return nil
	}
	changes, err := b.scope.NewChangeSource(db, b.graph.InstanceID)
	if err != nil {
		return err
	}
	b.graph.Sources = append(b.graph.Sources, &Source{DB: db, Changes: changes})
	return nil
}

func (b *builder) addWatch(watch source.Watch, feed Feed) {
	src := b.graph.findSource(watch.Table.DB)
	if poller, isPolled := src.Changes.(*poll.Source); isPolled {
		b.addPolledWatch(poller, len(src.Watches), watch, feed)
	}
	src.Watches = append(src.Watches, watch)
	src.Feeds = append(src.Feeds, feed)
	for _, described := range b.tables {
		if described.table == watch.Table && !slices.Contains(src.tables, described) {
			src.tables = append(src.tables, described)
		}
	}
}

func (b *builder) addTarget(t *Target) {
	t.State = b.findTargetState(t.ID)
	b.graph.Targets = append(b.graph.Targets, t)
	if t.Pipeline != nil {
		t.Pipeline.Targets = append(t.Pipeline.Targets, t)
	}
}

func (b *builder) findTargetState(id string) state.Target {
	for _, stored := range b.graph.StoredTargets {
		if stored.ID == id {
			return stored
		}
	}
	return state.Target{}
}

type describeFunc func(context.Context, source.Reader) (*schema.Table, error)

// describeOnce calls describe only for the first pipeline that asks for ref.
func (b *builder) describeOnce(
	ctx context.Context, pipeline *Pipeline, ref config.TableRef, describe describeFunc,
) (*describedTable, error) {
	described, ok := b.tables[ref]
	if !ok {
		if err := b.addSource(ref.DB); err != nil {
			return nil, err
		}
		for _, outage := range b.outages {
			if outage.DB == ref.DB {
				return nil, outage
			}
		}
		reader, err := b.openReader(ref.DB)
		if err != nil {
			return nil, err
		}
		described = &describedTable{reader: reader}
		described.describe = func(ctx context.Context) (*schema.Table, error) {
			table, err := describe(ctx, reader)
			if err != nil {
				return nil, err
			}
			return table, b.checkPublishable(ctx, table)
		}
		described.table, err = described.describe(ctx)
		if outage, ok := errors.AsType[*errs.UnreachableError](err); ok {
			b.outages = append(b.outages, outage)
		}
		if err != nil {
			return nil, err
		}
		b.tables[ref] = described
	}
	if pipeline.IsSelected && !slices.Contains(b.graph.SelectedTables, described.table) {
		b.graph.SelectedTables = append(b.graph.SelectedTables, described.table)
	}
	return described, nil
}

// checkPublishable stops only the pipelines that read table. For a proposal, the preflight checks report it.
func (b *builder) checkPublishable(ctx context.Context, table *schema.Table) error {
	publisher, ok := b.graph.findSource(table.DB).Changes.(source.Publisher)
	if !ok || b.isProposal {
		return nil
	}
	return publisher.CheckPublishable(ctx, table)
}

// describeByName describes a table that the job file names.
func (b *builder) describeByName(ctx context.Context, pipeline *Pipeline, db, name string) (*describedTable, error) {
	return b.describeSourceTable(ctx, pipeline, pipeline.State.Definition.FindSourceTable(db, name))
}

func (b *builder) describeSourceTable(
	ctx context.Context, pipeline *Pipeline, table config.SourceTable,
) (*describedTable, error) {
	describe := func(ctx context.Context, reader source.Reader) (*schema.Table, error) {
		return b.describeTable(ctx, reader, table)
	}
	ref := table.TableRef
	// Two pipelines may give one table different keys.
	if !table.IsZero() {
		ref.Table += "\x00" + config.HashStrings(append([]string{table.UpdatedAt}, table.Key...)...)
	}
	return b.describeOnce(ctx, pipeline, ref, describe)
}

// resolveRedirect returns the live table's name if a redirect has retired the table name, which may be dropped by now.
func (b *builder) resolveRedirect(db, name string) string {
	for _, pipeline := range b.graph.Pipelines {
		if db != b.scope.Name || !isRedirected(pipeline.State) {
			continue
		}
		names := pipeline.State.Names
		configuredName := pipeline.State.Definition.Table.Table
		if strings.EqualFold(name, configuredName) || strings.EqualFold(name, names.Schema+"."+names.Table) {
			return names.Schema + "." + names.Shadow
		}
	}
	return name
}
