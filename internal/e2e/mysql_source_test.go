package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// writeUnloggedName changes customer 3 without a binlog event, so only a full resync can detect it.
func writeUnloggedName(f *fixture) {
	f.mdm.Exec("SET sql_log_bin = 0; UPDATE customer SET name = 'unlogged' WHERE id = 3; SET sql_log_bin = 1")
}

const selectCustomerNames = "SELECT customer_name FROM orders_new WHERE id <= 3 ORDER BY id"

func TestMySQLHiddenPrimaryKey_IsFollowed(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewMySQLStarter("--sql-generate-invisible-primary-key=ON",
		"--show-gipk-in-create-table-and-information-schema=OFF"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), `
		CREATE TABLE customer (id bigint NOT NULL UNIQUE, name text, tax_no text, INDEX ((id + 1)));
		INSERT INTO customer VALUES (3, 'Cy', NULL), (1, 'Ann', NULL), (2, 'Bo', NULL)`)
	f.mdm.RequireRows("SELECT my_row_id FROM customer WHERE id = 1", "2")
	f.MustRun("backfill")
	writeUnloggedName(f)
	f.mdm.Exec("UPDATE customer SET name = 'changed' WHERE id = 1")
	f.CatchUp()
	f.erp.RequireRows(selectCustomerNames, "changed", "Bo", "Cy")

	f.mdm.Exec("SET binlog_row_image = MINIMAL; DELETE FROM customer WHERE id = 1; SET binlog_row_image = FULL")
	f.StartStream()
	f.erp.WaitForRows(selectFirstName, "stale")
	f.mdm.Exec("SET sql_generate_invisible_primary_key = OFF; ALTER TABLE customer DROP PRIMARY KEY, DROP my_row_id")
	f.mdm.Exec("INSERT INTO customer VALUES (1, 'returned', NULL)")
	f.erp.WaitForRows(selectFirstName, "returned")
}

func TestMariaDBCompressedColumns_AreFollowedByKey(t *testing.T) {
	t.Parallel()
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, testenv.GetMariaDBURL(t), `
		CREATE TABLE customer (a text COMPRESSED, b varchar(255) COMPRESSED CHARACTER SET latin1,
			c varchar(9) COMPRESSED, d longblob COMPRESSED, id decimal(12, 0) PRIMARY KEY, name varchar(300) COMPRESSED,
			    tax_no text);
		INSERT INTO customer (id, name) VALUES (1, 'Ann'), (2, 'Bo'), (3, 'Cy')`)
	f.MustRun("backfill")
	writeUnloggedName(f)
	// DDL on a table of the same name in another database must not cause a resync.
	testenv.NewDB(t, testenv.GetMariaDBURL(t), customerSchema)
	f.mdm.Exec(`UPDATE customer SET a = repeat('a', 9000), b = repeat('b', 255), c = 'c', d = '',
		name = 'changed' WHERE id < 3;
		DELETE FROM customer WHERE id = 2`)
	f.CatchUp()
	f.erp.RequireRows(selectCustomerNames, "changed", "NULL", "Cy")
}

func TestMariaDBUndecodableRows_CauseResync(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewMariaDBStarter("--mysql56-temporal-format=OFF"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema,
		server.URL(""), customerSchema+"ALTER TABLE customer ADD at datetime(1) FIRST")
	assert.Contains(t, f.MustRun("check").CombinedOutput(), "column at of customer has MariaDB 5.3's temporal format")
	f.MustRun("backfill")
	f.mdm.Exec("UPDATE customer SET at = '2020-01-02 03:04:05.6', name = 'legacy' WHERE id = 1")
	f.CatchUp()
	f.erp.RequireRows(selectFirstName, "legacy")

	// After the rebuild, nothing tells the reader that the earlier event has a column of unknown length.
	f.mdm.Exec(`UPDATE customer SET name = 'backlog' WHERE id = 1;
		SET GLOBAL mysql56_temporal_format = ON; ALTER TABLE customer FORCE`)
	assert.Contains(t, f.MustRun("stream --until-caught-up").Stderr(),
		"cannot decode binlog event; scheduling a full resync\" table="+f.mdm.Name+".customer")
	f.erp.RequireRows(selectFirstName, "backlog")
}

