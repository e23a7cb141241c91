package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/schema"
)

// buildSources returns the source of each row's documents, or "rejected: " and the reason.
func buildSources(t *testing.T, writer *Target, cache *lookupCache, keys ...schema.Key) []string {
	built, err := writer.buildPage(t.Context(), keys, pageOptions{cache: cache})
	require.NoError(t, err)
	var sources []string
	for _, row := range built.rows {
		if row.isRejected() {
			sources = append(sources, "rejected: "+row.rejectReason)
		}
		for _, document := range row.documents {
			sources = append(sources, string(document.Source))
		}
	}
	return sources
}

func TestAssembly_RendersEachKindOfChild(t *testing.T) {
	prices := makeLinesArray()
	prices.Value = "price"
	tests := []struct {
		name     string
		lookups  []config.Lookup
		nested   []config.Nested
		expected []string
	}{
		{
			name:     "flattened lookup",
			lookups:  []config.Lookup{makeCustomerLookup("")},
			expected: []string{`{"id":1,"name":"Acme"}`, `{"id":3,"name":null}`},
		},
		{
			name:     "lookup as an object",
			lookups:  []config.Lookup{makeCustomerLookup("customer")},
			expected: []string{`{"id":1,"customer":{"name":"Acme"}}`, `{"id":3,"customer":null}`},
		},
		{
			name:     "lookup by the child's equality",
			lookups:  []config.Lookup{makeCouponLookup()},
			expected: []string{`{"id":1,"percent":5}`, `{"id":3,"percent":null}`},
		},
		{
			name:   "array of objects",
			nested: []config.Nested{makeLinesArray()},
			expected: []string{
				`{"id":1,"lines":[{"id":100,"price":1.10},{"id":101,"price":null}]}`,
				`{"id":3,"lines":[]}`,
			},
		},
		{
			name:     "array of a column",
			nested:   []config.Nested{makeTagsArray()},
			expected: []string{`{"id":1,"tags":["new","x,y"]}`, `{"id":3,"tags":[]}`},
		},
		{
			name:     "array of a lookup's field",
			nested:   []config.Nested{prices},
			expected: []string{`{"id":1,"lines":[1.10,null]}`, `{"id":3,"lines":[]}`},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			spec := makeSpec("id")
			spec.Lookups = test.lookups
			spec.Nested = test.nested
			assert.Equal(t, test.expected, buildSources(t, newFixture(t).newTarget(spec), nil, "1", "3", "404", "x"))
		})
	}
}

func TestAssembly_ReadsEachTableOncePerPage(t *testing.T) {
	f := newFixture(t)
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCustomerLookup("")}
	spec.Nested = []config.Nested{makeLinesArray()}
	require.Len(t, buildSources(t, f.newTarget(spec), nil, "1", "2", "3"), 3)
	for _, name := range []string{"orders", "customer", "line", "product"} {
		assert.EqualValues(t, 1, f.tables[name].readCount.Load(), name)
	}
}

func TestAssembly_KeepsRecordsApartInSharedBuffers(t *testing.T) {
	f := newFixture(t)
	var rows, expected []string
	var keys []schema.Key
	for i := range 40 {
		code := strings.Repeat(string(rune('a'+i%26)), i*i*50)
		rows = append(rows, fmt.Sprintf("%d|NULL|%s", i, code))
		keys = append(keys, schema.Key(fmt.Sprint(i)))
		expected = append(expected, `{"code":"`+code+`"}`)
	}
	f.tables["orders"].setRows(rows...)
	assert.Equal(t, expected, buildSources(t, f.newTarget(makeSpec("code")), nil, keys...))
}

func TestAssembly_RejectsOnlyParentsOfInvalidChild(t *testing.T) {
	f := newFixture(t)
	f.tables["product"].setRows("8|NaN")
	spec := makeSpec("id")
	spec.Nested = []config.Nested{makeLinesArray()}
	expected := []string{
		"rejected: table product: price: NaN: a search index cannot represent this value",
		`{"id":2,"lines":[{"id":102,"price":null}]}`,
	}
	assert.Equal(t, expected, buildSources(t, f.newTarget(spec), nil, "1", "2"))
}

