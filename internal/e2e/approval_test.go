package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

const (
	withApproval = "approval: {max_rows: 5, window: 1h}\n"
	// Customer 1 has ten orders, and each other customer one.
	manyOrdersSchema = ordersSchema + `DELETE FROM orders WHERE id > 3;
		INSERT INTO orders (id, customer_id) SELECT i, 1 FROM generate_series(11, 19) i;`
	selectNames = `SELECT customer_id, customer_name, count(*) FROM orders GROUP BY 1, 2 ORDER BY 1, 2`
)

type pendingOutput struct {
	Pending []struct {
		ID      string
		Resync  bool
		Rows    int
		Samples []struct {
			Key, Change, Column string
			Old, New            *string
		}
	}
}

// readPending requires exit code 3 if a change is held, and 0 otherwise.
func (f *fixture) readPending() pendingOutput {
	f.T.Helper()
	process := f.StartCommand("pending", "--json")
	process.Wait()
	output := testenv.DecodeOutput[pendingOutput](process)
	if len(output.Pending) > 0 {
		process.RequireExit(3)
	} else {
		process.RequireExit(0)
	}
	return output
}

// listHolds returns a line for each hold, with its row count and its values.
func (f *fixture) listHolds() (lines []string) {
	f.T.Helper()
	for _, hold := range f.readPending().Pending {
		line := fmt.Sprint(hold.Rows, " rows:")
		for _, value := range hold.Samples {
			line += fmt.Sprintf(" %s.%s=%s>%s", value.Key, value.Column,
				formatNullable(value.Old), formatNullable(value.New))
		}
		lines = append(lines, line)
	}
	return lines
}

func formatNullable(value *string) string {
	if value == nil {
		return null
	}
	return *value
}

func TestApproval_HoldsLargeChangeOnEveryPath(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newCustomFixture(t, manyOrdersSchema+"CREATE TABLE invoices (LIKE orders INCLUDING ALL)", customerSchema)
		f.WriteJob(ordersPipeline + withMode(mode) + formatExtraPipeline("invoices") + withApproval)
		f.MustRun("backfill", "cutover --only erp.orders")
		stream := f.StartStream()
		f.mdm.Exec("UPDATE customer SET name = 'oops' WHERE id <= 2")
		f.mdm.Exec("UPDATE customer SET name = 'Cy' WHERE id = 3")
		f.erp.Exec("INSERT INTO orders (id, customer_id, customer_name) VALUES (20, 1, 'typed')")
		unapproved := []string{"1|Ann|11", "2|客户乙|1", "3|Cy|1"}
		f.erp.WaitForRows(selectNames, unapproved...)
		pending := f.readPending().Pending
		require.Len(t, pending, 1)

		// Another column of a held row flows, and a restart or a repair releases nothing.
		stream.Kill()
		f.mdm.Exec("UPDATE customer SET tax_no = 'T2' WHERE id = 2")
		f.CatchUp()
		f.erp.RequireRows("SELECT tax_no FROM orders WHERE id = 2", "T2")
		assert.Contains(t, f.MustRun("verify --repair").Stdout(), "held")
		assert.Regexp(t, `^1[12] rows: 1.name=Ann>oops 2.name=客户乙>oops$`, strings.Join(f.listHolds(), "\n"))
		assert.Contains(t, f.RequireExit(2, "cutover", "--only", "erp.invoices").Stderr(), "held")
		f.RequireExit(2, "cutover", "--only", "erp.invoices", "--dry-run")
		assert.Contains(t, f.MustRun("preview").Stdout(), "held for approval")
		assert.Contains(t, f.RequireExit(3, "pending", "--csv").Stdout(), "name,Ann,oops")
		f.erp.RequireRows(selectNames, unapproved...)

		f.RequireExit(2, "approve", "erp-99")
		f.MustRun("approve " + pending[0].ID)
		assert.Contains(t, f.MustRun("approve "+pending[0].ID).Stdout(), "no longer held")
		f.erp.RequireRows(selectNames, "1|oops|11", "2|oops|1", "3|Cy|1")
		assert.Empty(t, f.listHolds())
	})
}

