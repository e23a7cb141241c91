package document

import (
	"context"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// deleteStaleDocuments deletes the documents that the rows with these keys no longer produce.
// The argument rows holds their current documents. It returns the keys that must be applied again.
func (t *Target) deleteStaleDocuments(
	ctx context.Context, keys []schema.Key, rows []*builtRow, version search.Version,
) (retryKeys []schema.Key, err error) {
	recordedRefs, err := t.lookupRecordedRefs(ctx, keys)
	if err != nil {
		return nil, err
	}
	staleRefs, releasedRefs := findStaleRefs(rows, recordedRefs, t.listTemplateRefs(keys))
	owners, err := t.lookupOwners(ctx, listIDs(staleRefs))
	if err != nil {
		return nil, err
	}
	var deletes []*search.BulkItem
	for _, ref := range staleRefs {
		// The processor may have given another row the id that the template gives this one.
		if len(owners[ref.id]) == 0 || slices.Contains(owners[ref.id], ref.key) {
			deletes = append(deletes, &search.BulkItem{ID: ref.id})
		}
	}
	if err := t.Index.WriteBulk(ctx, deletes, version); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(deletes, func(item *search.BulkItem) bool { return item.HasVersionConflict }) {
		return xslices.Map(staleRefs, func(ref documentRef) schema.Key { return ref.key }), nil
	}
	deletedIDs := xslices.Map(deletes, func(item *search.BulkItem) string { return item.ID })
	return t.releaseIDs(ctx, releasedRefs, deletedIDs)
}

// findStaleRefs compares the ids that rows may have had with their current documents.
// No row in rows produces the id of a stale ref. A released ref is a recorded one that its own row no longer produces.
func findStaleRefs(rows []*builtRow, recordedRefs, templateRefs []documentRef) (staleRefs, releasedRefs []documentRef) {
	currentRefs := make(map[documentRef]bool, len(rows))
	currentIDs := make(map[string]bool, len(rows))
	for _, row := range rows {
		for _, document := range row.documents {
			currentRefs[documentRef{key: row.key, id: document.ID}] = true
			currentIDs[document.ID] = true
		}
	}
	for _, ref := range recordedRefs {
		if !currentRefs[ref] {
			releasedRefs = append(releasedRefs, ref)
		}
	}
	for _, ref := range slices.Concat(recordedRefs, templateRefs) {
		if !currentIDs[ref.id] && search.CheckID(ref.id) == nil {
			staleRefs = append(staleRefs, ref)
		}
	}
	return staleRefs, releasedRefs
}

// releaseIDs deletes the ownership entries of releasedRefs.
// It queues and returns the other rows that own one of deletedIDs, because their document must be indexed again.
func (t *Target) releaseIDs(
	ctx context.Context, releasedRefs []documentRef, deletedIDs []string,
) (retryKeys []schema.Key, err error) {
	if len(releasedRefs) == 0 && (t.processor == nil || len(deletedIDs) == 0) {
		return nil, nil
	}
	owners, err := t.lookupOwners(ctx, deletedIDs)
	if err != nil {
		return nil, err
	}
	for id, keys := range owners {
		for _, key := range keys {
			if !slices.Contains(releasedRefs, documentRef{key: key, id: id}) {
				retryKeys = append(retryKeys, key)
			}
		}
	}
	var entries []state.ReverseIndexEntry
	for _, ref := range releasedRefs {
		entries = append(entries, t.makeOwnershipEntries(ref)...)
	}
	// One transaction deletes the entries and queues the rows, or a crash would lose both.
	return retryKeys, t.store.DeleteReverseIndexEntries(ctx, entries, t.newQueueEntry(retryKeys))
}
