package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"onesource/internal/testenv"
)

// The default is two runs with a fixed seed. -rapid.seed and -rapid.checks override it.
func init() {
	flagDefaults := map[string]string{
		"rapid.seed":       "1",
		"rapid.checks":     "2",
		"rapid.shrinktime": "1ms",
		"rapid.nofailfile": "true",
	}
	for name, flagDefault := range flagDefaults {
		_ = flag.Set(name, flagDefault)
	}
}

var (
	idGenerator    = rapid.IntRange(1, 5)
	valueGenerator = rapid.SampledFrom([]string{null, "", "a", "b", "甲"})
	priceGenerator = rapid.SampledFrom([]string{null, "1.50", "2.25", "3.00"})
	// rapid is biased towards small numbers, so a multiplicative hash makes the distribution uniform.
	percentGenerator = rapid.Map(rapid.Uint32(), func(n uint32) int { return int(n * 2654435761 >> 8 % 100) })
)

func formatLiteral(value string) string {
	if value == null {
		return value
	}
	return "'" + value + "'"
}

// simulation drives one table through random writes, migrations, job edits and commands.
type simulation struct {
	*fixture
	model
	t       *rapid.T
	mode    string
	staging *testenv.DB
	stream  *testenv.Process
	times   []time.Time
	// table and taxName are the current names of the table and of one owned column.
	table, taxName string
	priceScale     int
}

func (sim *simulation) getLiveTable() string {
	if sim.cutOver && sim.mode == "redirect" {
		return sim.table + "_new"
	}
	return sim.table
}

func (sim *simulation) selectValues(table string) string {
	return "SELECT id, customer_name, " + sim.taxName + ", CAST(price AS decimal(9, 2)) FROM " + table + " ORDER BY id"
}

func (sim *simulation) writeJob() {
	set := "customer_name: name, " + sim.taxName + ": tax_no"
	if !sim.ignoresPrice {
		set += ", price: price"
	}
	edits := strings.NewReplacer("orders", sim.table, "customer_name: name, tax_no: tax_no", set)
	sim.WriteJob(edits.Replace(ordersPipeline) + withStaging + withMode(sim.mode))
}

func (sim *simulation) drawValues() [ownedCount]string {
	return [ownedCount]string{
		valueGenerator.Draw(sim.t, "name"), valueGenerator.Draw(sim.t, "tax"), priceGenerator.Draw(sim.t, "price"),
	}
}

func listLiterals(values [ownedCount]string) string {
	return formatLiteral(values[nameColumn]) + ", " + formatLiteral(values[taxColumn]) + ", " +
		formatLiteral(values[priceColumn])
}

func (sim *simulation) writeMaster() {
	id := idGenerator.Draw(sim.t, "customer")
	sql := fmt.Sprintf("BEGIN; DELETE FROM customer WHERE id = %d;", id)
	delete(sim.customers, id)
	if percentGenerator.Draw(sim.t, "kept") < 75 {
		sim.customers[id] = sim.drawValues()
		sql += fmt.Sprintf("INSERT INTO customer (id, name, tax_no, price) VALUES (%d, %s);",
			id, listLiterals(sim.customers[id]))
	}
	sim.mdm.Exec(sql + "COMMIT")
}

// replaceOrder inserts a new row, in place of any that has the key.
func (sim *simulation) replaceOrder(id, customer int, values [ownedCount]string) {
	sim.orders[id] = &order{customer: customer, owned: values}
	sim.erp.Exec(fmt.Sprintf(`DELETE FROM %s WHERE id = %d;
		INSERT INTO %[1]s (id, customer_id, customer_name, %[3]s, price) VALUES (%[2]d, %[4]d, %[5]s)`,
		sim.getLiveTable(), id, sim.taxName, customer, listLiterals(values)))
}

