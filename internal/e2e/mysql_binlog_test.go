package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

// The subtests change server-wide state, so they run in sequence, on a dedicated server for each position format.
func TestBinlog_IsReadWithoutLoss(t *testing.T) {
	t.Parallel()
	starters := map[string]testenv.Starter{
		"MariaDB":         testenv.NewMariaDBStarter(),
		"MySQL by offset": testenv.NewMySQLStarter(),
		"MySQL by GTID":   testenv.NewMySQLStarter("--gtid-mode=ON", "--enforce-gtid-consistency"),
	}
	for name, start := range selectNamedVariants(t, starters) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, start)
			t.Run("survives rotation, restarts and purges", func(t *testing.T) { testBinlogFaults(t, server) })
			t.Run("follows every event format", func(t *testing.T) { testBinlogEventFormats(t, server) })
			t.Run("loses no event that is not visible yet", func(t *testing.T) {
				testBinlogEventBeforeCommit(t, server)
			})
		})
	}
}

func testBinlogEventBeforeCommit(t *testing.T, server *servers.Server) {
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	f.MustRun("backfill")
	f.StartStream()
	// With no replica to acknowledge it, a commit waits between the binlog write and the engine commit.
	semiSync := "SET GLOBAL rpl_semi_sync_master_"
	if !isMariaDB(f.mdm) {
		semiSync = "SET GLOBAL rpl_semi_sync_source_"
		f.mdm.Exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
	}
	f.mdm.Exec(semiSync + "wait_point = AFTER_SYNC; " + semiSync + "timeout = 3000; " + semiSync + "enabled = ON")
	committed := f.mdm.ExecAsync("UPDATE customer SET name = 'Late' WHERE id = 1")
	time.Sleep(time.Second)
	f.mdm.RequireRows("SELECT name FROM customer WHERE id = 1", "Ann")
	require.NoError(t, <-committed)
	f.erp.WaitForRows(selectFirstName, "Late")
}

func testBinlogFaults(t *testing.T, server *servers.Server) {
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	f.MustRun("backfill")
	stream := f.StartStream()
	faults := map[string]func(){
		"rotated": func() { f.mdm.Exec("FLUSH BINARY LOGS") },
		"killed": func() {
			stream.Kill()
			stream = f.StartCommand("stream")
		},
		"crashed": func() {
			server.Crash()
			require.NoError(t, server.Start(t.Context()))
			f.mdm.Reconnect()
		},
	}
	for name, fault := range faults {
		fault()
		f.mdm.Exec("UPDATE customer SET name = ? WHERE id = 1", name)
		f.erp.WaitForRows(selectFirstName, name)
		assert.NotContains(t, stream.Stderr(), "cannot be resumed")
	}
	stream.Stop()

	f.mdm.Exec("UPDATE customer SET name = 'purged' WHERE id = 1; FLUSH BINARY LOGS")
	testenv.WaitUntil(t, "the old files are purged", func() bool {
		files := f.mdm.QueryTable("SHOW BINARY LOGS")
		f.mdm.Exec("PURGE BINARY LOGS TO ?", files[len(files)-1][0])
		return len(files) == 1
	})
	assert.Contains(t, f.MustRun("stream --until-caught-up").Stderr(), "cannot be resumed")
	f.erp.RequireRows(selectFirstName, "purged")

	f.mdm.Exec("UPDATE customer SET name = 'reset' WHERE id = 1; " + getResetStatement(f.mdm))
	f.CatchUp()
	f.erp.RequireRows(selectFirstName, "reset")

	// After this reset, the binlog grows past the saved position again. Its files have times in whole seconds.
	f.mdm.Exec("DO sleep(1); UPDATE customer SET name = 'reset again' WHERE id = 1; " + getResetStatement(f.mdm))
	f.mdm.Exec("CREATE TABLE filler (a text); INSERT INTO filler VALUES (repeat('x', 9000))")
	f.CatchUp()
	f.erp.RequireRows(selectFirstName, "reset again")
}

func getResetStatement(db *testenv.DB) string {
	if isMariaDB(db) || strings.HasPrefix(db.QueryValue("SELECT version()"), "8.0.") {
		return "RESET MASTER"
	}
	return "RESET BINARY LOGS AND GTIDS"
}

func TestCheck_ReportsEachInvalidBinlogSetting(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewMariaDBStarter("--binlog-format=MIXED", "--binlog-do-db=other"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	output := f.RequireExit(2, "check").Stderr()
	assert.Contains(t, output, "SET GLOBAL binlog_format = 'ROW';")
	assert.Contains(t, output, "binlog_do_db")
	server.AddFlags("--skip-log-bin")
	restartWithFiles(t, server, nil)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "log_bin must be ON")
}

