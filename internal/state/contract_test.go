package state_test

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/testenv"
)

// TestBackendContract is what every state.Backend must pass. Its parts use separate targets of one job.
func TestBackendContract(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f *fixture) {
		store := f.installStore()
		t.Run("Pipelines", func(t *testing.T) { testPipelines(t, store) })
		t.Run("Checkpoints", func(t *testing.T) { testCheckpoints(t, store) })
		t.Run("Targets", func(t *testing.T) { testTargets(t, store) })
		t.Run("QueueOrder", func(t *testing.T) { testQueueOrder(t, store) })
		t.Run("RejectedRows", func(t *testing.T) { testRejectedRows(t, store) })
		t.Run("ManyRejectedRows", func(t *testing.T) { testManyRejectedRows(t, store) })
		t.Run("Acknowledgements", func(t *testing.T) { testAcknowledgements(t, store) })
		t.Run("Holds", func(t *testing.T) { testHolds(t, store) })
		t.Run("Commands", func(t *testing.T) { testCommands(t, store) })
		t.Run("ReverseIndex", func(t *testing.T) { testReverseIndex(t, store) })
		t.Run("Rollback", func(t *testing.T) { testRollback(t, store) })
		t.Run("Fencing", func(t *testing.T) { testFencing(t, store, f.openLeaderStore()) })
		t.Run("Leases", func(t *testing.T) { testLeases(t, f.openStore(), f.openStore()) })
		t.Run("Install", func(t *testing.T) { testInstall(t, f) })
	})
}

// binaryKey is not valid UTF-8, and contains the characters that SQL and table name expansion treat specially.
const binaryKey = schema.Key("\xff\x00'?@\\")

func makeKeys(count int) []schema.Key {
	keys := make([]schema.Key, count)
	for i := range keys {
		keys[i] = schema.Key(strconv.Itoa(i))
	}
	return keys
}

func testPipelines(t *testing.T, store *state.Store) {
	pipeline := newSamplePipeline()
	require.NoError(t, store.UpdatePipeline(t.Context(), state.Pipeline{ID: pipeline.ID}))
	require.NoError(t, store.UpdatePipeline(t.Context(), pipeline))
	assertRows(t, store.ListPipelines, pipeline)
	commitTx(t, store, func(tx state.Querier) error { return store.DeletePipeline(t.Context(), tx, pipeline.ID) })
	assertRows(t, store.ListPipelines)
}

func testCheckpoints(t *testing.T, store *state.Store) {
	ctx := t.Context()
	position := source.Position{Offset: 1 << 60, Token: "timeline 2"}
	require.NoError(t, store.AddCheckpoint(ctx, "mdm"))
	require.NoError(t, store.AddCheckpoint(ctx, "MDM"))
	commitTx(t, store, func(tx state.Querier) error {
		return store.SavePosition(ctx, tx, "mdm", position, time.UnixMicro(42))
	})
	require.NoError(t, store.SaveSourceError(ctx, "mdm", "连接失败"))
	require.NoError(t, store.AddCheckpoint(ctx, "mdm"))
	expected := state.Checkpoint{DB: "mdm", Position: position, CommitTime: 42, LastError: "连接失败"}
	assertRows(t, store.ListCheckpoints, expected, state.Checkpoint{DB: "MDM"})

	require.NoError(t, store.DeleteCheckpoint(ctx, "MDM"))
	require.NoError(t, store.SaveSourceError(ctx, "mdm", ""))
	expected.LastError = ""
	assertRows(t, store.ListCheckpoints, expected)
}

