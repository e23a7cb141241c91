package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// monitoredStream is a stream that serves metrics.
type monitoredStream struct {
	*testenv.Process
	t       *testing.T
	address string
}

func startMonitoredStream(t *testing.T, f *fixture) monitoredStream {
	process := f.StartStream("--listen", "127.0.0.1:0", "--max-lag", "5s")
	address := regexp.MustCompile(`address=(127\.0\.0\.1:\d+)`).FindStringSubmatch(process.Stderr())[1]
	return monitoredStream{Process: process, t: t, address: address}
}

func (s monitoredStream) fetchPath(path string) (statusCode int, body string) {
	// The product caches its answers for a second.
	time.Sleep(200 * time.Millisecond)
	response, err := http.Get("http://" + s.address + path)
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(content)
}

func (s monitoredStream) waitForReadiness(expectedCode int) {
	testenv.WaitUntil(s.t, fmt.Sprint("/readyz returns ", expectedCode), func() bool {
		statusCode, _ := s.fetchPath("/readyz")
		return statusCode == expectedCode
	})
}

var stalledSeries = regexp.MustCompile(`(?m)^onesource_stalled\{cause="(\w+)",.*target="(.*)"\} 1$`)

// waitForStalls waits until exactly the targets in expected are stalled. The metrics and the log name each cause.
func (s monitoredStream) waitForStalls(expected map[string]string) {
	s.t.Helper()
	var metrics string
	defer func() {
		if s.t.Failed() {
			s.t.Log(stalledSeries.FindAllString(metrics, -1))
		}
	}()
	testenv.WaitUntil(s.t, fmt.Sprint("the stalls are ", expected), func() bool {
		_, metrics = s.fetchPath("/metrics")
		actual := map[string]string{}
		for _, match := range stalledSeries.FindAllStringSubmatch(metrics, -1) {
			actual[match[2]] = match[1]
		}
		return assert.ObjectsAreEqual(expected, actual)
	})
	for target, cause := range expected {
		s.WaitForLog("cause=" + cause)
		lagSeries := regexp.MustCompile(`onesource_lag_seconds\{.*target="` + target + `"\} (.*)`)
		lag, err := strconv.ParseFloat(lagSeries.FindStringSubmatch(metrics)[1], 64)
		require.NoError(s.t, err)
		assert.GreaterOrEqual(s.t, lag, 5.0, target)
	}
}

func TestHealth_NamesCauseOfEachStalledTarget(t *testing.T) {
	f := newIsolatedFixture(t)
	pipelines := ordersPipeline + inPlace
	for _, table := range []string{"blocked", "stopped", "paused", "flowing"} {
		f.erp.Exec(strings.ReplaceAll(ordersSchema, "orders", table))
		pipelines += formatExtraPipeline(table)
	}
	f.WriteJob(pipelines)
	f.MustRun("backfill", "cutover --only erp.orders", "pause --only erp.paused")
	f.erp.Exec("ALTER TABLE stopped RENAME tax_no TO renamed")
	stream := startMonitoredStream(t, f)
	f.mdm.Exec("UPDATE customer SET name = 'Bo' WHERE id = 2")
	for _, table := range []string{"orders", "blocked_new"} {
		f.erp.WaitForRows("SELECT customer_name FROM "+table+" WHERE id = 2", "Bo")
	}

	rowLocker := f.erp.OpenSession("SET application_name = 'row locker'; BEGIN; SELECT FROM orders FOR UPDATE")
	tableLocker := f.erp.OpenSession("SET application_name = 'table locker'; BEGIN; LOCK blocked_new")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	stream.waitForStalls(map[string]string{
		"erp.orders":      "rows_locked",
		"erp.blocked_new": "blocked_by_lock",
		"erp.stopped_new": "pipeline_stopped",
		"erp.paused_new":  "paused",
	})
	// This lock blocks the catalog queries of status.
	catalogLocker := f.erp.OpenSession("BEGIN; LOCK paused")
	output := f.MustRun("status").Stdout()
	assert.Regexp(t, `stalled \(rows_locked\): erp.orders: .*row locker`, output)
	assert.Regexp(t, `stalled \(blocked_by_lock\): erp.blocked_new: .*table locker`, output)
	assert.Contains(t, output, "next: onesource resume --only erp.paused")

	for _, session := range []*testenv.DB{rowLocker, tableLocker, catalogLocker} {
		session.Exec("ROLLBACK")
	}
	f.erp.Exec("ALTER TABLE stopped RENAME renamed TO tax_no")
	stream.waitForStalls(map[string]string{"erp.paused_new": "paused"})
	stream.waitForReadiness(http.StatusOK)
	stream.WaitForLog("targets are current again")
}

