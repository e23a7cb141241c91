package source_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/mysql/binlog"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgrepl"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/testenv"
	"onesource/internal/xslices"
)

// This file holds the contract of source.Reader and source.ChangeSource. Every test runs against every engine.
// The expected values come from plain SQL on another driver connection.

func TestMain(m *testing.M) { os.Exit(testenv.RunTests(m)) }

// engine is one implementation of both interfaces.
type engine struct {
	name         string
	getServerURL func(testenv.TestingT) string
	open         func(t *testing.T, database *config.Database, name string) (source.Reader, source.ChangeSource)
	// isPolled replaces the change source of open by a poll.Source.
	isPolled bool
}

var engines = []engine{
	{name: "PostgreSQL", getServerURL: testenv.GetMasterURL, open: openPostgres},
	{name: "MariaDB", getServerURL: testenv.GetMariaDBURL, open: openMySQL},
	{name: "polled PostgreSQL", getServerURL: testenv.GetMasterURL, open: openPostgres, isPolled: true},
	{name: "polled MariaDB", getServerURL: testenv.GetMariaDBURL, open: openMySQL, isPolled: true},
	{name: "polled MySQL", getServerURL: testenv.GetMySQLURL, open: openMySQL, isPolled: true},
}

func openPostgres(t *testing.T, database *config.Database, name string) (source.Reader, source.ChangeSource) {
	db, err := postgres.Open(database)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db, pgrepl.New(db, name)
}

func openMySQL(t *testing.T, database *config.Database, name string) (source.Reader, source.ChangeSource) {
	db := mysql.Open(database)
	t.Cleanup(db.Close)
	return db, binlog.New(db, name)
}

const contractSchema = `
	CREATE TABLE item (
		shelf int, code varchar(20), name varchar(30), price numeric(8, 2) NOT NULL, PRIMARY KEY (shelf, code));
	CREATE TABLE unwatched (id int PRIMARY KEY);
	CREATE TABLE keyless (id int);
	INSERT INTO item VALUES
		(1, 'a', 'Ann', 1.5), (1, 'b', NULL, 2), (2, 'a', '', 3), (2, 'c', 'Ann', 4), (10, 'd', 'O''Neil 王', 5)`

const selectItems = "SELECT shelf, code, name, price FROM item "

// contractFixture is a new database with contractSchema.
type contractFixture struct {
	t       *testing.T
	oracle  *testenv.DB
	reader  source.Reader
	changes source.ChangeSource
	item    *schema.Table
	// store is set if item is polled.
	store *state.Store
}

func runOnEachEngine(t *testing.T, test func(t *testing.T, f *contractFixture)) {
	runOnEngines(t, engines, test)
}

func runOnEngines(t *testing.T, engines []engine, test func(t *testing.T, f *contractFixture)) {
	testenv.SkipIfShort(t)
	t.Parallel()
	for _, engine := range sampleEngines(t, engines) {
		t.Run(engine.name, func(t *testing.T) {
			t.Parallel()
			test(t, newContractFixture(t, engine))
		})
	}
}

func newContractFixture(t *testing.T, engine engine) *contractFixture {
	oracle := testenv.NewDB(t, engine.getServerURL(t), contractSchema)
	database := &config.Database{URL: oracle.URL}
	require.NoError(t, database.Resolve("shop", t.TempDir()))
	reader, changes := engine.open(t, database, "onesource_"+oracle.Name)
	item, err := reader.DescribeTable(t.Context(), "item")
	require.NoError(t, err)
	f := &contractFixture{t: t, oracle: oracle, reader: reader, changes: changes, item: item}
	if engine.isPolled {
		f.store = openLeaderStore(t)
		f.usePoller()
	}
	t.Cleanup(func() { assert.NoError(t, f.changes.DropObjects(context.Background())) })
	return f
}

// readRows returns the rows in the form of testenv.DB.QueryTable.
func (f *contractFixture) readRows(query source.Query, filter source.Filter) [][]string {
	f.t.Helper()
	var rows [][]string
	err := f.reader.ReadRows(f.t.Context(), query, filter, func(row schema.Row) error {
		rows = append(rows, xslices.Map(row, func(value []byte) string {
			if value == nil {
				return "NULL"
			}
			return string(value)
		}))
		return nil
	})
	require.NoError(f.t, err)
	return rows
}

