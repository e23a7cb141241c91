package e2e

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

// writeVariant writes the job file under another name, with each old string replaced by the one that follows it.
func (f *fixture) writeVariant(name string, oldAndNew ...string) {
	f.WriteFile(name, strings.NewReplacer(oldAndNew...).Replace(f.ReadFile("onesource.yaml")))
}

// copyBusinessDatabase copies erp within the shared server. No process may be connected to it.
func (f *fixture) copyBusinessDatabase() *testenv.DB {
	f.erp.Reconnect()
	return testenv.NewDB(f.T, testenv.GetBusinessURL(f.T), "", "TEMPLATE", f.erp.Name)
}

func TestCopy_IsRefusedUntilForkedAndNeverTouchesOriginal(t *testing.T) {
	f := newFixture(t)
	staging := f.addStaging()
	index := f.addIndex()
	f.WriteJob(ordersPipeline + withStaging + "documents: [{db: erp, table: orders, where: id = 4, " +
		"fields: {amount: amount}, index: {db: search, name: " + index.Name + "}}]\n")
	f.MustRun("backfill")
	assert.Contains(t, f.RequireExit(2, "rebind", "--db", "erp", "--fork").Stderr(), "is the original, not a copy")
	copied := f.copyBusinessDatabase()
	f.writeVariant("copy.yaml", f.erp.URL, copied.URL)
	production := f.StartStream()

	selectEpoch := "SELECT last_value FROM " + f.formatStateTable("epoch")
	epoch := copied.QueryValue(selectEpoch)
	for _, command := range []string{"check", "status", "preview", "backfill", "stream", "verify", "teardown --all"} {
		output := f.RequireExit(2, strings.Fields(command+" -c copy.yaml")...).Stderr()
		assert.Contains(t, output, "leads to database "+copied.Name, command)
		assert.Contains(t, output, "bound to database "+f.erp.Name, command)
		assert.Contains(t, output, "--fork", command)
	}
	copied.RequireRows(selectEpoch, epoch)

	f.MustRun("rebind --db erp --fork -c copy.yaml", "rebind --db erp --fork -c copy.yaml")
	copied.Exec("UPDATE orders SET amount = 9")
	output := f.RequireExit(2, "backfill", "-c", "copy.yaml").Stderr()
	assert.Contains(t, output, "does not name this job as its owner")
	assert.Contains(t, output, "index "+index.Name+" belongs to the job that erp was forked from")

	f.writeVariant("copy.yaml", f.erp.URL, copied.URL, "orders_c", "orders_fork", index.Name, index.Name+"-fork")
	f.MustRun("backfill -c copy.yaml")
	staging.RequireRows("SELECT DISTINCT amount FROM orders_fork", "9")
	assert.Equal(t, "2", f.countSlots(f.mdm))
	f.MustRun("teardown --all -c copy.yaml")

	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	staging.WaitForRows("SELECT customer_name, amount FROM orders_c WHERE id = 1", "Al|0")
	index.RequireDocuments("4", `{"amount": 0}`)
	assert.NotContains(t, production.Stderr(), "cannot be resumed")
}

func TestFork_IsRefusedBesideAnotherOriginal(t *testing.T) {
	f := newFixture(t)
	shop := f.AddDatabase("shop", testenv.NewDB(t, testenv.GetBusinessURL(t), ordersSchema))
	f.WriteJob(ordersPipeline + strings.Replace(formatExtraPipeline("orders"), "db: erp", "db: shop", 1))
	f.MustRun("backfill")
	erpCopy := f.copyBusinessDatabase()
	f.writeVariant("copy.yaml", f.erp.URL, erpCopy.URL)
	output := f.RequireExit(2, "rebind", "--db", "erp", "--fork", "-c", "copy.yaml").Stderr()
	assert.Regexp(t, "shop: .*"+shop.Name+".* is the original", output)

	shop.Reconnect()
	shopCopy := testenv.NewDB(t, testenv.GetBusinessURL(t), "", "TEMPLATE", shop.Name)
	f.writeVariant("copy.yaml", f.erp.URL, erpCopy.URL, shop.URL, shopCopy.URL)
	f.MustRun("rebind --db erp --fork -c copy.yaml", "rebind --db shop --fork -c copy.yaml")
	f.MustRun("teardown --all -c copy.yaml")
	assert.Equal(t, "2", f.countSlots(f.mdm))
	shop.RequireRows(selectOwnedValues("orders_new"), correctedRows...)
}

