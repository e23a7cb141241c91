// Package workload is the reference data and load: orders that carry copies of a customer's values.
// The demo, the benchmarks and some tests use it.
package workload

import (
	"embed"
	"strconv"
	"strings"
)

// Files holds the schemas, and the application's and the master's load as pgbench scripts.
//
//go:embed *.sql *.pgbench
var Files embed.FS

// Size is the number of rows to generate.
type Size struct{ Customers, Orders, OrdersWithLines int }

// renderScript substitutes the row counts for the variables in an embedded SQL file.
func (s Size) renderScript(name string) string {
	text, _ := Files.ReadFile(name) // an embedded file cannot be missing
	variables := strings.NewReplacer(
		":customers", strconv.Itoa(s.Customers),
		":orders_with_lines", strconv.Itoa(s.OrdersWithLines),
		":orders", strconv.Itoa(s.Orders),
	)
	return variables.Replace(string(text))
}

// RenderBusinessSQL returns the SQL that creates and populates the business database.
func (s Size) RenderBusinessSQL() string { return s.renderScript("business.sql") }

// RenderMasterSQL returns the SQL that creates and populates the master database.
func (s Size) RenderMasterSQL() string { return s.renderScript("master.sql") }

// OrdersPipeline is the job file's tables section, with the pipeline for the orders.
// It expects databases named erp and mdm.
const OrdersPipeline = `tables:
  - db: erp
    table: orders
    masters:
      - db: mdm
        table: customer
        match: {customer_id: id}
        set: {customer_name: name, tax_no: tax_no}
`
