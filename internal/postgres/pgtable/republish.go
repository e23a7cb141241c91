package pgtable

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// Republisher sends the values that a swap changed to the table's logical subscribers. A swap writes no row of the
// published table, so each such row is updated with its own values, and with no trigger firing.
type Republisher struct {
	Backend *pgstate.Backend
	Table   *schema.Table
	// Columns holds the columns that a swap may have changed.
	Columns []schema.Column

	rowLimit rowLimit
}

type republishFields struct {
	Table   *schema.Table
	Columns []schema.Column
	Filter  postgres.Predicate
}

type republishScanFields struct {
	republishFields
	RetiredTable string
}

type republishSetupFields struct {
	Table         *schema.Table
	TimeoutMillis int64
}

func (r *Republisher) buildFields(filter postgres.Predicate) republishFields {
	return republishFields{Table: r.Table, Columns: r.Columns, Filter: filter}
}

// HasSubscribers reports whether a logical replication slot other than the job's may receive the table's changes.
func (r *Republisher) HasSubscribers(ctx context.Context) (bool, error) {
	query := renderQuery("republish_find_subscribers")
	found, err := postgres.QueryValue(ctx, r.Backend, query, r.Backend.Prefix+"_", r.Table.Schema, r.Table.Name)
	return found != "", err
}

// FindChangedKeys emits the keys of the rows that differ in Columns from retired.
// If DDL has changed the key or one of Columns since the swap, it emits every key.
func (r *Republisher) FindChangedKeys(
	ctx context.Context, retired *schema.Table, limits target.Limits, emit target.EmitFunc,
) error {
	var retiredTable string
	if HasColumns(retired, slices.Concat(r.Table.Key, r.Columns)) {
		retiredTable = retired.SQL
	}
	buildQuery := func(expected expectedFields) string {
		fields := republishScanFields{republishFields: r.buildFields(expected.Filter), RetiredTable: retiredTable}
		return templates.Render("republish_scan", fields)
	}
	_, err := NewUnchangedRows(r.Backend, r.Table).scanKeys(ctx, limits, emit, buildQuery)
	return err
}

// Republish rewrites the rows with keys, and returns those that are locked. It is a target.Task.
func (r *Republisher) Republish(ctx context.Context, keys []schema.Key) (target.TaskResult, error) {
	var result target.TaskResult
	if len(r.Columns) == 0 {
		return result, nil
	}
	for len(keys) > 0 {
		count := min(len(keys), r.rowLimit.getLimit())
		start := time.Now()
		rewrite := func(keys []schema.Key) error {
			lockedKeys, err := r.rewriteRows(ctx, keys)
			r.rowLimit.recordWrite(len(keys), time.Since(start), err)
			if postgres.IsBlocked(err) {
				result.LockedKeys = append(result.LockedKeys, keys...)
				return nil
			}
			result.LockedKeys = append(result.LockedKeys, lockedKeys...)
			return err
		}
		if err := errs.IsolateRowErrors(keys[:count], rewrite, r.logRefusedRow); err != nil {
			return result, err
		}
		keys = keys[count:]
		// Disabling triggers blocks the table's writers, so they get at least half of the time.
		if err := retry.Sleep(ctx, time.Since(start)); err != nil {
			return result, err
		}
	}
	return result, nil
}

func (r *Republisher) logRefusedRow(key schema.Key, err *errs.RowError) {
	slog.Error("cannot republish a row whose update fails; subscribers keep its old values until the row is fixed",
		"table", r.Table.String(), "key", key, "error", err, "sqlstate", postgres.GetSQLState(err))
}

// rewriteRows returns the keys of the rows that another transaction has locked.
// The statements and COMMIT go in one message, so a stall of this process does not keep the triggers' lock.
func (r *Republisher) rewriteRows(ctx context.Context, keys []schema.Key) ([]schema.Key, error) {
	var args postgres.Args
	update := templates.Render("republish_update", r.buildFields(args.MatchKeys(r.Table.Key, keys)))
	setup := templates.Render("republish_setup", republishSetupFields{
		Table:         r.Table,
		TimeoutMillis: getStatementTimeout(len(keys), writeTimeout).Milliseconds(),
	})
	var lockedKeys []schema.Key
	err := r.Backend.RunTx(ctx, pgstate.TxOptions{SetupSQL: setup}, func(conn postgres.Conn) error {
		rows, err := conn.ExecBatch(ctx,
			postgres.Statement{SQL: renderDoBlock("republish_disable_triggers", r.Table)},
			postgres.Statement{SQL: update, Args: args},
			postgres.Statement{SQL: renderDoBlock("republish_enable_triggers", struct{}{})},
			postgres.Statement{SQL: "COMMIT"})
		if err != nil {
			return err
		}
		lockedKeys = xslices.Map(rows, func(row schema.Row) schema.Key { return schema.Key(row[0]) })
		return nil
	})
	return lockedKeys, err
}