// queryKeys returns the keys of the items that satisfy condition, in key order.
func (f *contractFixture) queryKeys(condition string) []schema.Key {
	rows := f.oracle.QueryTable("SELECT shelf, code FROM item WHERE " + condition + " ORDER BY shelf, code")
	return xslices.Map(rows, func(values []string) schema.Key {
		return schema.EncodeKey(schema.Row{[]byte(values[0]), []byte(values[1])})
	})
}

// startCapture publishes item, and returns the position from which its changes can be read.
func (f *contractFixture) startCapture() source.Position {
	f.t.Helper()
	ctx, releaseSnapshot := context.WithCancel(f.t.Context())
	defer releaseSnapshot()
	tables := []*schema.Table{f.item}
	require.NoError(f.t, errs.DropWarnings(f.changes.Check(ctx, tables)))
	const removeOthers = true
	require.NoError(f.t, f.changes.Publish(ctx, tables, removeOthers))
	position, _, err := f.changes.StartAtSnapshot(ctx)
	require.NoError(f.t, err)
	require.NoError(f.t, f.changes.WaitForWriters(ctx, tables))
	return position
}

// capturedChanges is the sum of the batches of one call of ReadChanges.
type capturedChanges struct {
	keys        []schema.Key
	needsResync bool
	end         source.Position
}

// readChanges reads from start to the current offset. It acknowledges each batch, as the engine's reader does.
func (f *contractFixture) readChanges(start source.Position) capturedChanges {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	currentOffset, err := f.changes.ReadCurrentOffset(ctx)
	require.NoError(f.t, err)
	buffer := source.NewBuffer(1, start)
	readResult := make(chan error, 1)
	go func() { readResult <- f.changes.ReadChanges(ctx, start, []source.Watch{{Table: f.item}}, buffer) }()
	captured := capturedChanges{end: start}
	for captured.end.Offset < currentOffset {
		select {
		case <-buffer.NonEmpty:
		case err := <-readResult:
			require.FailNow(f.t, "ReadChanges ended before the current offset", "%v", err)
		}
		batch := buffer.TakeBatch()
		require.NoError(f.t, f.changes.WaitUntilVisible(ctx, batch))
		captured.keys = append(captured.keys, batch.Keys[0]...)
		captured.keys = append(captured.keys, batch.BulkKeys[0]...)
		captured.needsResync = captured.needsResync || batch.NeedsResync[0]
		captured.end = batch.End
		buffer.Acknowledged.Store(batch.End.Offset)
	}
	cancel()
	require.Error(f.t, <-readResult)
	captured.keys = schema.DeduplicateKeys(captured.keys)
	return captured
}

func (f *contractFixture) readFingerprint() string {
	f.t.Helper()
	fingerprints, err := f.changes.ReadFingerprints(f.t.Context(), []*schema.Table{f.item})
	require.NoError(f.t, err)
	require.Len(f.t, fingerprints, 1)
	return fingerprints[0]
}

func TestReaderContract_DescribesTable(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		require.Equal(t, []string{"shelf", "code", "name", "price"}, schema.ListColumnNames(f.item.Columns))
		assert.Equal(t, "integer", f.item.Columns[0].BaseType)
		assert.True(t, f.item.Columns[2].IsText())
		assert.False(t, f.item.Columns[2].NotNull)
		assert.Equal(t, "numeric", f.item.Columns[3].BaseType)
		assert.True(t, f.item.Columns[3].NotNull)
		assert.Equal(t, 8, f.item.Columns[3].Length)
		assert.Equal(t, 2, f.item.Columns[3].Scale)
		assert.Equal(t, []string{"shelf", "code"}, schema.ListColumnNames(f.item.Key))

		for _, name := range []string{"absent", "keyless"} {
			_, err := f.reader.DescribeTable(t.Context(), name)
			assert.True(t, errs.Is[*errs.Problem](err), "%s: %v", name, err)
			assert.ErrorContains(t, err, name)
		}
	})
}

