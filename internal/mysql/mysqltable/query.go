package mysqltable

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// rowQuery reads rows of the business table together with what the rule expects of them.
// Backfill, stream, verify, preview and undo all run this one query, so they cannot disagree.
type rowQuery struct {
	rule    *Rule
	session mysql.Session
	// temporaryMirrors is nil to read the job's mirrors.
	temporaryMirrors map[*master]mirrorTables
	// columns holds the business columns whose values are returned, first those of the rule's assignments.
	columns   []schema.Column
	selection rowSelection
	isOrdered bool
	// valueRows, unless it is empty, is a mysql.BuildValueRows that the condition refers to.
	valueRows string
}

// rowSelection says which rows a query returns.
type rowSelection int

const (
	// selectDiffering returns a superset of the rows that would change or be rejected.
	selectDiffering rowSelection = iota
	// selectWithCoverage adds the rows that lack a master.
	selectWithCoverage
	selectAll
)

// mirrorTables names a mirror's table, and others with the same keys and match values. A query may name a temporary
// table only once.
type mirrorTables struct{ rows, earlierMatches, laterMatches, laterMatchesAgain string }

func (r *Rule) newQuery() rowQuery {
	return rowQuery{rule: r, session: r.backend.DB.Session(), columns: r.ListOwnedColumns(), selection: selectDiffering}
}

func (q rowQuery) getMirrorTables(m *master) mirrorTables {
	if q.temporaryMirrors != nil {
		return q.temporaryMirrors[m]
	}
	table := m.mirror.qualifyTable()
	return mirrorTables{rows: table, earlierMatches: table, laterMatches: table, laterMatchesAgain: table}
}

// fromFields are the fields of sql/from_mirrors.sql.
type fromFields struct {
	Table     string
	Joins     []joinFields
	ValueRows string
	Condition string
}

type joinFields struct {
	Mirror, Alias, Index, Condition string
	// EarlierMatch is empty if at most one row can match.
	EarlierMatch string
}

type selectFields struct {
	SelectList string
	From       fromFields
	// Reasons holds the conditions of which a row must meet one. It is empty to select all rows.
	Reasons []string
	OrderBy string
}

type otherMatchFields struct{ Mirror, Alias, Match, Operator string }

// buildOtherMatch returns a subquery for the key of another matching row of mirror, before or after the joined one.
func (m *master) buildOtherMatch(mirror, operator string) string {
	const alias = "onesource_other"
	fields := otherMatchFields{Mirror: mirror, Alias: m.alias, Match: m.buildMatch(alias), Operator: operator}
	return templates.RenderFragment("other_match", fields)
}

func (q rowQuery) buildFrom(condition string) fromFields {
	from := fromFields{Table: q.rule.table.SQL, ValueRows: q.valueRows, Condition: condition}
	for _, m := range q.rule.masters {
		tables := q.getMirrorTables(m)
		join := joinFields{Mirror: tables.rows, Alias: m.alias, Index: m.mirror.getMatchIndex()}
		join.Condition = m.buildMatch(m.alias)
		if m.parent == nil {
			join.Condition = q.rule.scope + " AND " + join.Condition
		}
		if !m.mirror.isMatchUnique() {
			join.EarlierMatch = m.buildOtherMatch(tables.earlierMatches, "<")
		}
		from.Joins = append(from.Joins, join)
	}
	return from
}

func (m *master) buildIsMatched() string { return m.qualify(keyColumn) + " IS NOT NULL" }

type coverageFields struct{ IsMatched, IsSkipped, HasNullCode string }

func (r *Rule) buildCoverageCode(m *master) string {
	buildHasNull := func(columns []schema.Column) string {
		conditions := xslices.Map(columns, func(column schema.Column) string { return column.SQL + " IS NULL" })
		return "(" + cmp.Or(strings.Join(conditions, " OR "), "false") + ")"
	}
	fields := coverageFields{IsMatched: m.buildIsMatched(), IsSkipped: "NOT " + r.scope}
	if m.parent != nil {
		fields.IsSkipped = m.parent.qualify(keyColumn) + " IS NULL"
	}
	// A code that cannot be converted is unmatched, although its side is NULL.
	fields.HasNullCode = buildHasNull(listSideInputs(m.sides)) + " AND " + buildHasNull(listSideColumns(m.sides))
	return templates.RenderFragment("coverage_code", fields)
}

