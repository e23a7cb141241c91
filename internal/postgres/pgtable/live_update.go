package pgtable

import (
	"context"
	"strconv"
	"time"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// updateMode is how an update treats locks and time.
type updateMode int

const (
	// waitForLocks fails the update if a row stays locked for the lock timeout.
	waitForLocks updateMode = iota
	skipLocked
	// exchangeValues is for rows that exchange unique values. They cannot be bisected, so it allows more time.
	exchangeValues
)

type updateSetupFields struct {
	Table             *schema.Table
	HasIdentity       string
	LockTimeoutMillis int
	TimeoutMillis     int64
}

// updateFields are the fields of sql/live_update.sql and sql/live_record_history.sql.
type updateFields struct {
	historyFields
	Table  *schema.Table
	Values []expectedValue
	Kind   rule.RecordKind
	// Arrays holds the placeholders of the input's columns.
	Arrays []string
	// InputKeyColumns names the input's key columns, and InputKey lists them in the types of the table's key.
	InputKeyColumns []schema.Column
	InputKey        string
	SkipLocked      bool
}

// updateRows writes those of rows that still have the version that was read, and adds the outcome to result.
// The update, its history and COMMIT go in one message, so a stall of this process holds no row lock.
func (c *correction) updateRows(
	ctx context.Context, rows []staleRow, mode updateMode, result *target.ApplyResult,
) error {
	live := c.live
	setup := live.buildUpdateSetup(len(rows), mode)
	statements := live.buildUpdateBatch(rows, mode)
	var exceptions []schema.Row
	start := time.Now()
	err := live.backend.WithConn(ctx, func(conn postgres.Conn) error {
		checks, err := live.backend.BeginTx(ctx, conn, pgstate.TxOptions{SetupSQL: setup})
		if err != nil {
			return err
		}
		hasIdentity := isTrue(checks[0][1])
		if !hasIdentity {
			return errs.ErrReplan
		}
		exceptions, err = conn.ExecBatch(ctx, statements...)
		return err
	})
	live.rowLimit.recordWrite(len(rows), time.Since(start), err)
	if err != nil {
		return err
	}
	result.CorrectedCount += len(rows) - len(exceptions)
	return c.classifyExceptions(ctx, rows, exceptions, mode, result)
}

// classifyExceptions adds each row that sql/live_record_history.sql returned to the locked or rejected rows of result.
func (c *correction) classifyExceptions(
	ctx context.Context, rows []staleRow, exceptions []schema.Row, mode updateMode, result *target.ApplyResult,
) error {
	for _, exception := range exceptions {
		ordinal, err := strconv.Atoi(string(exception[0]))
		if err != nil {
			return err
		}
		row := rows[ordinal-1]
		isWritten := isTrue(exception[1])
		isUnchanged := isTrue(exception[2])
		// An unchanged row was either skipped as locked, or its update was suppressed by a trigger.
		if !isWritten && (mode == skipLocked || !isUnchanged) {
			result.LockedKeys = append(result.LockedKeys, row.key)
			continue
		}
		for i, actual := range exception[3:] {
			row.values[i].actual = actual
		}
		attemptHash, err := c.hashAttempt(ctx, row)
		if err != nil {
			return err
		}
		c.refusedKeys[row.key] = true
		result.Rejected = append(result.Rejected, schema.RejectedRow{
			Key:         row.key,
			Reason:      "a trigger or rule changed or suppressed the corrected value",
			AttemptHash: attemptHash,
		})
	}
	return nil
}

func (t *LiveTarget) buildUpdateSetup(rowCount int, mode updateMode) string {
	const exchangeTimeout = 5 * writeTimeout
	timeout := writeTimeout
	if mode == exchangeValues {
		timeout = exchangeTimeout
	}
	// A write of several rows waits less, as it holds the locks of the earlier ones meanwhile.
	lockTimeoutMillis := 1
	if rowCount == 1 {
		lockTimeoutMillis = 20
	}
	return templates.Render("live_update_setup", updateSetupFields{
		Table:             t.Table,
		HasIdentity:       buildIdentityCheck(t.Table, t.Identity),
		LockTimeoutMillis: lockTimeoutMillis,
		TimeoutMillis:     getStatementTimeout(rowCount, timeout).Milliseconds(),
	})
}

// buildUpdateBatch returns the statements from the update to COMMIT.
func (t *LiveTarget) buildUpdateBatch(rows []staleRow, mode updateMode) []postgres.Statement {
	var args postgres.Args
	fields := t.buildUpdateFields(&args, rows, mode)
	return []postgres.Statement{
		{SQL: templates.Render("live_update", fields), Args: args},
		{SQL: "SET LOCAL statement_timeout = 0"},
		{SQL: "SET LOCAL TimeZone = 'GMT'"},
		{SQL: "SET LOCAL lock_timeout = '100ms'"},
		{SQL: templates.Render("live_record_history", fields), Args: args},
		{SQL: "COMMIT"},
	}
}

func (t *LiveTarget) buildUpdateFields(args *postgres.Args, rows []staleRow, mode updateMode) updateFields {
	inputKeyColumns := aliasKeyColumns(t.Table.Key)
	inputKey := postgres.JoinList(inputKeyColumns, func(column schema.Column) string {
		return "u." + column.SQL + "::" + column.BaseType
	})
	var placeholders []string
	for _, array := range t.formatInputArrays(rows) {
		placeholders = append(placeholders, args.Add(array, "text[]"))
	}
	return updateFields{
		historyFields:   t.History.buildFields(),
		Table:           t.Table,
		Values:          t.values,
		Kind:            t.kind,
		Arrays:          placeholders,
		InputKeyColumns: inputKeyColumns,
		InputKey:        inputKey,
		SkipLocked:      mode == skipLocked,
	}
}

// formatInputArrays returns one array for each column of sql/live_update_input.sql, in its order.
func (t *LiveTarget) formatInputArrays(rows []staleRow) []string {
	keys := xslices.Map(rows, func(row staleRow) schema.Key { return row.key })
	arrays := postgres.FormatKeyColumnArrays(len(t.Table.Key), keys)
	addArray := func(getField func(staleRow) []byte) {
		arrays = append(arrays, postgres.FormatNullableArray(xslices.Map(rows, getField)))
	}
	addArray(func(row staleRow) []byte { return row.xmin })
	for i := range t.values {
		addArray(func(row staleRow) []byte { return row.values[i].isStale })
		addArray(func(row staleRow) []byte { return row.values[i].actual })
		addArray(func(row staleRow) []byte { return row.values[i].expected })
		addArray(func(row staleRow) []byte { return row.values[i].effective })
		addArray(func(row staleRow) []byte { return row.values[i].reason })
		addArray(func(row staleRow) []byte { return row.values[i].masterKey })
	}
	return arrays
}
