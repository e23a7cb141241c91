package pipe

import (
	"context"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// maxDeleteKeys bounds the keys that one transaction deletes.
const maxDeleteKeys = 10_000

// CopyChunk loads one chunk, and then marks it done. After a crash in between, loading it again is idempotent.
func (p *Pipe) CopyChunk(ctx context.Context, chunk target.Chunk) error {
	loadRows := func(rows []schema.Row) error { return p.Sink.LoadRows(ctx, rows) }
	rejected, err := p.TransferRows(ctx, chunk.Filter, loadRows)
	if err != nil {
		return err
	}
	markDone := func(tx state.Querier) error { return chunk.MarkDone(tx, rejected) }
	return p.Backend.RunFenced(ctx, state.Asynchronous, markDone)
}

// Apply stores the batch's rows that the source has, and deletes the others. A rejected row is deleted too, so the sink
// keeps no stale version of it. A row that the sink cannot delete is listed as rejected.
func (p *Pipe) Apply(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	var storedKeys []schema.Key
	storeRows := func(rows []schema.Row) error {
		if err := p.Sink.ReplaceRows(ctx, rows, nil, batch); err != nil {
			return err
		}
		storedKeys = append(storedKeys, xslices.Map(rows, p.encodeKey)...)
		return nil
	}
	t := &transfer{pipe: p, write: storeRows, deadline: batch.Deadline}
	if err := t.copyRows(ctx, source.Filter{Values: batch.Keys}); err != nil {
		return target.ApplyResult{}, err
	}
	var result target.ApplyResult
	keys := batch.Keys
	if t.isInterrupted {
		// A key that was not read may still have a row, so only the rejected ones are deleted.
		keys = schema.DeduplicateKeys(schema.ListRejectedKeys(t.rejected))
		doneKeys := slices.Concat(keys, xslices.Map(storedKeys, p.Sink.RestoreKey))
		result.DeferredKeys = schema.SubtractKeys(batch.Keys, doneKeys)
	}
	staleKeys := schema.SubtractKeys(p.convertKeys(keys), storedKeys)
	undeleted, deferredKeys, err := p.deleteRows(ctx, staleKeys, batch)
	result.DeferredKeys = append(deferredKeys, result.DeferredKeys...)
	result.Rejected = mergeRejectedRows(removeRejectedRows(t.rejected, deferredKeys), undeleted)
	return result, err
}

// convertKeys returns the sink's encoding of the keys that it can hold. The result is never nil, which would select
// every row.
func (p *Pipe) convertKeys(keys []schema.Key) []schema.Key {
	sinkKeys := make([]schema.Key, 0, len(keys))
	for _, key := range keys {
		if sinkKey, ok := p.Sink.ConvertKey(key); ok {
			sinkKeys = append(sinkKeys, sinkKey)
		}
	}
	return sinkKeys
}

// deleteRows returns the rows that the sink could not delete, as under a foreign key, and the source's keys of those
// that it deferred.
func (p *Pipe) deleteRows(
	ctx context.Context, sinkKeys []schema.Key, batch target.Batch,
) (rejected []schema.RejectedRow, deferredKeys []schema.Key, err error) {
	deadline := batch.Deadline
	if deadline.IsSet() {
		// The writes may have used the whole time slice, and would be repeated for each rejected row that is deferred.
		deadline = target.NewDeadline(target.TimeSlice / 2)
	}
	deleteKeys := func(keys []schema.Key) error { return p.Sink.ReplaceRows(ctx, nil, keys, batch) }
	rejectKey := func(sinkKey schema.Key, rowErr *errs.RowError) {
		row := schema.NewRejectedRow(p.Sink.RestoreKey(sinkKey), rowErr)
		row.Reason = "the stale row cannot be deleted: " + row.Reason
		rejected = append(rejected, row)
	}
	for keys := range slices.Chunk(sinkKeys, maxDeleteKeys) {
		deferred, err := deadline.IsolateRowErrors(keys, deleteKeys, rejectKey)
		if err != nil {
			return nil, nil, err
		}
		deferredKeys = append(deferredKeys, xslices.Map(deferred, p.Sink.RestoreKey)...)
	}
	return rejected, deferredKeys, nil
}

// removeRejectedRows returns rows without those that have one of keys. It reuses rows.
func removeRejectedRows(rows []schema.RejectedRow, keys []schema.Key) []schema.RejectedRow {
	isRemoved := make(map[schema.Key]bool, len(keys))
	for _, key := range keys {
		isRemoved[key] = true
	}
	return slices.DeleteFunc(rows, func(row schema.RejectedRow) bool { return isRemoved[row.Key] })
}

// mergeRejectedRows lists once, with both reasons, a row that could be neither stored nor deleted. It reuses undeleted.
func mergeRejectedRows(unstored, undeleted []schema.RejectedRow) []schema.RejectedRow {
	indexes := make(map[schema.Key]int, len(undeleted))
	for i, row := range undeleted {
		indexes[row.Key] = i
	}
	merged := undeleted
	for _, row := range unstored {
		if index, ok := indexes[row.Key]; ok {
			merged[index].Reason = row.Reason + "; " + merged[index].Reason
		} else {
			merged = append(merged, row)
		}
	}
	return merged
}
