package pgtable

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
	"onesource/internal/target"
)

const (
	// isolationChunkKeys is the number of keys in a transaction once many rows of a batch have failed.
	isolationChunkKeys = 50
	// maxBatchFailures is the number of failed rows at which a transaction of more keys than that is rolled back.
	maxBatchFailures = 16
)

var errTooManyFailures = errors.New("too many rows failed for one transaction")

// Apply inserts, updates or deletes the rows with the keys of batch. It is idempotent.
// It takes one transaction, in which unique values may move between rows, unless many rows fail.
func (t *ShadowTarget) Apply(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	rejected, err := t.applyKeys(ctx, batch.Keys)
	if errors.Is(err, errTooManyFailures) {
		return t.applyInChunks(ctx, batch)
	}
	return target.ApplyResult{Rejected: rejected}, err
}

// applyInChunks applies the rows that exchange unique values together, and then the others until the deadline.
func (t *ShadowTarget) applyInChunks(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	var result target.ApplyResult
	holders, err := t.findHolders(ctx, t.QuoteName(), listConflictKeys(batch))
	if err != nil {
		return result, err
	}
	keys := batch.Keys
	if exchangeKeys := slices.Concat(findExchanges(holders)...); len(exchangeKeys) > 0 {
		result.Rejected, err = t.applyKeys(ctx, exchangeKeys)
		if err == nil {
			keys = schema.SubtractKeys(keys, exchangeKeys)
		} else if !errors.Is(err, errTooManyFailures) {
			return result, err
		}
	}
	for len(keys) > 0 {
		count := min(len(keys), isolationChunkKeys)
		rejected, err := t.applyKeys(ctx, keys[:count])
		if err != nil {
			return result, err
		}
		result.Rejected = append(result.Rejected, rejected...)
		keys = keys[count:]
		if batch.Deadline.IsExpired() {
			break
		}
	}
	result.DeferredKeys = keys
	return result, nil
}

// applyKeys commits one transaction or none. For more than isolationChunkKeys keys it may return errTooManyFailures.
func (t *ShadowTarget) applyKeys(ctx context.Context, keys []schema.Key) ([]schema.RejectedRow, error) {
	var rejected []schema.RejectedRow
	err := t.backend.DB.WithParsableKeys(ctx, t.Table.Key, keys, func(keys []schema.Key) error {
		var err error
		rejected, err = t.applyParsableKeys(ctx, keys)
		return err
	})
	return rejected, err
}

func (t *ShadowTarget) applyParsableKeys(ctx context.Context, keys []schema.Key) ([]schema.RejectedRow, error) {
	var args postgres.Args
	fields := t.buildShadowFields(t.ExpectedRows, args.MatchKeys(t.Table.Key, keys))
	apply := templates.Render("shadow_apply", fields)
	rejected, err := t.runApplyTx(ctx, func(conn postgres.Conn) ([]schema.RejectedRow, error) {
		return queryRejectedRows(ctx, conn, apply, args)
	})
	if !errs.Is[*errs.RowError](err) {
		return rejected, err
	}
	failureLimit := noFailureLimit
	if len(keys) > isolationChunkKeys {
		failureLimit = maxBatchFailures
	}
	return t.runApplyTx(ctx, func(conn postgres.Conn) ([]schema.RejectedRow, error) {
		if err := conn.QueryRows(ctx, templates.Render("shadow_delete", fields), args, nil); err != nil {
			return nil, err
		}
		return t.insertIsolatingErrors(ctx, conn, keys, failureLimit)
	})
}

func (t *ShadowTarget) runApplyTx(ctx context.Context, write insertFunc) ([]schema.RejectedRow, error) {
	var rejected []schema.RejectedRow
	err := t.backend.RunTx(ctx, pgstate.TxOptions{SetupSQL: shadowSetupSQL}, func(conn postgres.Conn) error {
		var err error
		rejected, err = write(conn)
		return err
	})
	return rejected, err
}
