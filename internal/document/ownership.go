package document

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// minExternalVersion is below every version from allocateVersion, and above any internal one, which counts from 1.
const minExternalVersion = 1e15

// A processor chooses its own document ids, so two reverse indexes record them: by row key, and by id.
var (
	idsByKeyInput = state.HashInputID("ids")
	keysByIDInput = state.HashInputID("owners")
)

// documentRef says that the row with a key produces, or produced, the document with an id.
type documentRef struct {
	key schema.Key
	id  string
}

func listIDs(refs []documentRef) []string {
	return xslices.Map(refs, func(ref documentRef) string { return ref.id })
}

func (t *Target) makeOwnershipEntries(ref documentRef) []state.ReverseIndexEntry {
	return []state.ReverseIndexEntry{
		{IndexID: state.HashReverseIndexID(t.ID, idsByKeyInput), Key: ref.key, Value: schema.Key(ref.id)},
		{IndexID: state.HashReverseIndexID(t.ID, keysByIDInput), Key: schema.Key(ref.id), Value: ref.key},
	}
}

// lookupRecordedRefs returns the ids that a processor has given to the rows.
func (t *Target) lookupRecordedRefs(ctx context.Context, keys []schema.Key) ([]documentRef, error) {
	entries, err := t.store.LookupReverseIndex(ctx, state.HashReverseIndexID(t.ID, idsByKeyInput), keys)
	if err != nil {
		return nil, err
	}
	refs := make([]documentRef, len(entries))
	for i, entry := range entries {
		refs[i] = documentRef{key: entry.Key, id: string(entry.Value)}
	}
	return refs, nil
}

// listTemplateRefs returns the ids that the current and the former template give to the rows.
func (t *Target) listTemplateRefs(keys []schema.Key) []documentRef {
	refs := make([]documentRef, 0, len(t.templates)*len(keys))
	for _, template := range t.templates {
		for _, key := range keys {
			refs = append(refs, documentRef{key: key, id: template.formatID(key)})
		}
	}
	return refs
}

// listPossibleIDs returns every id under which the index may hold a document of the rows.
func (t *Target) listPossibleIDs(ctx context.Context, keys []schema.Key) ([]string, error) {
	recordedRefs, err := t.lookupRecordedRefs(ctx, keys)
	if err != nil {
		return nil, err
	}
	return listIDs(append(recordedRefs, t.listTemplateRefs(keys)...)), nil
}

// lookupOwners returns, by id, the keys of the rows that a processor has given it to.
func (t *Target) lookupOwners(ctx context.Context, ids []string) (map[string][]schema.Key, error) {
	idKeys := xslices.Map(ids, func(id string) schema.Key { return schema.Key(id) })
	entries, err := t.store.LookupReverseIndex(ctx, state.HashReverseIndexID(t.ID, keysByIDInput), idKeys)
	if err != nil {
		return nil, err
	}
	owners := map[string][]schema.Key{}
	for _, entry := range entries {
		id := string(entry.Key)
		owners[id] = append(owners[id], entry.Value)
	}
	return owners, nil
}

// findOwner returns the key of the row that a stored document belongs to, or false if it is another writer's.
// Where the id alone could be another writer's, the document must also have a version that onesource allocated.
func (t *Target) findOwner(hit search.Hit, recordedOwners []schema.Key) (schema.Key, bool) {
	if len(recordedOwners) > 0 {
		return recordedOwners[0], true
	}
	for _, template := range t.templates {
		key, isMatch := template.parseID(hit.ID)
		if !isMatch {
			continue
		}
		hasFixedSyntax := !slices.Contains(template.isFreeText, true)
		isDistinctiveID := template.hasAffix() || (hasFixedSyntax && t.isManagedIndex.Load())
		if isDistinctiveID || hit.Version >= minExternalVersion {
			return key, true
		}
	}
	return "", false
}

// ownedHit is a stored document of this pipeline, with the key of its row.
type ownedHit struct {
	hit search.Hit
	key schema.Key
}

// partitionHits separates this pipeline's documents from those of other writers.
func (t *Target) partitionHits(
	ctx context.Context, hits []search.Hit,
) (ownedHits []ownedHit, foreignHits []search.Hit, err error) {
	owners, err := t.lookupOwners(ctx, xslices.Map(hits, func(hit search.Hit) string { return hit.ID }))
	if err != nil {
		return nil, nil, err
	}
	ownedHits = make([]ownedHit, 0, len(hits))
	for _, hit := range hits {
		if key, ok := t.findOwner(hit, owners[hit.ID]); ok {
			ownedHits = append(ownedHits, ownedHit{hit: hit, key: key})
		} else {
			foreignHits = append(foreignHits, hit)
		}
	}
	return ownedHits, foreignHits, nil
}

// OwnsAllDocuments reports whether every document in the targets' common live index belongs to one of them.
// It is false for an alias with a filter or a routing value, which may hide other writers' documents.
func OwnsAllDocuments(ctx context.Context, targets []*Target) (bool, error) {
	liveTargets := xslices.Map(targets, (*Target).getLiveTarget)
	index := liveTargets[0].Index
	live, err := index.Describe(ctx)
	if err != nil {
		return false, err
	}
	if live == nil {
		return true, nil
	}
	isPartial, err := index.IsPartialAlias(ctx, live.Name)
	if isPartial || err != nil {
		return false, err
	}
	for _, t := range liveTargets {
		t.isManagedIndex.Store(live.IsManaged)
	}
	err = index.ScrollDocuments(ctx, search.WithoutSource, func(hits []search.Hit) error {
		for _, t := range liveTargets {
			_, foreignHits, err := t.partitionHits(ctx, hits)
			if len(foreignHits) == 0 || err != nil {
				return err
			}
			hits = foreignHits
		}
		return errs.ErrStopIteration
	})
	if errors.Is(err, errs.ErrStopIteration) {
		return false, nil
	}
	return err == nil, err
}
