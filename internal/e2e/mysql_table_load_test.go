package e2e

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

var loadTransactionCount = flag.Int("transactions", 150, "number of application transactions in the MySQL load test")

const (
	loadOrderCount    = 200
	loadCustomerCount = 10
)

// loadSchemas make a correction need no lock but its row's, a lock in an index, and a lock in another table.
var loadSchemas = map[string]string{
	"plain": "",
	"index": "CREATE INDEX by_name ON orders (customer_name);",
	"trigger": `CREATE TRIGGER count_renames AFTER UPDATE ON orders FOR EACH ROW
		UPDATE total SET renames = renames + 1 WHERE id = NEW.customer_id AND NEW.customer_name <> OLD.customer_name;`,
}

// The application has one connection, so onesource has a part in any deadlock.
func TestMySQLTable_LosesNoWriteAndCausesNoDeadlockUnderLoad(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		for name, schema := range selectNamedVariants(t, loadSchemas) {
			t.Run(name, func(t *testing.T) {
				f := newLoadFixture(t, server, schema)
				f.MustRun("backfill", "cutover")
				f.StartStream()
				stopMaster := startBackgroundLoad(t, func(n int) error {
					time.Sleep(10 * time.Millisecond)
					return f.mdm.TryExec("UPDATE customer SET name = $1 WHERE id = $2",
						fmt.Sprintf("%c%d", 'a'+n*7%26, n), 1+n%loadCustomerCount)
				})
				application := &loadApplication{db: f.erp, random: rand.New(rand.NewPCG(*seed, 0))}
				application.locksRanges = name == "index"
				application.run(t, f)
				stopMaster()
				f.CatchUp()

				assert.Empty(t, application.failures)
				f.erp.RequireRows("SELECT id, amount, tax_no FROM orders ORDER BY id", application.formatOrders()...)
				f.erp.RequireRows("SELECT DISTINCT customer_id, customer_name FROM orders ORDER BY 1",
					f.mdm.QueryRows("SELECT id, name FROM customer ORDER BY id")...)
				t.Logf("%d transactions, %d failed, median %s, maximum %s; %d corrections", len(application.durations),
					len(application.failures), application.getMedianDuration(), slices.Max(application.durations),
					countHistoryRecords(f))
			})
		}
	})
}

func newLoadFixture(t *testing.T, server, schema string) *fixture {
	business := fmt.Sprintf(`DELETE FROM orders;
		INSERT INTO orders (id, customer_id, customer_name, tax_no)
		WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < %d)
		SELECT id, 1 + id %% %d, 'name', '0' FROM n;
		CREATE TABLE total (id integer PRIMARY KEY, payments integer, renames integer);
		INSERT INTO total SELECT DISTINCT customer_id, 0, 0 FROM orders;`, loadOrderCount, loadCustomerCount)
	master := fmt.Sprintf("TRUNCATE customer; INSERT INTO customer SELECT generate_series(1, %d), 'name'",
		loadCustomerCount)
	return newFixtureOn(t, server, mysqlOrdersSchema+business+schema, testenv.GetMasterURL(t), customerSchema+master)
}

func countHistoryRecords(f *fixture) (count int) {
	query := "SELECT count(*) FROM " + f.formatStateTable("history")
	require.NoError(f.T, f.erp.Pool.QueryRow(query).Scan(&count))
	return count
}

// loadApplication increments two counters of random orders. One is in tax_no, an owned column that no master supplies.
type loadApplication struct {
	db          *testenv.DB
	random      *rand.Rand
	locksRanges bool

	increments [loadOrderCount + 1]int
	failures   []error
	durations  []time.Duration
}

// run goes on until corrections have overlapped the transactions, however slow the machine is.
func (a *loadApplication) run(t *testing.T, f *fixture) {
	deadline := time.Now().Add(testenv.ProcessTimeout + time.Duration(*loadTransactionCount)*time.Second)
	for len(a.durations) < *loadTransactionCount || countHistoryRecords(f) < loadOrderCount {
		require.True(t, time.Now().Before(deadline), "fewer than %d corrections under load", loadOrderCount)
		startTime := time.Now()
		if err := a.runTransaction(t.Context()); err != nil {
			a.failures = append(a.failures, err)
		}
		a.durations = append(a.durations, time.Since(startTime))
		time.Sleep(2 * time.Millisecond)
	}
}

func (a *loadApplication) runTransaction(ctx context.Context) error {
	var ids []int
	statements := []string{
		fmt.Sprint("UPDATE total SET payments = payments + 1 WHERE id = ", 1+a.random.IntN(loadCustomerCount)),
	}
	for range 1 + a.random.IntN(4) {
		id := 1 + a.random.IntN(loadOrderCount)
		ids = append(ids, id)
		const increment = "UPDATE orders SET amount = amount + 1, tax_no = tax_no + 1 WHERE id = %d"
		statements = append(statements, fmt.Sprintf(increment, id))
	}
	if a.locksRanges {
		const lockRange = "SELECT id FROM orders FORCE INDEX (by_name) " +
			"WHERE customer_name BETWEEN '%c' AND '%c' FOR UPDATE"
		first := 'a' + a.random.IntN(26)
		statements = append(statements, fmt.Sprintf(lockRange, first, first+2))
	}
	a.random.Shuffle(len(statements), func(i, j int) { statements[i], statements[j] = statements[j], statements[i] })

	tx, err := a.db.Pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it fails after the commit
	for i, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%q: %w", statements[:i+1], err)
		}
		time.Sleep(time.Millisecond)
	}
	for _, id := range ids {
		a.increments[id]++
	}
	return tx.Commit()
}

func (a *loadApplication) formatOrders() (rows []string) {
	for id := 1; id <= loadOrderCount; id++ {
		rows = append(rows, fmt.Sprintf("%d|%d|%[2]d", id, a.increments[id]))
	}
	return rows
}

func (a *loadApplication) getMedianDuration() time.Duration {
	return slices.Sorted(slices.Values(a.durations))[len(a.durations)/2]
}
