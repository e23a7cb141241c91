package pgtable

import (
	"context"
	"math"
	"slices"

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

// ShadowTarget keeps a shadow table equal to an expected-row query. Its rows never leave the server.
type ShadowTarget struct {
	ExpectedRows
	ShadowTable
	// ExpandInput implements ExpandKeys.
	ExpandInput func(context.Context, state.InputID, []schema.Key, target.EmitFunc) error
}

// WriterSetting is the setting that lets a transaction past the guard trigger of a retired table.
const WriterSetting = "onesource.writer"

// shadowSetupSQL starts each transaction that writes a shadow table.
// With immediate constraints, a violation fails its own statement instead of the commit.
const shadowSetupSQL = "SELECT set_config('" + WriterSetting + "', 'on', true); SET CONSTRAINTS ALL IMMEDIATE"

// storedUnchanged is the AttemptHash of a rejected row that the shadow table holds with the live table's values,
// although the expected-row query gives others. It is stored in the state.
const storedUnchanged = "plain"

// shadowFields are the fields of the statements that write or compare a shadow table's rows.
type shadowFields struct {
	expectedFields
	Shadow        string
	StoredColumns []schema.Column
	// KeyColumn is any column of the key. It is NULL only on the missing side of an outer join.
	KeyColumn string
}

func (t *ShadowTarget) buildShadowFields(expected ExpectedRows, filter postgres.Predicate) shadowFields {
	return shadowFields{
		expectedFields: expected.buildFields(filter),
		Shadow:         t.QuoteName(),
		StoredColumns:  rule.ListStoredColumns(t.Table),
		KeyColumn:      t.Table.Key[0].SQL,
	}
}

// ExpandKeys emits the keys of the rows that depend on the changed values of input.
func (t *ShadowTarget) ExpandKeys(
	ctx context.Context, input state.InputID, changed []schema.Key, emit target.EmitFunc,
) error {
	return t.ExpandInput(ctx, input, changed, emit)
}

// BuildInsertPrefix returns an INSERT into the shadow table up to FROM, to be followed by a source of expected rows.
func (t *ShadowTarget) BuildInsertPrefix() string {
	columns := postgres.JoinColumns("", rule.ListStoredColumns(t.Table))
	return "INSERT INTO " + t.QuoteName() + " (" + columns + ") OVERRIDING SYSTEM VALUE SELECT " + columns + " FROM "
}

// insertFunc inserts rows in the transaction of conn, and returns the rejected ones.
type insertFunc func(conn postgres.Conn) ([]schema.RejectedRow, error)

// CopyChunk inserts the expected rows of chunk, in one statement unless a row makes that fail.
// The rows commit together with the chunk's completion, so no chunk is copied twice.
func (t *ShadowTarget) CopyChunk(ctx context.Context, chunk target.Chunk) error {
	err := t.runChunkTx(ctx, chunk, func(conn postgres.Conn) ([]schema.RejectedRow, error) {
		return t.insertRows(ctx, conn, t.ExpectedRows, chunk.Filter)
	})
	if !errs.Is[*errs.RowError](err) {
		return err
	}
	return t.runChunkTx(ctx, chunk, func(conn postgres.Conn) ([]schema.RejectedRow, error) {
		var args postgres.Args
		filter := args.MatchFilter(t.Table.Key, chunk.Filter)
		query := "SELECT " + postgres.JoinColumns("", t.Table.Key) + " FROM " + t.Table.SQL + " WHERE " + filter("")
		keys, err := postgres.QueryKeys(ctx, conn, query, args)
		if err != nil {
			return nil, err
		}
		return t.insertIsolatingErrors(ctx, conn, keys, noFailureLimit)
	})
}

func (t *ShadowTarget) runChunkTx(ctx context.Context, chunk target.Chunk, insert insertFunc) error {
	options := pgstate.TxOptions{Snapshot: chunk.Filter.Snapshot, SetupSQL: shadowSetupSQL}
	return t.backend.RunTx(ctx, options, func(conn postgres.Conn) error {
		rejected, err := insert(conn)
		if err != nil {
			return err
		}
		return chunk.MarkDone(conn, rejected)
	})
}

// insertRows inserts rows that the shadow table lacks, and returns those that have a problem.
// Those are rare, so the INSERT only sets a flag, and a second query lists them.
func (t *ShadowTarget) insertRows(
	ctx context.Context, conn postgres.Conn, expected ExpectedRows, filter source.Filter,
) ([]schema.RejectedRow, error) {
	var args postgres.Args
	fields := t.buildShadowFields(expected, args.MatchFilter(t.Table.Key, filter))
	flag, err := conn.ExecBatch(ctx,
		postgres.Statement{SQL: "SELECT set_config('onesource.problem', '', true)"},
		postgres.Statement{SQL: templates.Render("shadow_copy_chunk", fields), Args: args},
		postgres.Statement{SQL: "SELECT current_setting('onesource.problem')"})
	if err != nil || len(flag[0][0]) == 0 {
		return nil, err
	}
	return queryRejectedRows(ctx, conn, templates.Render("shadow_list_rejected", fields), args)
}

// queryRejectedRows runs a statement that returns a problem and then the key columns.
func queryRejectedRows(
	ctx context.Context, conn postgres.Conn, statement string, args postgres.Args,
) ([]schema.RejectedRow, error) {
	var rejected []schema.RejectedRow
	err := conn.QueryRows(ctx, statement, args, func(row schema.Row) error {
		rejected = append(rejected, newRejectedRow(schema.EncodeKey(row[1:]), row[0]))
		return nil
	})
	return rejected, err
}

// noFailureLimit lets insertIsolatingErrors isolate any number of rows.
const noFailureLimit = math.MaxInt

// insertIsolatingErrors inserts each row with its expected values, else with the live table's, else not at all.
// Rows that need no correction go first, so a correction never takes a unique value from one of them.
// It returns errTooManyFailures once failureLimit rows have failed.
func (t *ShadowTarget) insertIsolatingErrors(
	ctx context.Context, conn postgres.Conn, keys []schema.Key, failureLimit int,
) ([]schema.RejectedRow, error) {
	changedKeys, err := t.findChangedKeys(ctx, conn, keys)
	if err != nil {
		return nil, err
	}
	var rejected []schema.RejectedRow
	insertKeys := func(expected ExpectedRows, keys []schema.Key) error {
		return conn.WithSavepoint(ctx, func() error {
			problemRows, err := t.insertRows(ctx, conn, expected, source.Filter{Values: keys})
			rejected = append(rejected, problemRows...)
			return err
		})
	}

	var failedKeys []schema.Key
	failures := map[schema.Key]schema.RejectedRow{}
	insertExpected := func(keys []schema.Key) error {
		if len(failedKeys) >= failureLimit {
			return errTooManyFailures
		}
		return insertKeys(t.ExpectedRows, keys)
	}
	orderedKeys := slices.Concat(schema.SubtractKeys(keys, changedKeys), changedKeys)
	err = errs.IsolateRowErrors(orderedKeys, insertExpected, func(key schema.Key, rowErr *errs.RowError) {
		failure := schema.NewRejectedRow(key, rowErr)
		failure.AttemptHash = storedUnchanged
		failures[key] = failure
		failedKeys = append(failedKeys, key)
	})
	if err != nil {
		return nil, err
	}

	insertUnchanged := func(keys []schema.Key) error { return insertKeys(NewUnchangedRows(t.backend, t.Table), keys) }
	err = errs.IsolateRowErrors(failedKeys, insertUnchanged, func(key schema.Key, rowErr *errs.RowError) {
		failures[key] = schema.NewMissingRow(key, rowErr)
	})
	if err != nil {
		return nil, err
	}
	if len(failedKeys) == 0 {
		return rejected, nil
	}
	refused := xslices.Map(failedKeys, func(key schema.Key) schema.RejectedRow { return failures[key] })
	err = conn.WithSavepoint(ctx, func() error { return t.addDetails(ctx, conn, refused) })
	return append(rejected, refused...), ignoreRowError(err)
}

// findChangedKeys returns those of keys whose expected row differs from the live one.
// The result only orders inserts, so it may be incomplete if a row makes the query fail.
func (t *ShadowTarget) findChangedKeys(
	ctx context.Context, conn postgres.Conn, keys []schema.Key,
) ([]schema.Key, error) {
	var args postgres.Args
	query := templates.Render("expected_changed_keys", t.buildFields(args.MatchKeys(t.Table.Key, keys)))
	var changedKeys []schema.Key
	err := conn.WithSavepoint(ctx, func() error {
		var err error
		changedKeys, err = postgres.QueryKeys(ctx, conn, query, args)
		return err
	})
	if errs.Is[*errs.RowError](err) {
		return changedKeys, nil
	}
	return changedKeys, err
}
