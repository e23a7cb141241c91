package document

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// splitCodeScript is a processor that gives one document for each word in the field code, with that word as its id.
const splitCodeScript = `while read -r line; do
	words=${line##*'"code":"'}; documents=
	for word in ${words%%'"'*}; do documents="$documents,{\"id\":\"$word\",\"doc\":{\"word\":\"$word\"}}"; done
	echo "[${documents#,}]"
done`

func newSplittingTarget(f *fixture) *Target {
	spec := makeSpec("code")
	spec.Processor = []string{"sh", "-c", splitCodeScript}
	return f.newTarget(spec)
}

func TestApply_IndexesAndDeletesDocuments(t *testing.T) {
	f := newFixture(t)
	writer := f.newTarget(makeSpec("code"))
	assert.Zero(t, f.applyKeys(writer, "1", "2"))
	assert.Equal(t, "orders-onesource-0", f.server.physicalName)

	f.tables["orders"].setRows("1|10|changed")
	assert.Zero(t, f.applyKeys(writer, "1", "2"))
	assert.Equal(t, []string{"1"}, f.server.listIDs())
	assert.Equal(t, `{"code":"changed"}`, string(f.server.documents["1"].Source))
	assert.Equal(t, frozenClock+1, f.server.documents["1"].Version, "versions rise even if the clock does not")
}

func TestApply_RejectedRowKeepsEarlierDocument(t *testing.T) {
	f := newFixture(t)
	writer := f.newTarget(makeSpec("code"))
	f.applyKeys(writer, "1", "3")
	f.tables["orders"].setRows("1|10|"+unmappableValue, "2|10|"+unmappableValue, "3|10|\xff")
	expected := []schema.RejectedRow{
		{Key: "1", Reason: "HTTP 400"},
		{Key: "2", Reason: "HTTP 400", IsMissing: true},
		{Key: "3", Reason: "table orders: code: \uFFFD: jsontext: invalid UTF-8"},
	}
	assert.Equal(t, expected, f.applyKeys(writer, "1", "2", "3").Rejected)
	assert.Equal(t, []string{"1", "3"}, f.server.listIDs())
	assert.Equal(t, `{"code":"a"}`, string(f.server.documents["1"].Source))
}

func TestApply_ReturnsVersionConflictsAsLockedKeys(t *testing.T) {
	f := newFixture(t)
	f.server.putDocument("1", 2*frozenClock, "{}")
	f.server.putDocument("404", 2*frozenClock, "{}")
	result := f.applyKeys(f.newTarget(makeSpec("id")), "1", "2", "404")
	assert.Equal(t, []schema.Key{"1", "404"}, result.LockedKeys)
}

func TestApply_SendsNothingWithoutLeaseOrReverseIndex(t *testing.T) {
	f := newFixture(t)
	spec := makeSpec("id")
	spec.Nested = []config.Nested{makeLinesArray()}
	writer := f.newTarget(spec)
	require.NoError(t, writer.SyncSchema(t.Context()))
	batch := target.Batch{Keys: []schema.Key{"1"}}

	f.store.fenceErr = errs.ErrFenced
	_, err := writer.Apply(t.Context(), batch)
	require.ErrorIs(t, err, errs.ErrFenced)

	f.store.fenceErr = nil
	f.store.addErr = errors.New("disk full")
	_, err = writer.Apply(t.Context(), batch)
	require.ErrorIs(t, err, f.store.addErr)
	assert.Empty(t, f.server.documents)
}

func TestApply_DeletesDocumentOfFormerTemplate(t *testing.T) {
	f := newFixture(t)
	f.server.putDocument("old:1", 1, "{}")
	writer := f.newPipelineTarget(makeSpec("id"), state.DocumentState{FormerID: new("old:{id}")})
	f.applyKeys(writer, "1")
	assert.Equal(t, []string{"1"}, f.server.listIDs())
}

func TestApply_StopsOnceAliasHasMovedToSuccessor(t *testing.T) {
	f := newFixture(t)
	f.server.physicalName = "successor"
	f.applyKeys(f.newPipelineTarget(makeSpec("id"), state.DocumentState{RebuildIndex: "successor"}), "1")
	assert.Empty(t, f.server.documents)
}

func TestApply_DeletesIDsThatProcessorNoLongerGives(t *testing.T) {
	f := newFixture(t)
	writer := newSplittingTarget(f)
	f.tables["orders"].setRows("1|10|a b", "2|10|1")
	f.applyKeys(writer, "1", "2")
	assert.Equal(t, []string{"1", "a", "b"}, f.server.listIDs())

	// The template gives row 1 the id "1", which belongs to row 2.
	f.tables["orders"].setRows("1|10|b c", "2|10|1")
	f.applyKeys(writer, "1")
	assert.Equal(t, []string{"1", "b", "c"}, f.server.listIDs())

	f.tables["orders"].setRows()
	f.applyKeys(writer, "1", "2")
	assert.Empty(t, f.server.documents)
	refs, err := writer.lookupRecordedRefs(t.Context(), []schema.Key{"1", "2"})
	require.NoError(t, err)
	assert.Empty(t, refs)
}

func TestApply_RequeuesNewOwnerOfDeletedID(t *testing.T) {
	f := newFixture(t)
	writer := newSplittingTarget(f)
	f.tables["orders"].setRows("1|10|a")
	f.applyKeys(writer, "1")
	f.tables["orders"].setRows("1|10|b", "2|10|a")
	f.applyKeys(writer, "2")

	assert.Equal(t, []schema.Key{"2"}, f.applyKeys(writer, "1").LockedKeys)
	assert.Equal(t, []schema.Key{"2"}, f.store.queuedKeys)
	f.applyKeys(writer, "2")
	assert.Equal(t, []string{"a", "b"}, f.server.listIDs())
}

func TestApply_RejectsRowWithDuplicateProcessorIDs(t *testing.T) {
	f := newFixture(t)
	f.tables["orders"].setRows("1|10|a a")
	expected := schema.RejectedRow{Key: "1", Reason: `the processor gave the id "a" to two documents`, IsMissing: true}
	assert.Equal(t, []schema.RejectedRow{expected}, f.applyKeys(newSplittingTarget(f), "1").Rejected)
}

func TestLeaseCheck_QueriesStoreOnlyAfterInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writer := &Target{store: &memoryStore{fenceErr: errs.ErrFenced}}
		checkLease := writer.newLeaseCheck()
		time.Sleep(leaseCheckInterval - time.Millisecond)
		require.NoError(t, checkLease(t.Context()))
		time.Sleep(time.Millisecond)
		require.ErrorIs(t, checkLease(t.Context()), errs.ErrFenced)
	})
}
