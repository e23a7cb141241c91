package e2e

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

func TestStandby_TakesOverFromKilledOrFrozenLeader(t *testing.T) {
	f := newFixture(t)
	f.EnableRaceDetector()
	f.MustRun("backfill")
	leader := f.StartStream()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		standby := f.StartCommand("stream").WaitForLog("standing by")
		leader.Signal(signal)
		f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", name)
		f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", name)
		leader = standby
	}
}

// The first leader connects to the business database through a proxy that blocks its write. The write is released
// after another process has cut over, when orders_new has become the live table.
func TestFencing_RejectsLateWriteOfFormerLeader(t *testing.T) {
	f := newFixture(t)
	f.WriteJob(ordersPipeline + withMode("redirect"))
	f.MustRun("backfill")
	proxy := testenv.NewProxy(t, f.erp.URL)
	f.Databases["erp"] = proxy.URL
	f.WriteJob(ordersPipeline + withMode("redirect"))
	f.WriteFile("old.yaml", f.ReadFile("onesource.yaml"))
	f.Databases["erp"] = f.erp.URL
	f.WriteJob(ordersPipeline + withMode("redirect"))

	oldLeader := f.StartStream("-c", "old.yaml")
	f.erp.Exec("UPDATE orders SET amount = 1 WHERE id = 1")
	f.erp.WaitForRows("SELECT amount FROM orders_new WHERE id = 1", "1")
	blocked := make(chan struct{})
	release := make(chan struct{})
	markBlocked := sync.OnceFunc(func() { close(blocked) })
	proxy.SetInterceptor(func(sent []byte) testenv.ProxyAction {
		// The old leader's heartbeat stays blocked, so it never detects that it is fenced.
		if bytes.Contains(sent, []byte("onesource.writer")) {
			markBlocked()
			<-release
		} else if isClosed(blocked) && bytes.Contains(sent, []byte("pg_try_advisory")) {
			<-t.Context().Done()
		}
		return testenv.Forward
	})
	f.erp.Exec("UPDATE orders SET amount = 2 WHERE id = 1")
	<-blocked
	f.erp.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'walsender'
		OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'
		    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`)
	oldLeader.Signal(syscall.SIGSTOP)
	f.MustRun("cutover")
	f.erp.Exec("UPDATE orders_new SET amount = 3 WHERE id = 1")
	before := f.erp.QueryValue("SELECT xmin::text FROM orders_new WHERE id = 1")
	close(release)
	// The released message opens the transaction. The server itself must refuse it.
	f.erp.WaitForRows(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
		AND query LIKE '%onesource.writer%' AND pid <> pg_backend_pid() AND state LIKE 'idle in%'`, "1")
	f.erp.RequireRows("SELECT state FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'",
		"idle in transaction (aborted)")
	oldLeader.Signal(syscall.SIGCONT)
	oldLeader.Kill()
	f.erp.RequireRows("SELECT xmin::text, amount FROM orders_new WHERE id = 1", before+"|3")
}

func TestStream_RecoversAfterFailover(t *testing.T) {
	t.Parallel()
	settingsByVersion := map[string][]string{
		"":   nil,
		"18": {"sync_replication_slots = on", "hot_standby_feedback = on"},
	}
	for version, settings := range selectNamedVariants(t, settingsByVersion) {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			primary := testenv.StartServer(t, testenv.NewPostgresVersionStarter(version))
			f := newFixtureOn(t, primary.URL(""), ordersSchema, primary.URL(""), customerSchema)
			replica := testenv.StartServer(t, func(ctx context.Context) (*servers.Server, error) {
				return primary.StartReplica(ctx, "standby", settings...)
			})
			erp := testenv.NewProxy(t, f.erp.URL)
			mdm := testenv.NewProxy(t, f.mdm.URL)
			f.Databases["erp"] = erp.URL
			f.Databases["mdm"] = mdm.URL
			f.WriteJob(ordersPipeline)
			f.MustRun("backfill", "cutover")
			stream := f.StartStream()
			promoted := testenv.OpenDB(t, replica.URL(f.erp.Name))
			if settings != nil {
				f.erp.RequireRows("SELECT count(*) FROM pg_replication_slots WHERE failover", "2")
			}
			f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
			testenv.WaitUntil(t, "the replica has the database", func() bool {
				return promoted.TryExec("TABLE orders_old") == nil
			})
			promoted.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
			primary.Crash()
			promoted.Exec("SELECT pg_promote()")
			testenv.OpenDB(t, replica.URL(f.mdm.Name)).Exec("UPDATE customer SET name = 'Bo' WHERE id = 2")
			promoted.Exec("INSERT INTO orders VALUES (6, 1)")
			erp.SetTarget(replica.URL(""))
			mdm.SetTarget(replica.URL(""))
			promoted.WaitForRows("SELECT customer_name FROM orders WHERE id IN (2, 6) ORDER BY id", "Bo", "Al")
			f.MustRun("verify")
			stream.Stop()
		})
	}
}

