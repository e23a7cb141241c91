package pgtable

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// ExpectedRows is the expected-row query: what each row of Table should hold.
// Backfill, stream, verify, preview and cutover all run this one query, so they cannot disagree.
type ExpectedRows struct {
	Table   *schema.Table
	backend *pgstate.Backend
	from    fromFields
	// problem is SQL for the reason why a row must keep its values, or NULL.
	problem string
	// values holds the columns that the query may change.
	values []expectedValue
	// details is SQL that names the master rows and values which would change a row.
	details string
	// coverage is nil unless the query reads masters.
	coverage *coverageQuery
	// kind is the kind of the history records that a correction writes.
	kind rule.RecordKind
}

// expectedValue is SQL for what one column should hold.
type expectedValue struct {
	// Ordinal counts from 1, and numbers the value's aliases.
	Ordinal int
	Column  schema.Column
	SQL     string
	// Effective is the effective time of the history record, or NULL for the time of the write.
	Effective string
	// Master names the table that supplies the value, and MasterKey is the key of its row. Both are NULL for none.
	Master, MasterKey string
	// MasterChangeTime is when that row, or one that it is matched through, last changed in its mirror.
	MasterChangeTime string
	// isSupplied is true where a master has a value for the column.
	isSupplied string
}

// fromFields are the fields of sql/expected_from.sql.
type fromFields struct {
	Table string
	// Scope is the pipeline's where, over the table's own columns.
	Scope string
	// Expressions holds the business table's sides of matches, each with its alias.
	Expressions []string
	Masters     []masterJoin
	History     *historyJoin
	Constraints *constraintJoin
}

// expectedFields are the fields of sql/expected_rows.sql, which every statement that includes it embeds.
type expectedFields struct {
	Table *schema.Table
	From  fromFields
	// SelectList holds the expected value of every column, under the column's name.
	SelectList string
	Values     []expectedValue
	Problem    string
	// IsChanged is true of a row that differs from its expected values.
	IsChanged string
	Filter    postgres.Predicate
	// Coverage is empty unless the statement counts matches. See coverageQuery.
	Coverage string
}

const (
	nullText        = "NULL::text"
	noProblem       = nullText
	noEffectiveTime = "NULL::timestamptz"
)

// Each statement builds hash tables of the mirrors, so chunks are large.
const (
	maxChunkRows = 500_000
	// maxRowsInFlight bounds the chunks of all workers together, which logical decoding holds in memory.
	maxRowsInFlight = 1_000_000
)

// NewUnchangedRows returns the query that expects each row of table as it is.
func NewUnchangedRows(backend *pgstate.Backend, table *schema.Table) ExpectedRows {
	return ExpectedRows{
		Table:   table,
		backend: backend,
		from:    fromFields{Table: table.SQL, Scope: "true"},
		problem: noProblem,
	}
}

func matchAllRows(string) string { return "true" }

func (e ExpectedRows) buildFields(filter postgres.Predicate) expectedFields {
	return expectedFields{
		Table:      e.Table,
		From:       e.from,
		SelectList: e.buildSelectList(),
		Values:     e.values,
		Problem:    e.problem,
		IsChanged:  e.buildChangeCondition(),
		Filter:     filter,
	}
}

func (e ExpectedRows) getExpression(column schema.Column) string {
	for _, value := range e.values {
		if value.Column.Name == column.Name {
			return value.SQL
		}
	}
	return "b." + column.SQL
}

func (e ExpectedRows) buildSelectList() string {
	items := xslices.Map(e.Table.Columns, func(column schema.Column) string {
		return e.getExpression(column) + " AS " + column.SQL
	})
	return strings.Join(items, ",\n       ")
}

func (e ExpectedRows) listChangedColumns() []schema.Column {
	return xslices.Map(e.values, func(value expectedValue) schema.Column { return value.Column })
}

func (e ExpectedRows) buildChangeCondition() string {
	return postgres.BuildRowsDiffer(e.listChangedColumns(), e.getExpression, postgres.QualifyColumns("b."))
}

// buildCoalesce returns SQL for the first of problems that is not NULL.
func buildCoalesce(problems []string) string {
	problems = slices.DeleteFunc(slices.Clone(problems), func(problem string) bool { return problem == noProblem })
	switch len(problems) {
	case 0:
		return noProblem
	case 1:
		return problems[0]
	}
	return "coalesce(" + strings.Join(problems, ", ") + ")"
}

// BuildQuery returns the query for all rows, with the table's columns and onesource_problem.
func (e ExpectedRows) BuildQuery() string {
	return templates.RenderFragment("expected_rows", e.buildFields(matchAllRows))
}

// PlanChunks splits the table into key ranges for a backfill.
func (e ExpectedRows) PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return limits.PlanCoarseChunks(ctx, e.backend.DB, e.Table, min(maxRowsInFlight/limits.Workers, maxChunkRows))
}

// ReadRows visits the expected rows, with generated columns recomputed. It passes each row that fails to onFailure.
func (e ExpectedRows) ReadRows(
	ctx context.Context, filter source.Filter, visit func(schema.Row) error, onFailure func(schema.Key, *errs.RowError),
) error {
	readRows := func(filter source.Filter) error {
		var args postgres.Args
		query := templates.Render("expected_read", e.buildFields(args.MatchFilter(e.Table.Key, filter)))
		return e.backend.QueryRows(ctx, query, args, visit)
	}
	return source.ReadIsolatingErrors(ctx, e.backend.DB, e.Table, filter, readRows, onFailure)
}

// scanKeys runs buildQuery's query on each chunk of the table, and emits the keys of the rows that differ.
// The query returns whether a row differs, its coverage code and its key, for each row that differs or has a code.
func (e ExpectedRows) scanKeys(
	ctx context.Context, limits target.Limits, emit target.EmitFunc, buildQuery func(expectedFields) string,
) ([]state.Coverage, error) {
	plan, err := limits.PlanCoarseChunks(ctx, e.backend.DB, e.Table, maxChunkRows)
	if err != nil {
		return nil, err
	}
	counter := e.coverage.newCounter()
	err = limits.RunChunks(ctx, plan, func(ctx context.Context, _ int, keyRange schema.KeyRange) error {
		var args postgres.Args
		query := buildQuery(e.buildCoverageFields(args.MatchFilter(e.Table.Key, source.Filter{KeyRange: keyRange})))
		collector := target.KeyCollector{Emit: emit}
		err := e.backend.QueryRows(ctx, query, args, func(row schema.Row) error {
			counter.AddRows(row[1], 1)
			if isTrue(row[0]) {
				collector.Add(schema.EncodeKey(row[2:]))
			}
			return nil
		})
		if err != nil {
			return err
		}
		return collector.Flush()
	})
	return counter.BuildCoverage(plan.RowCount), err
}

// CountChanges counts the rows that differ from their expected values, and those that have a problem.
// It runs one query, which takes no row lock and writes nothing.
func (e ExpectedRows) CountChanges(ctx context.Context) (rule.ChangeCounts, error) {
	counts := rule.ChangeCounts{Columns: make([]rule.ColumnCount, len(e.values))}
	destinations := []*int64{&counts.ChangedCount, &counts.RejectedCount}
	for i, value := range e.values {
		counts.Columns[i].Column = value.Column.Name
		destinations = append(destinations, &counts.Columns[i].Values)
	}
	query := templates.Render("expected_count_changes", e.buildFields(matchAllRows))
	parseCounts := func(row schema.Row) error { return parseIntegers(row, destinations...) }
	err := e.backend.QueryRows(ctx, query, nil, parseCounts)
	return counts, err
}