// The master's URL starts to lead to a test server with the same database name. The role cannot read pg_control there.
func TestWrongMaster_StopsOnlyItsPipelinesUntilRebind(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+customerSchema+"CREATE TABLE invoices AS TABLE orders;"+
		"ALTER TABLE invoices ADD PRIMARY KEY (id)", customerSchema)
	testServer := testenv.StartServer(t, testenv.NewPostgresStarter())
	testenv.OpenDB(t, testServer.URL("")).Exec("CREATE DATABASE " + f.mdm.Name)
	other := testenv.OpenDB(t, testServer.URL(f.mdm.Name))
	other.Exec(customerSchema + "UPDATE customer SET name = 'test'")
	other.Exec("REVOKE ALL ON FUNCTION pg_control_system FROM PUBLIC")
	role := f.JobName
	for _, db := range []*testenv.DB{f.mdm, other} {
		db.Exec(fmt.Sprintf(`CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s'; ALTER TABLE customer OWNER TO %[1]s;
			GRANT CREATE ON DATABASE %[3]s TO %[1]s`, role, password, f.mdm.Name))
	}
	proxy := testenv.NewProxy(t, withUser(role, f.mdm.URL))
	f.Databases["mdm"] = proxy.URL
	localPipeline := strings.Replace(formatExtraPipeline("invoices"), "db: mdm", "db: erp", 1)
	f.WriteJob(ordersPipeline + inPlace + localPipeline)
	f.MustRun("backfill", "cutover --only erp.orders")
	stream := f.StartStream()

	proxy.SetTarget(other.URL)
	proxy.CloseConnections()
	stream.WaitForLog("rebind --db mdm")
	output := f.RequireExit(2, "verify").Stderr()
	for _, db := range []*testenv.DB{f.mdm, other} {
		assert.Contains(t, output, db.QueryValue("SELECT system_identifier FROM pg_control_system()"))
	}
	f.RequireExit(2, "teardown", "--all")
	f.erp.Exec("UPDATE customer SET name = 'local' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM invoices_new WHERE id = 1", "local")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	assert.Equal(t, "0", f.countSlots(other))

	assert.Contains(t, f.MustRun("rebind --db mdm").Stdout(), "drop this there: replication slot "+f.JobName)
	f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "test")
	assert.Contains(t, f.MustRun("rebind --db mdm").Stdout(), "already")
	stream.Stop()
	f.mdm.Exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = $1", f.mdm.Name)
}

func TestPhysicalCopy_CannotStarveOriginalSilently(t *testing.T) {
	t.Parallel()
	primary := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, primary.URL(""), ordersSchema, testenv.GetMasterURL(t), customerSchema)
	f.MustRun("backfill")
	clone := testenv.StartServer(t, func(ctx context.Context) (*servers.Server, error) {
		return primary.StartReplica(ctx, "clone")
	})
	f.writeVariant("copy.yaml", f.erp.URL, clone.URL(f.erp.Name))
	production := f.StartStream()
	testenv.OpenDB(t, clone.URL("")).Exec("SELECT pg_promote()")
	f.mdm.WaitForRows("SELECT active FROM pg_replication_slots WHERE database = current_database()", "true")
	assert.Contains(t, f.RequireExit(2, "teardown", "-c", "copy.yaml").Stderr(), "the job is running on the original")

	// While the original is stopped, a promoted copy looks like a failover.
	production.Stop()
	intruder := f.StartStream("-c", "copy.yaml")
	f.mdm.Exec("UPDATE customer SET name = 'consumed' WHERE id = 1")
	testenv.OpenDB(t, clone.URL(f.erp.Name)).WaitForRows(selectFirstName, "consumed")
	f.StartStream().WaitForLog("is held by another client")
	intruder.Stop()
	f.erp.WaitForRows(selectFirstName, "consumed")
}

