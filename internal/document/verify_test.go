package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/target"
)

// newDriftedTarget returns a target whose row 1 is correct, 2 is different, 3 is missing and 4 is extra.
func newDriftedTarget(f *fixture) *Target {
	spec := makeSpec("id", "code")
	spec.ID = "{id}$orders"
	writer := f.newTarget(spec)
	f.applyKeys(writer, "1")
	f.server.putDocument("2$orders", 1, `{"code":"wrong","id":2}`)
	f.server.putDocument("4$orders", 1, "{}")
	f.server.putDocument("5$invoices", 1, "{}")
	return writer
}

func TestScan_EmitsOnlyDifferingKeys(t *testing.T) {
	var keys []schema.Key
	require.NoError(t, newDriftedTarget(newFixture(t)).Scan(t.Context(), testLimits, collectKeys(&keys)))
	assert.ElementsMatch(t, []schema.Key{"2", "3", "4"}, keys)
}

func TestScan_EmitsAllKeysIfIndexAltersSources(t *testing.T) {
	f := newFixture(t)
	writer := newDriftedTarget(f)
	f.server.settings["index.default_pipeline"] = "enrich"
	var keys []schema.Key
	require.NoError(t, writer.Scan(t.Context(), testLimits, collectKeys(&keys)))
	assert.Equal(t, []schema.Key{"1", "2", "3", "4"}, keys)
}

func compareKinds(t *testing.T, writer *Target, batch target.Batch) map[string]target.DifferenceKind {
	differences, err := writer.Compare(t.Context(), batch)
	require.NoError(t, err)
	kinds := map[string]target.DifferenceKind{}
	for _, difference := range differences {
		kinds[difference.Document] = difference.Kind
	}
	return kinds
}

func TestCompare_ClassifiesDifferences(t *testing.T) {
	f := newFixture(t)
	writer := newDriftedTarget(f)
	f.server.putDocument("1$orders", 1, `{"code":"\u0061","id":1}`)
	batch := target.Batch{Keys: []schema.Key{"1", "2", "3", "4", "5"}}
	expected := map[string]target.DifferenceKind{
		"2$orders": target.Different,
		"3$orders": target.Missing,
		"4$orders": target.Extra,
	}
	assert.Equal(t, expected, compareKinds(t, writer, batch))
}

func TestCompare_SkipsRejectedRowsAndExcludedFields(t *testing.T) {
	f := newFixture(t)
	writer := newDriftedTarget(f)
	f.server.mappings["_source"] = search.Object{"excludes": []string{"co*"}}
	batch := target.Batch{Keys: []schema.Key{"1", "2", "3"}, Rejected: state.RejectedRows{"3": {}}}
	assert.Empty(t, compareKinds(t, writer, batch))
}

func TestGetComparableFields_AppliesIncludesAndExcludes(t *testing.T) {
	options := parseObject(t, `{"includes":["a","b"],"excludes":["*.secret"]}`)
	transform := &sourceTransform{
		includes: compilePathPatterns(options, "includes"),
		excludes: compilePathPatterns(options, "excludes"),
	}
	actual := transform.getComparableFields([]byte(`{"a":[{"n":1.10,"secret":1},{"secret":2}],"ab":1,"b":{}}`))
	assert.Equal(t, fieldTexts{"a": []byte(`[{"n":1.1}]`)}, actual)
}

func TestOwnsAllDocuments_NeedsDistinctiveIDOrVersion(t *testing.T) {
	tests := []struct {
		name      string
		template  string
		createdBy string
		id        string
		version   int64
		expected  bool
	}{
		{name: "suffix", template: "{id}$orders", id: "9$orders", version: 1, expected: true},
		{name: "other suffix", template: "{id}$orders", id: "9$invoices", version: frozenClock},
		{name: "bare id in a user's index", id: "9", version: 1},
		{name: "bare id with an allocated version", id: "9", version: frozenClock, expected: true},
		{name: "bare id in a managed index", createdBy: "onesource", id: "9", version: 1, expected: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			f.server.physicalName = "orders"
			f.server.mappings = search.Object{"_meta": search.Object{"created_by": test.createdBy}}
			f.server.putDocument(test.id, test.version, "{}")
			spec := makeSpec("id")
			spec.ID = test.template
			actual, err := OwnsAllDocuments(t.Context(), []*Target{f.newTarget(spec)})
			require.NoError(t, err)
			assert.Equal(t, test.expected, actual)
		})
	}
}
