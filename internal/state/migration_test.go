package state_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// format1Pipeline is newSamplePipeline as format 1 stored it.
const format1Pipeline = `{"id":"t1","definition":{"table":{"db":"erp","table":"订单","masters":null}},` +
	`"phase":"after_cutover","names":{"schema":"public","table":"订单","new":"o_new","old":"o_old"},` +
	`"spare_id":16400,"cut_at":1700000000000000,"owned":["name"],"unrecorded":true,"afterwards":["ANALYZE o"],` +
	`"generation":2,"rebuild":"docs-3","former_id":"{id}"}`

// installFormat1 creates state of format 1 with rows in every table, and returns the store of its leader.
func (f *fixture) installFormat1() *state.Store {
	ctx := f.t.Context()
	store := f.openLeaderStore()
	script, err := os.ReadFile("testdata/format1_tables.sql")
	require.NoError(f.t, err)
	types := strings.NewReplacer("$bytes", "bytea", "$text", "text")
	if f.admin.IsMySQL() {
		types = strings.NewReplacer("$bytes", "longblob", "$text", "longtext", "\n);", "\n) COLLATE utf8mb4_bin;")
	}
	f.admin.Exec(types.Replace(store.ExpandTableNames(string(script))))
	commitTx(f.t, store, func(tx state.Querier) error {
		insert := func(table, values string, args ...any) error {
			return tx.Exec(ctx, "INSERT INTO "+f.qualifyName(table)+" VALUES "+values, args...)
		}
		return errors.Join(
			insert("format", "(1, 'abcdefgh')"),
			insert("entries", "('t1', ?)", format1Pipeline),
			insert("sources", "('mdm', 11, 'token', 12, 'source error')"),
			insert("targets", "('ready', true, NULL, 21, 'target error', 22, 23)"),
			insert("targets", "('started', false, ?, 31, '', 0, 0)", []byte("\x015")),
			insert("targets", "('empty', false, NULL, 0, '', 0, 0)"),
			insert("shapes", "('ready', 'mdm', 'digest')"),
			insert("chunks", "('started', 1)"),
			insert("queue", "('ready', false, 43, 41, 42, 44, 1, ?)", []byte("\x01k")),
			insert("rejects", "('ready', 'hash', 'k', 'reason', true, false, '')"),
			insert("ledger", "(51, 2, 52, ?)", []byte("\x0264\x01v")),
		)
	})
	return store
}

// assertSampleState asserts that store reads what installFormat1 wrote.
func assertSampleState(t *testing.T, store *state.Store) {
	t.Helper()
	ctx := t.Context()
	assertRows(t, store.ListPipelines, newSamplePipeline())
	assertRows(t, store.ListCheckpoints, state.Checkpoint{
		DB: "mdm", Position: source.Position{Offset: 11, Token: "token"}, CommitTime: 12, LastError: "source error",
	})
	assertRows(t, store.ListTargets,
		state.Target{
			ID: "ready", IsBackfilled: true, RowCount: 21, LastError: "target error",
			VerifiedAt: 22, DifferenceCount: 23,
		},
		state.Target{ID: "started", RowCount: 31, CompletedChunkCount: 1},
		state.Target{ID: "empty"})
	assertRows(t, store.ListFingerprints, state.Fingerprint{TargetID: "ready", DB: "mdm", Digest: "digest"})
	assertRejectedCounts(t, store, "ready", state.RejectedCounts{Total: 1, Conflicts: 1})

	plan, err := store.LoadChunkPlan(ctx, "started")
	require.NoError(t, err)
	assert.Equal(t, &state.ChunkPlan{Bounds: []schema.Key{"5"}, RowCount: 31, CompletedChunks: []int{1}}, plan)
	entries, err := store.LookupReverseIndex(ctx, 51, []schema.Key{"64"})
	require.NoError(t, err)
	assert.Equal(t, []state.ReverseIndexEntry{{IndexID: 51, Key: "64", Value: "v"}}, entries)
	queue, err := store.PeekQueue(ctx, "ready", 10, 0)
	require.NoError(t, err)
	require.Len(t, queue, 1)
	assert.Equal(t, state.Watermark{Sequence: 41, CommitTime: 42}, queue[0].Watermark)
	assert.Equal(t, state.InputID(44), queue[0].Input)
	assert.Equal(t, []schema.Key{"k"}, queue[0].Keys)
}

func runMigration(ctx context.Context, store *state.Store) error {
	skipHistory := func(context.Context) error { return nil }
	return store.Migrate(ctx, []state.Migration{store.NewFormat2Migration(skipHistory)})
}

func requireInstanceID(t *testing.T, store *state.Store) {
	t.Helper()
	instanceID, err := store.ReadInstanceID(t.Context())
	require.NoError(t, err)
	require.Equal(t, "abcdefgh", instanceID)
}

// describeColumns returns the definition of each column of the job's tables.
func (f *fixture) describeColumns() []string {
	return f.admin.QueryRows(`
		SELECT table_name, column_name, data_type, is_nullable, collation_name
		FROM information_schema.columns
		WHERE table_schema = 'onesource' AND table_name LIKE '` + f.prefix + `%'
		ORDER BY table_name, ordinal_position`)
}

