package source_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/poll"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/testenv"
)

// This file holds what a polled source guarantees beyond the contract of source.ChangeSource.

// usePoller replaces the fixture's reader and change source by those that poll item.
func (f *contractFixture) usePoller() {
	poller := poll.New(source.Unwrap(f.reader).(poll.Database), "shop", f.store, time.Hour)
	poller.AddWatch(0, source.Watch{Table: f.item})
	poller.TrackReads()
	f.reader = poller.NewReader()
	f.changes = poller
}

func (f *contractFixture) isPolled() bool {
	return f.store != nil
}

func openLeaderStore(t *testing.T) *state.Store {
	admin := testenv.NewDB(t, testenv.GetMasterURL(t), "")
	database := &config.Database{URL: admin.URL}
	require.NoError(t, database.Resolve("state", t.TempDir()))
	db, err := postgres.Open(database)
	require.NoError(t, err)
	t.Cleanup(db.Close)

	store := &state.Store{Backend: pgstate.NewBackend(db, admin.Name), DB: "state", Prefix: admin.Name}
	lease, err := store.AcquireServiceLease(t.Context())
	require.NoError(t, err)
	t.Cleanup(lease.Close)
	require.NoError(t, store.Install(t.Context()))
	return store
}

// sampleEngines keeps only one polled engine under make test. The test's name chooses it.
func sampleEngines(t *testing.T, all []engine) []engine {
	if os.Getenv("ONESOURCE_TEST_SAMPLE") == "" {
		return all
	}
	firstPolled := slices.IndexFunc(all, func(e engine) bool { return e.isPolled })
	chosen := firstPolled + int(crc32.ChecksumIEEE([]byte(t.Name())))%(len(all)-firstPolled)
	return append(slices.Clone(all[:firstPolled]), all[chosen])
}

func runOnEachPolledEngine(t *testing.T, test func(t *testing.T, f *contractFixture)) {
	runOnEngines(t, slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return !e.isPolled }), test)
}

// pollTable makes the table called name the polled one.
func (f *contractFixture) pollTable(name string, polling config.Polling) {
	var err error
	f.item, err = poll.DescribeTable(f.t.Context(), source.Unwrap(f.reader).(poll.Database), name, polling)
	require.NoError(f.t, err)
	f.usePoller()
}

// valueChange is a type, and two values that a careless checksum takes for one.
type valueChange struct{ declaredType, before, after string }

var (
	commonChanges = []valueChange{
		{"varchar(9)", "NULL", "''"},
		{"varchar(9)", "'a'", "'a '"},
		{"varchar(9)", "'a'", "'A'"},
		{"varchar(9)", "'e'", "'é'"},
		{"text", "''", "NULL"},
		{"text", "repeat('x', 5000)", "concat(repeat('x', 4999), 'y')"},
		{"bigint", "NULL", "0"},
		{"bigint", "1", "4294967296"},
		{"bigint", "-1", "9223372036854775807"},
		{"float4", "1", "1.0000001"},
		{"float8", "0.1", "0.10000000000000002"},
		{"float8", "1.2345678901234567e-300", "1.2345678901234569e-300"},
		{"decimal(30, 20)", "1", "-1"},
		{"decimal(30, 20)", "1", "1.00000000000000000001"},
		{"timestamp(6)", "'2020-01-01 00:00:00'", "'2020-01-01 00:00:00.000001'"},
		{"json", `'{"a": 1}'`, `'{"a": "1"}'`},
		{"json", "NULL", "'null'"},
	}
	postgresChanges = []valueChange{
		{"numeric", "1.0", "1.00"},
		{"float8", "0", "'-0'"},
		{"bpchar", "'a'", "'a '"},
		{"interval", "'1 day'", "'24 hours'"},
		{"bytea", `'\x00'`, `'\x0000'`},
		{"text[]", "'{NULL}'", `'{"NULL"}'`},
		{"point", "'(0,1)'", "'(1,0)'"},
	}
	mysqlChanges = []valueChange{
		{"varbinary(9)", "X'ff'", "X'fe'"},
		{"blob", "X'00'", "X'0000'"},
		{"bit(64)", "0", "1 << 63"},
		{"varchar(9) CHARACTER SET latin1", "'é'", "'É'"},
		{"set('a', 'b')", "''", "'a'"},
		{"point", "point(0, 1)", "point(1, 0)"},
	}
)

func TestPollerContract_SeesEveryChangeOfValue(t *testing.T) {
	runOnEachPolledEngine(t, func(t *testing.T, f *contractFixture) {
		changes := slices.Concat(commonChanges, postgresChanges)
		if f.oracle.IsMySQL() {
			changes = slices.Concat(commonChanges, mysqlChanges)
		}
		// Row i changes only column i.
		var columns, values, updates string
		var expected []schema.Key
		for i, change := range changes {
			columns += fmt.Sprintf(", c%d %s NULL", i, change.declaredType)
			values += ", " + change.before
			updates += fmt.Sprintf("UPDATE sample SET c%d = %s WHERE id = %[1]d;", i, change.after)
			expected = append(expected, schema.Key(strconv.Itoa(i)))
		}
		f.oracle.Exec("CREATE TABLE sample (id int PRIMARY KEY" + columns + ")")
		for i := range len(changes) + 1 {
			f.oracle.Exec(fmt.Sprintf("INSERT INTO sample VALUES (%d%s)", i, values))
		}
		f.pollTable("sample", config.Polling{})
		start := f.startCapture()
		f.oracle.Exec(updates)
		assert.ElementsMatch(t, expected, f.readChanges(start).keys)
	})
}

