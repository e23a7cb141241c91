package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var recommendedIndexPattern = regexp.MustCompile(`(?s)CREATE INDEX CONCURRENTLY .*?;`)

// createRecommendedIndexes requires check to recommend indexCount indexes, and none once they exist.
func (f *fixture) createRecommendedIndexes(indexCount int) {
	f.T.Helper()
	output := f.MustRun("check").CombinedOutput()
	statements := recommendedIndexPattern.FindAllString(output, -1)
	require.Len(f.T, statements, indexCount, output)
	for _, statement := range statements {
		f.erp.Exec(statement)
	}
	assert.NotContains(f.T, f.MustRun("check").CombinedOutput(), "CREATE INDEX")
}

func TestMatchExpression_AppliesOnEveryPath(t *testing.T) {
	t.Parallel()
	for _, mode := range swapAndInPlace {
		t.Run(mode, func(t *testing.T) {
			f := newCustomFixture(t, codedOrdersSchema+"DELETE FROM orders WHERE id IN (2, 4, 5, 6, 8, 11)",
				codedCustomerSchema)
			staging := f.addStaging()
			pipeline := formatCodedPipeline(`match: {"upper(trim(customer_code))": code}`)
			f.WriteJob(pipeline + withMode(mode) + withStaging)
			requireNames := func(table string, rows ...string) {
				t.Helper()
				f.erp.RequireRows("SELECT id, customer_name FROM "+table+" ORDER BY id", rows...)
				staging.RequireRows("SELECT id, customer_name FROM orders_c ORDER BY id", rows...)
			}
			f.createRecommendedIndexes(1)
			f.MustRun("backfill")
			f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE code = 'AA'")
			f.erp.Exec("INSERT INTO orders VALUES (13, 'bb ')")
			f.MustRun("cutover")
			f.CatchUp()
			requireNames("orders", "1|Al", "3|Al", "7|Bob", "9|Cy", "10|old", "12|old", "13|Bob")

			f.mdm.Exec("UPDATE customer SET name = 'Bo' WHERE code = 'BB'; INSERT INTO customer VALUES ('ZZ', 'Zoe')")
			f.erp.Exec(`UPDATE orders SET customer_code = ' aa' WHERE id = 12;
				UPDATE orders SET customer_name = 'typo' WHERE id = 9`)
			f.CatchUp()
			requireNames("orders", "1|Al", "3|Al", "7|Bo", "9|Cy", "10|Zoe", "12|Al", "13|Bo")
			assert.Contains(t, f.MustRun("verify").Stdout(), "7 matched, 0 unmatched, 0 with a NULL code")
			f.erp.RequireRows("SELECT string_agg(customer_code, '/' ORDER BY id) FROM orders",
				"AA/aa/ BB/ cc /ZZ/ aa/bb ")
			f.MustRun("rollback", "teardown --drop-history")
			f.erp.RequireRows("SELECT customer_name FROM orders WHERE id IN (1, 3, 7)", "old", "old", "old")
			f.requireNoObjects()
		})
	}
}