func (sim *simulation) writeOrder() {
	id := idGenerator.Draw(sim.t, "order")
	other := idGenerator.Draw(sim.t, "other")
	value := valueGenerator.Draw(sim.t, "value")
	o := sim.orders[id]
	kind := percentGenerator.Draw(sim.t, "write")
	switch {
	case o == nil:
		sim.replaceOrder(id, other, sim.drawValues())
	case kind < 10:
		delete(sim.orders, id)
		sim.erp.Exec(fmt.Sprintf("DELETE FROM %s WHERE id = %d", sim.getLiveTable(), id))
		sim.waitForPoll()
	case kind < 25:
		sim.deleteForPoll(id)
		sim.replaceOrder(id, o.customer, o.owned)
	case kind < 50 && other != id:
		sim.deleteForPoll(other)
		sim.orders[other] = o
		delete(sim.orders, id)
		sim.erp.Exec(fmt.Sprintf("DELETE FROM %s WHERE id = %d; UPDATE %[1]s SET id = %[2]d WHERE id = %[3]d",
			sim.getLiveTable(), other, id))
		if sim.isBusinessPolled() {
			// A poll sees a new row, which has no history.
			o.replaced = [ownedCount][]replacement{}
			sim.waitForPoll()
		}
	case kind < 75:
		o.customer = other
		sim.erp.Exec(fmt.Sprintf("UPDATE %s SET customer_id = %d WHERE id = %d", sim.getLiveTable(), other, id))
	default:
		o.owned[taxColumn] = value
		sim.erp.Exec(fmt.Sprintf("UPDATE %s SET %s = %s WHERE id = %d",
			sim.getLiveTable(), sim.taxName, formatLiteral(value), id))
	}
}

// waitForPoll lets a poll of the business database see that a key is absent, before another row takes it.
func (sim *simulation) waitForPoll() {
	if sim.cutOver && sim.isBusinessPolled() {
		sim.applyCorrections()
		sim.CatchUp()
	}
}

func (sim *simulation) deleteForPoll(id int) {
	if sim.isBusinessPolled() {
		delete(sim.orders, id)
		sim.erp.Exec(fmt.Sprintf("DELETE FROM %s WHERE id = %d", sim.getLiveTable(), id))
		sim.waitForPoll()
	}
}

func (f *fixture) isBusinessPolled() bool { return f.Databases["erp"] != f.erp.URL }

// canRenameTable is false on MySQL, where a table has no id that tells a rename from a new table.
func (sim *simulation) canRenameTable() bool {
	return !sim.erp.IsMySQL() && (sim.mode != "redirect" || !sim.cutOver)
}

func (sim *simulation) listTables() []string {
	if sim.erp.IsMySQL() {
		return []string{sim.table}
	}
	return sim.erp.QueryRows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
}

// migrate retypes a column, renames a column or the table, or edits the job.
func (sim *simulation) migrate() {
	kind := percentGenerator.Draw(sim.t, "migration")
	switch {
	case kind < 30:
		sim.priceScale++
		retype := "ALTER TABLE %s ALTER price TYPE numeric(30, %d)"
		if sim.erp.IsMySQL() {
			retype = "ALTER TABLE %s MODIFY price numeric(30, %d)"
		}
		sim.erp.Exec(fmt.Sprintf(retype, sim.getLiveTable(), sim.priceScale))
		return
	case kind < 55:
		renamed := sim.taxName + "x"
		for _, table := range sim.listTables() {
			sim.erp.Exec("ALTER TABLE " + table + " RENAME COLUMN " + sim.taxName + " TO " + renamed)
		}
		// A stream that has not seen the rename yet would create the staging table again, with the former column.
		if sim.stream != nil {
			sim.stream.Kill()
			sim.stream = nil
		}
		sim.staging.Exec("DROP TABLE orders_c")
		sim.taxName = renamed
	case kind < 75 && sim.canRenameTable():
		sim.erp.Exec("ALTER TABLE " + sim.table + " RENAME TO " + sim.table + "x")
		sim.table += "x"
	default:
		sim.ignoresPrice = !sim.ignoresPrice
	}
	sim.writeJob()
	sim.MustRun("backfill --accept-changes")
	sim.applyCorrections()
}

func (sim *simulation) runStep() {
	sim.clock = len(sim.times)
	sim.times = append(sim.times, time.Now())
	if percentGenerator.Draw(sim.t, "migrates") < 35 {
		sim.migrate()
		sim.CatchUp()
	}
	// After the cutover, a transient master value may or may not be applied.
	// So a running stream sees one write at a time, and a stopped one any number.
	writeCount := 6
	if sim.cutOver && sim.stream != nil {
		writeCount = 1
	}
	for range writeCount {
		if percentGenerator.Draw(sim.t, "side") < 40 {
			sim.writeMaster()
		} else {
			sim.writeOrder()
		}
	}
	sim.applyCorrections()
	action := percentGenerator.Draw(sim.t, "command")
	switch {
	case action < 15 && sim.stream != nil:
		sim.stream.Kill()
		sim.stream = nil
	case action < 30 && sim.stream == nil:
		sim.stream = sim.StartCommand("stream")
	case action < 75 && !sim.cutOver:
		sim.MustRun("cutover")
		sim.beginCutover()
	case action < 45 && sim.cutOver:
		sim.rollBack()
	case action < 70 && sim.cutOver:
		since := percentGenerator.Draw(sim.t, "since") % len(sim.times)
		sim.MustRun("undo --since " + sim.times[since].Format(time.RFC3339Nano))
		sim.revertCorrections(since, func(o *order, column int) bool { return sim.getMasterValue(o, column) == null })
	case action > 90:
		sim.MustRun("verify")
	}
	sim.requireModel()
}

