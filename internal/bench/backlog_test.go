//go:build bench

package bench

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
	"onesource/internal/workload"
)

func TestBacklog(t *testing.T) {
	report := newResults(t)
	newBench(t, getStandardSize(), "").runOnCopy(workload.OrdersPipeline, func(j *job) {
		j.importMaster()
		j.MustRun("backfill", "stream --until-caught-up")
		subscriber := j.startSubscription(report)
		for run := range *runCount {
			j.advanceSlot()
			// The peer, too, must start at the backlog, and not before it.
			testenv.WaitUntil(t, "the peer's slot has advanced", func() bool {
				j.erp.Exec("CHECKPOINT")
				return j.erp.QueryValue(`SELECT pg_current_wal_lsn() - restart_lsn < 1e6 FROM pg_replication_slots
					WHERE slot_name = 'peer'`) == "true"
			})
			subscriber.Exec("ALTER SUBSCRIPTION peer DISABLE")
			j.Env = []string{"PGOPTIONS=-c synchronous_commit=off"}
			j.startPgbench("app.pgbench", j.erp, fmt.Sprint("-c 4 -t ", *orderCount*3/20/4)).RequireExit(0)
			j.Env = nil
			for _, db := range []*testenv.DB{j.erp, subscriber} {
				db.Exec("VACUUM ANALYZE")
				db.Exec("CHECKPOINT")
			}
			// Both sides read the WAL up to this row.
			j.erp.Exec("INSERT INTO orders (id, amount) VALUES ($1, 0)", -run)
			report.measureCommands("backlog", j.Workspace, "stream --until-caught-up")
			report.measureDuration("peer: a subscription", func() {
				subscriber.Exec("ALTER SUBSCRIPTION peer ENABLE")
				subscriber.WaitForRows(fmt.Sprint("SELECT count(*) FROM orders WHERE id = ", -run), "1")
			})
			j.requireCorrected("orders_new")
			require.Equal(t, computeChecksum(j.erp, "orders"), computeChecksum(subscriber, "orders"))
		}
	})
}

// The master's changes are to a column that no rule uses, so this measures the cost of reading the binlog and
// looking up each row.
func TestBinlog(t *testing.T) {
	report := newResults(t)
	count := *orderCount * 3 / 20
	server := testenv.StartServer(t, startDurableMariaDB)
	newBench(t, workload.Size{Orders: 1000, Customers: 100}, "").runOnCopy("", func(j *job) {
		mdm := j.AddDatabase("mdm", testenv.NewDB(t, server.URL(""),
			`CREATE TABLE customer (id bigint PRIMARY KEY, name varchar(255), tax_no varchar(32), n int)
			SELECT seq AS id, concat('客户 ', seq) AS name, 'tax' AS tax_no, 0 AS n
			    FROM seq_1_to_`+fmt.Sprint(*orderCount)))
		j.WriteJob(workload.OrdersPipeline)
		j.MustRun("backfill", "stream --until-caught-up")
		address, _ := url.Parse(mdm.URL)
		password, _ := address.User.Password()
		for run := range *runCount {
			mdm.Exec("FLUSH BINARY LOGS; SET GLOBAL sync_binlog = 0, innodb_flush_log_at_trx_commit = 0")
			file := mdm.QueryTable("SHOW MASTER STATUS")[0][0]
			mdm.Exec(fmt.Sprintf(`BEGIN NOT ATOMIC
				FOR i IN 1..%d DO UPDATE customer SET n = n + 1 WHERE id = 1 + crc32(i) %% %d; END FOR;
				END`, count, *orderCount/10))
			mdm.Exec(`SET GLOBAL sync_binlog = 1, innodb_flush_log_at_trx_commit = 1;
				UPDATE customer SET name = ? WHERE id <= 100`, fmt.Sprint(run))
			report.measureCommands("backlog, read and applied", j.Workspace, "stream --until-caught-up")
			report.measureDuration("peer: mariadb-binlog -v", func() {
				j.StartProgram("mariadb-binlog", "--no-defaults", "--read-from-remote-server", "-v", "-h127.0.0.1",
					"-P"+address.Port(), "-uadmin", "-p"+password, "--result-file=peer.log", file).RequireExit(0)
			})
			j.erp.RequireRows("SELECT DISTINCT customer_name FROM orders_new WHERE customer_id <= 100", fmt.Sprint(run))
		}
		mdm.Exec("UPDATE customer SET name = 'all'")
		report.measureCommands("one transaction of every row", j.Workspace, "stream --until-caught-up")
		j.erp.RequireRows("SELECT DISTINCT customer_name FROM orders_new WHERE customer_id <= 100", "all")
	})
}

func TestLargeTransaction(t *testing.T) {
	report := newResults(t)
	rows := *orderCount * 5 / 2
	newBench(t, workload.Size{Orders: 1000, Customers: 100}, "").runOnCopy(workload.OrdersPipeline, func(j *job) {
		j.MustRun("backfill")
		j.erp.Exec("INSERT INTO orders (amount) SELECT 0 FROM generate_series(1, $1::int)", rows)
		report.measureCommands("one transaction", j.Workspace, "stream --until-caught-up")
		j.erp.RequireRows("SELECT count(*) FROM orders_new", fmt.Sprint(rows+1000))
	})
}
