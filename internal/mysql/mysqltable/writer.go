package mysqltable

import (
	"context"
	"sync/atomic"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

var _ rule.Writers = Pipeline{}

// Pipeline makes the writers of one live table.
type Pipeline struct {
	Rule    *Rule
	History History
	// SinceCutover selects every record that a rollback reverts.
	SinceCutover rule.Selection
}

// NewCorrector applies the rule.
func (p Pipeline) NewCorrector(originMarker string) rule.Writer {
	query := p.Rule.newQuery()
	c := &corrector{writer: p.newWriter(query, rule.KindCorrection, query.visitRows)}
	c.originMarker = originMarker
	return c
}

func (p Pipeline) newWriter(query rowQuery, kind rule.RecordKind, readRows readRowsFunc) *writer {
	return &writer{rule: p.Rule, history: p.History, query: query, kind: kind, readRows: readRows}
}

// readRowsFunc visits at least those selected rows that would be written or rejected, each once.
type readRowsFunc func(ctx context.Context, filter source.Filter, visit visitFunc) error

// writer gives rows of the live table their expected values, by updates that commit together with their history.
type writer struct {
	rule    *Rule
	history History
	// query has the columns that are written, and those that their values depend on.
	query    rowQuery
	kind     rule.RecordKind
	readRows readRowsFunc
	rowLimit rowLimit
	// originMarker, unless it is empty, names the savepoint by which the binlog reader skips a transaction.
	originMarker string
	// changesInputs is set once a trigger has changed what a row's correction depends on. No write is then skipped.
	changesInputs atomic.Bool
}

// SyncSchema does nothing, as the application defines the live table.
func (w *writer) SyncSchema(context.Context) error { return nil }

// ExpandKeys emits the keys of the rows that depend on the changed values of input.
func (w *writer) ExpandKeys(
	ctx context.Context, input state.InputID, changed []schema.Key, emit target.EmitFunc,
) error {
	return w.rule.ExpandKeys(ctx, input, changed, emit)
}

// Compare describes the stale rows of batch, other than those that are listed as rejected.
func (w *writer) Compare(ctx context.Context, batch target.Batch) ([]target.Difference, error) {
	var differences []target.Difference
	if len(batch.Keys) == 0 {
		return nil, nil
	}
	err := w.readRows(ctx, source.Filter{Values: batch.Keys}, func(row *expectedRow) error {
		if _, isRejected := batch.Rejected[row.key]; !isRejected && len(row.changes) > 0 {
			differences = append(differences, row.describeDifference(w.query.columns))
		}
		return nil
	})
	return differences, err
}

// corrector is the writer that applies the rule.
type corrector struct{ *writer }

// Scan emits the keys of the rows that differ from their expected values, or have a problem.
func (c *corrector) Scan(ctx context.Context, limits target.Limits, emit target.EmitFunc) error {
	_, err := c.rule.scanRows(ctx, limits, emit)
	return err
}

// ScanWithCoverage is Scan, and counts the matches in the same pass.
func (c *corrector) ScanWithCoverage(
	ctx context.Context, limits target.Limits, emit target.EmitFunc,
) ([]state.Coverage, error) {
	return c.rule.scanRows(ctx, limits, emit)
}

// CountChanges counts the rows that differ from their expected values, and those that have a problem.
func (c *corrector) CountChanges(ctx context.Context) (rule.ChangeCounts, error) {
	preview, err := c.rule.CountRows(ctx)
	return rule.ChangeCounts{
		ChangedCount: preview.Changed, RejectedCount: preview.Rejected, Columns: preview.Columns,
	}, err
}