func testTargets(t *testing.T, store *state.Store) {
	const id = "target"
	ctx := t.Context()
	assertPlan := func(expected *state.ChunkPlan) {
		actual, err := store.LoadChunkPlan(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
	fingerprint := state.Fingerprint{TargetID: id, DB: "mdm", Digest: "second"}
	commitTx(t, store, func(tx state.Querier) error {
		return errors.Join(
			store.AddTarget(ctx, tx, id, false),
			store.AddTarget(ctx, tx, id, true),
			store.SaveFingerprint(ctx, tx, state.Fingerprint{TargetID: id, DB: "mdm", Digest: "first"}),
			store.SaveFingerprint(ctx, tx, fingerprint),
			store.ScheduleResync(ctx, tx, id),
		)
	})
	assertRows(t, store.ListFingerprints, fingerprint)
	assertRows(t, store.ListPendingResyncs, id)
	assertPlan(nil)
	require.NoError(t, store.SaveChunkPlan(ctx, id, &state.ChunkPlan{}))
	assertPlan(&state.ChunkPlan{})

	plan := &state.ChunkPlan{Bounds: []schema.Key{binaryKey}, RowCount: 9, CompletedChunks: []int{1}}
	require.NoError(t, store.SaveChunkPlan(ctx, id, plan))
	commitTx(t, store, func(tx state.Querier) error {
		return store.MarkChunkDone(ctx, tx, id, 1, []schema.RejectedRow{{Key: "1"}})
	})
	require.NoError(t, store.SaveTargetError(ctx, id, "disk full"))
	assertPlan(plan)
	assertRows(t, store.ListTargets, state.Target{ID: id, LastError: "disk full", RowCount: 9, CompletedChunkCount: 1})

	require.NoError(t, store.MarkBackfilled(ctx, id))
	require.NoError(t, store.SaveVerification(ctx, id, 3))
	assertPlan(nil)
	targets, err := store.ListTargets(ctx)
	require.NoError(t, err)
	assert.True(t, targets[0].IsBackfilled)
	assert.Positive(t, targets[0].VerifiedAt)
	assert.EqualValues(t, 3, targets[0].DifferenceCount)

	commitTx(t, store, func(tx state.Querier) error { return store.DeleteTarget(ctx, tx, id) })
	assertRows(t, store.ListTargets)
	assertRows(t, store.ListFingerprints)
	assertRows(t, store.ListBacklogs)
	assertRejectedCounts(t, store, id, state.RejectedCounts{})
}

func testQueueOrder(t *testing.T, store *state.Store) {
	const id = "queue"
	ctx := t.Context()
	watermark := store.NewWatermark(time.UnixMicro(7))
	bulkKeys := makeKeys(state.MaxEntryKeys + 1)
	commitTx(t, store, func(tx state.Querier) error {
		return store.Enqueue(ctx, tx,
			state.QueueEntry{TargetID: id, Priority: state.BulkPriority, Watermark: watermark, Keys: bulkKeys},
			state.QueueEntry{TargetID: id, Watermark: watermark, Input: 5, Keys: []schema.Key{binaryKey, ""}},
			state.QueueEntry{TargetID: id, Watermark: watermark},
			state.QueueEntry{TargetID: id, Watermark: store.NewWatermark(time.UnixMicro(8)), Keys: []schema.Key{"z"}},
		)
	})
	assertRows(t, store.ListBacklogs, state.Backlog{TargetID: id, KeyCount: state.MaxEntryKeys + 4, Oldest: watermark})
	assertRows(t, store.ListPendingResyncs)

	// The high-priority entry comes first, although the bulk one is older.
	head, err := store.PeekQueue(ctx, id, 2, 1)
	require.NoError(t, err)
	require.Len(t, head, 2)
	assert.Equal(t, []schema.Key{binaryKey, ""}, head[0].Keys)
	assert.Equal(t, state.InputID(5), head[0].Input)
	assert.Equal(t, watermark, head[0].Watermark)
	assert.Equal(t, state.BulkPriority, head[1].Priority)
	assert.Equal(t, bulkKeys[:state.MaxEntryKeys], head[1].Keys)
	repeated, err := store.PeekQueue(ctx, id, 2, 1)
	require.NoError(t, err)
	assert.Equal(t, head, repeated)

	// A new leader continues the sequence.
	successor := &state.Store{Backend: store.Backend, Prefix: store.Prefix}
	require.NoError(t, successor.OpenQueue(ctx))
	commitTx(t, store, func(tx state.Querier) error {
		last := state.QueueEntry{TargetID: id, Keys: []schema.Key{"a"}}
		return errors.Join(successor.Enqueue(ctx, tx, last), store.DeleteQueueEntries(ctx, tx, head))
	})
	rest, err := store.PeekQueue(ctx, id, 100, 100)
	require.NoError(t, err)
	var restKeys []schema.Key
	for _, entry := range rest {
		restKeys = append(restKeys, entry.Keys...)
	}
	assert.Equal(t, []schema.Key{"z", "a", bulkKeys[state.MaxEntryKeys]}, restKeys)
	commitTx(t, store, func(tx state.Querier) error { return store.DeleteQueueEntries(ctx, tx, rest) })
	assertRows(t, store.ListBacklogs)
}

func assertRejectedCounts(t *testing.T, store *state.Store, targetID string, expected state.RejectedCounts) {
	t.Helper()
	actual, err := store.CountRejectedRows(t.Context(), targetID)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
}

func testRejectedRows(t *testing.T, store *state.Store) {
	const id = "rejected"
	ctx := t.Context()
	sorted := []schema.RejectedRow{
		{Key: "", Reason: "empty key"},
		{Key: "9", Reason: "duplicate", IsConflict: true, AttemptHash: "abc"},
		{Key: "10", Reason: "\xff"},
		{Key: schema.Key(strings.Repeat(string(binaryKey), 2000)), IsMissing: true},
	}
	commitTx(t, store, func(tx state.Querier) error {
		return errors.Join(
			store.AddRejectedRows(ctx, tx, id, sorted[2:]),
			store.AddRejectedRows(ctx, tx, id, sorted[:2]),
			store.AddRejectedRows(ctx, tx, id, []schema.RejectedRow{{Key: "9", Reason: "ignored"}}),
		)
	})
	assertRejectedCounts(t, store, id, state.RejectedCounts{Total: 4, Missing: 1, Conflicts: 1})
	var visited []schema.RejectedRow
	visit := func(row schema.RejectedRow) error {
		visited = append(visited, row)
		return nil
	}
	require.NoError(t, store.VisitRejectedRows(ctx, id, visit))
	assert.Equal(t, sorted, visited)
	visited = nil
	require.NoError(t, store.VisitConflicts(ctx, id, 10, visit))
	assert.Equal(t, sorted[1:2], visited)
	stopVisit := func(schema.RejectedRow) error { return errs.ErrStopIteration }
	assert.ErrorIs(t, store.VisitRejectedRows(ctx, id, stopVisit), errs.ErrStopIteration)

	require.NoError(t, store.ClearAttemptHashes(ctx, id))
	commitTx(t, store, func(tx state.Querier) error {
		return store.DeleteRejectedRows(ctx, tx, id, []schema.Key{"10"})
	})
	found, err := store.FindRejectedRows(ctx, id, []schema.Key{"9", "10", "11"})
	require.NoError(t, err)
	assert.Equal(t, state.RejectedRows{"9": {Key: "9", Reason: "duplicate", IsConflict: true}}, found)
}

func testManyRejectedRows(t *testing.T, store *state.Store) {
	const id = "many_rejected"
	keys := makeKeys(1300)
	var rows []schema.RejectedRow
	for _, key := range keys[:1200] {
		rows = append(rows, schema.RejectedRow{Key: key})
	}
	commitTx(t, store, func(tx state.Querier) error { return store.AddRejectedRows(t.Context(), tx, id, rows) })
	found, err := store.FindRejectedRows(t.Context(), id, keys[600:])
	require.NoError(t, err)
	assert.Len(t, found, 600)
	commitTx(t, store, func(tx state.Querier) error { return store.DeleteRejectedRows(t.Context(), tx, id, keys[1:]) })
	assertRejectedCounts(t, store, id, state.RejectedCounts{Total: 1})
}

func testReverseIndex(t *testing.T, store *state.Store) {
	const id = "index"
	ctx := t.Context()
	indexID := state.HashReverseIndexID(id, 1)
	otherID := state.HashReverseIndexID("other", 1)
	lookUp := func(indexID state.ReverseIndexID) func(context.Context) ([]state.ReverseIndexEntry, error) {
		return func(ctx context.Context) ([]state.ReverseIndexEntry, error) {
			return store.LookupReverseIndex(ctx, indexID, []schema.Key{"1", binaryKey})
		}
	}
	first := state.ReverseIndexEntry{IndexID: indexID, Key: "1", Value: "a"}
	second := state.ReverseIndexEntry{IndexID: indexID, Key: "1", Value: ""}
	sameBucket := state.ReverseIndexEntry{IndexID: indexID, Key: "2", Value: "b"}
	hashed := state.ReverseIndexEntry{IndexID: indexID, Key: binaryKey, Value: binaryKey}
	other := state.ReverseIndexEntry{IndexID: otherID, Key: "1", Value: "a"}
	require.NoError(t, store.AddReverseIndexEntries(ctx, []state.ReverseIndexEntry{first, sameBucket, other}))
	require.NoError(t, store.AddReverseIndexEntries(ctx, []state.ReverseIndexEntry{first, second, hashed}))
	assertRows(t, lookUp(indexID), first, second, hashed)

	followUp := state.QueueEntry{TargetID: id, Keys: []schema.Key{"a"}}
	require.NoError(t, store.DeleteReverseIndexEntries(ctx, []state.ReverseIndexEntry{first, hashed}, followUp))
	assertRows(t, lookUp(indexID), second)
	assertRows(t, store.ListBacklogs, state.Backlog{TargetID: id, KeyCount: 1})
	kept, err := store.LookupReverseIndex(ctx, indexID, []schema.Key{"2"})
	require.NoError(t, err)
	assert.Equal(t, []state.ReverseIndexEntry{sameBucket}, kept)

	commitTx(t, store, func(tx state.Querier) error { return store.DeleteTarget(ctx, tx, id) })
	assertRows(t, lookUp(indexID))
	assertRows(t, lookUp(otherID), other)
}

func testRollback(t *testing.T, store *state.Store) {
	err := store.RunFenced(t.Context(), state.Durable, func(tx state.Querier) error {
		require.NoError(t, store.ScheduleResync(t.Context(), tx, "rolled_back"))
		return io.EOF
	})
	assert.ErrorIs(t, err, io.EOF)
	assertRows(t, store.ListPendingResyncs)
}

func testFencing(t *testing.T, former, current *state.Store) {
	assert.ErrorIs(t, former.UpdatePipeline(t.Context(), state.Pipeline{ID: "former"}), errs.ErrFenced)
	assert.NoError(t, current.UpdatePipeline(t.Context(), state.Pipeline{ID: "current"}))
	assertRows(t, former.ListPipelines, state.Pipeline{ID: "current"})
}

func testLeases(t *testing.T, stream, command *state.Store) {
	ctx := t.Context()
	hasLeader := func() bool {
		leader, err := command.DescribeLeader(ctx)
		require.NoError(t, err)
		return leader != ""
	}
	assert.False(t, hasLeader())
	streamLease, err := stream.AcquireServiceLease(ctx)
	require.NoError(t, err)
	assert.True(t, hasLeader())
	commandLease, err := command.AcquireCommandLock(ctx)
	require.NoError(t, err)
	requireLeader(t, commandLease, false)
	assert.NoError(t, stream.AddCheckpoint(ctx, "before_release"))

	streamLease.Close()
	testenv.WaitUntil(t, "the command leads", func() bool {
		isLeader, err := commandLease.LeadUnlessServed()
		require.NoError(t, err)
		return isLeader
	})
	assert.ErrorIs(t, stream.AddCheckpoint(ctx, "after_release"), errs.ErrFenced)
	assert.NoError(t, command.DeleteCheckpoint(ctx, "before_release"))
	commandLease.Close()
	testenv.WaitUntil(t, "the leader lock is released", func() bool { return !hasLeader() })
}

func testInstall(t *testing.T, f *fixture) {
	ctx := t.Context()
	store := f.openLeaderStore()
	readInstanceID := func() string {
		instanceID, err := store.ReadInstanceID(ctx)
		require.NoError(t, err)
		return instanceID
	}
	originalID := readInstanceID()
	assert.Regexp(t, `^[a-z2-7]{8}$`, originalID)
	assert.Subset(t, f.listTables(), state.StateTables)
	require.NoError(t, store.Install(ctx))
	assert.Equal(t, originalID, readInstanceID())

	require.NoError(t, store.ExecFenced(ctx, "UPDATE @format SET version = version + 1"))
	assert.ErrorContains(t, store.Install(ctx), "saved state has format 3")

	// The remains of an interrupted teardown count as no state, and are replaced.
	f.admin.Exec("DROP TABLE " + f.qualifyName("format"))
	assert.Empty(t, readInstanceID())
	require.NoError(t, store.Install(ctx))
	assert.NotEqual(t, originalID, readInstanceID())
	assertRows(t, store.ListCheckpoints)

	require.NoError(t, store.DropTables(ctx))
	assert.Contains(t, f.listTables(), "commands")
	assert.Subset(t, []string{"epoch", "commands"}, f.listTables())
	require.NoError(t, store.DropCommands(ctx))
	assert.Subset(t, []string{"epoch"}, f.listTables())
}

func testAcknowledgements(t *testing.T, store *state.Store) {
	ctx := t.Context()
	const targetID = "acknowledged"
	known := []schema.RejectedRow{{Key: binaryKey, Reason: "too long"}}
	rejectAndCount := func(rows []schema.RejectedRow) int64 {
		commitTx(t, store, func(tx state.Querier) error {
			return store.UpdateRejectedRows(ctx, tx, targetID, []schema.Key{binaryKey}, rows)
		})
		counts, err := store.CountRejectedRows(ctx, targetID)
		require.NoError(t, err)
		return counts.Acknowledged
	}
	assert.Zero(t, rejectAndCount(known))
	require.NoError(t, store.AcknowledgeRows(ctx, targetID, known))
	acknowledgements, err := store.ReadAcknowledgements(ctx, targetID)
	require.NoError(t, err)
	assert.True(t, acknowledgements.Contains(binaryKey, "too long"))
	assert.False(t, acknowledgements.Contains(binaryKey, "duplicate"))

	assert.EqualValues(t, 1, rejectAndCount(known))
	assert.Zero(t, rejectAndCount([]schema.RejectedRow{{Key: binaryKey, Reason: "duplicate"}}))
	assert.Zero(t, rejectAndCount(known), "a rejection that returns is not acknowledged")
}

func testHolds(t *testing.T, store *state.Store) {
	ctx := t.Context()
	// In key order. Their values tell an absent row, NULL, an empty value and invalid UTF-8 apart.
	rows := []state.HeldRow{
		{HoldID: 1, MirrorID: "m1", Key: "2", New: schema.Row{nil, {}}, LiveRowCount: 1},
		{HoldID: 1, MirrorID: "m1", Key: "10", Old: schema.Row{nil, nil}, LiveRowCount: 20},
		{HoldID: 1, MirrorID: "m1", Key: binaryKey, Old: schema.Row{{}}, New: schema.Row{{0xff, 0}}, LiveRowCount: 300},
	}
	assertCounts := func(expected state.HoldCounts) {
		t.Helper()
		actual, err := store.CountHolds(ctx)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
	commitTx(t, store, func(tx state.Querier) error {
		holds := []state.Hold{{ID: 1, DB: "mdm", TransactionID: 42}}
		return errors.Join(store.AddHolds(ctx, tx, holds), store.UpdateHeldRows(ctx, tx, nil, rows))
	})
	assertCounts(state.HoldCounts{Total: 1})
	commitTx(t, store, func(tx state.Querier) error { return store.OpenHold(ctx, tx, 1, 0) })
	assertCounts(state.HoldCounts{Total: 1, Open: 1, LiveRows: 321})

	var visited []state.HeldRow
	require.NoError(t, store.VisitHeldRows(ctx, 1, 10, func(row state.HeldRow) error {
		visited = append(visited, row)
		return nil
	}))
	assert.Equal(t, rows, visited)

	firstPage, err := store.ListHeldRowsAfter(ctx, 1, state.HeldRow{}, 2, 1<<20)
	require.NoError(t, err)
	require.Len(t, firstPage, 2)
	secondPage, err := store.ListHeldRowsAfter(ctx, 1, firstPage[1], 2, 1<<20)
	require.NoError(t, err)
	assert.ElementsMatch(t, rows, append(firstPage, secondPage...))

	commitTx(t, store, func(tx state.Querier) error { return store.UpdateHeldRows(ctx, tx, rows[2:], nil) })
	assertCounts(state.HoldCounts{Total: 1, Open: 1, LiveRows: 21})
	commitTx(t, store, func(tx state.Querier) error { return store.DeleteMirrorHeldRows(ctx, tx, "m1") })
	assertCounts(state.HoldCounts{})
}

func testCommands(t *testing.T, store *state.Store) {
	ctx := t.Context()
	role, err := store.ReadRole(ctx)
	require.NoError(t, err)
	require.NotEmpty(t, role)
	startTime := time.Date(2024, 1, 2, 3, 4, 5, 6000, time.UTC)
	recent := state.Command{Time: startTime, DB: "erp", Line: "undo --only 订单", Role: role, User: "ann", Host: "a"}
	earlier := state.Command{Time: startTime.Add(-time.Microsecond), Line: "pause", Host: "a"}
	for _, command := range []state.Command{recent, recent, earlier} {
		require.NoError(t, store.AddCommand(ctx, command))
	}
	var visited []state.Command
	require.NoError(t, store.VisitCommands(ctx, startTime, func(command state.Command) error {
		visited = append(visited, command)
		return nil
	}))
	assert.Equal(t, []state.Command{recent}, visited)
}
