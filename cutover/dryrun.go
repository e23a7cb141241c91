package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// DryRun is what a cutover or a rollback would do in one business database.
type DryRun struct {
	DB     string        `json:"db"`
	Tables []DryRunTable `json:"tables"`
	// Statements is in the order of execution.
	Statements []pgswap.Statement `json:"statements"`
}

// DryRunTable describes one table, in its present phase.
type DryRunTable struct {
	Table string      `json:"table"`
	Phase state.Phase `json:"phase"`
	// Rows is set for an in_place table that the command would write.
	Rows *RowCounts `json:"rows,omitempty"`
}

// RowCounts counts the rows that an in_place cutover or rollback would update now, and those that it would reject.
type RowCounts struct {
	Changed  int64 `json:"changed"`
	Rejected int64 `json:"rejected"`
}

// DescribeCutover returns the statements of Run, or the refusal that Run would give before it verifies.
// It takes no lease and changes nothing, so a running stream continues. The result is zero on error.
func DescribeCutover(ctx context.Context, scope *plan.Scope, options Options) (DryRun, error) {
	if err := lifecycle.RunChecks(ctx, scope, preflightOptions); err != nil {
		return DryRun{}, err
	}
	return newOperation(commandCutover, scope, options).describeSteps(ctx)
}

// DescribeRollback is DescribeCutover for RollBack.
func DescribeRollback(ctx context.Context, scope *plan.Scope, options Options) (DryRun, error) {
	return newOperation(commandRollback, scope, options).describeSteps(ctx)
}

// describeSteps follows runStep.
func (o *operation) describeSteps(ctx context.Context) (DryRun, error) {
	graph, err := o.scope.BuildGraph(ctx)
	if err != nil {
		return DryRun{}, err
	}
	defer graph.Close()
	pipelines, err := o.listCheckedTables(graph)
	if err != nil {
		return DryRun{}, err
	}
	pending := o.command.filterPending(pipelines)
	groups, err := o.planGroups(ctx, pending)
	if err != nil {
		return DryRun{}, err
	}
	if err := o.checkSwaps(ctx, pending); err != nil {
		return DryRun{}, err
	}
	if o.command == commandCutover && len(pending) > 0 {
		if err := lifecycle.CheckNoHolds(ctx, o.scope, string(o.command)); err != nil {
			return DryRun{}, err
		}
	}
	verifiedTargets := o.listTargetsToVerify(graph, pending)
	if err := o.checkBackfilled(graph.ListUpstream(verifiedTargets...)); err != nil {
		return DryRun{}, err
	}

	report := &dryRunBuilder{operation: o, result: DryRun{DB: o.scope.Name}}
	report.addVerification(verifiedTargets)
	if err := report.addShadowTables(ctx, filterShadowed(pending)); err != nil {
		return DryRun{}, err
	}
	successors, err := report.addSuccessors(ctx, groups)
	if err != nil {
		return DryRun{}, err
	}
	if err := report.addSyncTriggers(ctx, graph, filterShadowed(pending)); err != nil {
		return DryRun{}, err
	}
	if err := report.addSwaps(ctx, groups, successors); err != nil {
		return DryRun{}, err
	}
	for _, pipeline := range graph.Pipelines {
		report.addStatements(pgswap.DescribePostSwapStatements(pipeline.State.PostSwapStatements)...)
	}
	for _, pipeline := range pipelines {
		if err := report.addTable(ctx, pipeline); err != nil {
			return DryRun{}, err
		}
	}
	return report.result, nil
}

// checkBackfilled gives the refusal with which verification starts. Until then, row counts would be wrong.
func (o *operation) checkBackfilled(targets []*plan.Target) error {
	index := slices.IndexFunc(targets, func(t *plan.Target) bool { return !t.State.IsBackfilled })
	if index < 0 {
		return nil
	}
	return errs.NewProblem(o.scope.Name, "Run onesource backfill.",
		"the backfill of %s is not complete", targets[index])
}

// dryRunBuilder collects the statements of a dry run.
type dryRunBuilder struct {
	operation *operation
	result    DryRun
}

func (b *dryRunBuilder) addStatements(statements ...pgswap.Statement) {
	b.result.Statements = append(b.result.Statements, statements...)
}

func (b *dryRunBuilder) addComment(format string, args ...any) {
	b.addStatements(pgswap.Statement{Comment: fmt.Sprintf(format, args...)})
}

func (b *dryRunBuilder) addVerification(targets []*plan.Target) {
	if len(targets) == 0 {
		return
	}
	b.addComment("Verify %s.\nDifferences or rejected rows can then block the %s. A dry run does not verify.",
		strings.Join(xslices.Map(targets, (*plan.Target).String), ", "), b.operation.command)
}

// addShadowTables follows prepareShadowTables.
func (b *dryRunBuilder) addShadowTables(ctx context.Context, pipelines []*plan.Pipeline) error {
	for _, pipeline := range pipelines {
		isSchemaInSync, err := pipeline.ShadowWriter.IsSchemaInSync(ctx)
		if err != nil {
			return err
		}
		if !isSchemaInSync {
			b.addComment("Give %s the present columns, constraints and indexes of %s.\n"+
				"The swap script can gain statements for them. Run onesource stream --until-caught-up to see those.",
				pipeline.Shadow, pipeline.Table())
		}
		b.addStatements(pgswap.DescribeAnalyze(pipeline.NewSwapPair()))
	}
	return nil
}