func TestPollerContract_SeesChangesThatCancelInWeakChecksums(t *testing.T) {
	runOnEachPolledEngine(t, func(t *testing.T, f *contractFixture) {
		f.oracle.Exec(`CREATE TABLE pair (id int, a varchar(9), b varchar(9), m int, n int);
			INSERT INTO pair VALUES (1, 'x', '', 0, 0), (2, 'y', '', 0, 0), (3, 'a,', 'b', 0, 0), (4, NULL, 'a', 0, 0),
				(5, '', '', 1, 2), (6, '', '', NULL, 1), (7, '', '', 1, 11)`)
		f.pollTable("pair", config.Polling{Key: []string{"id"}})
		position := f.startCapture()
		for statement, expected := range map[string][]schema.Key{
			"SET a = CASE id WHEN 1 THEN 'y' ELSE 'x' END WHERE id <= 2": {"1", "2"},
			"SET a = 'a', b = ',b' WHERE id = 3":                         {"3"},
			"SET a = 'a', b = NULL WHERE id = 4":                         {"4"},
			"SET m = 2, n = 1 WHERE id = 5":                              {"5"},
			"SET m = 1, n = NULL WHERE id = 6":                           {"6"},
			"SET m = 11, n = 1 WHERE id = 7":                             {"7"},
		} {
			f.oracle.Exec("UPDATE pair " + statement)
			captured := f.readChanges(position)
			assert.ElementsMatch(t, expected, captured.keys, statement)
			position = captured.end
		}
	})
}

func TestPollerContract_ReportsRowsThatWereReadInUnseenVersions(t *testing.T) {
	runOnEachPolledEngine(t, func(t *testing.T, f *contractFixture) {
		start := f.startCapture()
		f.oracle.Exec(`UPDATE item SET price = 9 WHERE shelf = 10; UPDATE item SET name = 'Bob' WHERE code = 'c';
			INSERT INTO item VALUES (3, 'e', 'Ann', 1)`)
		query := source.Query{Table: f.item, Columns: f.item.Columns[3:]}
		f.readRows(query, source.Filter{Values: []schema.Key{"10,d", "1,b"}})
		f.readRows(query, source.Filter{Columns: f.item.Columns[2:3], Values: []schema.Key{"Ann"}})
		f.oracle.Exec(`UPDATE item SET price = 5 WHERE shelf = 10; UPDATE item SET name = 'Ann' WHERE code = 'c';
			DELETE FROM item WHERE shelf = 3`)

		first := f.readChanges(start)
		assert.ElementsMatch(t, []schema.Key{"10,d", "2,c", "3,e"}, first.keys)
		assert.Empty(t, f.readChanges(first.end).keys)
	})
}

func TestPollerContract_RefusesToReadDuplicateKey(t *testing.T) {
	runOnEachPolledEngine(t, func(t *testing.T, f *contractFixture) {
		f.pollTable("item", config.Polling{Key: []string{"shelf"}})
		query := source.Query{Table: f.item, Columns: f.item.Columns}
		filter := source.Filter{Values: []schema.Key{"2"}}
		err := f.reader.ReadRows(t.Context(), query, filter, func(schema.Row) error { return nil })
		assert.ErrorContains(t, err, "item has a duplicate key: (shelf) = (2)")
	})
}

func TestPollerContract_FindsUnacknowledgedChangesAgain(t *testing.T) {
	runOnEachPolledEngine(t, func(t *testing.T, f *contractFixture) {
		start := f.startCapture()
		f.oracle.Exec("UPDATE item SET price = 9 WHERE shelf = 1")
		ctx, cancel := context.WithCancel(t.Context())
		buffer := source.NewBuffer(1, start)
		go func() {
			<-buffer.FlushDue
			cancel()
		}()
		require.ErrorIs(t, f.changes.ReadChanges(ctx, start, nil, buffer), context.Canceled)
		assert.ElementsMatch(t, f.queryKeys("shelf = 1"), f.readChanges(start).keys)
	})
}

// Each reload replaces the table's storage while the snapshot waits for its lock.
func TestPollerContract_NeverSeesPartialReload(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	for name, reload := range map[string]string{
		"truncate": "TRUNCATE item; INSERT INTO item TABLE saved",
		"rename":   "INSERT INTO next TABLE saved; ALTER TABLE item RENAME TO former; ALTER TABLE next RENAME TO item",
	} {
		t.Run(name, func(t *testing.T) {
			f := newContractFixture(t, engines[0])
			f.oracle.Exec("CREATE TABLE saved AS TABLE item; CREATE TABLE next (LIKE item)")
			unwatched, err := f.reader.DescribeTable(t.Context(), "unwatched")
			require.NoError(t, err)
			loader := f.oracle.OpenSession("BEGIN; " + reload)

			rowCount := 0
			done := make(chan error)
			go func() {
				tables := []*schema.Table{unwatched, f.item}
				db := f.reader.(poll.Database)
				done <- db.WithSnapshot(t.Context(), tables, func(read source.ReadRowsFunc) error {
					query := source.Query{Table: f.item, Columns: f.item.Key}
					return read(t.Context(), query, source.Filter{}, func(schema.Row) error {
						rowCount++
						return nil
					})
				})
			}()
			f.oracle.WaitForRows(`SELECT count(*) FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event_type = 'Lock'`, "1")
			loader.Exec("COMMIT")
			require.NoError(t, <-done)
			assert.Equal(t, 5, rowCount)
		})
	}
}
