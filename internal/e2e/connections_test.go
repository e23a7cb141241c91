package e2e

import (
	"database/sql"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestConnections_AreSharedByManyTables(t *testing.T) {
	f := newIsolatedFixture(t)
	pipelines := ordersPipeline
	shadowTables := "orders_new"
	for n := range 30 {
		f.erp.Exec(fmt.Sprintf("CREATE TABLE t%d (LIKE orders INCLUDING ALL); INSERT INTO t%[1]d TABLE orders", n))
		pipelines += formatExtraPipeline(fmt.Sprint("t", n))
		shadowTables += fmt.Sprintf(", t%d_new", n)
	}
	f.WriteJob(pipelines)
	f.MustRun("backfill")
	f.StartStream("--workers", "2")
	f.erp.Exec("UPDATE orders SET amount = 1")
	f.erp.WaitForRows("SELECT DISTINCT amount FROM orders_new", "1")
	// Each truncation schedules a full resync, which the lock blocks.
	locked := f.erp.OpenSession("BEGIN; LOCK " + shadowTables)
	f.erp.Exec("TRUNCATE " + strings.ReplaceAll(shadowTables, "_new", ""))
	f.erp.WaitForRows("SELECT count(*) > 1 FROM pg_locks WHERE NOT granted", "true")
	time.Sleep(2 * time.Second)
	sessions := f.erp.QueryRows(`SELECT state, left(query, 80) FROM pg_stat_activity
		WHERE datname = current_database() AND application_name LIKE 'onesource%'`)
	assert.LessOrEqual(t, len(sessions), 16, "%q", sessions)
	locked.Exec("COMMIT")
	queue := f.formatStateTable("queued_keys")
	f.erp.WaitForRows("SELECT (SELECT count(*) FROM t29_new), (SELECT count(*) FROM "+queue+")", "0|0")
}

func TestConnections_LeaveReserveFree(t *testing.T) {
	f := newIsolatedFixture(t, "max_connections = 30", "superuser_reserved_connections = 0")
	f.erp.Exec("INSERT INTO orders (customer_id) SELECT 1 FROM generate_series(1, 200000)")
	countFree := "SELECT 30 - count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
	monitor := f.erp.OpenSession("SELECT")
	var occupied []io.Closer
	for monitor.QueryValue(countFree) != "3" {
		conn, err := f.erp.Pool.Conn(t.Context())
		require.NoError(t, err)
		occupied = append(occupied, conn)
	}
	f.erp.Pool.SetMaxIdleConns(0)
	assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "connections are free")
	monitor.RequireRows("SELECT count(*) FROM pg_namespace WHERE nspname = 'onesource'", "0")

	// The business and the master database are on this one server.
	for _, conn := range occupied[:10] {
		require.NoError(t, conn.Close())
	}
	monitor.WaitForRows(countFree, "13")
	stopConnecting := startBackgroundLoad(t, func(int) error { return f.erp.TryExec("SELECT") })
	f.MustRun("backfill --workers 16", "verify --workers 16")
	stopConnecting()
	monitor.RequireRows("SELECT count(*) FROM orders_new WHERE customer_name = 'Ann'", "200001")
	for _, conn := range occupied[10:] {
		require.NoError(t, conn.Close())
	}
}

func TestMySQLConnections_LeaveThreeFree(t *testing.T) {
	t.Parallel()
	const maxConnections = 20
	f := newDocumentFixtureOn(t,
		testenv.StartServer(t, testenv.NewMariaDBStarter(fmt.Sprint("--max-connections=", maxConnections))).URL(""))
	f.erp.Exec("INSERT INTO orders SELECT seq, 'b1', 0, 'open' FROM seq_10_to_5000")
	f.erp.Pool.SetMaxIdleConns(0)
	monitor := f.erp.OpenSession("DO 0")
	getStatus := func(name string) int {
		count, err := strconv.Atoi(monitor.QueryTable("SHOW GLOBAL STATUS LIKE ?", name)[0][1])
		require.NoError(t, err)
		return count
	}
	var occupied []*sql.Conn
	for range maxConnections - 3 - getStatus("Threads_connected") {
		conn, err := f.erp.Pool.Conn(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		occupied = append(occupied, conn)
	}
	assert.Contains(t, f.RequireExit(2, "check").Stderr(),
		"3 connections are free (max_connections is 20, and 17 are in use)")

	for _, conn := range occupied[:4] {
		require.NoError(t, conn.Close())
	}
	testenv.WaitUntil(t, "7 connections are free", func() bool {
		return getStatus("Threads_connected") == maxConnections-7
	})
	f.MustRun("backfill --workers 16")
	assert.Len(t, f.index.ReadDocuments(), 4993)
	f.StartStream("--workers", "16")
	monitor.Exec("UPDATE buyer SET name = 'renamed'")
	testenv.WaitUntil(t, "the documents have the new name", func() bool {
		return strings.Contains(f.index.ReadDocuments()["5000$orders"], "renamed")
	})
	// A new connection occupies one of the three reserved slots only until it has counted the free ones.
	assert.LessOrEqual(t, getStatus("Max_used_connections"), maxConnections-1)
}