// addSuccessors follows buildSuccessors.
func (b *dryRunBuilder) addSuccessors(ctx context.Context, groups []swapGroup) ([]*pgswap.Successors, error) {
	planned, err := b.operation.planSuccessors(ctx, groups)
	if err != nil {
		return nil, err
	}
	for _, successors := range planned {
		statements, err := successors.Describe(ctx, &b.operation.budget)
		if err != nil {
			return nil, err
		}
		b.addStatements(statements...)
	}
	return planned, nil
}

// addSyncTriggers follows installSyncTriggers, and the wait for old snapshots.
func (b *dryRunBuilder) addSyncTriggers(ctx context.Context, graph *plan.Graph, pipelines []*plan.Pipeline) error {
	if len(pipelines) == 0 {
		return nil
	}
	if b.operation.command == commandCutover {
		b.addMirrorCopies(planMirrors(graph, pipelines), pipelines)
	}
	for _, pipeline := range pipelines {
		statements, err := pgswap.DescribeSyncTrigger(ctx, pipeline.NewSwapPair(), &b.operation.budget)
		if err != nil {
			return err
		}
		b.addStatements(statements...)
	}
	b.addStatements(pgswap.DescribeSnapshotWait(b.operation.scope.Postgres)...)
	return nil
}

func (b *dryRunBuilder) addMirrorCopies(mirrors mirrorPlan, pipelines []*plan.Pipeline) {
	for _, mirror := range mirrors.copied {
		b.addStatements(pgswap.Statement{
			Comment: fmt.Sprintf("Copy the mirror of %s under a random name, as other pipelines go on reading it.\n"+
				"The copy is dropped once the history is recorded.", mirror.Master.Table),
			SQL: strings.Join(mirror.RenderCopy(mirrors.tables[mirror.ID]), ";\n"),
		})
	}
	for _, pipeline := range pipelines {
		pipeline.Postgres.Rule.UseMirrorTables(mirrors.tables)
	}
}

func (b *dryRunBuilder) addSwaps(ctx context.Context, groups []swapGroup, successors []*pgswap.Successors) error {
	for i, group := range groups {
		script, err := b.operation.prepareScript(ctx, group, successors[i])
		if err != nil {
			return err
		}
		group[0].State.PostSwapStatements = script.PostSwapStatements
		statements, err := script.DescribeSwap(ctx, &b.operation.budget)
		if err != nil {
			return err
		}
		b.addStatements(statements...)
	}
	if len(groups) == 0 {
		return nil
	}
	if b.operation.command == commandCutover {
		b.addComment("Record the replaced values in the history, by a scan of each old table.")
	}
	b.addComment("If a table has logical subscribers, rewrite the rows that the swap changed, so that they get them.")
	return nil
}

// addTable lists a table, with the statements that no swap covers.
func (b *dryRunBuilder) addTable(ctx context.Context, pipeline *plan.Pipeline) error {
	table := DryRunTable{Table: pipeline.String(), Phase: pipeline.State.Phase}
	switch {
	case b.operation.command.findTransition(pipeline).action == actionNone:
		b.addComment("%s is already in phase %s.", pipeline, pipeline.State.Phase)
	case pipeline.Shadow == nil:
		rowCounts, err := b.addInPlaceUpdate(ctx, pipeline)
		if err != nil {
			return err
		}
		table.Rows = &rowCounts
	}
	b.result.Tables = append(b.result.Tables, table)
	return nil
}

// addInPlaceUpdate describes the writer that the live table has in its next phase.
func (b *dryRunBuilder) addInPlaceUpdate(ctx context.Context, pipeline *plan.Pipeline) (RowCounts, error) {
	verb := "Correct"
	writer := pipeline.Writers.NewCorrector("")
	if b.operation.command == commandRollback {
		if err := checkHistoryFormat(b.operation.scope, pipeline); err != nil {
			return RowCounts{}, err
		}
		verb = "Restore"
		writer = pipeline.Writers.NewRollbackWriter("")
	}
	counts, err := writer.CountChanges(ctx)
	if err != nil {
		return RowCounts{}, err
	}
	statements, err := writer.RenderCorrection(ctx)
	if err != nil {
		return RowCounts{}, err
	}
	if b.operation.command == commandCutover && pipeline.Postgres.Rule != nil {
		b.addComment("Add %s to the job's publication, unless it is there. ALTER PUBLICATION takes\n"+
			"SHARE UPDATE EXCLUSIVE, which blocks no read or write, and waits for a running VACUUM or index build.",
			pipeline.Table())
	}
	b.addComment("%s %d rows of %s in place, with no pause; %d more would be rejected.\n"+
		"The counts leave out the changes that the stream has yet to apply to the mirrors and the history.",
		verb, counts.ChangedCount, pipeline.Table(), counts.RejectedCount)
	for i, sql := range statements {
		b.addStatements(pgswap.Statement{
			Comment: fmt.Sprintf("Statement %d of %d for each batch of at most 1,000 rows.", i+1, len(statements)),
			SQL:     sql,
		})
	}
	return RowCounts{Changed: counts.ChangedCount, Rejected: counts.RejectedCount}, nil
}

// checkHistoryFormat refuses a dry run on state that no leader has migrated yet.
func checkHistoryFormat(scope *plan.Scope, pipeline *plan.Pipeline) error {
	if !scope.Store.NeedsMigration() {
		return nil
	}
	return errs.NewProblem(scope.Name, "Run onesource stream --until-caught-up to migrate it.",
		"a dry run cannot read the history of %s, which has an earlier release's format", pipeline.Table())
}
