package document

import (
	"context"
	"strings"
	"time"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/target"
)

// leaseCheckInterval and the search client's request timeout together stay below the default index.gc_deletes.
const leaseCheckInterval = 5 * time.Second

// Apply indexes the current documents of the batch's rows, and deletes those that the rows no longer produce.
// A row with a version conflict is returned in LockedKeys, to be applied again.
func (t *Target) Apply(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	var result target.ApplyResult
	err := t.writeRows(ctx, batch.Keys, pageOptions{deadline: batch.Deadline}, &result)
	return result, err
}

// writeRows adds the outcome of each row to result.
// Only a backfill passes a cache. No row has produced a document before then, so nothing is deleted.
func (t *Target) writeRows(
	ctx context.Context, keys []schema.Key, options pageOptions, result *target.ApplyResult,
) error {
	// The server takes much longer to refuse a document than to index it, and a request cannot be interrupted.
	// So under a deadline, pages are small until one shows that most documents are accepted.
	const probePageKeys = 100
	isProbing := options.deadline.IsSet() && len(keys) > 2*probePageKeys
	for len(keys) > 0 {
		pageKeys := keys
		if isProbing {
			pageKeys = keys[:min(len(keys), probePageKeys)]
		}
		if err := t.SyncSchema(ctx); err != nil {
			return err
		}
		if t.isReplaced.Load() {
			return nil
		}
		// The version is allocated before the rows are read, or an older read could overwrite a newer one.
		version, err := t.allocateVersion(ctx)
		if err != nil {
			return err
		}
		built, err := t.buildPage(ctx, pageKeys, options)
		if err != nil {
			return err
		}
		keys = keys[len(built.keys):]
		rejectedBefore := len(result.Rejected)
		if err := t.writePage(ctx, built, version, options, result); err != nil {
			return err
		}
		hasManyRejected := 10*(len(result.Rejected)-rejectedBefore) > len(built.keys)
		// A full page follows a successful probe even after the deadline, or a slow link would carry only probes.
		isSuccessfulProbe := isProbing && !hasManyRejected
		isProbing = options.deadline.IsSet() && hasManyRejected
		if options.deadline.IsExpired() && !isSuccessfulProbe {
			break
		}
	}
	result.DeferredKeys = append(result.DeferredKeys, keys...)
	return nil
}

func (t *Target) writePage(
	ctx context.Context, built page, version search.Version, options pageOptions, result *target.ApplyResult,
) error {
	keys := built.keys
	rows := built.rows
	// The entries are stored first, or a crash could leave a document that no change to its child rows would find.
	if err := t.store.AddReverseIndexEntries(ctx, built.entries); err != nil {
		return err
	}
	conflictingKeys, err := t.indexDocuments(ctx, rows, version)
	if err != nil {
		return err
	}
	result.LockedKeys = append(result.LockedKeys, conflictingKeys...)

	rejectedRows := listRejectedRows(rows)
	if err := t.markMissing(ctx, rejectedRows); err != nil {
		return err
	}
	result.Rejected = append(result.Rejected, rejectedRows...)
	if options.cache != nil {
		return nil
	}
	// A rejected row keeps all its documents, as one with another id may be the earlier version of the rejected one.
	if len(rejectedRows) > 0 {
		keys = schema.SubtractKeys(keys, schema.ListRejectedKeys(rejectedRows))
	}
	retryKeys, err := t.deleteStaleDocuments(ctx, keys, rows, version)
	result.LockedKeys = append(result.LockedKeys, retryKeys...)
	return err
}

// indexDocuments sends the rows' documents, and returns a row's key for each version conflict.
// If the server rejects a document, it sets the row's rejectReason and keeps its documents.
func (t *Target) indexDocuments(ctx context.Context, rows []*builtRow, version search.Version) ([]schema.Key, error) {
	var items []*search.BulkItem
	for _, row := range rows {
		for _, document := range row.documents {
			items = append(items, &search.BulkItem{ID: document.ID, Source: document.Source})
		}
	}
	if err := t.Index.WriteBulk(ctx, items, version); err != nil {
		return nil, err
	}
	var conflictingKeys []schema.Key
	for _, row := range rows {
		for _, item := range items[:len(row.documents)] {
			if item.HasVersionConflict {
				conflictingKeys = append(conflictingKeys, row.key)
			} else if item.RejectReason != "" {
				row.rejectReason = item.RejectReason
			}
		}
		items = items[len(row.documents):]
	}
	return conflictingKeys, nil
}

func listRejectedRows(rows []*builtRow) []schema.RejectedRow {
	var rejectedRows []schema.RejectedRow
	for _, row := range rows {
		if row.isRejected() {
			// A reason can quote a value in any encoding.
			reason := strings.ToValidUTF8(row.rejectReason, "\uFFFD")
			rejectedRows = append(rejectedRows, schema.RejectedRow{Key: row.key, Reason: reason})
		}
	}
	return rejectedRows
}

// allocateVersion returns a version above every earlier one.
// It reads the state database's clock in a fenced transaction, so versions also order the writes of different leaders.
func (t *Target) allocateVersion(ctx context.Context) (search.Version, error) {
	checkLease := t.newLeaseCheck()
	var clockMicroseconds int64
	err := t.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		var err error
		clockMicroseconds, err = t.clock.ReadClock(ctx, tx)
		return err
	})
	if err != nil {
		return search.Version{}, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.lastVersion = max(t.lastVersion+1, clockMicroseconds)
	return search.Version{Number: t.lastVersion, CheckLease: checkLease}, nil
}

// newLeaseCheck returns a function that checks the epoch, once leaseCheckInterval has passed since the last check.
func (t *Target) newLeaseCheck() func(context.Context) error {
	lastCheckTime := time.Now()
	return func(ctx context.Context) error {
		if time.Since(lastCheckTime) < leaseCheckInterval {
			return nil
		}
		lastCheckTime = time.Now()
		return t.store.RunFenced(ctx, state.Asynchronous, func(state.Querier) error { return nil })
	}
}

func (t *Target) newQueueEntry(keys []schema.Key) state.QueueEntry {
	return state.QueueEntry{TargetID: t.ID, Watermark: t.store.NewWatermark(time.Now()), Keys: keys}
}
