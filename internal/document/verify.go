package document

import (
	"context"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Scan emits the keys of the rows whose documents may differ from the stored ones.
// It also restores the reverse index entries that a gap in the change stream may have left missing.
func (t *Target) Scan(ctx context.Context, limits target.Limits, emit target.EmitFunc) error {
	plan, err := t.planKeyRanges(ctx, limits)
	if err != nil {
		return err
	}
	if err := t.SyncSchema(ctx); err != nil {
		return err
	}
	if t.isReplaced.Load() {
		return nil
	}
	transform, err := t.describeSourceTransform(ctx)
	if err != nil {
		return err
	}
	if transform.isIdentity() {
		return target.CompareChecksums(ctx, t.newExpectedScanner(limits, plan), t.scanStoredHashes, emit)
	}
	// The index alters sources, so no checksum can show that a document is correct.
	if err := t.emitAllKeys(ctx, limits, plan, emit); err != nil {
		return err
	}
	return t.emitOrphanKeys(ctx, emit)
}

func hashDocument(id string, source []byte) uint64 {
	return target.HashRow(schema.Row{[]byte(id), source})
}

// newExpectedScanner returns a scanner of the hashes of the documents that the source tables produce now.
func (t *Target) newExpectedScanner(limits target.Limits, plan *state.ChunkPlan) target.HashScanner {
	return func(
		ctx context.Context, isFirstPass bool, isSelected func(schema.Key) bool, visit func(schema.Key, uint64),
	) error {
		passLimits := limits
		if !isFirstPass {
			passLimits.Progress = nil
		}
		cache := newLookupCache(t.Root)
		return passLimits.RunChunks(ctx, plan, func(ctx context.Context, _ int, keyRange schema.KeyRange) error {
			keys, err := t.readRootKeys(ctx, keyRange)
			if err != nil {
				return err
			}
			keys = slices.DeleteFunc(keys, func(key schema.Key) bool { return !isSelected(key) })
			return t.hashRows(ctx, keys, cache, visit)
		})
	}
}

func (t *Target) hashRows(
	ctx context.Context, keys []schema.Key, cache *lookupCache, visit func(schema.Key, uint64),
) error {
	return t.visitPages(ctx, keys, cache, func(built page) error {
		if err := t.store.AddReverseIndexEntries(ctx, built.entries); err != nil {
			return err
		}
		for _, row := range built.rows {
			if row.isRejected() {
				// No stored document has this hash, so the row is always emitted.
				visit(row.key, hashDocument(row.rejectReason, nil))
			}
			for _, document := range row.documents {
				visit(row.key, hashDocument(document.ID, document.Source))
			}
		}
		return nil
	})
}

// scanStoredHashes is the target.HashScanner of this pipeline's documents in the index.
func (t *Target) scanStoredHashes(
	ctx context.Context, _ bool, _ func(schema.Key) bool, visit func(schema.Key, uint64),
) error {
	return t.Index.ScrollDocuments(ctx, search.WithSource, func(hits []search.Hit) error {
		ownedHits, _, err := t.partitionHits(ctx, hits)
		if err != nil {
			return err
		}
		for _, owned := range ownedHits {
			visit(owned.key, hashDocument(owned.hit.ID, owned.hit.Source))
		}
		return nil
	})
}

// emitAllKeys emits the key of every root row.
func (t *Target) emitAllKeys(
	ctx context.Context, limits target.Limits, plan *state.ChunkPlan, emit target.EmitFunc,
) error {
	return limits.RunChunks(ctx, plan, func(ctx context.Context, _ int, keyRange schema.KeyRange) error {
		keys, err := t.readRootKeys(ctx, keyRange)
		if len(keys) == 0 || err != nil {
			return err
		}
		return emit(keys, state.BulkPriority)
	})
}

// emitOrphanKeys emits the key of each stored document whose root row does not exist.
func (t *Target) emitOrphanKeys(ctx context.Context, emit target.EmitFunc) error {
	orphanKeys := target.KeyCollector{Emit: emit}
	err := t.Index.ScrollDocuments(ctx, search.WithoutSource, func(hits []search.Hit) error {
		keys, err := t.findOrphanKeys(ctx, hits)
		for _, key := range keys {
			orphanKeys.Add(key)
		}
		return err
	})
	if err != nil {
		return err
	}
	return orphanKeys.Flush()
}

func (t *Target) findOrphanKeys(ctx context.Context, hits []search.Hit) ([]schema.Key, error) {
	ownedHits, _, err := t.partitionHits(ctx, hits)
	if err != nil {
		return nil, err
	}
	var storedKeys, existingKeys []schema.Key
	for _, owned := range ownedHits {
		storedKeys = append(storedKeys, owned.key)
	}
	keyColumns := t.Root.Table.Key
	err = t.Root.visitValues(ctx, keyColumns, buildFilter(keyColumns, storedKeys), func(key schema.Key) {
		existingKeys = append(existingKeys, key)
	})
	if err != nil {
		return nil, err
	}
	return schema.SubtractKeys(storedKeys, existingKeys), nil
}