func testBinlogEventFormats(t *testing.T, server *servers.Server) {
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	f.MustRun("backfill")
	f.StartStream()
	compress := "SET binlog_transaction_compression = ON"
	if isMariaDB(f.mdm) {
		compress = "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"
	}
	session := f.mdm.OpenSession("SET binlog_row_image = MINIMAL; " + compress)
	steps := []struct{ sql, expected string }{
		{sql: "UPDATE customer SET name = 'minimal', remarks = repeat('x', 9000) WHERE id = 1", expected: "minimal"},
		{sql: "UPDATE customer SET id = 8 WHERE id = 1", expected: "stale"},
		{sql: "UPDATE customer SET id = 1 WHERE id = 8", expected: "minimal"},
		{
			sql:      "ALTER TABLE customer ADD extra int FIRST; UPDATE customer SET name = 'shifted' WHERE id = 1",
			expected: "shifted",
		},
		{sql: "USE mysql; TRUNCATE " + f.mdm.Name + ".customer; USE " + f.mdm.Name, expected: "stale"},
		{
			sql: `XA START 'x';
				INSERT INTO customer (id, name) VALUES (1, 'xa');
				XA END 'x';
				XA PREPARE 'x';
				DO sleep(0.5);
				XA COMMIT 'x'`,
			expected: "xa",
		},
		{sql: "SET binlog_format = STATEMENT; UPDATE customer SET name = 'text'", expected: "text"},
		{
			sql: `CREATE TABLE fresh LIKE customer;
				INSERT INTO fresh (id, name) VALUES (1, 'swapped');
				RENAME TABLE customer TO former, fresh TO customer`,
			expected: "swapped",
		},
	}
	for _, step := range steps {
		session.Exec(step.sql)
		f.erp.WaitForRows(selectFirstName, step.expected)
	}
}

func TestMySQLCascades_AreFollowedWithoutRowEvents(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newDocumentFixtureOn(t, server)
		f.erp.Exec(`CREATE TABLE maker (id int PRIMARY KEY); INSERT INTO maker VALUES (1);
			ALTER TABLE product ADD maker int DEFAULT 1,
			    ADD FOREIGN KEY (maker) REFERENCES maker (id) ON DELETE CASCADE;
			ALTER TABLE tag ADD FOREIGN KEY (product_id) REFERENCES product (id) ON DELETE CASCADE;
			ALTER TABLE line ADD FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE ON UPDATE CASCADE;
			INSERT INTO buyer VALUES (2, 'b2', 'Bo');
			ALTER TABLE orders ADD FOREIGN KEY (buyer) REFERENCES buyer (code) ON DELETE CASCADE`)
		f.MustRun("backfill")
		f.erp.Exec("DELETE FROM maker; DELETE FROM buyer WHERE id = 2")
		f.CatchUp()
		assert.Len(t, f.index.ReadDocuments(), 1)
		assert.Contains(t, f.index.ReadDocuments()["1$orders"], `"tags":[]`)
		f.erp.Exec("UPDATE orders SET id = 5 WHERE id = 1")
		f.CatchUp()
		f.erp.Exec("DELETE FROM line WHERE id = 2")
		f.CatchUp()
		f.index.RequireDocuments("5$orders",
			`{"id": 5, "total": 9007199254740993.10, "buyer": {"name": "安"}, "tags": [],
				"lines": [{"line_no": 1, "product": null}]}`)
	})
}

func TestMySQLState_CausesNoFeedbackLoop(t *testing.T) {
	t.Parallel()
	f := newDocumentFixtureOn(t, testenv.StartServer(t, testenv.NewMariaDBStarter()).URL(""))
	f.MustRun("backfill")
	leader := f.StartStream()
	standby := f.StartCommand("stream").WaitForLog("standing by")
	leader.Kill()
	standby.WaitForLog("streaming")
	f.erp.Exec("DELETE FROM orders WHERE id = 1")
	testenv.WaitUntil(t, "the document is deleted", func() bool { return len(f.index.ReadDocuments()) == 1 })
	testenv.WaitUntil(t, "the binlog position is constant for two seconds", func() bool {
		before := f.erp.QueryValue("SHOW MASTER STATUS")
		time.Sleep(2 * time.Second)
		return before == f.erp.QueryValue("SHOW MASTER STATUS")
	})
	standby.Stop()
	f.MustRun("teardown")
	f.erp.RequireRows("SHOW DATABASES LIKE 'onesource'")
}
