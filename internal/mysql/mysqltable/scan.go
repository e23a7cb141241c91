package mysqltable

import (
	"context"
	"sync"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

func (r *Rule) newCoverageCounter() *rule.CoverageCounter {
	return rule.NewCoverageCounter(xslices.Map(r.masters, func(m *master) state.Coverage {
		match := mysql.JoinSQL(m.sides, func(side matchSide) string { return side.text })
		return state.Coverage{Master: m.getName(), Match: match}
	}))
}

// scanRows emits the keys of the rows that would be written or rejected, and counts the matches in the same pass.
func (r *Rule) scanRows(ctx context.Context, limits target.Limits, emit target.EmitFunc) ([]state.Coverage, error) {
	query := r.newQuery()
	query.selection = selectWithCoverage
	counter := r.newCoverageCounter()
	rowCount, err := r.runChunks(ctx, limits, func(ctx context.Context, filter source.Filter) error {
		collector := target.KeyCollector{Emit: emit}
		err := query.visitRows(ctx, filter, func(row *expectedRow) error {
			counter.AddRows(row.coverage, 1)
			if row.needsAttention() {
				collector.Add(row.key)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return collector.Flush()
	})
	return counter.BuildCoverage(rowCount), err
}

// MeasureCoverage counts the table's matches with the job's mirrors.
func (r *Rule) MeasureCoverage(ctx context.Context) ([]state.Coverage, error) {
	return r.scanRows(ctx, r.backend.getSerialLimits(), func([]schema.Key, state.Priority) error { return nil })
}

// changeCounter counts what would happen to rows. It is safe for concurrent use.
type changeCounter struct {
	mutex  sync.Mutex
	counts rule.ChangeCounts
}

func newChangeCounter(columns []schema.Column) *changeCounter {
	toCount := func(column schema.Column) rule.ColumnCount { return rule.ColumnCount{Column: column.Name} }
	return &changeCounter{counts: rule.ChangeCounts{Columns: xslices.Map(columns, toCount)}}
}

func (c *changeCounter) addRow(row *expectedRow) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if row.problem != "" {
		c.counts.RejectedCount++
	}
	if len(row.changes) > 0 {
		c.counts.ChangedCount++
	}
	for _, change := range row.changes {
		c.counts.Columns[change.columnIndex].Values++
	}
}

// rowScanner visits the rows that a query selects, and returns the number of rows that it has examined.
type rowScanner func(ctx context.Context, query rowQuery, visit visitFunc) (int64, error)

// newTableScanner reads the whole table, and predicts which rows the server will refuse.
// It calls visit concurrently, unless limits has one worker.
func newTableScanner(limits target.Limits) rowScanner {
	return func(ctx context.Context, query rowQuery, visit visitFunc) (int64, error) {
		visit, err := query.rejectViolations(ctx, visit)
		if err != nil {
			return 0, err
		}
		return query.rule.runChunks(ctx, limits, func(ctx context.Context, filter source.Filter) error {
			return query.visitRows(ctx, filter, visit)
		})
	}
}

// summarize returns a preview with no samples. It also passes each row to visit.
func (q rowQuery) summarize(ctx context.Context, scan rowScanner, visit func(*expectedRow)) (*rule.Preview, error) {
	q.selection = selectWithCoverage
	changes := newChangeCounter(q.columns)
	coverage := q.rule.newCoverageCounter()
	rowCount, err := scan(ctx, q, func(row *expectedRow) error {
		changes.addRow(row)
		coverage.AddRows(row.coverage, 1)
		visit(row)
		return nil
	})
	return &rule.Preview{
		Rows:     rowCount,
		Changed:  changes.counts.ChangedCount,
		Rejected: changes.counts.RejectedCount,
		Columns:  changes.counts.Columns,
		Coverage: coverage.BuildCoverage(rowCount),
		Samples:  []target.Difference{},
		Rejects:  []rule.RejectedSample{},
	}, err
}

// CountRows is a preview under the job's own mirrors, with no samples.
func (r *Rule) CountRows(ctx context.Context) (*rule.Preview, error) {
	return r.newQuery().summarize(ctx, newTableScanner(r.backend.Limits), func(*expectedRow) {})
}

// VisitRejected visits the rows that CountRows counts as rejected, in key order.
func (r *Rule) VisitRejected(ctx context.Context, visit func(key schema.Key, reason string) error) error {
	query := r.newQuery()
	query.isOrdered = true
	_, err := newTableScanner(r.backend.getSerialLimits())(ctx, query, func(row *expectedRow) error {
		if row.problem == "" {
			return nil
		}
		return visit(row.key, row.problem)
	})
	return err
}
