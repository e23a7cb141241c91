package cutover

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

const lockLogInterval = 5 * time.Second

// UndoOptions selects the history records that an undo reverts.
type UndoOptions struct {
	Since time.Time
	// Until is zero for no end.
	Until time.Time
	// Columns is empty for all columns. Each must be one that a master has owned in a selected table.
	Columns []string
}

// UndoResult is the outcome of an undo in one table.
type UndoResult struct {
	Table    string `json:"table"`
	Restored int    `json:"restored"`
	// Rejected counts the rows that no longer accept their earlier value. Cause describes one of them.
	Rejected int    `json:"rejected"`
	Cause    string `json:"cause,omitempty"`
	// Columns is set only by a dry run.
	Columns []rule.ColumnCount `json:"columns,omitempty"`
}

func (r *UndoResult) addBatch(batch target.ApplyResult) {
	r.Restored += batch.CorrectedCount
	r.Rejected += len(batch.Rejected)
	for _, row := range batch.Rejected {
		r.Cause = "row " + string(row.Key) + ": " + row.Reason
	}
}

// Undo restores the values that onesource has replaced since a time, wherever no master supplies a value now and the
// row still holds what onesource wrote. It returns a result for each table that it has reached.
func Undo(ctx context.Context, scope *plan.Scope, options UndoOptions) ([]UndoResult, error) {
	return undoCommand.Execute(ctx, scope, options)
}

// DescribeUndo counts what Undo would restore under the mirrors as they are now. It takes no lease,
// and changes nothing.
func DescribeUndo(ctx context.Context, scope *plan.Scope, options UndoOptions) ([]UndoResult, error) {
	graph, err := scope.BuildGraph(ctx)
	if err != nil {
		return nil, err
	}
	defer graph.Close()
	pipelines, err := commandUndo.listAllowedTables(graph)
	if err != nil {
		return nil, err
	}
	var results []UndoResult
	for _, pipeline := range pipelines {
		if err := checkHistoryFormat(scope, pipeline); err != nil {
			return nil, err
		}
		counts, err := options.newWriter(pipeline).CountChanges(ctx)
		if err != nil {
			return results, err
		}
		results = append(results, UndoResult{
			Table:    pipeline.String(),
			Restored: int(counts.ChangedCount),
			Rejected: int(counts.RejectedCount),
			Columns:  counts.Columns,
		})
	}
	return results, nil
}

// CheckColumns refuses each of the options' columns that no master has owned in a selected table of scopes.
func (o UndoOptions) CheckColumns(ctx context.Context, scopes []*plan.Scope) error {
	if len(o.Columns) == 0 {
		return nil
	}
	var owned []string
	for _, scope := range scopes {
		stored, err := scope.LoadState(ctx)
		if err != nil {
			return err
		}
		for _, pipeline := range stored.Pipelines {
			if scope.IsSelected(pipeline.Definition) {
				owned = append(owned, pipeline.OwnedColumns...)
			}
		}
	}
	slices.Sort(owned)
	var problems []error
	for _, name := range o.Columns {
		if len(findColumns(owned, []string{name})) == 0 {
			hint := "Name one of these: " + strings.Join(slices.Compact(slices.Clone(owned)), ", ") + "."
			problems = append(problems, errs.NewProblem("", hint, "--column: no master has set a column %q", name))
		}
	}
	return errors.Join(problems...)
}

// findColumns returns the elements of owned that names has: exactly, or else ignoring case.
func findColumns(owned, names []string) []string {
	return slices.DeleteFunc(slices.Clone(owned), func(column string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			return name == column || (strings.EqualFold(name, column) && !slices.Contains(owned, name))
		})
	})
}

func (o UndoOptions) newWriter(pipeline *plan.Pipeline) rule.Writer {
	selection := rule.Selection{Columns: pipeline.State.OwnedColumns}
	// Records that precede the cutover belong to an earlier one, which was rolled back.
	selection.Since = max(o.Since.UnixMicro(), pipeline.State.CutoverTime)
	if !o.Until.IsZero() {
		selection.Until = o.Until.UnixMicro()
	}
	if len(o.Columns) > 0 {
		selection.Columns = findColumns(selection.Columns, o.Columns)
	}
	return pipeline.Writers.NewUndoWriter(selection)
}

func undoTables(ctx context.Context, leader *engine.Leader, options UndoOptions) ([]UndoResult, error) {
	var results []UndoResult
	err := leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		results = nil
		pipelines, err := commandUndo.listAllowedTables(runner.Graph)
		if err != nil {
			return engine.Done, err
		}
		runner.Start()
		for _, pipeline := range pipelines {
			// The master's repaired values must reach the table first.
			if err := runner.Converge(ctx, []*plan.Target{pipeline.Main}); err != nil {
				return engine.Done, err
			}
			result, err := undoTable(ctx, leader.Scope, pipeline, options)
			results = append(results, result)
			if err != nil {
				return engine.Done, err
			}
		}
		return engine.Done, nil
	})
	return results, err
}

// undoTable may write concurrently with the table's worker, as both write a row only if it is as they read it.
func undoTable(
	ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline, options UndoOptions,
) (UndoResult, error) {
	writer := options.newWriter(pipeline)

	result := UndoResult{Table: pipeline.String()}
	var resultMutex sync.Mutex
	restoreRows := func(keys []schema.Key, _ state.Priority) error {
		// Rows that the application has locked are retried.
		logTime := time.Now().Add(lockLogInterval)
		return retry.Poll(ctx, time.Second, func() (bool, error) {
			batch, err := writer.Apply(ctx, target.Batch{Keys: keys})
			if batch.CorrectedCount > 0 {
				scope.MarkChanged(ctx)
			}
			if len(batch.LockedKeys) > 0 && time.Now().After(logTime) {
				logTime = time.Now().Add(lockLogInterval)
				logLockedRows(ctx, scope, pipeline, len(batch.LockedKeys))
			}
			resultMutex.Lock()
			defer resultMutex.Unlock()
			result.addBatch(batch)
			keys = batch.LockedKeys
			return len(keys) == 0, err
		})
	}
	err := writer.Scan(ctx, scope.NewLimits("undo "+pipeline.String()), restoreRows)
	return result, err
}

func logLockedRows(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline, rowCount int) {
	blockers := "unknown"
	if inspector, ok := scope.GetTableCatalog().(source.RowLockInspector); ok {
		var err error
		blockers, err = inspector.DescribeRowLockers(ctx, pipeline.Table())
		if err != nil {
			blockers = err.Error()
		}
	}
	slog.WarnContext(ctx, "undo is waiting for rows that the application has locked",
		"pipeline", pipeline.String(), "rows", rowCount, "blockers", blockers)
}
