package document

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
)

func TestApply_DividesPageWhoseSharedLookupIsLarge(t *testing.T) {
	f := newFixture(t)
	f.tables["customer"].setRows("10|" + strings.Repeat("x", 9<<20))
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCustomerLookup("customer")}
	writer := f.newTarget(spec)
	batch := target.Batch{Keys: []schema.Key{"1", "2", "3"}, Deadline: target.NewDeadline(0)}
	result, err := writer.Apply(t.Context(), batch)
	require.NoError(t, err)
	assert.Equal(t, target.ApplyResult{DeferredKeys: []schema.Key{"2", "3"}}, result)
	assert.Equal(t, []string{"1"}, f.server.listIDs())
}

func TestApply_RejectsOversizedDocumentAndKeepsEarlierVersion(t *testing.T) {
	f := newFixture(t)
	writer := f.newTarget(makeSpec("code"))
	f.applyKeys(writer, "1", "2")
	f.tables["orders"].setRows("1|10|"+strings.Repeat("x", 33<<20), "2|10|new")
	result := f.applyKeys(writer, "1", "2")
	const reason = "the document is larger than 32 MiB, with the rows of table orders"
	assert.Equal(t, []schema.RejectedRow{{Key: "1", Reason: reason}}, result.Rejected)
	assert.JSONEq(t, `{"code": "a"}`, string(f.server.documents["1"].Source))
	assert.JSONEq(t, `{"code": "new"}`, string(f.server.documents["2"].Source))
}

func TestApply_UsesSmallPagesWhileDocumentsAreRefused(t *testing.T) {
	for code, expectedDeferredCount := range map[string]int{unmappableValue: 1400, "valid": 400} {
		f := newFixture(t)
		var rows []string
		var keys []schema.Key
		for id := range 1500 {
			rows = append(rows, fmt.Sprintf("%d|10|%s", id, code))
			keys = append(keys, schema.Key(strconv.Itoa(id)))
		}
		f.tables["orders"].setRows(rows...)
		batch := target.Batch{Keys: keys, Deadline: target.NewDeadline(0)}
		result, err := f.newTarget(makeSpec("code")).Apply(t.Context(), batch)
		require.NoError(t, err)
		assert.Len(t, result.DeferredKeys, expectedDeferredCount, code)
	}
}

// endlessReader has infinitely many rows, so a query that sorts them never returns one.
type endlessReader struct{ source.Reader }

func (endlessReader) ReadRows(
	ctx context.Context, query source.Query, _ source.Filter, visit func(schema.Row) error,
) error {
	if query.OrderBy != "" {
		<-ctx.Done()
		return ctx.Err()
	}
	for {
		if err := visit(nil); err != nil {
			return err
		}
	}
}

func TestApply_RejectsTooManyChildrenWithoutWaitingForSort(t *testing.T) {
	f := newFixture(t)
	spec := makeSpec("id")
	spec.Nested = []config.Nested{makeTagsArray()}
	writer := f.newTarget(spec)
	writer.Root.children[0].reader = endlessReader{}
	result := f.applyKeys(writer, "1")
	require.Len(t, result.Rejected, 1)
	assert.Contains(t, result.Rejected[0].Reason, "more than 500000 rows, with those of table tag")
}

func TestPageSizer_FollowsDocumentSize(t *testing.T) {
	var sizer pageSizer
	sizer.recordPage(1, size{rowCount: 5, byteCount: 500})
	assert.Equal(t, 1000, sizer.getKeyLimit())
	sizer.recordPage(10, size{rowCount: 10, byteCount: 10 << 20})
	assert.Equal(t, 8, sizer.getKeyLimit())
	sizer.recordPage(8, size{rowCount: 8, byteCount: 800})
	assert.Equal(t, 64, sizer.getKeyLimit())
	sizer.recordPage(10, size{rowCount: 100_000, byteCount: 1 << 20})
	assert.Equal(t, 5, sizer.getKeyLimit())
}
