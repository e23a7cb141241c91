package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

// replicaFixture is a document pipeline that reads a replica as a user with no write privilege. Its erp is the primary.
type replicaFixture struct {
	*documentFixture
	replica   *testenv.DB
	warehouse *testenv.DB
}

func newReplicaFixture(f *documentFixture, replica *testenv.DB, stateServer string) *replicaFixture {
	warehouse := f.AddDatabase("warehouse", testenv.NewDB(f.T, stateServer, ""))
	return &replicaFixture{documentFixture: f, replica: replica, warehouse: warehouse}
}

func formatRemoteEntry(address, stateDB string) string {
	return fmt.Sprintf("{url: %q, state: %s}", address, stateDB)
}

// readFrom rewrites the job file, so that erp is read from db and has its state in warehouse.
func (f *replicaFixture) readFrom(db *testenv.DB) {
	f.Databases["erp"] = formatRemoteEntry(withUser("reader", db.URL), "warehouse")
	f.WriteJob(f.formatPipeline(""))
}

func (f *replicaFixture) requireStateSuggestion() {
	f.Databases["erp"] = withUser("reader", f.replica.URL)
	f.WriteJob(f.formatPipeline(""))
	output := f.RequireExit(2, "check").Stderr()
	assert.Contains(f.T, output, "cannot store the job's state")
	assert.Contains(f.T, output, "add state: NAME to database erp")
}

func (f *documentFixture) requireDocumentsOf(db *testenv.DB) {
	f.T.Helper()
	require.Equal(f.T, buildExpectedDocuments(db), f.index.ReadDocuments())
}

func (f *documentFixture) waitForDocumentsOf(db *testenv.DB) {
	f.T.Helper()
	expected := buildExpectedDocuments(db)
	testenv.WaitUntil(f.T, "the index has the expected documents", func() bool {
		return maps.Equal(expected, f.index.ReadDocuments())
	})
}

// writeDocuments runs each of documentWrites on the primary.
func (f *replicaFixture) writeDocuments() {
	for _, statement := range documentWrites {
		_ = f.erp.TryExec(fillPlaceholders(statement, func() int { return 1 + rand.IntN(4) })) // some violate a key
	}
	f.erp.Exec("UPDATE orders SET total = total + 1")
}

// runDocumentCommands runs each command on a job that has been backfilled, and leaves no service running.
func (f *replicaFixture) runDocumentCommands(waitForReplica func()) {
	f.requireDocumentsOf(f.erp)
	f.writeDocuments()
	waitForReplica()
	f.CatchUp()
	f.requireDocumentsOf(f.erp)

	stream := f.StartStream()
	f.MustRun("pause")
	f.writeDocuments()
	f.MustRun("resume")
	f.waitForDocumentsOf(f.erp)
	f.MustRun("backfill --rebuild", "verify", "status", "rejected", "preview", "check")
	f.requireDocumentsOf(f.erp)
	stream.Stop()
}

func (f *replicaFixture) waitForReplay() {
	lsn := f.erp.QueryValue("SELECT pg_current_wal_flush_lsn()")
	f.replica.WaitForRows("SELECT pg_last_wal_replay_lsn() >= '"+lsn+"'", "true")
}

// waitForSlot makes the primary log its running transactions until the replica has a usable slot.
func waitForSlot(t testenv.TestingT, primary, replica *testenv.DB) {
	const query = "SELECT count(*) FROM pg_replication_slots WHERE confirmed_flush_lsn IS NOT NULL AND NOT conflicting"
	testenv.WaitUntil(t, "the replica has a slot", func() bool {
		primary.Exec("SELECT pg_log_standby_snapshot()")
		return replica.QueryValue(query) == "1"
	})
}

const createPostgresReader = "CREATE ROLE reader LOGIN REPLICATION PASSWORD '" + password + "';" +
	"GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader"