func TestMigrate_ConvertsFormat1(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		formerLeader := f.installFormat1()
		if !f.admin.IsMySQL() {
			f.admin.Exec("GRANT SELECT ON " + f.qualifyName("queue") + " TO pg_monitor")
		}
		reader := f.openStore()
		requireInstanceID(t, reader)
		assertSampleState(t, reader)
		assert.True(t, reader.NeedsMigration())
		oldest := state.Watermark{Sequence: 41, CommitTime: 42}
		assertRows(t, reader.ListBacklogs, state.Backlog{TargetID: "ready", KeyCount: 1, Oldest: oldest})

		leader := f.openLeaderStore()
		assert.ErrorIs(t, runMigration(ctx, formerLeader), errs.ErrFenced)
		require.NoError(t, runMigration(ctx, leader))
		assert.False(t, leader.NeedsMigration())
		assertSampleState(t, leader)
		assertSampleState(t, reader) // which last saw format 1
		assertRows(t, leader.ListPendingResyncs, "ready", "started")
		storedPipeline := f.admin.QueryValue("SELECT pipeline FROM " + f.qualifyName("pipelines"))
		assert.Contains(t, storedPipeline, `"cutover_time":1700000000000000`)
		assert.NotContains(t, storedPipeline, "cut_at")
		if !f.admin.IsMySQL() {
			privilege := "has_table_privilege('pg_monitor', '" + f.qualifyName("queued_keys") + "', 'SELECT')"
			f.admin.RequireRows("SELECT "+privilege, "true")
		}

		migratedColumns := f.describeColumns()
		require.NoError(t, leader.DropTables(ctx))
		require.NoError(t, leader.Install(ctx))
		assert.Equal(t, f.describeColumns(), migratedColumns)
	})
}

var errInterrupted = errors.New("interrupted")

// interruptingBackend fails the first attempt at each distinct write, so that repeated attempts at a migration are
// interrupted at every one of its statements in turn.
type interruptingBackend struct {
	state.Backend
	attempted map[string]bool
}

func (b *interruptingBackend) interruptOnce(sql string) error {
	if b.attempted[sql] {
		return nil
	}
	b.attempted[sql] = true
	return errInterrupted
}

// withTransactionalDDL keeps the wrapped backend's ability to run DDL in a transaction, if it has that.
func (b *interruptingBackend) withTransactionalDDL() state.Backend {
	transactional, ok := b.Backend.(state.TransactionalDDLBackend)
	if !ok {
		return b
	}
	return struct {
		state.Backend
		state.TransactionalDDLBackend
	}{Backend: b, TransactionalDDLBackend: transactional}
}

func (b *interruptingBackend) Exec(ctx context.Context, sql string, args ...any) error {
	return interruptingQuerier{Querier: b.Backend, backend: b}.Exec(ctx, sql, args...)
}

func (b *interruptingBackend) CreateTables(ctx context.Context, definitions []string) error {
	for definition := range slices.Chunk(definitions, 1) {
		if err := b.interruptOnce(definition[0]); err != nil {
			return err
		}
		if err := b.Backend.CreateTables(ctx, definition); err != nil {
			return err
		}
	}
	return nil
}

func (b *interruptingBackend) RunFenced(
	ctx context.Context, durability state.Durability, work func(state.Querier) error,
) error {
	err := b.Backend.RunFenced(ctx, durability, func(tx state.Querier) error {
		return work(interruptingQuerier{Querier: tx, backend: b})
	})
	if err != nil {
		return err
	}
	return b.interruptOnce("the reply to COMMIT")
}

type interruptingQuerier struct {
	state.Querier
	backend *interruptingBackend
}

func (q interruptingQuerier) Exec(ctx context.Context, sql string, args ...any) error {
	if err := q.backend.interruptOnce(sql); err != nil {
		return err
	}
	return q.Querier.Exec(ctx, sql, args...)
}

func TestMigrate_ResumesAfterInterruptionAtEachStatement(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f *fixture) {
		leader := f.installFormat1()
		backend := &interruptingBackend{Backend: leader.Backend, attempted: map[string]bool{}}
		leader.Backend = backend.withTransactionalDDL()
		reader := f.openStore()
		for {
			err := runMigration(t.Context(), leader)
			requireInstanceID(t, reader)
			assertSampleState(t, reader)
			if err == nil {
				break
			}
			require.ErrorIs(t, err, errInterrupted)
		}
		assert.Greater(t, len(backend.attempted), 30)
		f.admin.RequireRows("SELECT version FROM "+f.qualifyName("format"), "2")
		f.admin.RequireRows("SELECT target FROM "+f.qualifyName("queued_keys")+" WHERE input = -1 ORDER BY 1",
			"ready", "started")
		assert.Subset(t, append([]string{"epoch"}, state.StateTables...), f.listTables())
	})
}
