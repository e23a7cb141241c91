package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"onesource/internal/testenv"
)

const approvalRowLimit = 8

var masterColumns = []string{"name", "tax_no"}

// masterCell identifies one value of the master.
type masterCell struct{ customer, column int }

// modelHold is what remains of a held transaction.
type modelHold map[masterCell]string

// approvalSimulation drives a table with approval and on_write. Its model's customers have the applied values.
type approvalSimulation struct {
	*fixture
	model
	t         *rapid.T
	holds     []modelHold
	usedCount int
	stream    *testenv.Process
}

func (sim *approvalSimulation) setApplied(values modelHold) {
	for cell, value := range values {
		customer := sim.customers[cell.customer]
		customer[cell.column] = value
		sim.customers[cell.customer] = customer
	}
}

// writeMaster sets one column of several customers in one transaction.
func (sim *approvalSimulation) writeMaster() {
	column := percentGenerator.Draw(sim.t, "column") % len(masterColumns)
	value := valueGenerator.Draw(sim.t, "value")
	first := idGenerator.Draw(sim.t, "first")
	last := max(first, idGenerator.Draw(sim.t, "last"))
	sim.mdm.Exec(fmt.Sprintf("UPDATE customer SET %s = %s WHERE id BETWEEN %d AND %d",
		masterColumns[column], formatLiteral(value), first, last))
	change := modelHold{}
	for id := first; id <= last; id++ {
		cell := masterCell{customer: id, column: column}
		if !sim.retainHeldValue(cell, value) && value != sim.customers[id][column] {
			change[cell] = value
		}
	}
	previous := maps.Clone(sim.customers)
	sim.setApplied(change)
	alteredCount := 0
	for _, o := range sim.orders {
		if sim.applyRule(*o).owned != o.owned {
			alteredCount++
		}
	}
	if sim.usedCount+alteredCount > approvalRowLimit {
		sim.customers = previous
		sim.holds = append(sim.holds, change)
		return
	}
	sim.usedCount += alteredCount
}

// retainHeldValue reports whether value is held for cell, and removes any other value of cell from the holds.
func (sim *approvalSimulation) retainHeldValue(cell masterCell, value string) bool {
	for _, hold := range sim.holds {
		if held, isHeld := hold[cell]; isHeld && held == value {
			return true
		}
		delete(hold, cell)
	}
	sim.holds = slices.DeleteFunc(sim.holds, func(hold modelHold) bool { return len(hold) == 0 })
	return false
}

// writeOrder requires that the statement itself returns the applied values. MySQL has no on_write.
func (sim *approvalSimulation) writeOrder(id int) {
	o := &order{customer: idGenerator.Draw(sim.t, "customer"), owned: [ownedCount]string{"typed", "typed", null}}
	sim.orders[id] = o
	sim.applyCorrections()
	if sim.erp.IsMySQL() {
		sim.erp.Exec("REPLACE orders (id, customer_id, customer_name, tax_no) VALUES (?, ?, 'typed', 'typed')",
			id, o.customer)
		sim.CatchUp()
		return
	}
	sim.erp.RequireRows(fmt.Sprintf(`INSERT INTO orders VALUES (%d, %d, 'typed', 'typed') ON CONFLICT (id)
		DO UPDATE SET customer_id = %[2]d, customer_name = 'typed', tax_no = 'typed' RETURNING customer_name, tax_no`,
		id, o.customer), o.owned[nameColumn]+"|"+o.owned[taxColumn])
}

func (sim *approvalSimulation) runStep() {
	sim.writeMaster()
	sim.applyCorrections()
	sim.CatchUp()
	sim.writeOrder(idGenerator.Draw(sim.t, "order"))
	pending := sim.requireHolds()
	action := percentGenerator.Draw(sim.t, "command")
	switch {
	case action < 35 && len(sim.holds) > 0:
		index := action % len(sim.holds)
		sim.MustRun("approve " + pending.Pending[index].ID)
		sim.setApplied(sim.holds[index])
		sim.holds = slices.Delete(sim.holds, index, index+1)
		sim.applyCorrections()
	case action < 70 && sim.stream == nil:
		sim.stream = sim.StartCommand("stream")
	case action > 85 && sim.stream != nil:
		sim.stream.Kill()
		sim.stream = nil
	}
	sim.erp.RequireRows("SELECT id, customer_name, tax_no, NULL FROM orders ORDER BY id",
		sim.formatRows(func(o order) order { return o })...)
}

func (sim *approvalSimulation) requireHolds() pendingOutput {
	var expected, actual []string
	for _, hold := range sim.holds {
		var values []string
		for cell, value := range hold {
			values = append(values, fmt.Sprint(cell.customer, ".", masterColumns[cell.column], "=", value))
		}
		slices.Sort(values)
		expected = append(expected, strings.Join(values, " "))
	}
	output := sim.readPending()
	for _, hold := range output.Pending {
		var values []string
		for _, value := range hold.Samples {
			values = append(values, value.Key+"."+value.Column+"="+formatNullable(value.New))
		}
		actual = append(actual, strings.Join(values, " "))
	}
	require.Equal(sim.t, expected, actual)
	return output
}

func TestProperty_ApprovalAndOnWriteMatchModel(t *testing.T) {
	t.Parallel()
	checkApprovalProperty(t, testenv.GetBusinessURL(t), ordersSchema, inPlace+withOnWrite)
}

func TestProperty_ApprovalOnMySQLMatchesModel(t *testing.T) {
	skipIfSampled(t)
	forEachMySQL(t, func(t *testing.T, server string) { checkApprovalProperty(t, server, mysqlOrdersSchema, "") })
}

// checkApprovalProperty appends options to the pipeline.
func checkApprovalProperty(t *testing.T, server, businessSchema, options string) {
	rapid.Check(t, func(t *rapid.T) {
		const masterSchema = customerSchema + "TRUNCATE customer; INSERT INTO customer SELECT generate_series(1, 5)"
		f := newFixtureOn(t, server, businessSchema+"TRUNCATE orders", testenv.GetMasterURL(t), masterSchema)
		f.WriteJob(ordersPipeline + options + fmt.Sprintf("approval: {max_rows: %d, window: 1h}\n", approvalRowLimit))
		f.MustRun("backfill", "cutover")
		sim := &approvalSimulation{fixture: f, t: t}
		sim.model = model{customers: map[int][ownedCount]string{}, orders: map[int]*order{}, cutOver: true}
		for id := 1; id <= 5; id++ {
			sim.customers[id] = [ownedCount]string{null, null, null}
		}
		for id := 1; id <= 8; id++ {
			sim.writeOrder(id)
		}
		for range 10 {
			sim.runStep()
		}
	})
}
