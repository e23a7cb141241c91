package target_test

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// hashTable is one side of a comparison. It records the isFirstPass argument of each scan.
type hashTable struct {
	hashes map[schema.Key]uint64
	passes []bool
}

func newHashTable(rowCount int, seed uint64) *hashTable {
	table := &hashTable{hashes: map[schema.Key]uint64{}}
	for i := range rowCount {
		table.hashes[formatKey(i)] = seed + uint64(i)
	}
	return table
}

func (h *hashTable) scan(
	_ context.Context, isFirstPass bool, _ func(schema.Key) bool, visit func(schema.Key, uint64),
) error {
	h.passes = append(h.passes, isFirstPass)
	for key, hash := range h.hashes {
		visit(key, hash)
	}
	return nil
}

func compareTables(t *testing.T, expected, actual *hashTable) []schema.Key {
	var differingKeys []schema.Key
	emit := func(keys []schema.Key, _ state.Priority) error {
		differingKeys = append(differingKeys, keys...)
		return nil
	}
	require.NoError(t, target.CompareChecksums(t.Context(), expected.scan, actual.scan, emit))
	return differingKeys
}

func TestCompareChecksums_ScansEqualTablesOnce(t *testing.T) {
	actual := newHashTable(1000, 1)
	assert.Empty(t, compareTables(t, newHashTable(1000, 1), actual))
	assert.Equal(t, []bool{true}, actual.passes)
}

func TestCompareChecksums_FindsMissingExtraAndChangedRows(t *testing.T) {
	actual := newHashTable(1001, 1)
	delete(actual.hashes, "7")
	actual.hashes["8"]++
	assert.ElementsMatch(t, []schema.Key{"7", "8", "1000"}, compareTables(t, newHashTable(1000, 1), actual))
	assert.Equal(t, []bool{true, false}, actual.passes)
}

func TestCompareChecksums_SplitsManyDifferencesIntoPasses(t *testing.T) {
	const rowCount = 210_000
	actual := newHashTable(rowCount, 2)
	keys := compareTables(t, newHashTable(rowCount, 1), actual)
	assert.Equal(t, rowCount, len(keys))
	assert.Equal(t, rowCount, len(schema.DeduplicateKeys(keys)))
	assert.Equal(t, []bool{true, false, false}, actual.passes)
}

func TestCompareChecksums_EmitsNothingAfterScanError(t *testing.T) {
	failScan := func(context.Context, bool, func(schema.Key) bool, func(schema.Key, uint64)) error { return io.EOF }
	emit := func(keys []schema.Key, _ state.Priority) error {
		t.Errorf("emitted %v", keys)
		return nil
	}
	assert.ErrorIs(t, target.CompareChecksums(t.Context(), newHashTable(3, 1).scan, failScan, emit), io.EOF)
}

func TestHashRow_DistinguishesNullsBoundariesAndOrder(t *testing.T) {
	rows := []schema.Row{
		{nil, []byte("ab")},
		{{}, []byte("ab")},
		{{0}, []byte("ab")},
		{[]byte("ab"), nil},
		{[]byte("a"), []byte("b")},
		{[]byte("b"), []byte("a")},
	}
	hashes := map[uint64]bool{}
	for _, row := range rows {
		hashes[target.HashRow(row)] = true
		assert.Equal(t, target.HashRow(row), target.HashRow(row.Clone()))
	}
	assert.Len(t, hashes, len(rows))
}
