package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

func TestPlanChunks_SchedulesResyncOnlyIfIndexHasDocuments(t *testing.T) {
	f := newFixture(t)
	writer := f.newTarget(makeSpec("id"))
	require.NoError(t, writer.SyncSchema(t.Context()))
	plan, err := writer.PlanChunks(t.Context(), testLimits)
	require.NoError(t, err)
	assert.EqualValues(t, 3, plan.RowCount)
	assert.Zero(t, f.store.resyncCount)

	f.server.putDocument("404", 1, "{}")
	_, err = writer.PlanChunks(t.Context(), testLimits)
	require.NoError(t, err)
	assert.Equal(t, 1, f.store.resyncCount)
}

func TestCopyChunk_RecordsRejectedRowsAndQueuesConflicts(t *testing.T) {
	f := newFixture(t)
	f.tables["orders"].setRows("1|10|a", "2|10|b", "3|10|"+unmappableValue)
	f.server.putDocument("2", 2*frozenClock, "{}")
	var rejectedKeys []schema.Key
	chunk := target.Chunk{MarkDone: func(_ state.Querier, rows []schema.RejectedRow) error {
		rejectedKeys = schema.ListRejectedKeys(rows)
		return nil
	}}
	require.NoError(t, f.newTarget(makeSpec("code")).CopyChunk(t.Context(), chunk))
	assert.Equal(t, `{"code":"a"}`, string(f.server.documents["1"].Source))
	assert.Equal(t, []schema.Key{"2"}, f.store.queuedKeys)
	assert.Equal(t, []schema.Key{"3"}, rejectedKeys)
}

func TestSyncSchema_SchedulesResyncIfBackfilledIndexIsMissing(t *testing.T) {
	f := newFixture(t)
	writer := f.newTarget(makeSpec("id"))
	writer.HasBackfilledRows = true
	require.NoError(t, writer.SyncSchema(t.Context()))
	assert.Equal(t, 1, f.store.resyncCount)
	assert.Equal(t, "orders-onesource-0", f.server.physicalName)
}
