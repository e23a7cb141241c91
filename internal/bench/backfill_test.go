//go:build bench

package bench

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
	"onesource/internal/workload"
)

// startSubscription copies the orders to the master's server by a native subscription, and returns once that streams.
func (j *job) startSubscription(report *results) *testenv.DB {
	subscriber := testenv.NewDB(j.T, j.master.URL(""),
		workload.Size{Customers: 1, Orders: 1}.RenderBusinessSQL()+"TRUNCATE orders")
	j.erp.Exec("CREATE PUBLICATION peer FOR TABLE orders")
	report.measureDuration("peer: a subscription's initial copy", func() {
		subscriber.Exec("CREATE SUBSCRIPTION peer CONNECTION '" + j.erp.URL + "' PUBLICATION peer")
		subscriber.WaitForRows("SELECT srsubstate IN ('s', 'r') FROM pg_subscription_rel", "true")
	})
	j.T.Cleanup(func() { subscriber.Exec("DROP SUBSCRIPTION peer") })
	return subscriber
}

// advanceSlot advances the slot's restart_lsn past earlier work, as a running stream would.
func (j *job) advanceSlot() {
	for _, statement := range []string{"VACUUM ANALYZE orders_new", "CHECKPOINT", "CHECKPOINT"} {
		j.erp.Exec(statement)
		j.CatchUp()
	}
}

func TestBackfill(t *testing.T) {
	b := newBench(t, getStandardSize(), "")
	report := newResults(t)
	for range *runCount {
		b.runOnCopy(workload.OrdersPipeline, func(j *job) {
			report.measureDuration("backfill and catching up", func() {
				report.measureCommands("backfill", j.Workspace, "backfill")
				j.CatchUp()
			})
			j.importMaster()
			j.requireCorrected("orders_new")
			j.advanceSlot()
			report.measureCommands("verify", j.Workspace, "verify")
			report.measureDuration("peer: md5 sums of both tables", func() {
				for _, table := range []string{"orders", "orders_new"} {
					j.erp.QueryValue(`SELECT count(*), sum(('x' || left(md5(t::text), 16))::bit(64)::bigint)
						FROM ` + table + " t")
				}
			})
		})
		b.runOnCopy(workload.OrdersPipeline, func(j *job) {
			j.importMaster()
			report.measureDuration("peer: postgres_fdw join and indexes", func() {
				j.erp.Exec("CREATE TABLE peer AS " + selectExpectedRows + `; ALTER TABLE peer ADD PRIMARY KEY (id);
					CREATE INDEX ON peer (customer_id)`)
			})
			j.requireCorrected("peer")
		})
		b.runOnCopy(workload.OrdersPipeline, func(j *job) {
			copied := testenv.NewDB(j.T, j.master.URL(""), "")
			j.Env = []string{"PATH=" + j.business.Bin + ":/usr/bin:/bin", "HOME=" + j.Dir}
			report.measureDuration("peer: pgcopydb", func() {
				clone := j.StartProgram("pgcopydb", "clone", "--source", j.erp.URL, "--target", copied.URL,
					"--dir", filepath.Join(j.Dir, "work"), "--table-jobs", "2", "--split-tables-larger-than", "100MB")
				clone.RequireExit(0)
			})
			require.Equal(t, computeChecksum(j.erp, "orders"), computeChecksum(copied, "orders"))
			require.Equal(t, computeChecksum(j.erp, "orders"), computeChecksum(j.startSubscription(report), "orders"))
		})
	}
}

func TestStaging(t *testing.T) {
	b := newBench(t, getStandardSize(), "")
	report := newResults(t)
	server := testenv.StartServer(t, startDurableMariaDB)
	const digest = `SELECT count(*),
		sum(crc32(concat_ws('|', id, customer_id, customer_name, tax_no, amount, status, note, created_at))) FROM `
	for range *runCount {
		b.runOnCopy(workload.OrdersPipeline, func(j *job) {
			j.MustRun("backfill", "stream --until-caught-up")
			staging := j.AddDatabase("staging", testenv.NewDB(j.T, server.URL(""), ""))
			file := filepath.Join(j.business.Dir, "ready.tsv")
			j.erp.Exec(`COPY (SELECT id, customer_id, customer_name, tax_no, amount, status, note,
				created_at AT TIME ZONE 'GMT' FROM orders_new ORDER BY id) TO '` + file + "'")
			j.WriteJob(workload.OrdersPipeline + "    staging: {db: staging, table: orders_c}\n")
			report.measureCommands("backfill into staging", j.Workspace, "backfill")
			staging.Exec("CREATE TABLE peer LIKE orders_c")
			report.measureDuration("peer: LOAD DATA of a ready file", func() {
				staging.Exec("LOAD DATA INFILE '" + file + "' INTO TABLE peer CHARACTER SET utf8mb4")
			})
			require.Equal(t, staging.QueryValue(digest+"peer"), staging.QueryValue(digest+"orders_c"))
			report.measureCommands("verify, with staging", j.Workspace, "verify")
		})
	}
}