// listPostgresObjects lists what is not built in, but for tables in the schema public, which the reader cannot create.
const listPostgresObjects = `
	SELECT 'schema' FROM pg_namespace WHERE oid >= 16384
	UNION ALL SELECT 'publication of ' || pubowner::regrole FROM pg_publication
	UNION ALL SELECT slot_type || ' slot' FROM pg_replication_slots
	UNION ALL SELECT 'relation' FROM pg_class WHERE relowner = 'reader'::regrole`

func startPhysicalReplica(t *testing.T, primary *servers.Server, settings ...string) *servers.Server {
	return testenv.StartServer(t, func(ctx context.Context) (*servers.Server, error) {
		return primary.StartReplica(ctx, "standby", settings...)
	})
}

// newPhysicalReplicaFixture returns a job that has been backfilled from the replica, and the replica's server.
func newPhysicalReplicaFixture(t *testing.T, stateServer string) (*replicaFixture, *servers.Server) {
	primary := testenv.StartServer(t, testenv.NewPostgresVersionStarter("18", "autovacuum = off"))
	documents := newDocumentFixtureOn(t, primary.URL(""))
	documents.erp.Exec(createPostgresReader)
	server := startPhysicalReplica(t, primary, "max_standby_streaming_delay = 0")
	f := newReplicaFixture(documents, testenv.OpenDB(t, server.URL(documents.erp.Name)), stateServer)
	f.requireStateSuggestion()

	f.readFrom(f.replica)
	script := f.RequireExit(2, "check", "--sql").Stdout()
	assert.Contains(t, script, "Run the statement on the primary")
	assert.Contains(t, script, "hot_standby_feedback is off")
	f.erp.Exec(script)
	f.waitForReplay()
	backfill := f.StartCommand("backfill")
	waitForSlot(t, f.erp, f.replica)
	backfill.RequireExit(0)
	return f, server
}

func TestPhysicalReplica_FeedsDocumentsWithOnlyItsSlot(t *testing.T) {
	t.Parallel()
	f, _ := newPhysicalReplicaFixture(t, testenv.GetMariaDBURL(t))
	f.runDocumentCommands(f.waitForReplay)
	f.erp.RequireRows(listPostgresObjects, "publication of postgres", "physical slot")
	f.replica.RequireRows(listPostgresObjects, "publication of postgres", "logical slot")

	// The primary has no slot of the job, and the replica's would be left behind.
	f.readFrom(f.erp)
	assert.Contains(t, f.RequireExit(2, "stream", "--until-caught-up").Stderr(), "rebind --db erp")
	f.readFrom(f.replica)

	stream := f.StartStream()
	f.replica.Exec("SELECT pg_promote()")
	f.replica.Exec("UPDATE orders SET total = 7; INSERT INTO orders VALUES (20, 'b1', 1, 'open')")
	f.waitForDocumentsOf(f.replica)
	stream.Stop()
	f.MustRun("stream --until-caught-up", "verify", "teardown")
	f.requireDocumentsOf(f.replica)
	f.replica.RequireRows(listPostgresObjects, "publication of postgres")
}

func TestPhysicalReplica_RecoversFromConflictsAndRestart(t *testing.T) {
	if isSampled {
		t.Skip("it waits for log lines and timeouts")
	}
	t.Parallel()
	f, server := newPhysicalReplicaFixture(t, testenv.GetBusinessURL(t))

	// WAL that the replica has received counts, although it has not been replayed.
	f.replica.Exec("SELECT pg_wal_replay_pause()")
	f.replica.WaitForRows("SELECT pg_get_wal_replay_pause_state()", "paused")
	f.writeDocuments()
	f.replica.WaitForRows("SELECT pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()", "true")
	assert.Contains(t, f.RequireExit(1, "stream", "--until-caught-up").Stderr(), "WAL replay is paused")
	f.replica.Exec("SELECT pg_wal_replay_resume()")

	// VACUUM removes catalog rows that the slot needs. Its successor waits for the open transaction.
	for _, statement := range []string{"CREATE TABLE unused (id int)", "DROP TABLE unused", "VACUUM pg_class"} {
		f.erp.Exec(statement)
	}
	f.erp.Exec("SELECT pg_switch_wal()")
	f.replica.WaitForRows("SELECT conflicting FROM pg_replication_slots", "true")
	f.writeDocuments()
	writer := f.erp.OpenSession("BEGIN; INSERT INTO orders VALUES (30, 'b1', 1, 'open')")
	stream := f.StartStream().WaitForLog("pg_log_standby_snapshot")
	writer.Exec("COMMIT")
	waitForSlot(t, f.erp, f.replica)
	f.waitForDocumentsOf(f.erp)

	server.Crash()
	f.writeDocuments()
	require.NoError(t, server.Start(t.Context()))
	f.replica.Reconnect()
	testenv.WaitUntil(t, "the index has the expected documents", func() bool {
		f.erp.Exec("SELECT pg_log_standby_snapshot()")
		return maps.Equal(buildExpectedDocuments(f.erp), f.index.ReadDocuments())
	})
	stream.Stop()

	f.readFrom(f.erp)
	assert.Contains(t, f.MustRun("rebind --db erp").Stdout(), "drop this there: replication slot "+f.JobName)
	f.writeDocuments()
	f.CatchUp()
	f.requireDocumentsOf(f.erp)
}