func TestApproval_EndsHoldWhenMasterIsRestored(t *testing.T) {
	t.Parallel()
	masters := map[string]func(testenv.TestingT) string{"mariadb": testenv.GetMariaDBURL, "mysql": testenv.GetMySQLURL}
	for name, getMasterURL := range selectNamedVariants(t, masters) {
		t.Run(name, func(t *testing.T) {
			f := newFixtureOn(t, testenv.GetBusinessURL(t), manyOrdersSchema, getMasterURL(t), customerSchema)
			f.WriteJob(ordersPipeline + inPlace + withApproval)
			f.MustRun("backfill", "cutover")
			// The master has only the row's last version, which the first, small transaction must not carry.
			f.mdm.Exec("UPDATE customer SET name = 'small' WHERE id = 3")
			f.mdm.Exec("UPDATE customer SET name = 'oops'")
			f.CatchUp()
			f.erp.RequireRows("SELECT count(*) FROM orders WHERE customer_name = 'oops'", "0")
			require.Len(t, f.listHolds(), 1)
			f.mdm.Exec("UPDATE customer SET name = CASE id WHEN 1 THEN 'Ann' WHEN 2 THEN '客户乙' ELSE 'small' END")
			f.CatchUp()
			assert.Empty(t, f.listHolds())
			f.erp.RequireRows(selectNames, "1|Ann|10", "2|客户乙|1", "3|small|1")
		})
	}
}

func TestApproval_CountsResyncAndLargeTransactionAsOneChange(t *testing.T) {
	f := newCustomFixture(t,
		ordersSchema+`TRUNCATE orders;
			INSERT INTO orders (id, customer_id) SELECT i, i * 600 FROM generate_series(1, 20) i`,
		customerSchema+"INSERT INTO customer SELECT i, 'a', NULL, '' FROM generate_series(4, 12000) i")
	f.WriteJob(ordersPipeline + inPlace + withApproval)
	f.MustRun("backfill", "cutover")
	const countNames = "SELECT customer_name, count(*) FROM orders GROUP BY 1 ORDER BY 1"

	// 11,981 master rows that alter one live row are within the limit.
	f.mdm.Exec("UPDATE customer SET name = 'b' WHERE id % 600 <> 0 OR id = 600")
	f.CatchUp()
	f.erp.RequireRows(countNames, "a|19", "b|1")
	// Only a backfill raises the limit.
	f.WriteJob(ordersPipeline + inPlace + "approval: {max_rows: 1000}\n")
	f.mdm.Exec("UPDATE customer SET name = 'c'")
	f.CatchUp()
	f.erp.RequireRows(countNames, "a|19", "b|1")

	// Each of these transactions is within the limit, but the slot that would tell them apart is lost.
	testenv.WaitUntil(t, "the slot is dropped", func() bool {
		return f.mdm.TryExec(`SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
			WHERE database = current_database()`) == nil
	})
	for id := 600; id <= 3600; id += 600 {
		f.mdm.Exec("UPDATE customer SET tax_no = 'lost' WHERE id = $1", id)
	}
	f.CatchUp()
	var holds []string
	for _, hold := range f.readPending().Pending {
		holds = append(holds, fmt.Sprint(hold.Rows, " ", hold.Resync))
	}
	assert.Equal(t, []string{"20 false", "6 true"}, holds)
	f.erp.RequireRows(countNames, "a|19", "b|1")
	f.erp.RequireRows("SELECT count(tax_no) FROM orders", "0")

	// A job file without the policy releases nothing.
	f.WriteJob(ordersPipeline + inPlace)
	f.RequireExit(2, "backfill")
	f.MustRun("approve --all")
	f.erp.RequireRows("SELECT customer_name, count(*), count(tax_no) FROM orders GROUP BY 1", "c|20|6")
}

func TestApproval_GivesChangedInsertAnotherID(t *testing.T) {
	f := newCustomFixture(t, manyOrdersSchema, customerSchema)
	f.WriteJob(ordersPipeline + inPlace + withApproval)
	f.MustRun("backfill", "cutover")
	writeMaster := func(statement string) pendingOutput {
		f.mdm.Exec(statement)
		f.CatchUp()
		return f.readPending()
	}
	require.Empty(t, writeMaster("DELETE FROM customer").Pending)
	reviewed := writeMaster("INSERT INTO customer VALUES (1, 'reviewed'), (2, 'reviewed'), (3, 'reviewed')")
	// Each of these alters one live row, and would carry the held name. The second does not fit in memory.
	writeMaster("UPDATE customer SET tax_no = 'unseen' WHERE id = 2")
	writeMaster(`UPDATE customer SET tax_no = 'unseen' WHERE id = 3;
		INSERT INTO customer SELECT generate_series(4, 6000)`)
	f.MustRun("approve " + reviewed.Pending[0].ID)
	f.erp.RequireRows(selectNames, "1|reviewed|10", "2|客户乙|1", "3||1")
	require.Len(t, f.readPending().Pending, 2)
	assert.Empty(t, writeMaster(`DELETE FROM customer WHERE id > 1;
		INSERT INTO customer VALUES (2, '客户乙', NULL), (3, '', 'T3')`).Pending)
}
