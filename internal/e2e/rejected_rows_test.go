package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRejectedRows_AreRetriedAfterCauseIsFixed(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`
		CREATE TABLE settings AS SELECT true AS is_frozen;
		CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		    IF NOT (TABLE settings) THEN RETURN NEW; END IF;
		    IF NEW.id = 1 THEN RAISE 'the order is frozen'; END IF;
		    RETURN CASE WHEN NEW.id = 3 THEN NEW END; END $$;
		CREATE TRIGGER guard BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION guard()`, customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	assert.Len(t, f.listRejectedRows(), 2)
	f.erp.Exec("UPDATE settings SET is_frozen = false")
	f.MustRun("verify --repair")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)

	f.erp.Exec("UPDATE settings SET is_frozen = true")
	f.StartStream()
	f.mdm.Exec("UPDATE customer SET name = 'new'")
	f.erp.WaitForRows("SELECT count(*) FROM "+f.formatStateTable("rejects"), "2")
	f.erp.Exec("DROP TRIGGER guard ON orders")
	f.erp.WaitForRows("SELECT count(*) FROM orders WHERE customer_name = 'new'", "3")
	f.erp.WaitForRows("SELECT count(*) FROM "+f.formatStateTable("rejects"), "0")
}

func TestUniqueValues_AreSwappedOrBothRowsAreReported(t *testing.T) {
	t.Parallel()
	for _, deferrable := range []string{"DEFERRABLE", "NOT DEFERRABLE"} {
		t.Run(deferrable, func(t *testing.T) {
			f := newCustomFixture(t, `
				CREATE TABLE orders (id int PRIMARY KEY, customer_id int, customer_name text,
				    tax_no text UNIQUE `+deferrable+`);
				INSERT INTO orders SELECT n, n, NULL, 'T' || n FROM generate_series(1, 2500) n`, `
				CREATE TABLE customer (id int PRIMARY KEY, name text, tax_no text);
				INSERT INTO customer SELECT n, NULL, 'T' || n FROM generate_series(1, 2500) n`)
			f.MustRun("backfill", "cutover", "finish")
			// The swapped rows are in different pages of one batch, which also has an unresolvable conflict.
			f.mdm.Exec(`UPDATE customer SET name = 'new',
				tax_no = CASE id WHEN 1 THEN 'T2500' WHEN 2500 THEN 'T1' WHEN 2 THEN 'T3' ELSE tax_no END`)
			f.CatchUp()
			reasons := f.listRejectedRows()
			assert.Contains(t, reasons["live table 2"], "row 2 needs a value that row 3 holds")
			const exchanged = "SELECT tax_no FROM orders WHERE id IN (1, 2500) ORDER BY id"
			if deferrable == "DEFERRABLE" {
				assert.Len(t, reasons, 1)
				f.erp.RequireRows(exchanged, "T2500", "T1")
				return
			}
			assert.Contains(t, reasons["live table 1"], "row 1 needs a value that row 2500 holds")
			assert.Contains(t, reasons["live table 2500"], "DEFERRABLE")
			f.erp.RequireRows(exchanged, "T1", "T2500")
		})
	}
}

func TestInPlace_ShowsRejectedRowsBeforeCutover(t *testing.T) {
	f := newCustomFixture(t, ordersSchema, customerSchema+"UPDATE customer SET tax_no = 'far too long' WHERE id = 3")
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill")
	f.RequireExit(3, "verify")
	assert.Contains(t, f.listRejectedRows()["live table 3"], "too long")
	f.mdm.Exec("UPDATE customer SET tax_no = 'T3' WHERE id = 3")
	f.MustRun("verify", "rejected")
}

func TestRejectedRow_StaysUnchangedUntilValueIsAssignable(t *testing.T) {
	t.Parallel()
	for _, mode := range selectVariants(t, swapAndInPlace...) {
		t.Run(mode, func(t *testing.T) {
			f := newCustomFixture(t, `
				CREATE TABLE kind (name text PRIMARY KEY); INSERT INTO kind VALUES ('k');
				CREATE TABLE orders (id int PRIMARY KEY, code text, name varchar(5) CHECK (name <> 'bad'),
				    tax text UNIQUE, kind text REFERENCES kind, n smallint);
				INSERT INTO orders SELECT n, 'c' || n, 'own', 'own' || n, 'k', 0 FROM generate_series(1, 9) n`, `
				CREATE TABLE customer (id serial PRIMARY KEY, code text, name text, tax text, kind text, n bigint);
				INSERT INTO customer (code, name, tax, kind, n) VALUES ('c1', 'too long', 'new1', NULL, 1),
				    ('c2', 'bad', NULL, NULL, 1), ('c3', 'ok', 'own9', NULL, 1), ('c4', 'ok', NULL, 'absent', 1),
				    ('c5', 'one', NULL, NULL, 1), ('c5', 'two', NULL, NULL, 1), ('c6', 'ok', NULL, NULL, 70000),
				    ('c7', 'abc      ', NULL, NULL, 1), ('c8', '五个汉字啊', NULL, NULL, 1)`)
			f.WriteJob("tables: [{db: erp, table: orders, cutover: " + mode + ", masters: [{db: mdm, " +
				"table: customer, match: {code: code}, set: {name: name, tax: tax, kind: kind, n: n}}]}]")
			assert.Contains(t, f.MustRun("preview").Stdout(), "1 of 9 rows would change, and 7 would be rejected")
			f.MustRun("backfill")
			f.RequireExit(3, "cutover")
			f.erp.RequireRows("SELECT DISTINCT name FROM orders", "own")
			f.MustRun("cutover --accept-rejected", "stream --until-caught-up")
			f.erp.RequireRows("SELECT id, name FROM orders WHERE (name, tax, kind, n) <> ('own', 'own' || id, 'k', 0)",
				"8|五个汉字啊")
			assert.Equal(t, 2, strings.Count(f.MustRun("history").Stdout(), "\n"))
			reasons := f.listRejectedRows()
			require.Len(t, reasons, 7)
			expectedReasons := map[int]string{
				1: "too long",
				2: "check constraint",
				3: "unique constraint",
				4: "foreign key",
				5: "several rows",
				6: "out of range",
				7: "too long",
			}
			for key, expectedReason := range expectedReasons {
				assert.Contains(t, reasons[fmt.Sprint("live table ", key)], expectedReason)
			}
			f.RequireExit(3, "verify")

			f.mdm.Exec(`UPDATE customer SET name = 'ok', n = 1 WHERE code <> 'c5';
				DELETE FROM customer WHERE name = 'two'`)
			f.erp.Exec("DELETE FROM orders WHERE id = 9; INSERT INTO kind VALUES ('absent')")
			f.MustRun("verify")
			f.erp.RequireRows("SELECT count(*) FROM orders WHERE n = 1", "8")
		})
	}
}

