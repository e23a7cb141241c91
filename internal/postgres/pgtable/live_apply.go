package pgtable

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// correction is the state of one call of LiveTarget.Apply.
type correction struct {
	live   *LiveTarget
	batch  target.Batch
	result target.ApplyResult
	// conflictKeys identifies the rows that a unique index refused.
	conflictKeys []schema.Key
	// isInRefusedExchange holds the keys of rows that exchange unique values, and could not be written together.
	isInRefusedExchange map[schema.Key]bool
	// triggersHash is empty until it is first needed.
	triggersHash string
	// hasProgress is set once a row has its outcome. No row is deferred before that.
	hasProgress bool
	// refusedKeys identifies the rejected rows whose reason is the server's, and names no master row yet.
	refusedKeys map[schema.Key]bool
	// refusalCount counts the rows that were refused since the last write that was not.
	refusalCount int
}

// Apply corrects the rows of batch, in transactions of at most maxRowsPerWrite rows. It is idempotent.
// It returns the keys of rows that are locked, or that changed meanwhile, to be applied again.
func (t *LiveTarget) Apply(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	c := t.newCorrection(batch)
	keys, err := c.correctKnownExchanges(ctx)
	if err != nil {
		return c.result, err
	}
	if err := c.correctChunks(ctx, keys); err != nil {
		return c.result, err
	}
	if err := c.resolveConflicts(ctx); err != nil {
		return c.result, err
	}
	err = c.describeRefusals(ctx)
	return c.result, err
}

func (t *LiveTarget) newCorrection(batch target.Batch) *correction {
	return &correction{
		live:                t,
		batch:               batch,
		isInRefusedExchange: map[schema.Key]bool{},
		refusedKeys:         map[schema.Key]bool{},
	}
}

func (c *correction) describeRefusals(ctx context.Context) error {
	var described, refused []schema.RejectedRow
	for _, row := range c.result.Rejected {
		if c.refusedKeys[row.Key] {
			refused = append(refused, row)
		} else {
			described = append(described, row)
		}
	}
	err := c.live.addDetails(ctx, c.live.backend, refused)
	c.result.Rejected = slices.Concat(described, refused)
	return ignoreRowError(err)
}

func (c *correction) isExpired() bool { return c.hasProgress && c.batch.Deadline.IsExpired() }

func (c *correction) deferKeys(keys []schema.Key) {
	c.result.DeferredKeys = append(c.result.DeferredKeys, keys...)
}

func (c *correction) correctChunks(ctx context.Context, keys []schema.Key) error {
	for chunk := range slices.Chunk(keys, maxRowsPerWrite) {
		if c.isExpired() {
			c.deferKeys(chunk)
			continue
		}
		if err := c.correctKeys(ctx, chunk); err != nil {
			return err
		}
		c.hasProgress = true
	}
	return nil
}

// correctKeys tries one statement first. The rows that remain are read, and then updated by their version.
func (c *correction) correctKeys(ctx context.Context, keys []schema.Key) error {
	if len(keys) <= c.live.rowLimit.getLimit() {
		correctedCount, isComplete, err := c.live.correctDirectly(ctx, keys, rule.GetDefaultReason(c.batch))
		c.result.CorrectedCount += correctedCount
		if err != nil || isComplete {
			return err
		}
	}
	reader := c.live.newStaleReader(keys, maxStaleBytes, rule.GetDefaultReason(c.batch))
	for {
		page, err := reader.readPage(ctx, c.batch.Deadline)
		if err != nil {
			return err
		}
		c.result.Rejected = append(c.result.Rejected, page.rejected...)
		rows, err := c.skipRepeatedAttempts(ctx, page.rows, c.batch.Rejected)
		if err != nil {
			return err
		}
		if err := c.correctRows(ctx, rows); err != nil {
			return err
		}
		if len(reader.remainingKeys) == 0 || c.batch.Deadline.IsExpired() {
			c.deferKeys(reader.remainingKeys)
			return nil
		}
	}
}