func TestPhysicalReplica_RetriesCanceledQueryAndWaitsForWriters(t *testing.T) {
	if isSampled {
		t.Skip("it waits for log lines and slow queries")
	}
	t.Parallel()
	f, _ := newPhysicalReplicaFixture(t, testenv.GetBusinessURL(t))

	// The insert precedes the table's publication, so the slot never sends it.
	f.erp.Exec(`CREATE TABLE note (id int PRIMARY KEY); GRANT SELECT ON note TO reader;
		CREATE FUNCTION delay_value(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		    AS 'BEGIN PERFORM pg_sleep(1); RETURN id; END'`)
	writer := f.erp.OpenSession("BEGIN; INSERT INTO note VALUES (1)")
	f.erp.Exec("ALTER PUBLICATION onesource_" + f.JobName + "_erp ADD TABLE note")
	f.waitForReplay()
	notes := f.addIndex()
	f.WriteJob("documents: [{db: erp, table: note, fields: {id: delay_value(id)}, " +
		"index: {db: search, name: " + notes.Name + "}}]")
	backfill := f.StartCommand("backfill").WaitForLog("waiting for transactions on the primary")
	writer.Exec("COMMIT")
	backfill.RequireExit(0)
	notes.RequireDocuments("1", `{"id": 1}`)

	verify := f.StartCommand("verify")
	f.replica.WaitForRows("SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'", "true")
	f.erp.Exec("BEGIN; LOCK note; SELECT pg_switch_wal(); COMMIT")
	verify.RequireExit(0)
	f.replica.WaitForRows("SELECT sum(confl_lock) > 0 FROM pg_stat_database_conflicts", "true")
}

func TestPhysicalReplica_FeedsMasterFromVersion16(t *testing.T) {
	if isSampled {
		t.Skip("it starts four servers")
	}
	t.Parallel()
	for _, version := range []string{"12", "18"} {
		primary := testenv.StartServer(t, testenv.NewPostgresVersionStarter(version))
		f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, primary.URL(""), customerSchema)
		f.mdm.Exec(createPostgresReader + "; CREATE PUBLICATION onesource_" + f.JobName + "_erp FOR TABLE customer")
		replica := testenv.OpenDB(t, startPhysicalReplica(t, primary).URL(f.mdm.Name))
		f.Databases["mdm"] = withUser("reader", replica.URL)
		f.WriteJob(ordersPipeline)
		if version == "12" {
			assert.Contains(t, f.RequireExit(2, "check").Stderr(), "Give the database poll")
			f.Databases["mdm"] = formatPolled(withUser("reader", replica.URL), "1h")
			f.WriteJob(ordersPipeline)
			f.MustRun("backfill", "verify")
			f.erp.RequireRows(selectFirstName, "Ann")
			f.MustRun("teardown")
			continue
		}
		backfill := f.StartCommand("backfill")
		waitForSlot(t, f.mdm, replica)
		backfill.RequireExit(0)
		f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
		replica.WaitForRows("SELECT name FROM customer WHERE id = 1", "Al")
		f.CatchUp()
		f.erp.RequireRows(selectFirstName, "Al")
		f.MustRun("verify", "teardown")
		replica.RequireRows(listPostgresObjects, "publication of postgres")
	}
}