func (sim *simulation) rollBack() {
	sim.MustRun("stream --until-caught-up", "rollback")
	if sim.cutOver {
		sim.revertCorrections(0, func(*order, int) bool { return true })
	}
	sim.cutOver = false
}

func (sim *simulation) requireModel() {
	sim.CatchUp()
	sim.erp.RequireRows(sim.selectValues(sim.getLiveTable()), sim.formatRows(func(o order) order { return o })...)
	sim.staging.RequireRows(sim.selectValues("orders_c"), sim.formatRows(sim.applyRule)...)
	if !sim.cutOver && sim.mode != "in_place" {
		sim.erp.RequireRows(sim.selectValues(sim.table+"_new"), sim.formatRows(sim.applyRule)...)
	}
}

func TestProperty_TablesMatchModel(t *testing.T) {
	checkProperty(t, func(*fixture) {})
}

func TestProperty_PolledMaster_TablesMatchModel(t *testing.T) {
	skipIfSampled(t)
	checkProperty(t, func(f *fixture) { f.Databases["mdm"] = formatPolled(f.mdm.URL, "100ms") })
}

// checkProperty runs simulations on fixtures that configure has changed.
func checkProperty(t *testing.T, configure func(*fixture)) {
	t.Parallel()
	masters := []func(testenv.TestingT) string{testenv.GetMasterURL, testenv.GetMariaDBURL, testenv.GetMySQLURL}
	for _, mode := range selectVariants(t, cutoverModes...) {
		getMasterURL := masters[slices.Index(cutoverModes, mode)]
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, getMasterURL(t), customerSchema)
				configure(f)
				runSimulation(t, f, mode)
			})
		})
	}
}

func TestProperty_MySQLTablesMatchModel(t *testing.T) {
	masters := map[string]func(testenv.TestingT) string{"PostgreSQL": testenv.GetMasterURL}
	maps.Copy(masters, mysqlURLGetters)
	forEachMySQL(t, func(t *testing.T, server string) {
		for name, getMasterURL := range selectNamedVariants(t, masters) {
			t.Run("from "+name, func(t *testing.T) {
				t.Parallel()
				rapid.Check(t, func(t *rapid.T) {
					f := newFixtureOn(t, server, mysqlOrdersSchema, getMasterURL(t), customerSchema)
					runSimulation(t, f, "in_place")
				})
			})
		}
	})
}

func TestProperty_PolledMySQLTablesMatchModel(t *testing.T) {
	skipIfSampled(t)
	forEachMySQL(t, func(t *testing.T, server string) {
		rapid.Check(t, func(t *rapid.T) {
			f := newFixtureOn(t, server, mysqlOrdersSchema, server, customerSchema)
			f.Databases["erp"] = formatPolled(f.erp.URL, "100ms")
			f.Databases["mdm"] = formatPolled(f.mdm.URL, "100ms")
			runSimulation(t, f, "in_place")
		})
	})
}

func runSimulation(t *rapid.T, f *fixture, mode string) {
	f.erp.Exec("TRUNCATE orders; ALTER TABLE orders ADD price decimal(9, 2)")
	f.mdm.Exec("DELETE FROM customer; ALTER TABLE customer ADD price decimal(9, 2)")
	sim := &simulation{
		fixture: f, t: t, mode: mode, staging: f.addStaging(), table: "orders", taxName: "tax_no", priceScale: 2,
	}
	sim.customers = map[int][ownedCount]string{}
	sim.orders = map[int]*order{}
	sim.writeJob()
	for range 4 {
		sim.writeMaster()
		sim.writeOrder()
	}
	f.MustRun("backfill")
	for range 12 {
		sim.runStep()
	}
	sim.rollBack()
	sim.requireModel()
}
