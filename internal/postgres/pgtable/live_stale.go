package pgtable

import (
	"context"
	"errors"
	"maps"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// maxStaleBytes is the size of the values at which a page of stale rows ends.
const maxStaleBytes = 8 << 20

// staleReader reads those rows of a live table that need a write, and those that must keep their values.
// It takes no row lock, and returns each row once.
type staleReader struct {
	live          *LiveTarget
	maxBytes      int
	defaultReason state.Reason
	// remainingKeys is empty once every row has been read.
	remainingKeys []schema.Key
	// isReturned holds the keys of the rows in earlier pages. They can differ in text from the keys that select them.
	isReturned map[schema.Key]bool
}

type stalePage struct {
	rows      []staleRow
	rejected  []schema.RejectedRow
	byteCount int
}

func (t *LiveTarget) newStaleReader(keys []schema.Key, maxBytes int, defaultReason state.Reason) *staleReader {
	return &staleReader{
		live:          t,
		maxBytes:      maxBytes,
		defaultReason: defaultReason,
		remainingKeys: keys,
		isReturned:    map[schema.Key]bool{},
	}
}

// readPage reads rows until their values reach maxBytes. deadline ends the search for rows that make the query fail.
func (r *staleReader) readPage(ctx context.Context, deadline target.Deadline) (stalePage, error) {
	var page stalePage
	failures := map[schema.Key]*errs.RowError{}
	readKeys := func(keys []schema.Key) error { return r.appendRows(ctx, &page, keys) }
	addFailure := func(key schema.Key, rowErr *errs.RowError) { failures[key] = rowErr }
	deferredKeys, err := deadline.IsolateRowErrors(r.remainingKeys, readKeys, addFailure)
	failedKeys := slices.Sorted(maps.Keys(failures))
	switch {
	case errors.Is(err, errs.ErrStopIteration):
		for _, row := range page.rows {
			r.isReturned[row.key] = true
		}
		for _, row := range page.rejected {
			r.isReturned[row.Key] = true
		}
		r.remainingKeys = slices.DeleteFunc(schema.SubtractKeys(r.remainingKeys, failedKeys), r.wasReturned)
	case err != nil:
		return page, err
	default:
		r.remainingKeys = deferredKeys
	}
	// A key that was queued before a change of type may no longer parse, and then identifies no row.
	parsableKeys, err := r.live.backend.DB.FilterParsableKeys(ctx, r.live.Table.Key, failedKeys)
	for _, key := range parsableKeys {
		page.rejected = append(page.rejected, schema.NewRejectedRow(key, failures[key]))
	}
	return page, err
}

func (r *staleReader) wasReturned(key schema.Key) bool { return r.isReturned[key] }

// appendRows returns ErrStopIteration once page is full. After another error, page is unchanged.
func (r *staleReader) appendRows(ctx context.Context, page *stalePage, keys []schema.Key) error {
	const keyOffset = 2
	valuesOffset := keyOffset + len(r.live.Table.Key)
	// The cancellation tells the pool that the connection was closed on purpose.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	extended := *page
	var args postgres.Args
	query := r.live.buildStaleQuery(&args, keys, r.defaultReason)
	err := r.live.backend.QueryRows(ctx, query, args, func(row schema.Row) error {
		key := schema.EncodeKey(row[keyOffset:valuesOffset])
		problem := row[0]
		switch {
		case r.isReturned[key]:
		case problem != nil:
			extended.rejected = append(extended.rejected, newRejectedRow(key, problem))
		default:
			row = row.Clone()
			stale := staleRow{key: key, xmin: row[1], values: decodeStaleValues(row[valuesOffset:])}
			extended.rows = append(extended.rows, stale)
			extended.byteCount += stale.countBytes()
		}
		if extended.byteCount < r.maxBytes {
			return nil
		}
		cancel()
		return errs.ErrStopIteration
	})
	if err == nil || errors.Is(err, errs.ErrStopIteration) {
		*page = extended
	}
	return err
}