func TestStream_SurvivesRestartsAndStagingOutage(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, server.URL(""), ordersSchema, server.URL(""), customerSchema)
	f.EnableRaceDetector()
	staging := f.addStaging()
	proxy := testenv.NewProxy(t, staging.URL)
	f.Databases["staging"] = proxy.URL
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	proxy.Down.Store(true)
	stream := f.StartStream()
	for name, stopServer := range map[string]func(){"stopped": server.Stop, "crashed": server.Crash} {
		stopServer()
		require.NoError(t, server.Start(t.Context()))
		f.mdm.Reconnect()
		f.erp.Reconnect()
		f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", name)
		f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", name)
	}
	f.MustRun("cutover")
	assert.Contains(t, f.MustRun("status").Stdout(), "staging: cannot connect")
	proxy.Down.Store(false)
	staging.WaitForRows(selectOwnedValues("orders_c"), f.erp.QueryRows(selectOwnedValues("orders"))...)
	stream.Stop()
}

// The lock on the queue blocks the reader for much longer than wal_sender_timeout.
func TestStream_StaysConnectedUnderBackpressure(t *testing.T) {
	f := newIsolatedFixture(t, "wal_sender_timeout = 1s")
	f.MustRun("backfill")
	stream := f.StartStream()
	const senders = "SELECT pid FROM pg_stat_replication WHERE state = 'streaming' ORDER BY 1"
	f.erp.WaitForRows("SELECT count(*) FROM ("+senders+") s", "2")
	before := f.erp.QueryValue(senders)
	blocker := f.erp.OpenSession("BEGIN; LOCK " + f.formatStateTable("queued_keys"))
	f.erp.Exec("INSERT INTO orders (amount) SELECT 1 FROM generate_series(1, 150000)")
	f.erp.Exec("SELECT pg_sleep(14)")
	blocker.Exec("COMMIT")
	f.erp.WaitForRows("SELECT count(*) FROM orders_new", "150005")
	assert.Equal(t, before, f.erp.QueryValue(senders))
	assert.NotContains(t, stream.Stderr(), "operation failed; retrying")
}

func TestStream_IsolatesUnavailableBusinessDatabase(t *testing.T) {
	t.Parallel()
	workspace := testenv.NewWorkspace(t)
	server := testenv.StartServer(t, testenv.NewPostgresStarter()).URL("")
	mdm := workspace.AddDatabase("mdm", testenv.NewDB(t, server, customerSchema))
	var dbs []*testenv.DB
	var proxies []*testenv.Proxy
	pipelines := "tables:\n"
	for _, name := range strings.Fields("a b c d e f g h i j k l") {
		db := testenv.NewDB(t, server, ordersSchema)
		proxy := testenv.NewProxy(t, db.URL)
		dbs = append(dbs, db)
		proxies = append(proxies, proxy)
		workspace.Databases[name] = proxy.URL
		pipelines += strings.Replace(strings.TrimPrefix(ordersPipeline, "tables:\n"), "erp", name, 1)
	}
	workspace.WriteJob(pipelines)
	workspace.MustRun("backfill")
	proxies[0].Down.Store(true)
	proxies[1].Stalled.Store(true)
	stream := workspace.StartStream()
	mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	for _, db := range dbs[2:] {
		db.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", "Al")
	}
	dbs[1].RequireRows("SELECT customer_name FROM orders_new WHERE id = 1", "Ann")
	proxies[0].Down.Store(false)
	proxies[1].Stalled.Store(false)
	for _, db := range dbs[:2] {
		db.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", "Al")
	}
	stream.Stop()
}
