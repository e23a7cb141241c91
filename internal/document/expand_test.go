package document

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// newAppliedTree returns a target that reads every table of the fixture, after it has applied every order.
func newAppliedTree(f *fixture) *Target {
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCustomerLookup(""), makeCouponLookup()}
	spec.Nested = []config.Nested{makeLinesArray(), makeTagsArray()}
	writer := f.newTarget(spec)
	f.applyKeys(writer, "1", "2", "3")
	return writer
}

func findInput(writer *Target, table string) state.InputID {
	nodes := writer.Root.ListNodes()
	return nodes[slices.IndexFunc(nodes, func(n *Node) bool { return n.Table.Name == table })].ID
}

func expandKey(t *testing.T, writer *Target, input state.InputID, key schema.Key) []schema.Key {
	var keys []schema.Key
	require.NoError(t, writer.ExpandKeys(t.Context(), input, []schema.Key{key}, collectKeys(&keys)))
	return schema.DeduplicateKeys(keys)
}

func TestExpandKeys_FindsFormerAndCurrentRoots(t *testing.T) {
	tests := []struct {
		name     string
		table    string
		newRows  []string
		key      schema.Key
		expected []schema.Key
	}{
		{name: "deleted lookup", table: "customer", key: "10", expected: []schema.Key{"1", "2"}},
		{name: "unreferenced lookup", table: "customer", newRows: []string{"11|Other"}, key: "11"},
		{name: "deleted element", table: "line", key: "102", expected: []schema.Key{"2"}},
		{name: "new element", table: "line", newRows: []string{"9|3|7"}, key: "9", expected: []schema.Key{"3"}},
		{
			name:     "moved element",
			table:    "line",
			newRows:  []string{"100|3|7"},
			key:      "100",
			expected: []schema.Key{"1", "3"},
		},
		{name: "element without a parent", table: "line", newRows: []string{"9|NULL|7"}, key: "9"},
		{name: "match within the key", table: "tag", key: `1,x\,y`, expected: []schema.Key{"1"}},
		{name: "grandchild", table: "product", key: "7", expected: []schema.Key{"1", "2"}},
		{name: "key that no longer parses", table: "product", key: "x"},
		{name: "other case", table: "coupon", key: "A", expected: []schema.Key{"1"}},
		{
			name:     "late insert in another case",
			table:    "coupon",
			newRows:  []string{"b|9"},
			key:      "b",
			expected: []schema.Key{"2"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			writer := newAppliedTree(f)
			f.tables[test.table].setRows(test.newRows...)
			assert.ElementsMatch(t, test.expected, expandKey(t, writer, findInput(writer, test.table), test.key))
		})
	}
}

func TestExpandKeys_DeletesEntriesOnlyAfterEmit(t *testing.T) {
	f := newFixture(t)
	writer := newAppliedTree(f)
	input := findInput(writer, "line")
	f.tables["line"].setRows()

	emitErr := errors.New("queue unavailable")
	failEmit := func([]schema.Key, state.Priority) error { return emitErr }
	require.ErrorIs(t, writer.ExpandKeys(t.Context(), input, []schema.Key{"102"}, failEmit), emitErr)
	assert.Equal(t, []schema.Key{"2"}, expandKey(t, writer, input, "102"))
	assert.Empty(t, expandKey(t, writer, input, "102"))
}

func TestExpandKeys_IgnoresRemovedInput(t *testing.T) {
	assert.Empty(t, expandKey(t, newAppliedTree(newFixture(t)), state.HashInputID("removed"), "1"))
}
