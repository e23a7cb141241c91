package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// pollEngines holds a shared server of each engine.
var pollEngines = map[string]func(testenv.TestingT) string{
	"PostgreSQL": testenv.GetMasterURL,
	"MariaDB":    testenv.GetMariaDBURL,
	"MySQL":      testenv.GetMySQLURL,
}

func forEachPollEngine(t *testing.T, test func(t *testing.T, server string)) {
	t.Parallel()
	for name, getURL := range selectNamedVariants(t, pollEngines) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, getURL(t))
		})
	}
}

// formatPolled returns the entry under databases that polls address.
func formatPolled(address, interval string) string {
	return fmt.Sprintf("{url: %q, poll: %s}", address, interval)
}

// createReader returns the URL of a new login that has only grants, each of the form "SELECT ON table".
func createReader(t testenv.TestingT, db *testenv.DB, grants ...string) string {
	user := db.Name + "_reader"
	create := "CREATE USER %s PASSWORD '%s'"
	drop := "DROP OWNED BY %[1]s; DROP USER %[1]s"
	if db.IsMySQL() {
		create = "CREATE USER %s IDENTIFIED BY '%s'"
		drop = "DROP USER %s"
	}
	db.Exec(fmt.Sprintf(create, user, password))
	t.Cleanup(func() { _ = db.TryExec(fmt.Sprintf(drop, user)) }) // a dedicated server may have stopped
	for _, grant := range grants {
		db.Exec("GRANT " + grant + " TO " + user)
	}
	return withUser(user, db.URL)
}

const (
	// The view aggregates, and has a column that the job does not read.
	customerViewSchema = `
		CREATE TABLE customer (id bigint, name varchar(50), tax_no varchar(20), remarks text, changed bigint);
		INSERT INTO customer VALUES (1, 'Ann', 'T1', '', 1), (2, '客户乙', NULL, '', 1), (3, '', 'T3', '', 1);
		CREATE VIEW v_customer AS
			SELECT id, name, max(tax_no) AS tax_no, max(remarks) AS remarks, max(changed) AS changed
			FROM customer GROUP BY id, name;`
	selectNewValues = "SELECT id, customer_name, tax_no FROM orders_new ORDER BY id"
)

// formatPolledPipeline returns ordersPipeline with another master table, which also has the YAML keys.
func formatPolledPipeline(table string, keys ...string) string {
	pipeline := strings.Replace(ordersPipeline, "table: customer", "table: "+table, 1)
	for _, key := range keys {
		pipeline += "        " + key + "\n"
	}
	return pipeline
}

func newPollFixture(t *testing.T, server, masterSchema, interval string) *fixture {
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server, masterSchema)
	f.Databases["mdm"] = formatPolled(f.mdm.URL, interval)
	return f
}

// pollMaster edits the job file that has been written, so that mdm is polled only for commands.
func (f *fixture) pollMaster() {
	job := f.ReadFile("onesource.yaml")
	f.WriteFile("onesource.yaml", strings.Replace(job, f.mdm.URL, formatPolled(f.mdm.URL, "1h"), 1))
}

func (f *fixture) countDigestRows() string {
	const query = "SELECT (SELECT count(*) FROM %s) + (SELECT count(*) FROM %s)"
	return f.erp.QueryValue(fmt.Sprintf(query, f.formatStateTable("digests"), f.formatStateTable("unconfirmed_reads")))
}

