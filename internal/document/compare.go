package document

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// Compare returns the differences between the rows' current documents and the stored ones, by top-level field.
// It skips the rows that are listed as rejected, because they keep their earlier documents.
func (t *Target) Compare(ctx context.Context, batch target.Batch) ([]target.Difference, error) {
	transform, err := t.describeSourceTransform(ctx)
	if err != nil {
		return nil, err
	}
	var differences []target.Difference
	err = t.visitPages(ctx, batch.Keys, nil, func(built page) error {
		sources := map[documentRef][]byte{}
		var skippedKeys []schema.Key
		for _, row := range built.rows {
			if _, ok := batch.Rejected[row.key]; ok {
				skippedKeys = append(skippedKeys, row.key)
				continue
			}
			if row.isRejected() {
				// A repair will list it as rejected.
				skippedKeys = append(skippedKeys, row.key)
				differences = append(differences, target.Difference{Key: row.key, Kind: target.Different})
				continue
			}
			for _, document := range row.documents {
				sources[documentRef{key: row.key, id: document.ID}] = document.Source
			}
		}
		pageDifferences, err := t.compareStored(ctx, transform, schema.SubtractKeys(built.keys, skippedKeys), sources)
		differences = append(differences, pageDifferences...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return differences, nil
}

// compareStored compares the stored documents of the rows with these keys against sources, their current ones.
func (t *Target) compareStored(
	ctx context.Context, transform *sourceTransform, keys []schema.Key, sources map[documentRef][]byte,
) ([]target.Difference, error) {
	ids, err := t.listPossibleIDs(ctx, keys)
	if err != nil {
		return nil, err
	}
	sourcesByID := map[string][]byte{}
	for ref, source := range sources {
		sourcesByID[ref.id] = source
		ids = append(ids, ref.id)
	}
	var hits []search.Hit
	actualByID := map[string]fieldTexts{}
	err = t.Index.VisitDocuments(ctx, sortDistinct(ids), search.WithSource, func(group []search.Hit) error {
		for _, hit := range group {
			if sourcesByID[hit.ID] != nil {
				actualByID[hit.ID] = transform.getComparableFields(hit.Source)
			}
			hit.Source = nil
			hits = append(hits, hit)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	differences, err := t.findExtraDocuments(ctx, hits, keys, sourcesByID)
	if err != nil {
		return nil, err
	}
	expectedByID, err := transform.getExpectedFields(ctx, sourcesByID, actualByID)
	if err != nil {
		return nil, err
	}
	for ref, source := range sources {
		expected := expectedByID[ref.id]
		if !bytes.Equal(source, sourcesByID[ref.id]) {
			// A processor gave this id to two rows.
			expected = transform.getComparableFields(source)
		}
		if difference, ok := compareFields(ref.key, expected, actualByID[ref.id]); ok {
			difference.Document = ref.id
			differences = append(differences, difference)
		}
	}
	return differences, nil
}

// findExtraDocuments returns a difference for each hit that belongs to one of the keys and has no current source.
func (t *Target) findExtraDocuments(
	ctx context.Context, hits []search.Hit, keys []schema.Key, sourcesByID map[string][]byte,
) ([]target.Difference, error) {
	ownedHits, _, err := t.partitionHits(ctx, hits)
	if err != nil {
		return nil, err
	}
	var differences []target.Difference
	for _, owned := range ownedHits {
		if sourcesByID[owned.hit.ID] == nil && slices.Contains(keys, owned.key) {
			difference := target.Difference{Key: owned.key, Document: owned.hit.ID, Kind: target.Extra}
			differences = append(differences, difference)
		}
	}
	return differences, nil
}

// compareFields returns true if the documents differ.
func compareFields(key schema.Key, expected, actual fieldTexts) (target.Difference, bool) {
	names := slices.Collect(maps.Keys(expected))
	names = slices.AppendSeq(names, maps.Keys(actual))
	names = sortDistinct(names)
	toRow := func(fields fieldTexts) schema.Row {
		if fields == nil {
			return nil
		}
		return xslices.Map(names, func(name string) []byte { return fields[name] })
	}
	return target.DiffRows(key, names, toRow(expected), toRow(actual))
}

// sortDistinct sorts texts in place, and returns them without duplicates.
func sortDistinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
