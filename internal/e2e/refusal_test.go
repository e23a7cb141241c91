package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// refusingTrigger refuses each order from 100 up, after a delay, with an SQLSTATE that depends on its id.
const refusingTrigger = `
	INSERT INTO orders SELECT n, 1, 'Ann', 'T1' FROM generate_series(100, 699) n;
	CREATE TABLE settings AS SELECT 0.1 AS delay;
	CREATE SEQUENCE attempts;
	CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	    PERFORM nextval('attempts'), pg_sleep(delay) FROM settings WHERE delay > 0;
	    RAISE 'the order is frozen' USING ERRCODE =
	        (ARRAY['P0001', 'ZZ001', '42501', '40001', '55P03', '57014', '08006', 'XX000'])[NEW.id % 8 + 1];
	END $$;
	CREATE TRIGGER refuse BEFORE UPDATE ON orders FOR EACH ROW WHEN (NEW.id >= 100) EXECUTE FUNCTION refuse()`

func TestRefusedCorrections_DoNotDelayOtherChanges(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+refusingTrigger, customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	const isUnfinished = "SELECT last_value < 300 FROM attempts"
	const selectName = "SELECT customer_name FROM orders WHERE id = 2"

	// The small change is in the transaction of the large one, and then follows it.
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id <= 2")
	stream := f.StartStream()
	f.erp.WaitForRows(selectName, "Al")
	f.mdm.Exec("UPDATE customer SET name = 'Bo' WHERE id = 2")
	f.erp.WaitForRows(selectName, "Bo")
	f.erp.RequireRows(isUnfinished, "true")

	f.erp.Exec("UPDATE settings SET delay = 0")
	f.erp.WaitForRows("SELECT count(*) FROM "+f.formatStateTable("rejects"), "600")
	stream.Stop()
	reasons := f.listRejectedRows()
	const involved = ` (mdm.customer row 1 has "Al" for customer_name)`
	assert.Equal(t, "the order is frozen (SQLSTATE 55P03)"+involved, reasons["live table 100"])
	assert.Equal(t, "the order is frozen (SQLSTATE ZZ001)"+involved, reasons["live table 105"])

	// A new stream retries the rejected rows.
	f.erp.Exec("UPDATE settings SET delay = 0.1; ALTER SEQUENCE attempts RESTART")
	f.StartStream()
	f.erp.WaitForRows("SELECT last_value > 2 FROM attempts", "true")
	f.mdm.Exec("UPDATE customer SET name = 'Cy' WHERE id = 2")
	f.erp.WaitForRows(selectName, "Cy")
	f.erp.RequireRows(isUnfinished, "true")
	f.erp.RequireRows("SELECT count(*) FROM "+f.formatStateTable("rejects"), "600")

	f.erp.Exec("DROP TRIGGER refuse ON orders")
	f.erp.WaitForRows("SELECT count(*) FROM orders WHERE customer_name = 'Al'", "601")
	f.erp.WaitForRows("SELECT count(*) FROM "+f.formatStateTable("rejects"), "0")
}

func TestUniqueValues_AreSwappedAmongManyConflicts(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newCustomFixture(t, `
			CREATE TABLE orders (id int PRIMARY KEY, customer_id int, customer_name text,
			    tax_no text UNIQUE DEFERRABLE);
			INSERT INTO orders SELECT n, n, NULL, 'T' || n FROM generate_series(1, 100) n;
			CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			    PERFORM pg_sleep(0.003); RETURN NEW; END $$;
			CREATE TRIGGER delay BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION delay()`, `
			CREATE TABLE customer (id int PRIMARY KEY, name text, tax_no text);
			INSERT INTO customer SELECT n, NULL, 'T' || n FROM generate_series(1, 100) n`)
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill")
		table := "orders_new"
		if mode == "in_place" {
			f.MustRun("cutover")
			table = "orders"
		}
		f.mdm.Exec("UPDATE customer SET tax_no = CASE id WHEN 1 THEN 'T100' WHEN 100 THEN 'T1' ELSE 'T2' END")
		f.CatchUp()
		f.erp.RequireRows("SELECT id, tax_no FROM "+table+" WHERE tax_no <> 'T' || id ORDER BY id", "1|T100", "100|T1")
		f.erp.RequireRows("SELECT count(*) FROM "+table, "100")
		assert.Len(t, f.listRejectedRows(), 97)
	})
}

// refusingStagingTriggers refuses to store the orders from 100 up, each with another kind of signal, and to delete
// order 5.
const refusingStagingTriggers = `
	CREATE TABLE settings AS SELECT 0.1 AS delay;
	CREATE TRIGGER refuse_insert BEFORE INSERT ON orders_c FOR EACH ROW IF NEW.id >= 100 THEN
	    DO sleep((SELECT delay FROM settings));
	    CASE NEW.id % 3
	        WHEN 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'frozen', MYSQL_ERRNO = 1213;
	        WHEN 1 THEN SIGNAL SQLSTATE '42000' SET MESSAGE_TEXT = 'frozen';
	        ELSE SIGNAL SQLSTATE 'HY000' SET MESSAGE_TEXT = 'frozen', MYSQL_ERRNO = 31001;
	    END CASE;
	END IF;
	CREATE TRIGGER refuse_delete BEFORE DELETE ON orders_c FOR EACH ROW IF OLD.id = 5 THEN
	    SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'pinned';
	END IF`

func TestStagingTrigger_RejectsOnlyItsRowsAndDeleteIsRetried(t *testing.T) {
	t.Parallel()
	urlGetters := map[string]func(testenv.TestingT) string{
		"MariaDB": testenv.GetMariaDBURL,
		"MySQL":   testenv.GetMySQLURL,
	}
	for name, getURL := range selectNamedVariants(t, urlGetters) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			staging := f.AddDatabase("staging", testenv.NewDB(t, getURL(t), ""))
			f.WriteJob(ordersPipeline + withStaging)
			f.MustRun("backfill")
			staging.Exec(refusingStagingTriggers)
			f.StartStream()
			countRejected := "SELECT count(*) %s FROM " + f.formatStateTable("rejects")

			f.erp.Exec("INSERT INTO orders (id) SELECT generate_series(100, 199); DELETE FROM orders WHERE id = 5")
			f.erp.WaitForRows(fmt.Sprintf(countRejected, "> 0"), "true")
			f.erp.Exec("UPDATE orders SET amount = 7 WHERE id = 2")
			staging.WaitForRows("SELECT amount FROM orders_c WHERE id = 2", "7")
			f.erp.RequireRows(fmt.Sprintf(countRejected, "< 90"), "true")

			staging.Exec("UPDATE settings SET delay = 0")
			f.erp.WaitForRows(fmt.Sprintf(countRejected, ""), "101")
			reasons := f.listRejectedRows()
			assert.Contains(t, reasons["staging 5"], "cannot be deleted: pinned")
			assert.Equal(t, "frozen (error 31001, SQLSTATE HY000)", reasons["staging 101"])

			staging.Exec("DROP TRIGGER refuse_insert; DROP TRIGGER refuse_delete")
			staging.WaitForRows("SELECT count(*), sum(id = 5) FROM orders_c", "104|0")
			f.erp.WaitForRows(fmt.Sprintf(countRejected, ""), "0")
		})
	}
}