func TestPoll_FollowsViewWithColumnPrivileges(t *testing.T) {
	forEachPollEngine(t, func(t *testing.T, server string) {
		f := newPollFixture(t, server, customerViewSchema, "1h")
		reader := createReader(t, f.mdm, "SELECT (id, name, tax_no) ON v_customer")
		f.Databases["mdm"] = reader
		f.WriteJob(formatPolledPipeline("v_customer"))
		assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "give its database poll")
		f.Databases["mdm"] = formatPolled(reader, "1h")
		f.WriteJob(formatPolledPipeline("v_customer"))
		assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "as in key: [id]")

		f.WriteJob(formatPolledPipeline("v_customer", "key: [id]", "where: id < 100"))
		f.MustRun("backfill")
		f.erp.RequireRows(selectNewValues, correctedRows...)

		f.mdm.Exec(`UPDATE customer SET name = 'ann ' WHERE id = 1; UPDATE customer SET tax_no = '' WHERE id = 2;
			DELETE FROM customer WHERE id = 3; INSERT INTO customer VALUES (9, 'Nine', 'T9', '', 1)`)
		f.CatchUp()
		f.erp.RequireRows(selectNewValues, "1|ann |T1", "2|客户乙|", "3|old|NULL", "4|Nine|T9", "5|walk-in|NULL")

		for value, expected := range map[string]string{
			"1":    "v_customer has a duplicate key: (id) = (1)",
			"NULL": "v_customer has a NULL key: (id) = (NULL)",
		} {
			f.mdm.Exec("INSERT INTO customer VALUES (" + value + ", 'Wrong', 'W', '', 1)")
			assert.Contains(t, f.RequireExit(1, "stream", "--until-caught-up").Stderr(), expected)
			f.erp.RequireRows(selectFirstName, "ann ")
			f.mdm.Exec("DELETE FROM customer WHERE name = 'Wrong'")
		}

		// The service polls for each command, although no poll is due.
		stream := f.StartStream()
		f.MustRun("cutover" + f.allowLongPause())
		f.mdm.Exec("UPDATE customer SET name = 'Anne' WHERE id = 1")
		f.CatchUp()
		f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Anne")
		f.MustRun("verify")
		stream.Stop()
		f.MustRun("finish", "teardown --drop-history")
		f.erp.RequireRows("SELECT count(*) FROM pg_tables WHERE schemaname = 'onesource'", "0")
	})
}

func TestPoll_UpdatedAt_SeesDeletesAndLateCommits(t *testing.T) {
	forEachPollEngine(t, func(t *testing.T, server string) {
		f := newPollFixture(t, server, customerViewSchema+"CREATE INDEX by_id ON customer (id)", "100ms")
		f.WriteJob(formatPolledPipeline("customer", "key: [id]", "updated_at: changed"))
		f.MustRun("backfill")
		stream := f.StartStream()

		late := f.mdm.OpenSession("BEGIN; INSERT INTO customer VALUES (9, 'Late', 'T9', '', 2)")
		f.mdm.Exec("UPDATE customer SET name = 'Anne', changed = 4 WHERE id = 1")
		f.erp.WaitForRows(selectFirstName, "Anne")
		late.Exec("COMMIT")
		f.mdm.Exec("DELETE FROM customer WHERE id = 3")
		f.erp.WaitForRows(selectNewValues, "1|Anne|T1", "2|客户乙|own", "3|old|NULL", "4|Late|T9", "5|walk-in|NULL")

		stream.Kill()
		f.mdm.Exec("UPDATE customer SET name = 'Old', changed = 0 WHERE id = 1")
		f.CatchUp()
		f.erp.RequireRows(selectFirstName, "Old")
	})
}