func (a assignment) getMirrorValue() string { return a.master.qualify(formatValueColumn(a.valueIndex)) }

func (a assignment) buildIsSupplied() string {
	return rule.BuildIsSupplied(a.master.onNull, a.master.buildIsMatched(), a.getMirrorValue())
}

// buildDiffers is false only if the column has its expected value.
func (a assignment) buildDiffers() string {
	ownText := buildOwnText(a.column, a.source)
	expected := rule.Value{Applies: a.buildIsSupplied(), MasterValue: a.getMirrorValue(), BusinessValue: ownText}
	return "NOT (" + expected.BuildSQL() + " <=> " + ownText + ")"
}

// listImageColumns returns all of a row that its expected values depend on.
func (q rowQuery) listImageColumns() []schema.Column {
	columns := slices.Clone(q.columns)
	for _, side := range q.rule.listBusinessSides() {
		columns = append(columns, schema.Column{SQL: side.column.SQL})
	}
	return append(columns, schema.Column{SQL: q.rule.scope})
}

// buildSelect also returns the query's columns, in the order that decodeRow reads them.
func (q rowQuery) buildSelect(condition string) (string, []schema.Column) {
	r := q.rule
	var expressions, reasons []string
	for _, m := range r.masters {
		laterMatch := "NULL"
		if !m.mirror.isMatchUnique() {
			tables := q.getMirrorTables(m)
			laterMatch = "(" + m.buildOtherMatch(tables.laterMatches, ">") + " LIMIT 1)"
			reasons = append(reasons, "EXISTS ("+m.buildOtherMatch(tables.laterMatchesAgain, ">")+")")
		}
		if q.selection == selectWithCoverage {
			reasons = append(reasons, m.qualify(keyColumn)+" IS NULL")
		}
		expressions = append(expressions,
			r.buildCoverageCode(m), m.qualify(keyColumn), laterMatch, m.qualify(changeTimeColumn))
	}
	for _, a := range r.assignments {
		reasons = append(reasons, a.buildDiffers())
		expressions = append(expressions,
			a.buildIsSupplied(), a.buildDiffers(), a.buildCharsetCode(), a.getMirrorValue())
	}
	if q.valueRows != "" {
		expressions = append(expressions, mysql.ValueIndexAlias)
	}
	toColumn := func(sql string) schema.Column { return schema.Column{SQL: sql} }
	columns := slices.Concat(r.table.Key, q.listImageColumns(), xslices.Map(expressions, toColumn))
	fields := selectFields{SelectList: mysql.BuildSelectList(columns), From: q.buildFrom(condition)}
	if q.selection != selectAll {
		fields.Reasons = reasons
	}
	if q.isOrdered {
		fields.OrderBy = mysql.JoinColumns(r.table.Key)
	}
	return templates.Render("select_rows", fields), columns
}

// visitFunc receives a row that it may keep.
type visitFunc = func(*expectedRow) error

func (q rowQuery) visitWhere(ctx context.Context, condition string, visit visitFunc) error {
	query, columns := q.buildSelect(condition)
	imageWidth := len(q.listImageColumns())
	return q.session.VisitColumns(ctx, query, q.rule.table, columns, func(values schema.Row) error {
		return visit(q.rule.decodeRow(values.Clone(), imageWidth))
	})
}

// visitRows visits each selected row once. A row on which the job file's SQL fails has that error as its problem.
func (q rowQuery) visitRows(ctx context.Context, filter source.Filter, visit visitFunc) error {
	isVisited := map[schema.Key]bool{}
	visitOnce := func(row *expectedRow) error {
		if isVisited[row.key] {
			return nil
		}
		isVisited[row.key] = true
		return visit(row)
	}
	read := func(filter source.Filter) error {
		for _, condition := range mysql.BuildKeyConditions(q.rule.table.Key, filter) {
			if err := q.visitWhere(ctx, condition, visitOnce); err != nil {
				return err
			}
		}
		return nil
	}
	var failed []*expectedRow
	addFailure := func(key schema.Key, rowErr *errs.RowError) {
		failed = append(failed, &expectedRow{key: key, problem: rowErr.Reason})
	}
	if err := source.ReadIsolatingErrors(ctx, q.rule.backend.DB, q.rule.table, filter, read, addFailure); err != nil {
		return err
	}
	for _, row := range failed {
		if err := visitOnce(row); err != nil {
			return err
		}
	}
	return nil
}
