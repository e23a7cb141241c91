package document

import (
	"context"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
)

// getStoredDocuments returns the documents that the index holds for each of the rows, without their sources.
func (t *Target) getStoredDocuments(ctx context.Context, keys []schema.Key) (map[schema.Key][]search.Hit, error) {
	ids, err := t.listPossibleIDs(ctx, keys)
	if err != nil {
		return nil, err
	}
	hits, err := t.Index.GetDocuments(ctx, sortDistinct(ids))
	if err != nil {
		return nil, err
	}
	ownedHits, _, err := t.partitionHits(ctx, hits)
	if err != nil {
		return nil, err
	}
	hitsByKey := map[schema.Key][]search.Hit{}
	for _, owned := range ownedHits {
		hitsByKey[owned.key] = append(hitsByKey[owned.key], owned.hit)
	}
	return hitsByKey, nil
}

// markMissing sets IsMissing on each rejected row of which the index holds no earlier version.
func (t *Target) markMissing(ctx context.Context, rows []schema.RejectedRow) error {
	if len(rows) == 0 {
		return nil
	}
	hitsByKey, err := t.getStoredDocuments(ctx, schema.ListRejectedKeys(rows))
	if err != nil {
		return err
	}
	for i := range rows {
		rows[i].IsMissing = len(hitsByKey[rows[i].Key]) == 0
	}
	return nil
}

// InheritEarlierVersions copies into a successor the earlier versions of the rows that both indexes reject.
// It returns how many rejected rows would still lose a document if the successor replaced the live index.
// The successor's worker must be paused.
func (t *Target) InheritEarlierVersions(ctx context.Context) (lostCount int, err error) {
	const pageKeyCount = 100
	var keys []schema.Key
	err = t.store.VisitRejectedRows(ctx, t.ID, func(row schema.RejectedRow) error {
		keys = append(keys, row.Key)
		return nil
	})
	if len(keys) == 0 || err != nil {
		return 0, err
	}
	liveTransform, err := t.Predecessor.describeSourceTransform(ctx)
	if err != nil {
		return 0, err
	}
	for page := range slices.Chunk(keys, pageKeyCount) {
		copyableHits, lostKeys, err := t.findEarlierVersions(ctx, page, liveTransform)
		if err != nil {
			return 0, err
		}
		rejectedKeys, err := t.copyDocuments(ctx, copyableHits)
		if err != nil {
			return 0, err
		}
		lostCount += len(schema.DeduplicateKeys(append(lostKeys, rejectedKeys...)))
	}
	return lostCount, nil
}

// findEarlierVersions finds the rows' documents that the live index holds and this successor lacks.
// One is copyable if the live index rejects its row too, and stores sources unaltered. Otherwise its row is lost.
func (t *Target) findEarlierVersions(
	ctx context.Context, keys []schema.Key, liveTransform *sourceTransform,
) (copyableHits []ownedHit, lostKeys []schema.Key, err error) {
	liveHits, err := t.Predecessor.getStoredDocuments(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	successorHits, err := t.getStoredDocuments(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	liveRejectedRows, err := t.store.FindRejectedRows(ctx, t.Predecessor.ID, keys)
	if err != nil {
		return nil, nil, err
	}
	for _, key := range keys {
		_, isRejectedInBoth := liveRejectedRows[key]
		for _, hit := range liveHits[key] {
			// Without a processor a row has one document, whichever template gave its id.
			isSameDocument := func(other search.Hit) bool { return other.ID == hit.ID || t.processor == nil }
			if slices.ContainsFunc(successorHits[key], isSameDocument) {
				continue
			}
			if isRejectedInBoth && liveTransform.isIdentity() {
				copyableHits = append(copyableHits, ownedHit{hit: hit, key: key})
			} else {
				lostKeys = append(lostKeys, key)
			}
		}
	}
	return copyableHits, lostKeys, nil
}

// copyDocuments copies documents of the live index to this one, and returns a row's key for each that is rejected.
// It holds one at a time, as the earlier version of a document that is too large may be close to the limit.
func (t *Target) copyDocuments(ctx context.Context, ownedHits []ownedHit) (rejectedKeys []schema.Key, err error) {
	var entries []state.ReverseIndexEntry
	for _, owned := range ownedHits {
		entries = append(entries, t.makeOwnershipEntries(documentRef{key: owned.key, id: owned.hit.ID})...)
	}
	version, err := t.allocateVersion(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.store.AddReverseIndexEntries(ctx, entries); err != nil {
		return nil, err
	}
	for _, owned := range ownedHits {
		var items []*search.BulkItem
		addItem := func(hits []search.Hit) error {
			items = append(items, &search.BulkItem{ID: hits[0].ID, Source: hits[0].Source})
			return nil
		}
		err := t.Predecessor.Index.VisitDocuments(ctx, []string{owned.hit.ID}, search.WithSource, addItem)
		if err != nil {
			return nil, err
		}
		if err := t.Index.WriteBulk(ctx, items, version); err != nil {
			return nil, err
		}
		if len(items) > 0 && items[0].RejectReason != "" {
			rejectedKeys = append(rejectedKeys, owned.key)
		}
	}
	return rejectedKeys, nil
}