func TestMatch_LeavesUnconvertibleCodesUnmatched(t *testing.T) {
	// Each master is matched with another column of the same row, and sets the column that is named after it.
	f := newCustomFixture(t, `
		CREATE TABLE orders (id int PRIMARY KEY, text_code text, cast_code text, prefixed_code text, number_code int,
		    by_text text, by_cast text, by_prefixed text, by_number text);
		INSERT INTO orders VALUES (1, '1', '1', 'C1', 1), (2, ' 002 ', '+2', 'C02', 2), (3, 'n/a', '', 'Cx', 3),
		    (4, '99999999999', '99999999999', 'C99999999999', 4),
		    (5, '9223372036854775808', repeat('9', 40), 'C1.5', 2147483647), (6, NULL, NULL, NULL, NULL)`, `
		CREATE TABLE customer (id int PRIMARY KEY, name text);
		INSERT INTO customer VALUES (1, 'Ann'), (2, 'Bob');
		CREATE TABLE supplier (code text PRIMARY KEY, name text);
		INSERT INTO supplier VALUES ('1', 'One'), ('002', 'Two'), ('x3', 'Bad'), ('4294967300', 'Large'),
		    (repeat('9', 40), 'Huge')`)
	f.WriteJob(`tables:
  - db: erp
    table: orders
    masters:
      - {db: mdm, table: customer, match: {text_code: id}, set: {by_text: name}}
      - {db: mdm, table: customer, match: {"cast_code::int": id}, set: {by_cast: name}}
      - {db: mdm, table: customer, match: {"substr(prefixed_code, 2)::int + 0": id}, set: {by_prefixed: name}}
      - {db: mdm, table: supplier, match: {number_code: code}, set: {by_number: name}}
`)
	// An index on the third expression would fail for the rows that it cannot convert.
	output := f.MustRun("check").CombinedOutput()
	statements := recommendedIndexPattern.FindAllString(output, -1)
	require.Len(t, statements, 4, output)
	assert.Contains(t, output, "if the expression fails for no value")
	for _, statement := range statements {
		if !strings.Contains(statement, "prefixed_code") {
			f.erp.Exec(statement)
		}
	}
	assert.Len(t, recommendedIndexPattern.FindAllString(f.MustRun("check").CombinedOutput(), -1), 1)
	unmatched := f.RequireExit(3, "unmatched").Stdout()
	for _, code := range []string{`"n/a"`, `"9223372036854775808"`, `"C99999999999"`, `"2147483647"`} {
		assert.Contains(t, unmatched, code)
	}

	f.MustRun("backfill", "cutover")
	const selectNames = "SELECT concat_ws(' ', id, by_text, by_cast, by_prefixed, by_number) FROM orders ORDER BY id"
	f.erp.RequireRows(selectNames, "1 Ann Ann Ann One", "2 Bob Bob Bob Two", "3", "4", "5", "6")
	assert.Equal(t, "[{mdm.customer text_code 2 3 1} {mdm.customer cast_code::int 2 3 1} "+
		"{mdm.customer substr(prefixed_code, 2)::int + 0 2 3 1} {mdm.supplier number_code 2 3 1}]",
		f.readStatusCoverage())
	f.mdm.Exec(`UPDATE customer SET name = 'Bo' WHERE id = 2; UPDATE supplier SET name = name || '!';
		INSERT INTO supplier VALUES ('3 ', 'Three'), ('', 'Empty')`)
	f.erp.Exec("INSERT INTO orders VALUES (7, '1e0', 'one', 'C', 0), (8, '01', '1', 'D1', 1)")
	f.CatchUp()
	f.erp.RequireRows(selectNames,
		"1 Ann Ann Ann One!", "2 Bo Bo Bo Two!", "3 Three", "4", "5", "6", "7", "8 Ann Ann Ann One!")
	f.MustRun("verify", "finish --drop-old", "teardown --drop-history")
	f.requireNoObjects()
}

func TestMatchExpression_CorrectionsReachDocuments(t *testing.T) {
	f := newCustomFixture(t, codedOrdersSchema+"DELETE FROM orders WHERE id NOT IN (3, 10)", codedCustomerSchema)
	index := f.addIndex()
	pipelines := formatCodedPipeline(`match: {"upper(trim(customer_code))": code}`) + inPlace + `documents:
  - db: erp
    table: orders
    index: {db: search, name: ` + index.Name + `}
    fields: {name: customer_name}
`
	// Unlike a master, a lookup is matched on columns only.
	f.WriteJob(pipelines +
		`    lookups: [{db: mdm, table: customer, match: {"upper(customer_code)": code}, fields: {code: code}}]`)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), `there is no column "upper(customer_code)"`)
	f.WriteJob(pipelines)
	f.MustRun("backfill", "cutover --only erp.orders")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE code = 'AA'")
	f.CatchUp()
	index.RequireDocuments("3", `{"name": "Al"}`, "10", `{"name": "old"}`)
}