func TestAssembly_RejectsAmbiguousLookup(t *testing.T) {
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{{Node: makeNode("line", "product_id"), Match: makePairs("id", "order_id")}}
	expected := []string{"rejected: several rows of erp.line match a lookup", `{"id":2,"product_id":7}`}
	assert.Equal(t, expected, buildSources(t, newFixture(t).newTarget(spec), nil, "1", "2"))
}

func TestAssembly_TreatsInvalidMatchValueAsUnmatched(t *testing.T) {
	f := newFixture(t)
	f.tables["orders"].setRows("1|NULL|"+invalidInput, "2|NULL|a")
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCouponLookup()}
	expected := []string{`{"id":1,"percent":null}`, `{"id":2,"percent":5}`}
	assert.Equal(t, expected, buildSources(t, f.newTarget(spec), nil, "1", "2"))
}

func TestAssembly_RejectsUnusableKeys(t *testing.T) {
	f := newFixture(t)
	longKey := strings.Repeat("k", 513)
	f.tables["orders"] = newMemoryTable("orders", 1, []string{"id text", "n integer"}, "\xff|1", longKey+"|2", "a|3")
	expected := []string{
		"rejected: invalid input value",
		`rejected: the key "\xff" is invalid UTF-8`,
		"rejected: the document id has 513 bytes, and must have 1 to 512",
		`{"n":3}`,
	}
	actual := buildSources(t, f.newTarget(makeSpec("n")), nil, invalidInput, "\xff", schema.Key(longKey), "a")
	assert.ElementsMatch(t, expected, actual)
}

func TestAssembly_RejectsCollidingID(t *testing.T) {
	f := newFixture(t)
	f.tables["orders"] = newMemoryTable("orders", 2, []string{"a integer", "b integer"}, "1|101", "101|1")
	spec := makeSpec("a")
	spec.ID = "{a}0{b}"
	expected := []string{
		`rejected: the id "10101" could be another row's too; put other text between the key columns`,
		`{"a":101}`,
	}
	assert.Equal(t, expected, buildSources(t, f.newTarget(spec), nil, "1,101", "101,1"))
}

func TestLookupCache_HoldsOnlyLookupsWithoutReverseIndexEntries(t *testing.T) {
	f := newFixture(t)
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCustomerLookup(""), makeCouponLookup()}
	spec.Nested = []config.Nested{makeLinesArray()}
	writer := f.newTarget(spec)
	cache := newLookupCache(writer.Root)
	uncached := buildSources(t, writer, cache, "1")
	assert.Equal(t, uncached, buildSources(t, writer, cache, "1"))
	for name, expected := range map[string]int{"customer": 1, "product": 1, "coupon": 2, "line": 2} {
		assert.EqualValues(t, expected, f.tables[name].readCount.Load(), name)
	}
}

func TestLookupCache_StopsGrowingAtLimit(t *testing.T) {
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCustomerLookup("")}
	root := newFixture(t).newTarget(spec).Root
	cache := newLookupCache(root)
	groups := recordGroups{"1": {{members: make([]byte, maxCacheBytes-2*cacheEntryOverheadBytes)}}}
	cache.storeGroups(root.children[0], []schema.Key{"1", "2"}, groups)
	assert.Equal(t, []schema.Key{"2"}, cache.loadGroups(root.children[0], []schema.Key{"1", "2"}, recordGroups{}))
}

func TestPreview_BuildsFirstRowsAndStoresNothing(t *testing.T) {
	f := newFixture(t)
	f.tables["product"].setRows("8|NaN")
	spec := makeSpec("id")
	spec.Nested = []config.Nested{makeLinesArray()}
	samples, err := f.newTarget(spec).Preview(t.Context(), nil, 2)
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"key":"1","documents":[],"rejected":"table product: price: NaN: a search index cannot represent this value"},
		{"key":"2","documents":[{"id":"2","doc":{"id":2,"lines":[{"id":102,"price":null}]}}]}
	]`, formatJSON(t, samples))
	assert.Empty(t, f.store.entries)
	assert.Empty(t, f.server.physicalName)
}