// A change to the root row makes the worker read the other tables between two polls.
func TestPoll_Documents_RepairsVersionsThatNoPollSaw(t *testing.T) {
	forEachPollEngine(t, func(t *testing.T, server string) {
		f := newFixtureOn(t, testenv.GetBusinessURL(t), `
			CREATE TABLE item (id int PRIMARY KEY, brand_id int, price int);
			INSERT INTO item VALUES (1, 1, 10), (2, NULL, 20)`, server, `
			CREATE TABLE brand (id int PRIMARY KEY, name varchar(20));
			CREATE TABLE tag (id int, item_id int, label varchar(20));
			INSERT INTO brand VALUES (1, 'Acme');
			INSERT INTO tag VALUES (1, 1, 'red'), (2, 1, 'big'), (3, 2, 'old')`)
		f.Databases["mdm"] = formatPolled(createReader(t, f.mdm, "SELECT ON brand", "SELECT ON tag"), "1h")
		items := &itemFixture{fixture: f, index: f.addIndex()}
		items.writeJob("", ", fields: {price: price}, "+
			"lookups: [{db: mdm, table: brand, match: {brand_id: id}, fields: {brand: name}}], "+
			"nested: [{db: mdm, table: tag, key: [id], field: tags, match: {id: item_id}, value: label}]")
		f.MustRun("backfill")
		stream := f.StartStream()
		f.CatchUp()

		f.mdm.Exec(`UPDATE brand SET name = 'Transient'; UPDATE tag SET item_id = 7 WHERE id = 2;
			INSERT INTO tag VALUES (4, 2, 'transient')`)
		f.erp.Exec("UPDATE item SET price = price + 1")
		items.waitForDocument("1", `{"brand":"Transient","price":11,"tags":["red"]}`)
		items.waitForDocument("2", `["old","transient"]`)
		stream.Kill()
		f.mdm.Exec("UPDATE brand SET name = 'Acme'; UPDATE tag SET item_id = 1 WHERE id = 2")
		f.mdm.Exec("DELETE FROM tag WHERE id = 4")
		f.CatchUp()
		items.index.RequireDocuments(
			"1", `{"brand": "Acme", "price": 11, "tags": ["red", "big"]}`,
			"2", `{"brand": null, "price": 21, "tags": ["old"]}`)
	})
}

func TestPoll_Approval_HoldsOnePollWhole(t *testing.T) {
	t.Parallel()
	f := newPollFixture(t, testenv.GetMasterURL(t), customerSchema, "1h")
	f.WriteJob("approval: {max_rows: 1, window: 1h}\n" + ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.mdm.Exec("UPDATE customer SET name = 'X' WHERE id = 1")
	f.mdm.Exec("UPDATE customer SET name = 'Y' WHERE id = 2")
	f.StartCommand("stream", "--until-caught-up").Wait()
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.erp.RequireRows("SELECT live_row_count FROM "+f.formatStateTable("holds"), "2")

	f.mdm.Exec("UPDATE customer SET name = 'Z' WHERE id = 3")
	f.StartCommand("stream", "--until-caught-up").Wait()
	const selectNames = "SELECT customer_name FROM orders WHERE id <= 3 ORDER BY id"
	f.erp.RequireRows(selectNames, "Ann", "客户乙", "Z")
	f.MustRun("approve --all")
	f.erp.RequireRows(selectNames, "X", "Y", "Z")
}

func TestPoll_SwitchingLeavesNoSlotOrDigest(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	switchTo := func(entry, name string) {
		f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", name)
		f.Databases["mdm"] = entry
		f.WriteJob(ordersPipeline)
		f.CatchUp()
		f.erp.RequireRows(selectFirstName, name)
	}
	switchTo(formatPolled(f.mdm.URL, "1h"), "Polled")
	assert.Equal(t, "0", f.countSlots(f.mdm))
	f.mdm.RequireRows("SELECT count(*) FROM pg_publication", "0")
	assert.NotEqual(t, "0", f.countDigestRows())

	switchTo(f.mdm.URL, "Streamed")
	assert.Equal(t, "1", f.countSlots(f.mdm))
	assert.Equal(t, "0", f.countDigestRows())

	f.Databases["mdm"] = formatPolled(f.mdm.URL, "1h")
	f.WriteJob(ordersPipeline)
	f.MustRun("teardown --drop-history")
	f.requireNoObjects()
}

func TestPoll_WithoutLogicalWAL_CorrectsInPlaceFromMaterializedView(t *testing.T) {
	f := newIsolatedFixture(t, "wal_level = replica")
	f.WriteJob(ordersPipeline)
	assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "poll: 1m")

	f.mdm.Exec("CREATE MATERIALIZED VIEW m_customer AS TABLE customer")
	f.Databases["mdm"] = formatPolled(createReader(t, f.mdm, "SELECT ON m_customer"), "1h")
	f.Databases["erp"] = formatPolled(f.erp.URL, "1h")
	pipeline := formatPolledPipeline("m_customer", "key: [id]")
	f.WriteJob(pipeline)
	assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "write cutover: in_place")
	f.WriteJob(pipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)

	// The application writes one stale value again after each correction.
	for range 2 {
		f.erp.Exec("UPDATE orders SET customer_name = 'stale' WHERE id = 1")
		f.CatchUp()
		f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	}

	f.mdm.Exec("UPDATE customer SET name = 'Anne' WHERE id = 1")
	f.StartStream()
	refresh := f.mdm.OpenSession("BEGIN; REFRESH MATERIALIZED VIEW m_customer")
	catchUp := f.StartCommand("stream", "--until-caught-up")
	f.mdm.WaitForRows("SELECT bool_or(NOT granted) FROM pg_locks WHERE relation = 'm_customer'::regclass", "true")
	refresh.Exec("COMMIT")
	catchUp.RequireExit(0)
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Anne")

	// A row that takes over a key does not inherit its history.
	f.erp.Exec("DELETE FROM orders WHERE id = 3")
	f.CatchUp()
	f.erp.Exec("INSERT INTO orders VALUES (3, NULL, '', 'T3', 0)")
	f.MustRun("rollback")
	f.erp.RequireRows(selectOwnedValues("orders WHERE id IN (2, 3)"), "2|NULL|own", "3||T3")
}