// mysqlReplication holds what differs between MariaDB and MySQL in setting up a read-only replica.
type mysqlReplication struct {
	newStarter func(flags ...string) testenv.Starter
	flags      []string
	// startFormat takes the primary's port and password.
	startFormat string
	// selectGTIDs selects the transactions of a server's binlog, and waitForGTIDs waits until it has applied some.
	selectGTIDs  string
	waitForGTIDs string
}

var mysqlReplications = map[string]mysqlReplication{
	"MariaDB": {
		newStarter: testenv.NewMariaDBStarter,
		flags:      []string{"--log-slave-updates"},
		startFormat: `CHANGE MASTER TO master_host = '127.0.0.1', master_port = %d, master_user = 'admin',
			master_password = '%s'; START SLAVE; SET GLOBAL read_only = ON`,
		selectGTIDs:  "SELECT @@gtid_binlog_state",
		waitForGTIDs: "DO master_gtid_wait(?)",
	},
	"MySQL": {
		newStarter: testenv.NewMySQLStarter,
		flags:      []string{"--gtid-mode=ON", "--enforce-gtid-consistency"},
		startFormat: `CHANGE REPLICATION SOURCE TO source_host = '127.0.0.1', source_port = %d, source_user = 'admin',
			source_password = '%s', get_source_public_key = 1; START REPLICA; SET GLOBAL super_read_only = ON`,
		selectGTIDs:  "SELECT @@global.gtid_executed",
		waitForGTIDs: "DO wait_for_executed_gtid_set(?)",
	},
}

func TestMySQLReplica_FeedsDocumentsWithNoWrite(t *testing.T) {
	t.Parallel()
	for name, engine := range mysqlReplications {
		t.Run(name, func(t *testing.T) {
			if isSampled && name == "MySQL" {
				t.Skip("two MySQL servers take long to initialize")
			}
			t.Parallel()
			primary := testenv.StartServer(t, engine.newStarter(engine.flags...))
			replicaFlags := slices.Concat(engine.flags, []string{"--server-id=2"})
			server := testenv.StartServer(t, engine.newStarter(replicaFlags...))
			documents := newDocumentFixtureOn(t, primary.URL(""))
			documents.erp.Exec("CREATE USER reader IDENTIFIED BY '" + password + "';" +
				"GRANT SELECT ON " + documents.erp.Name + ".* TO reader;" +
				"GRANT REPLICATION CLIENT, REPLICATION SLAVE ON *.* TO reader")
			address, err := url.Parse(primary.URL(""))
			require.NoError(t, err)
			secret, _ := address.User.Password()
			admin := testenv.OpenDB(t, server.URL(""))
			admin.Exec(fmt.Sprintf(engine.startFormat, primary.Port, secret))
			waitForReplica := func() { admin.Exec(engine.waitForGTIDs, documents.erp.QueryValue(engine.selectGTIDs)) }
			waitForReplica()
			replica := testenv.OpenDB(t, server.URL(documents.erp.Name))
			f := newReplicaFixture(documents, replica, testenv.GetBusinessURL(t))
			f.requireStateSuggestion()

			f.readFrom(f.replica)
			f.MustRun("backfill")
			f.runDocumentCommands(waitForReplica)
			waitForReplica()
			admin.RequireRows(engine.selectGTIDs, f.erp.QueryValue(engine.selectGTIDs))

			f.readFrom(f.erp)
			f.writeDocuments()
			f.MustRun("stream --until-caught-up", "teardown")
			f.requireDocumentsOf(f.erp)
			admin.RequireRows("SHOW DATABASES LIKE 'onesource'")
			f.erp.RequireRows("SHOW DATABASES LIKE 'onesource'")
			f.warehouse.RequireRows("SELECT nspname FROM pg_namespace WHERE nspname = 'onesource'")
		})
	}
}
