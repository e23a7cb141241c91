package pgtable

import (
	"context"

	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// coverageQuery classifies a row by which of its masters have a row for it.
type coverageQuery struct {
	masters []*Master
}

func newCoverageQuery(masters []*Master) *coverageQuery {
	if len(masters) == 0 {
		return nil
	}
	return &coverageQuery{masters: masters}
}

type coverageFields struct{ IsMatched, IsSkipped, HasNullCode string }

func (m *Master) buildCoverageFields() coverageFields {
	prefix := m.getParentPrefix()
	fields := coverageFields{IsMatched: m.buildIsMatched(), IsSkipped: "NOT b.onesource_in_scope"}
	if m.parent != nil {
		fields.IsSkipped = "NOT " + m.parent.buildIsMatched()
	}
	// A code that an expression cannot convert is unmatched, although the result is NULL.
	fields.HasNullCode = "num_nulls(" + postgres.JoinColumns(prefix, listInputColumns(m.parentColumns)) + ") > 0"
	if m.hasExpression() {
		fields.HasNullCode += " AND num_nulls(" + postgres.JoinColumns(prefix, listColumns(m.parentColumns)) + ") > 0"
	}
	return fields
}

// buildSQL returns an expression for a row's coverage code. It is NULL, and cheap, if every master matches.
func (q *coverageQuery) buildSQL() string {
	if q == nil {
		return nullText
	}
	return templates.RenderFragment("coverage_code", xslices.Map(q.masters, (*Master).buildCoverageFields))
}

func (e ExpectedRows) buildCoverageFields(filter postgres.Predicate) expectedFields {
	fields := e.buildFields(filter)
	fields.Coverage = e.coverage.buildSQL()
	return fields
}

func (q *coverageQuery) newCounter() *rule.CoverageCounter {
	if q == nil {
		return rule.NewCoverageCounter(nil)
	}
	return rule.NewCoverageCounter(xslices.Map(q.masters, func(master *Master) state.Coverage {
		return state.Coverage{Master: master.Mirror.Master.Table.String(), Match: master.formatMatch()}
	}))
}

// formatMatch returns the parent's side of the match, as the job file has it.
func (m *Master) formatMatch() string {
	return postgres.JoinList(m.parentColumns, func(side matchColumn) string { return side.text })
}

// MeasureCoverage counts the table's matches with the job's mirrors, in one query.
func (r *Rule) MeasureCoverage(ctx context.Context) ([]state.Coverage, error) {
	expected := r.BuildExpectedRows()
	return expected.countMatches(ctx, r.backend, expected.buildCoverageFields(matchAllRows))
}

func (e ExpectedRows) countMatches(
	ctx context.Context, executor postgres.Executor, fields expectedFields,
) ([]state.Coverage, error) {
	counter := e.coverage.newCounter()
	var total int64
	fields.From.Constraints = nil
	err := executor.QueryRows(ctx, templates.Render("coverage_count", fields), nil, func(row schema.Row) error {
		var rowCount int64
		err := parseIntegers(row, &rowCount)
		counter.AddRows(row[1], rowCount)
		total += rowCount
		return err
	})
	return counter.BuildCoverage(total), err
}