func TestCutover_IsBlockedByUninsertableRow(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"CREATE UNIQUE INDEX ON orders (tax_no)", customerSchema)
	f.MustRun("backfill")
	f.erp.Exec("INSERT INTO orders VALUES (6, NULL, 'mine', 'T1')")
	assert.Contains(t, f.RequireExit(3, "cutover", "--accept-rejected").Stderr(), "with corrected or original values")
	f.mdm.Exec("UPDATE customer SET tax_no = 'T7' WHERE id = 1")
	f.MustRun("cutover")
	f.erp.RequireRows("SELECT tax_no FROM orders WHERE id IN (1, 6) ORDER BY id", "T7", "T1")
}

func TestExpressionError_RejectsOnlyItsRow(t *testing.T) {
	f := newFixture(t)
	f.WriteJob(strings.Replace(ordersPipeline, "tax_no: tax_no", "tax_no: (6 / length(name))::text", 1))
	f.MustRun("backfill")
	assert.Equal(t, map[string]string{"mirror 3": "division by zero (SQLSTATE 22012)"}, f.listRejectedRows())
	f.erp.RequireRows("SELECT tax_no FROM orders_new WHERE id <= 3 ORDER BY id", "2", "2", "NULL")
	f.mdm.Exec("UPDATE customer SET name = 'C' WHERE id = 3")
	f.MustRun("verify")
	f.erp.RequireRows("SELECT tax_no FROM orders_new WHERE id = 3", "6")
}

func TestUniqueValues_MoveWithoutFalseConflicts(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders ADD seat int UNIQUE;
		UPDATE orders SET seat = id;
		CREATE UNIQUE INDEX ON orders (tax_no)`, customerSchema)
	f.MustRun("backfill")
	// The two updates of each swap are more than one batch apart.
	f.erp.Exec("UPDATE orders SET seat = NULL WHERE id = 1")
	f.erp.Exec("INSERT INTO orders (seat) SELECT generate_series(100, 25000)")
	f.erp.Exec(`UPDATE orders SET seat = 1 WHERE id = 2;
		UPDATE orders SET seat = 2 WHERE id = 1;
		UPDATE orders SET seat = -seat WHERE id > 5;
		UPDATE orders SET seat = 25100 + seat WHERE id > 5`)
	f.mdm.Exec("UPDATE customer SET tax_no = CASE id WHEN 1 THEN 'T3' ELSE 'T1' END WHERE id IN (1, 3)")
	f.CatchUp()
	f.erp.RequireRows("SELECT id, tax_no, seat FROM orders_new WHERE id <= 3 ORDER BY 1", "1|T3|2", "2|own|1", "3|T1|3")
	assert.Empty(t, f.listRejectedRows())
	requireEqualTables(f.erp, "(SELECT id, seat FROM orders)", "(SELECT id, seat FROM orders_new)")
}

func TestAssignment_RejectsTruncatedValue(t *testing.T) {
	f := newCustomFixture(t, userTypes+`
		CREATE TABLE item (id int PRIMARY KEY, n name, c "char", b bit(3), v varbit(3), a varchar(2)[], d code, e mood);
		INSERT INTO item (id) SELECT generate_series(1, 8)`, `
		CREATE TABLE item (id int PRIMARY KEY, n text, c text, b varbit, v varbit, a text[], d text, e text);
		INSERT INTO item (id) SELECT generate_series(1, 7);
		INSERT INTO item VALUES (8, 'n', 'c', '101', '1', '{ab}', 'abcd', 'sad');
		UPDATE item SET n = CASE id WHEN 1 THEN repeat('n', 64) END, c = CASE id WHEN 2 THEN 'cc' END,
		    b = CASE id WHEN 3 THEN B'1010' END, v = CASE id WHEN 4 THEN B'1010' END,
		    a = CASE id WHEN 5 THEN ARRAY['abc'] END, d = CASE id WHEN 6 THEN 'abcde' END,
		    e = CASE id WHEN 7 THEN 'unknown' END WHERE id < 8`)
	f.WriteJob("tables: [{db: erp, table: item, masters: [{db: mdm, table: item, match: {id: id}, " +
		"set: {n: n, c: c, b: b, v: v, a: a, d: d, e: e}}]}]")
	f.MustRun("backfill")
	f.erp.RequireRows("SELECT q::text FROM item_new q WHERE num_nonnulls(n, c, b, v, a, d, e) > 0",
		"(8,n,c,101,1,{ab},abcd,sad)")
	reasons := f.listRejectedRows()
	for i, column := range strings.Fields("n c b v a d e") {
		assert.Contains(t, reasons[fmt.Sprint("new table ", i+1)], "column "+column+": ")
	}
}