// snapshotServer stops server and copies its data directory. The result restores that copy.
func snapshotServer(t *testing.T, server *servers.Server) (restore func()) {
	data := filepath.Join(server.Dir, "data")
	snapshot := filepath.Join(server.Dir, "snapshot")
	server.Stop()
	require.NoError(t, exec.Command("cp", "-a", data, snapshot).Run())
	require.NoError(t, server.Start(t.Context()))
	return func() {
		server.Stop()
		require.NoError(t, os.RemoveAll(data))
		require.NoError(t, exec.Command("cp", "-a", snapshot, data).Run())
		require.NoError(t, server.Start(t.Context()))
	}
}

func TestRestoredSource_IsDetectedAsGap(t *testing.T) {
	t.Parallel()
	starters := map[string]testenv.Starter{
		"PostgreSQL": testenv.NewPostgresStarter(),
		"MariaDB":    testenv.NewMariaDBStarter(),
	}
	for name, start := range starters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testRestoredSource(t, testenv.StartServer(t, start))
		})
	}
}

func testRestoredSource(t *testing.T, server *servers.Server) {
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, server.URL(""), customerSchema)
	f.mdm.Exec("CREATE TABLE filler (a text)")
	fill := "INSERT INTO filler SELECT md5(n::text) FROM generate_series(1, 20000) n"
	if f.mdm.IsMySQL() {
		fill = "INSERT INTO filler VALUES (repeat('x', 60000)), (repeat('x', 60000))"
	}
	f.MustRun("backfill")
	restore := snapshotServer(t, server)

	// In the second round, the WAL or binlog passes the saved position before onesource reads it.
	for _, afterRestore := range []string{"SELECT 1", fill} {
		f.mdm.Reconnect()
		f.mdm.Exec("UPDATE customer SET name = 'lost' WHERE id = 1")
		assert.NotContains(t, f.MustRun("stream --until-caught-up").Stderr(), "cannot be resumed")
		f.erp.RequireRows(selectFirstName, "lost")
		if f.mdm.IsMySQL() {
			f.mdm.Exec("DO sleep(1)") // binlog files have times in whole seconds
		}

		restore()
		f.mdm.Reconnect()
		f.mdm.Exec("UPDATE customer SET name = 'new' WHERE id = 2")
		f.mdm.Exec(afterRestore)
		assert.Contains(t, f.MustRun("stream --until-caught-up").Stderr(), "cannot be resumed")
		f.erp.RequireRows("SELECT customer_name FROM orders_new WHERE id < 3 ORDER BY id", "Ann", "new")
	}

	// A crash also moves the slot back, but loses nothing.
	f.mdm.Exec("UPDATE customer SET name = 'kept' WHERE id = 1")
	f.CatchUp()
	server.Crash()
	require.NoError(t, server.Start(t.Context()))
	assert.NotContains(t, f.MustRun("stream --until-caught-up").Stderr(), "cannot be resumed")
}

func TestRestoredBusinessDatabase_ResyncsStaging(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, server.URL(""), ordersSchema, server.URL(""), customerSchema)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	stream := f.StartStream()
	const selectAmount = "SELECT amount FROM orders_c WHERE id = 4"

	restore := snapshotServer(t, server)
	f.erp.Reconnect()
	f.erp.Exec("UPDATE orders SET amount = 7 WHERE id = 4")
	staging.WaitForRows(selectAmount, "7")
	assert.NotContains(t, stream.Stderr(), "may have been restored")
	restore()
	staging.WaitForRows(selectAmount, "0")
}