func TestReaderContract_ReadsFilteredRows(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		nameColumn := f.item.Columns[2:3]
		filtersByCondition := map[string]source.Filter{
			"true":                      {},
			"code IN ('b', 'd')":        {Values: []schema.Key{"1,b", "10,d", "7,absent"}},
			"name IN ('Ann', '')":       {Columns: nameColumn, Values: []schema.Key{"Ann", ""}},
			"name = 'O''Neil 王'":        {Columns: nameColumn, Values: []schema.Key{"O'Neil 王"}},
			"(shelf, code) > (2, 'a')":  {KeyRange: schema.KeyRange{After: new(schema.Key("2,a"))}},
			"(shelf, code) <= (2, 'a')": {KeyRange: schema.KeyRange{Until: new(schema.Key("2,a"))}},
		}
		for condition, filter := range filtersByCondition {
			expected := f.oracle.QueryTable(selectItems + "WHERE " + condition)
			require.NotEmpty(t, expected, condition)
			actual := f.readRows(source.Query{Table: f.item, Columns: f.item.Columns}, filter)
			assert.ElementsMatch(t, expected, actual, condition)
		}
	})
}

func TestReaderContract_AppliesWhereAndOrderBy(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		where, err := source.CompileCondition(t.Context(), f.reader, f.item, "name <> '' -- a comment")
		require.NoError(t, err)
		query := source.Query{Table: f.item, Columns: f.item.Columns, Where: where, OrderBy: "price DESC"}
		expected := f.oracle.QueryTable(selectItems + "WHERE name <> '' ORDER BY price DESC")
		assert.Equal(t, expected, f.readRows(query, source.Filter{}))
	})
}

func TestReaderContract_ReportsIndexOfMatchedValue(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		// The database's equality matches 4.0 with 4.00.
		prices := []schema.Key{"9", "4.0", "2"}
		filter := source.Filter{Columns: f.item.Columns[3:], Values: prices, WithValueIndex: true}
		expected := f.oracle.QueryTable(`
			SELECT shelf, code, CASE price WHEN 4 THEN 1 ELSE 2 END FROM item WHERE price IN (9, 4, 2)`)
		assert.ElementsMatch(t, expected, f.readRows(source.Query{Table: f.item, Columns: f.item.Key}, filter))
	})
}

func TestReaderContract_ReturnsErrorOfVisitor(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		visitErr := errors.New("visitor failed")
		visitCount := 0
		query := source.Query{Table: f.item, Columns: f.item.Columns}
		err := f.reader.ReadRows(t.Context(), query, source.Filter{}, func(schema.Row) error {
			visitCount++
			return visitErr
		})
		assert.ErrorIs(t, err, visitErr)
		assert.Equal(t, 1, visitCount)
		assert.ElementsMatch(t, f.oracle.QueryTable(selectItems), f.readRows(query, source.Filter{}))
	})
}

func TestReaderContract_SplitsKeyRanges(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		keyRange := schema.KeyRange{After: new(schema.Key("1,a"))}
		expectedKeys := f.queryKeys("(shelf, code) > (1, 'a')")
		rowCount, err := f.reader.CountRows(t.Context(), f.item, keyRange)
		require.NoError(t, err)
		assert.Equal(t, int64(len(expectedKeys)), rowCount)
		for i, expected := range expectedKeys {
			actual, err := f.reader.FindNthKey(t.Context(), f.item, keyRange, i+1)
			require.NoError(t, err)
			assert.Equal(t, &expected, actual)
		}
		beyondLast, err := f.reader.FindNthKey(t.Context(), f.item, keyRange, len(expectedKeys)+1)
		require.NoError(t, err)
		assert.Nil(t, beyondLast)
	})
}