// skipRepeatedAttempts rejects again each row in which a trigger has undone the same correction before, and returns
// the others. Each write is read from the WAL and queued again, so repeating it would never end.
func (c *correction) skipRepeatedAttempts(
	ctx context.Context, rows []staleRow, rejectedBefore state.RejectedRows,
) ([]staleRow, error) {
	var remaining []staleRow
	for _, row := range rows {
		previous := rejectedBefore[row.key]
		if previous.AttemptHash != "" {
			attemptHash, err := c.hashAttempt(ctx, row)
			if err != nil {
				return nil, err
			}
			if attemptHash == previous.AttemptHash {
				c.result.Rejected = append(c.result.Rejected, previous)
				continue
			}
		}
		remaining = append(remaining, row)
	}
	return remaining, nil
}

func (c *correction) hashAttempt(ctx context.Context, row staleRow) (string, error) {
	if c.triggersHash == "" {
		query := renderQuery("table_hash_triggers")
		triggersHash, err := postgres.QueryValue(ctx, c.live.backend, query, postgres.FormatOID(c.live.Table.ID))
		if err != nil {
			return "", err
		}
		c.triggersHash = triggersHash
	}
	return row.hashAttempt(c.triggersHash), nil
}

// correctRows writes rows in transactions that are each expected to end within writeTimeout.
func (c *correction) correctRows(ctx context.Context, rows []staleRow) error {
	for len(rows) > 0 {
		if c.isExpired() {
			c.deferKeys(xslices.Map(rows, staleRow.getKey))
			return nil
		}
		count := min(len(rows), c.live.rowLimit.getLimit())
		if c.refusalCount >= errs.DenseFailureCount {
			count = 1
		}
		for !fitsOneMessage(rows[:count]) {
			count /= 2
		}
		if err := c.correctOrBisect(ctx, rows[:count]); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

// fitsOneMessage reports whether the update of rows can leave this process in one socket write. One row always may.
func fitsOneMessage(rows []staleRow) bool {
	const maxBytes = 256 << 10
	size := 0
	for _, row := range rows {
		size += row.countBytes()
	}
	return size <= maxBytes || len(rows) == 1
}

// correctOrBisect writes rows in one transaction, skipping the locked ones if it must.
// If that fails too, it bisects to find the row that is refused, or whose trigger needs a lock.
func (c *correction) correctOrBisect(ctx context.Context, rows []staleRow) error {
	err := c.updateRows(ctx, rows, waitForLocks, &c.result)
	if postgres.IsBlocked(err) && !postgres.IsStatementTimeout(err) && len(rows) > 1 {
		err = c.updateRows(ctx, rows, skipLocked, &c.result)
	}
	rowErr, isRefused := errors.AsType[*errs.RowError](err)
	if !isRefused {
		c.refusalCount = 0
	}
	if err == nil || len(rows) == 1 {
		c.hasProgress = true
	}
	if !isRefused && !postgres.IsBlocked(err) {
		return err
	}
	if len(rows) > 1 {
		middle := len(rows) / 2
		if err := c.correctRows(ctx, rows[:middle]); err != nil {
			return err
		}
		return c.correctRows(ctx, rows[middle:])
	}
	row := rows[0]
	if !isRefused {
		c.result.LockedKeys = append(c.result.LockedKeys, row.key)
		return nil
	}
	c.refusalCount++
	c.refusedKeys[row.key] = true
	c.result.Rejected = append(c.result.Rejected, schema.NewRejectedRow(row.key, rowErr))
	if postgres.GetSQLState(err) == postgres.UniqueViolation {
		c.conflictKeys = append(c.conflictKeys, row.key)
	}
	return nil
}

// RenderCorrection returns the statements with which Apply would correct a batch now, with placeholders for its data.
// It reads only the catalog, takes no lock, and needs no lease.
func (t *LiveTarget) RenderCorrection(ctx context.Context) ([]string, error) {
	hasTriggers, err := postgres.QueryValue(ctx, t.backend, templates.Render("table_has_triggers", t.Table))
	if err != nil {
		return nil, err
	}
	if !isTrue(hasTriggers) {
		return []string{t.buildDirectSetup(), t.buildDirectCorrection(&postgres.Args{}, nil, "")}, nil
	}
	fields := t.buildUpdateFields(&postgres.Args{}, nil, waitForLocks)
	return []string{
		t.buildStaleQuery(&postgres.Args{}, nil, ""),
		templates.Render("live_update", fields),
		templates.Render("live_record_history", fields),
	}, nil
}