func TestMariaDBReplica_NeedsLogSlaveUpdates(t *testing.T) {
	t.Parallel()
	primary := testenv.StartServer(t, testenv.NewMariaDBStarter())
	replica := testenv.StartServer(t, testenv.NewMariaDBStarter("--server-id=2"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, replica.URL(""), customerSchema)
	upstream := testenv.OpenDB(t, primary.URL(""))
	upstream.Exec("SET sql_log_bin = 0; CREATE DATABASE " + f.mdm.Name + "; USE " + f.mdm.Name + ";" +
		customerSchema + "SET sql_log_bin = 1")
	f.mdm.Exec("CREATE USER reader IDENTIFIED BY '" + password + "';" +
		"GRANT SELECT, REPLICATION CLIENT, REPLICATION SLAVE, PROCESS ON *.* TO reader")
	f.MustRun("backfill")
	stream := f.StartStream()

	address, err := url.Parse(upstream.URL)
	require.NoError(t, err)
	secret, _ := address.User.Password()
	changeMaster := fmt.Sprintf(`CHANGE MASTER TO master_host = '127.0.0.1', master_port = %d,
		master_user = 'admin', master_password = '%s'`, primary.Port, secret)
	checkAsEachUser := func(exitCode int) {
		for _, address := range []string{withUser("reader", f.mdm.URL), f.mdm.URL} {
			f.Databases["mdm"] = address
			f.WriteJob(ordersPipeline)
			output := f.RequireExit(exitCode, "check").Stderr()
			assert.Equal(t, exitCode != 0, strings.Contains(output, "is a replica and log_slave_updates"), output)
		}
	}
	f.mdm.Exec(changeMaster + "; RESET REPLICA ALL")
	checkAsEachUser(0)
	f.mdm.Exec(changeMaster + "; START SLAVE")
	checkAsEachUser(2)
	stream.WaitForLog("log_slave_updates")
	// The primary's sequence number passes the replica's, as it would on a server that had no writes of its own.
	upstream.Exec("SET gtid_seq_no = 1000; UPDATE " + f.mdm.Name + ".customer SET name = 'missed' WHERE id = 1")
	f.mdm.WaitForRows("SELECT name FROM customer WHERE id = 1", "missed")
	f.mdm.Exec("STOP SLAVE")
	checkAsEachUser(2)

	replica.AddFlags("--log-slave-updates")
	restartWithFiles(t, replica, nil)
	f.erp.WaitForRows(selectFirstName, "missed")
	upstream.Exec("UPDATE " + f.mdm.Name + ".customer SET name = 'replicated' WHERE id = 1")
	f.erp.WaitForRows(selectFirstName, "replicated")
}

func TestMariaDB_IsResyncedIfItBecameReplicaWhileUnreachable(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewMariaDBStarter("--sync-binlog=1"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	proxy := testenv.NewProxy(t, f.mdm.URL)
	f.Databases["mdm"] = proxy.URL
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	stream := f.StartStream()
	f.mdm.Exec("UPDATE customer SET name = 'streamed' WHERE id = 1")
	f.erp.WaitForRows(selectFirstName, "streamed")

	// The reader reconnects before the next check of the fingerprints can see the new role.
	stream.Signal(syscall.SIGSTOP)
	proxy.CloseConnections()
	f.mdm.Exec("CHANGE MASTER TO master_host = '127.0.0.1', master_port = " + fmt.Sprint(server.Port))
	stream.Signal(syscall.SIGCONT)
	stream.WaitForLog("log_slave_updates")
	f.mdm.Exec("SET sql_log_bin = 0; UPDATE customer SET name = 'missed' WHERE id = 1; SET sql_log_bin = 1")
	f.mdm.Exec("RESET REPLICA ALL")
	f.erp.WaitForRows(selectFirstName, "missed")
}

func TestGaleraNode_NeedsLogSlaveUpdates(t *testing.T) {
	t.Parallel()
	const provider = "/usr/lib/galera/libgalera_smm.so"
	server := testenv.StartServer(t,
		testenv.NewMariaDBStarter("--wsrep-on=ON", "--wsrep-provider="+provider, "--wsrep-cluster-address=gcomm://",
			"--wsrep-node-address=127.0.0.1",
			"--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:0;gcache.size=4M"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "is a Galera node and log_slave_updates")
}

func TestUnsyncedBinlog_ResyncsAfterCrash(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewMariaDBStarter("--sync-binlog=0"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	f.MustRun("backfill")
	status := f.mdm.QueryTable("SHOW MASTER STATUS")[0]
	f.mdm.Exec("UPDATE customer SET name = 'committed' WHERE id = 1")
	f.mdm.Exec("DO sleep(1)")
	server.Crash()
	// A crash of the machine loses the part of the binlog that was not synced.
	length, err := strconv.ParseInt(status[1], 10, 64)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(filepath.Join(server.Dir, "data", status[0]), length))
	require.NoError(t, server.Start(t.Context()))
	f.mdm.Reconnect()
	f.mdm.RequireRows("SELECT name FROM customer WHERE id = 1", "committed")
	f.CatchUp()
	f.erp.RequireRows(selectFirstName, "committed")
}