func TestMySQLFailover_NeedsNoRebind(t *testing.T) {
	t.Parallel()
	primary := testenv.StartServer(t, testenv.NewMariaDBStarter())
	replica := testenv.StartServer(t, testenv.NewMariaDBStarter("--server-id=2"))
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, primary.URL(""), customerSchema)
	f.MustRun("backfill")
	admin := testenv.OpenDB(t, replica.URL(""))
	admin.Exec("CREATE DATABASE " + f.mdm.Name)
	f.writeVariant("replica.yaml", f.mdm.URL, replica.URL(f.mdm.Name))
	assert.Contains(t, f.RequireExit(2, "verify", "-c", "replica.yaml").Stderr(), "(server_id 2), but the job is bound")

	address, err := url.Parse(f.mdm.URL)
	require.NoError(t, err)
	secret, _ := address.User.Password()
	admin.Exec(fmt.Sprintf(`DROP DATABASE %s; CHANGE MASTER TO master_host = '127.0.0.1', master_port = %d,
		master_user = 'admin', master_password = '%s'; START SLAVE`, f.mdm.Name, primary.Port, secret))
	admin.Exec("DO master_gtid_wait(?)", f.mdm.QueryValue("SELECT @@gtid_binlog_pos"))
	admin.Exec("STOP SLAVE; RESET SLAVE ALL; UPDATE " + f.mdm.Name + ".customer SET name = 'Al' WHERE id = 1")
	f.MustRun("stream --until-caught-up -c replica.yaml")
	f.erp.RequireRows(selectFirstName, "Al")
}

func TestJobName_IsRefusedForSecondDatabaseOfMySQLServer(t *testing.T) {
	t.Parallel()
	f := newDocumentFixtureOn(t, testenv.GetMariaDBURL(t))
	f.MustRun("backfill")
	tenant := testenv.NewDB(t, testenv.GetMariaDBURL(t), documentSchema)
	f.writeVariant("tenant.yaml", f.erp.URL, tenant.URL, f.index.Name, f.index.Name+"-tenant")
	f.writeVariant("renamed.yaml", f.erp.URL, tenant.URL, "erp", "tenant")

	for _, command := range []string{"backfill -c tenant.yaml", "teardown --all -c renamed.yaml"} {
		assert.Contains(t, f.RequireExit(2, strings.Fields(command)...).Stderr(), "give this one its own")
	}
	output := f.RequireExit(2, "rebind", "--db", "erp", "--fork", "-c", "tenant.yaml").Stderr()
	assert.Contains(t, output, "one state for each job name")
	f.MustRun("verify")
}

func TestColumn_IsRefusedForSecondJob(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, customer_name text, tax_no text)
		    PARTITION BY RANGE (id);
		CREATE TABLE orders_1 PARTITION OF orders DEFAULT`, customerSchema)
	f.WriteJob(strings.Replace(ordersPipeline, ", tax_no: tax_no", "", 1) + inPlace)
	rename := []string{"name: " + f.JobName, "name: " + f.JobName + "_b"}
	f.writeVariant("second.yaml", append(rename, "table: orders", "table: public.orders_1")...)

	files := []string{"onesource.yaml", "second.yaml"}
	first := f.StartCommand("backfill", "-c", files[0])
	second := f.StartCommand("backfill", "-c", files[1])
	require.ElementsMatch(t, []int{0, 2}, []int{first.Wait(), second.Wait()}, first.Stderr()+second.Stderr())
	if first.Wait() != 0 {
		files = []string{files[1], files[0]}
	}
	assert.Contains(t, f.RequireExit(2, "check", "-c", files[1]).Stderr(), "column customer_name of table orders")

	f.writeVariant("third.yaml", "name: "+f.JobName, "name: "+f.JobName+"_c", "customer_name: name", "tax_no: tax_no")
	f.MustRun("check -c third.yaml", "teardown -c "+files[0], "check -c "+files[1])
}