func TestReaderContract_AcceptsOnlyExpressionsOfOneRow(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		column, err := f.reader.DescribeExpression(t.Context(), f.item, "upper(name)")
		require.NoError(t, err)
		assert.True(t, column.IsText(), column.BaseType)
		actual := f.readRows(source.Query{Table: f.item, Columns: []schema.Column{column}}, source.Filter{})
		assert.ElementsMatch(t, f.oracle.QueryTable("SELECT upper(name) FROM item"), actual)

		for _, sql := range []string{"absent", "now()", "max(price)", "(SELECT max(id) FROM unwatched)"} {
			_, err := f.reader.DescribeExpression(t.Context(), f.item, sql)
			assert.True(t, errs.Is[*errs.Problem](err), "%s: %v", sql, err)
		}
	})
}

func TestReaderContract_WarnsOfMissingIndex(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		nameColumn := f.item.Columns[2:3]
		var problem *errs.Problem
		require.ErrorAs(t, f.reader.CheckIndex(t.Context(), f.item, nameColumn), &problem)
		assert.True(t, problem.IsWarning)

		f.oracle.Exec(problem.SQL)
		assert.NoError(t, f.reader.CheckIndex(t.Context(), f.item, nameColumn))
	})
}

func TestChangeSourceContract_ReportsKeysOfCommittedChanges(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		f.oracle.Exec("UPDATE item SET price = 9 WHERE shelf = 10")
		start := f.startCapture()
		formerKeys := f.queryKeys("shelf = 2")
		f.oracle.Exec("INSERT INTO item VALUES (3, 'x,王', 'new', 1)")
		f.oracle.Exec("UPDATE item SET name = 'new' WHERE shelf = 1 AND code = 'b'")
		f.oracle.Exec("UPDATE item SET shelf = 4, name = 'new' WHERE shelf = 2 AND code = 'a'")
		f.oracle.Exec("DELETE FROM item WHERE shelf = 2")
		f.oracle.Exec("BEGIN; UPDATE item SET name = 'new'; ROLLBACK")
		f.oracle.Exec("INSERT INTO unwatched VALUES (1)")

		captured := f.readChanges(start)
		assert.ElementsMatch(t, append(formerKeys, f.queryKeys("name = 'new'")...), captured.keys)
		assert.False(t, captured.needsResync)
	})
}

func TestChangeSourceContract_ResumesAfterAcknowledgedPosition(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		start := f.startCapture()
		f.oracle.Exec("UPDATE item SET price = 9 WHERE shelf = 1")
		// This transaction starts before the saved position, and commits after it.
		open := f.oracle.OpenSession("BEGIN; UPDATE item SET price = 9 WHERE shelf = 10 AND code = 'd'")
		first := f.readChanges(start)
		assert.ElementsMatch(t, f.queryKeys("shelf = 1"), first.keys)

		open.Exec("COMMIT")
		f.oracle.Exec("UPDATE item SET price = 9 WHERE shelf = 2")
		second := f.readChanges(first.end)
		assert.ElementsMatch(t, f.queryKeys("shelf <> 1"), second.keys)
	})
}

func TestChangeSourceContract_ReportsTruncate(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		start := f.startCapture()
		formerKeys := f.queryKeys("true")
		f.oracle.Exec("TRUNCATE TABLE item")
		captured := f.readChanges(start)
		if f.isPolled() {
			assert.ElementsMatch(t, formerKeys, captured.keys)
		} else {
			assert.True(t, captured.needsResync)
		}
	})
}

func TestChangeSourceContract_ChangesFingerprintOnlyAfterDDL(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		f.startCapture()
		original := f.readFingerprint()
		f.oracle.Exec("UPDATE item SET price = 9; ALTER TABLE unwatched ADD note text")
		assert.Equal(t, original, f.readFingerprint())

		f.oracle.Exec("ALTER TABLE item ADD note text")
		testenv.WaitUntil(t, "the fingerprint changes", func() bool { return f.readFingerprint() != original })
	})
}

func TestChangeSourceContract_MeasuresUnreadBytes(t *testing.T) {
	runOnEachEngine(t, func(t *testing.T, f *contractFixture) {
		start := f.startCapture()
		f.oracle.Exec("UPDATE item SET price = 9")
		retention, err := f.changes.MeasureRetention(t.Context(), start)
		require.NoError(t, err)
		if f.isPolled() {
			assert.Zero(t, retention)
		} else {
			assert.Positive(t, retention.UnreadBytes)
		}
	})
}