func TestHealth_CountsLagOfUnreportedTargetFromItsCheckpoint(t *testing.T) {
	f := newIsolatedFixture(t)
	f.MustRun("backfill")
	f.erp.Exec("DELETE FROM " + f.formatStateTable("health"))
	f.erp.Exec("UPDATE " + f.formatStateTable("checkpoints") + " SET commit_time = commit_time - 3600e6")
	f.erp.Exec("UPDATE orders SET amount = 1")
	f.erp.OpenSession("BEGIN; LOCK orders_new")
	stream := startMonitoredStream(t, f)
	stream.waitForStalls(map[string]string{"erp.orders_new": "blocked_by_lock"})
	_, metrics := stream.fetchPath("/metrics")
	assert.Regexp(t, `onesource_lag_seconds\{.*target="erp.orders_new"\} 3\d{3}\b`, metrics)
}

// holdSlot streams from the slot of db without confirming anything, until the returned connection is closed.
func holdSlot(t *testing.T, db *testenv.DB) *pgconn.PgConn {
	slot := db.QueryValue("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
	db.WaitForRows("SELECT active FROM pg_replication_slots WHERE slot_name = '"+slot+"'", "false")
	address := testenv.EditURL(db.URL, func(u *url.URL) {
		u.RawQuery = "replication=database&application_name=other_client&wal_sender_timeout=0"
	})
	conn, err := pgconn.Connect(t.Context(), address)
	require.NoError(t, err)
	pluginArgs := []string{"proto_version '1'", "publication_names '" + slot + "'"}
	options := pglogrepl.StartReplicationOptions{PluginArgs: pluginArgs}
	require.NoError(t, pglogrepl.StartReplication(t.Context(), conn, slot, 0, options))
	return conn
}

func TestHealth_NamesCauseOfEachStalledSource(t *testing.T) {
	f := newIsolatedFixtureOn(t, testenv.NewPostgresVersionStarter("18",
		"synchronous_commit = local", "synchronous_standby_names = 'never'", "max_slot_wal_keep_size = -1"))
	proxy := testenv.NewProxy(t, f.mdm.URL)
	f.Databases["mdm"] = proxy.URL
	f.WriteJob(ordersPipeline)
	assert.Contains(t, f.MustRun("check").Stdout(), "warning: mdm: max_slot_wal_keep_size is -1")
	f.MustRun("backfill")

	otherClient := holdSlot(t, f.mdm)
	stream := startMonitoredStream(t, f)
	committed := f.erp.OpenSession("SET synchronous_commit = on").ExecAsync("UPDATE orders SET amount = 7")
	stream.waitForStalls(map[string]string{"mdm.customer": "slot_in_use", "erp.orders_new": "commit_not_visible"})
	stream.waitForReadiness(http.StatusServiceUnavailable)
	assert.Regexp(t, `stalled \(slot_in_use\): .*pid \d+ \(postgres, other_client`, f.MustRun("status").Stdout())
	require.NoError(t, otherClient.Close(t.Context()))
	f.erp.Exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	require.NoError(t, <-committed)
	stream.waitForReadiness(http.StatusOK)

	f.erp.Exec("SELECT pg_create_physical_replication_slot('replica', true)")
	f.erp.Exec("ALTER SYSTEM SET synchronized_standby_slots = 'replica'")
	f.erp.Exec("SELECT pg_reload_conf()")
	proxy.Stalled.Store(true)
	f.erp.WaitForRows("SHOW synchronized_standby_slots", "replica")
	f.erp.Exec("UPDATE orders SET amount = 8")
	stream.waitForStalls(map[string]string{"mdm.customer": "source_failing", "erp.orders_new": "standby_slot_down"})
	assert.Contains(t, f.MustRun("status").Stdout(), "replica (inactive)")
}

func TestHealth_FrozenLeaderLagsAndLosesItsSessions(t *testing.T) {
	f := newIsolatedFixtureOn(t, testenv.NewPostgresVersionStarter("18"))
	f.MustRun("backfill")
	stream := startMonitoredStream(t, f)
	stream.waitForReadiness(http.StatusOK)
	stream.Signal(syscall.SIGSTOP)

	// The server ends the lease by itself, so a process of any role can take over.
	f.erp.WaitForRows("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'", "0")
	type stalledTarget struct {
		LagSeconds float64 `json:"lag_seconds"`
		Stall      struct{ Code, Detail string }
	}
	type statusOutput struct {
		Databases []struct {
			Entries []struct{ Targets []stalledTarget }
		}
	}
	targets := testenv.DecodeOutput[statusOutput](f.MustRun("status --json")).Databases[0].Entries[0].Targets
	require.Len(t, targets, 2)
	for _, target := range targets {
		assert.GreaterOrEqual(t, target.LagSeconds, 9.0)
		assert.Equal(t, "no_leader", target.Stall.Code)
		assert.Contains(t, target.Stall.Detail, fmt.Sprintf(":%d, was killed, frozen", stream.PID()))
	}
	successor := startMonitoredStream(t, f)
	successor.WaitForLog("the previous leader did not release its lease")
	successor.waitForReadiness(http.StatusOK)
}
