package mysqltable

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

const (
	// maxPageBytes is the size of the stale rows that one call of Apply holds in memory.
	maxPageBytes = 8 << 20
	// singleRowWriters is the number of transactions at a time where each may write only one row.
	// The server then flushes their commits together.
	singleRowWriters = 4
)

// correction is the state of one call of Apply.
type correction struct {
	*writer
	batch target.Batch
	// reasons and isSingleRow are set with the first stale row.
	reasons     *reasonChooser
	isSingleRow bool

	resultMutex sync.Mutex
	result      target.ApplyResult
}

// Apply corrects the rows of batch. It is idempotent. It returns the keys of rows that are locked, or that changed
// meanwhile, to be applied again.
func (w *writer) Apply(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	c := &correction{writer: w, batch: batch}
	keys := batch.Keys
	for len(keys) > 0 {
		count := min(len(keys), mysql.MaxStatementKeys)
		remainingKeys, err := c.correctPage(ctx, keys[:count])
		if err != nil {
			return c.result, err
		}
		keys = slices.Concat(remainingKeys, keys[count:])
		if batch.Deadline.IsExpired() {
			break
		}
	}
	c.result.DeferredKeys = keys
	return c.result, nil
}

// correctPage returns the keys that it left, for their size or at the deadline. It always makes progress.
func (c *correction) correctPage(ctx context.Context, keys []schema.Key) (remainingKeys []schema.Key, err error) {
	var rows []*expectedRow
	byteCount := 0
	err = c.readRows(ctx, source.Filter{Values: keys}, func(row *expectedRow) error {
		switch {
		case row.problem != "":
			c.result.Rejected = append(c.result.Rejected, schema.RejectedRow{Key: row.key, Reason: row.problem})
		case len(row.changes) == 0:
		case byteCount > maxPageBytes:
			remainingKeys = append(remainingKeys, row.key)
		default:
			byteCount += row.countBytes()
			rows = append(rows, row)
		}
		return nil
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	if err := c.prepareWrites(ctx, len(rows)); err != nil {
		return nil, err
	}
	rows, err = c.writeUntilDeadline(ctx, rows)
	return append(xslices.Map(rows, (*expectedRow).getKey), remainingKeys...), err
}

func (c *correction) prepareWrites(ctx context.Context, rowCount int) error {
	if c.reasons != nil {
		return nil
	}
	var err error
	c.reasons, err = c.history.newReasonChooser(ctx, c.kind, c.batch)
	if err != nil || (rowCount == 1 && len(c.batch.Keys) <= mysql.MaxStatementKeys) {
		return err
	}
	// If a statement can wait for a lock, it can be in a deadlock. InnoDB then rolls back the transaction that has done
	// less, so this one must do as little as possible.
	cause, err := c.rule.findLockWaitCause(ctx, c.query.columns)
	c.isSingleRow = cause != ""
	return err
}

// writeUntilDeadline returns the rows that it has not begun.
func (c *correction) writeUntilDeadline(ctx context.Context, rows []*expectedRow) ([]*expectedRow, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(singleRowWriters)
	// On a busy server the read may have taken the whole time slice, and would be repeated for each part.
	minimum := target.NewDeadline(target.TimeSlice / 2)
	for len(rows) > 0 && ctx.Err() == nil {
		count := 1
		if !c.isSingleRow {
			count = min(len(rows), c.rowLimit.getLimit())
		}
		part := rows[:count]
		rows = rows[count:]
		if c.isSingleRow {
			group.Go(func() error { return c.writeOrBisect(ctx, part) })
		} else if err := c.writeOrBisect(ctx, part); err != nil {
			return nil, err
		}
		if c.batch.Deadline.IsExpired() && minimum.IsExpired() {
			break
		}
	}
	return rows, group.Wait()
}

// writeOrBisect writes rows in one transaction. If that fails, it bisects to find the rows that are refused or blocked.
func (c *correction) writeOrBisect(ctx context.Context, rows []*expectedRow) error {
	write := func(rows []*expectedRow) error {
		writtenCount, skippedKeys, err := c.writeRows(ctx, rows, c.reasons)
		if errors.Is(err, mysql.ErrBlocked) {
			return &errs.RowError{Reason: err.Error(), Err: err}
		}
		if err == nil {
			c.addResult(target.ApplyResult{CorrectedCount: writtenCount, LockedKeys: skippedKeys})
		}
		return err
	}
	return errs.IsolateRowErrors(rows, write, func(row *expectedRow, rowErr *errs.RowError) {
		if errors.Is(rowErr, mysql.ErrBlocked) {
			c.addResult(target.ApplyResult{LockedKeys: []schema.Key{row.key}})
			return
		}
		rejected := schema.NewRejectedRow(row.key, rowErr)
		rejected.Reason += row.describeChanges(c.query.columns)
		rejected.IsConflict = rejected.IsConflict || mysql.IsForeignKeyViolation(rowErr)
		c.addResult(target.ApplyResult{Rejected: []schema.RejectedRow{rejected}})
	})
}

func (c *correction) addResult(result target.ApplyResult) {
	c.resultMutex.Lock()
	defer c.resultMutex.Unlock()
	c.result.Merge(result)
}

// rowLimit adapts the number of rows in a transaction, so that slow triggers do not keep rows locked for long.
type rowLimit struct{ limit atomic.Int64 }

func (r *rowLimit) getLimit() int {
	const initialLimit = 16
	return int(cmp.Or(r.limit.Load(), initialLimit))
}

// recordWrite takes the time that the UPDATE statements of one transaction took, and that of locking their rows.
// The latter runs no trigger, so it shows the delay of the network or the server, which fewer rows would not lower.
func (r *rowLimit) recordWrite(rowCount int, elapsed, lockDuration time.Duration) {
	targetDuration := max(60*time.Millisecond, 5*lockDuration)
	const maxGrowth = 4
	limit := int64(r.getLimit())
	estimate := int64(rowCount) * int64(targetDuration) / int64(max(elapsed, 1))
	// A short write of few rows shows only the round trip's time.
	if estimate > limit || elapsed > targetDuration {
		r.limit.Store(max(min(estimate, maxGrowth*limit, mysql.MaxStatementKeys), 1))
	}
}
