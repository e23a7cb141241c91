package pgtable

import (
	"fmt"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
)

func newTestBackend() *pgstate.Backend {
	return pgstate.NewBackend(&postgres.DB{Name: "erp"}, "job")
}

func newColumn(name, baseType string) schema.Column {
	return schema.Column{Name: name, SQL: postgres.QuoteIdentifier(name), BaseType: baseType, DeclaredType: baseType}
}

func newVarcharColumn(name string, length int) schema.Column {
	column := newColumn(name, "character varying")
	column.DeclaredType = fmt.Sprintf("character varying(%d)", length)
	column.Length = length
	return column
}

// newTable returns a table whose key is its first column.
func newTable(db, name string, columns ...schema.Column) *schema.Table {
	return &schema.Table{
		DB:      db,
		Schema:  "public",
		Name:    name,
		SQL:     postgres.QuoteIdentifier("public", name),
		ID:      16384,
		Columns: columns,
		Key:     columns[:1],
	}
}

// newRow encodes each value, and "NULL" as nil.
func newRow(values ...string) schema.Row {
	row := make(schema.Row, len(values))
	for i, value := range values {
		if value != "NULL" {
			row[i] = []byte(value)
		}
	}
	return row
}

func addTestMaster(r *Rule, table *schema.Table, parent *Master, parentColumns []matchColumn) *Master {
	master := &Master{
		Mirror:        newMirror(r.backend, rule.MasterTable{Table: table}, ""),
		ordinal:       len(r.Masters) + 1,
		parent:        parent,
		parentColumns: parentColumns,
	}
	r.Masters = append(r.Masters, master)
	return master
}

func setTestMatch(master *Master, masterColumn schema.Column) {
	master.Mirror.setMatch([]schema.Column{masterColumn}, master.parentColumns)
	master.Mirror.assignID("mdm", master.Mirror.Master.Table.Name)
}

var (
	idColumn           = newColumn("id", "bigint")
	customerIDColumn   = newColumn("customer_id", "bigint")
	customerNameColumn = newVarcharColumn("customer_name", 20)
	nameColumn         = newColumn("name", "text")
)

func newCustomerMatch() []matchColumn { return []matchColumn{{column: customerIDColumn}} }

// newSimpleRule returns the rule of this pipeline:
//
//	table: orders
//	masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {customer_name: name}}]
func newSimpleRule() *Rule {
	orders := newTable("erp", "orders", idColumn, customerIDColumn, customerNameColumn)
	r := &Rule{Table: orders, backend: newTestBackend()}
	customer := addTestMaster(r, newTable("mdm", "customer", idColumn), nil, newCustomerMatch())
	customer.addAssignment(customerNameColumn, nameColumn)
	setTestMatch(customer, idColumn)
	return r
}

// newNestedRule returns a rule with a where, a composite key, a generated column, a check constraint, a foreign key,
// and a nested master that assigns NULL and is matched on a column that is not its key.
func newNestedRule() *Rule {
	zone := newColumn("zone", "smallint")
	zone.NotNull = true
	label := newColumn("label", "text")
	label.GenerationExpression = "upper(customer_name)"
	invoice := newTable("erp", "invoice",
		newColumn("year", "integer"), newColumn("number", "text"), customerIDColumn, customerNameColumn, zone, label)
	invoice.Key = invoice.Columns[:2]
	r := &Rule{Table: invoice, backend: newTestBackend(), where: "(year > 2000)"}
	r.constraints = []constraint{
		{Name: "zone_positive", Expression: "(zone > 0)"},
		{
			Name:            "zone_exists",
			IsForeignKey:    true,
			ReferencedTable: "public.zones",
			Columns:         []foreignKeyColumn{{Own: "zone", Referenced: "id"}},
		},
	}

	customer := addTestMaster(r, newTable("mdm", "customer", idColumn), nil, newCustomerMatch())
	customer.addAssignment(customerNameColumn, nameColumn)
	customer.Mirror.addLink([]matchColumn{{column: newColumn("region_code", "text")}})
	setTestMatch(customer, idColumn)

	region := addTestMaster(r, newTable("mdm", "region", idColumn), customer, customer.Mirror.links[0])
	region.onNull = config.OnNullClear
	region.addAssignment(zone, newColumn("zone", "integer"))
	setTestMatch(region, newColumn("code", "text"))
	return r
}
