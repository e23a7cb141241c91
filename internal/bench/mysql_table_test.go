//go:build bench

package bench

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	"onesource/internal/testenv"
)

// mysqlOrders is the workload's table orders. Its arguments are the numbers of orders and of customers.
const mysqlOrders = `
	CREATE TABLE digit (d integer);
	INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
	CREATE TABLE thousand AS SELECT a.d * 100 + b.d * 10 + c.d AS n FROM digit a, digit b, digit c;
	CREATE TABLE number (i bigint PRIMARY KEY) AS
	    SELECT 1 + d * 1000000 + a.n * 1000 + b.n AS i FROM digit, thousand a, thousand b
	    WHERE d * 1000000 + a.n * 1000 < %[1]d ORDER BY i;
	CREATE TABLE template (
	    id bigint PRIMARY KEY, customer_id bigint, customer_name varchar(255), tax_no varchar(32),
	    amount decimal(12, 2) NOT NULL, status varchar(10) NOT NULL DEFAULT 'new', note text,
	    created_at datetime NOT NULL DEFAULT CURRENT_TIMESTAMP);
	INSERT INTO template
	SELECT i, IF(i %% 100 <> 1, c, NULL), IF(i %% 5 = 0, concat('old name ', c), concat('客户 ', c, ' Trading Co.')),
	       concat('91', lpad(c, 16, '0')), (i %% 100000) / 100, elt(1 + i %% 3, 'new', 'paid', 'shipped'),
	       left(sha2(i, 256), 32), '2020-01-01' + INTERVAL i SECOND
	FROM (SELECT i, 1 + crc32(i) %% (%[2]d + %[2]d DIV 100) AS c FROM number) picked;
	CREATE TABLE customer (id bigint PRIMARY KEY, name varchar(255), tax_no varchar(32));
	INSERT INTO customer
	SELECT i, concat('客户 ', i, ' Trading Co.'), IF(i %% 50 <> 0, concat('91', lpad(i, 16, '0')), NULL)
	FROM number WHERE i <= %[2]d`

const (
	isStaleInMySQL = `(NOT cast(o.customer_name AS binary) <=> cast(coalesce(c.name, o.customer_name) AS binary)
	    OR NOT cast(o.tax_no AS binary) <=> cast(coalesce(c.tax_no, o.tax_no) AS binary))`
	// mysqlJoinUpdate is the peer. Only names are stale, so it needs one pass for their history. Its argument is the
	// history table. The optimizer's own join order is slower.
	mysqlJoinUpdate = `
		BEGIN;
		INSERT INTO %s (changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind, reason,
		    master, master_key, key_time, key_ordinal)
		SELECT now(6), now(6), concat(database(), '.orders'), o.id, 'customer_name', o.customer_name, c.name,
		    'correction', 'cutover', 'mdm.customer', c.id, 0, 0
		FROM orders o STRAIGHT_JOIN customer c ON c.id = o.customer_id WHERE ` + isStaleInMySQL + `;
		UPDATE orders o STRAIGHT_JOIN customer c ON c.id = o.customer_id
		SET o.customer_name = coalesce(c.name, o.customer_name), o.tax_no = coalesce(c.tax_no, o.tax_no)
		WHERE ` + isStaleInMySQL + `;
		COMMIT`
)

// mysqlBench has the workload's orders on a MySQL or MariaDB server, beside a local copy of the master.
type mysqlBench struct {
	t        *testing.T
	erp, mdm *testenv.DB
	report   *results
}

func TestMySQLInPlace(t *testing.T) {
	const bufferPool = "--innodb-buffer-pool-size=2G"
	starters := map[string]testenv.Starter{
		"MariaDB": testenv.NewMariaDBStarter(bufferPool, "--innodb-log-file-size=1G"),
		"MySQL":   testenv.NewMySQLStarter(bufferPool, "--innodb-redo-log-capacity=1G"),
	}
	testenv.GetProgramPath()
	size := getStandardSize()
	for _, name := range slices.Sorted(maps.Keys(starters)) {
		t.Run(name, func(t *testing.T) {
			orders := fmt.Sprintf(mysqlOrders, size.Orders, size.Customers)
			b := mysqlBench{
				t:      t,
				erp:    testenv.NewDB(t, testenv.StartServer(t, starters[name]).URL(""), orders),
				mdm:    testenv.NewDB(t, testenv.StartServer(t, startPostgres).URL(""), size.RenderMasterSQL()),
				report: newResults(t),
			}
			for range *runCount {
				b.runOnCopy(func(_ *testenv.Workspace, history string) {
					b.report.measureDuration("peer: UPDATE JOIN and history", func() {
						b.erp.Exec(fmt.Sprintf(mysqlJoinUpdate, history))
					})
				})
				b.runOnCopy(func(r *testenv.Workspace, _ string) {
					b.report.measureCommands("cutover in place", r, "cutover")
					b.report.measureCommands("verify", r, "verify")
					b.measureLatency(r)
				})
			}
		})
	}
}

// runOnCopy runs work on a new table orders whose mirror is filled, and then checks the table and its history.
func (b mysqlBench) runOnCopy(work func(r *testenv.Workspace, history string)) {
	b.erp.Exec(`DROP TABLE IF EXISTS orders; CREATE TABLE orders LIKE template;
		INSERT INTO orders SELECT * FROM template; CREATE INDEX by_customer ON orders (customer_id)`)
	b.erp.QueryRows("ANALYZE TABLE orders, customer")
	const countStale = "SELECT count(*) FROM orders o STRAIGHT_JOIN customer c ON c.id = o.customer_id WHERE " +
		isStaleInMySQL
	staleCount := b.erp.QueryValue(countStale)
	r := testenv.NewWorkspace(b.t)
	r.AddDatabase("erp", b.erp)
	r.AddDatabase("mdm", b.mdm)
	r.WriteJob(inPlace)
	b.report.measureCommands("backfill of the mirror", r, "backfill")
	history := "onesource." + r.JobName + "_history"
	work(r, history)
	b.erp.RequireRows(countStale, "0")
	b.erp.RequireRows("SELECT count(*) FROM "+history+" WHERE reason = 'cutover'", staleCount)
	r.MustRun("teardown --drop-history")
}

// measureLatency renames a customer while the application updates 500 orders a second.
func (b mysqlBench) measureLatency(r *testenv.Workspace) {
	b.mdm.Exec("INSERT INTO customer VALUES (-1, 'probe', NULL, '') ON CONFLICT DO NOTHING")
	b.erp.Exec("INSERT INTO orders (id, customer_id, customer_name, amount) VALUES (-1, -1, 'probe', 0)")
	stream := r.StartStream()
	defer stream.Stop()
	write := func(marker string) { b.mdm.Exec("UPDATE customer SET name = $1 WHERE id = -1", marker) }
	isVisible := func(marker string) bool {
		return b.erp.QueryValue("SELECT customer_name FROM orders WHERE id = -1") == marker
	}
	b.report.measureLatency("first master change", probeOnce, write, isVisible)
	var isDone atomic.Bool
	go func() {
		defer isDone.Store(true)
		writeTimestamps(b.t, b.erp, 500, *orderCount)
	}()
	b.report.measureLatency("master to corrected row", func() bool { return !isDone.Load() }, write, isVisible)
	b.report.addSample("stream, MB", readPeakRSS(stream))
}