func TestPoll_WithoutBinlog_BuildsDocumentsFromView(t *testing.T) {
	t.Parallel()
	starters := map[string]testenv.Starter{
		"MariaDB": testenv.NewMariaDBStarter("--skip-log-bin"),
		"MySQL":   testenv.NewMySQLStarter("--skip-log-bin"),
	}
	if isSampled {
		delete(starters, "MySQL") // it starts slowly
	}
	for name, start := range starters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &itemFixture{fixture: &fixture{Workspace: testenv.NewWorkspace(t)}}
			f.erp = f.AddDatabase("erp", testenv.NewDB(t, testenv.StartServer(t, start).URL(""), `
				CREATE TABLE item (id int PRIMARY KEY, code varchar(9), price float);
				CREATE VIEW v_item AS SELECT code, price FROM item;
				INSERT INTO item VALUES (1, 'a', 1), (2, 'b', 2)`))
			f.erp.RequireRows("SELECT @@log_bin", "0")
			f.index = f.addIndex()
			f.writeJob("", "")
			assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "poll: 1m")

			f.Databases["erp"] = formatPolled(f.erp.URL, "1h")
			const format = "documents: [{db: erp, table: v_item, key: [code], index: {db: search, name: %s}}]"
			f.WriteJob(fmt.Sprintf(format, f.index.Name))
			f.erp.Exec("INSERT INTO item VALUES (3, 'A', 3)")
			assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "v_item has a duplicate key")
			f.erp.Exec("DELETE FROM item WHERE id = 3")
			f.MustRun("backfill")
			f.erp.Exec("UPDATE item SET price = 1.0000001 WHERE id = 1; UPDATE item SET code = 'B' WHERE id = 2")
			f.CatchUp()
			f.index.RequireDocuments("a", `{"code": "a", "price": 1.0000001}`, "B", `{"code": "B", "price": 2}`)
		})
	}
}

func TestPoll_LagCountsFromLastPoll_WithoutStall(t *testing.T) {
	t.Parallel()
	f := newPollFixture(t, testenv.GetMasterURL(t), customerSchema, "1h")
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	f.StartStream()

	type target struct {
		Lag   float64 `json:"lag_seconds"`
		Stall struct{ Code string }
	}
	type statusOutput struct {
		Databases []struct {
			Entries []struct{ Targets []target }
		}
	}
	var targets []target
	testenv.WaitUntil(t, "the lag exceeds the stall threshold", func() bool {
		time.Sleep(time.Second)
		targets = testenv.DecodeOutput[statusOutput](f.MustRun("status --json")).Databases[0].Entries[0].Targets
		return !slices.ContainsFunc(targets, func(t target) bool { return t.Lag < 7 })
	})
	require.Len(t, targets, 2)
	for _, actual := range targets {
		assert.Empty(t, actual.Stall.Code)
	}
}
