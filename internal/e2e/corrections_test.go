package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCorrections_NeverOverwriteConcurrentWrite(t *testing.T) {
	f := newIsolatedFixture(t)
	f.MustRun("backfill", "cutover")
	f.StartStream()
	app := f.erp.OpenSession(`BEGIN; UPDATE orders SET amount = 5 WHERE id = 1;
		UPDATE orders SET customer_id = 9, customer_name = 'mine' WHERE id = 2`)
	f.mdm.Exec("UPDATE customer SET name = 'new'")
	f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 3", "new")
	app.Exec("COMMIT")
	f.CatchUp()
	f.erp.RequireRows("SELECT customer_name, amount FROM orders WHERE id <= 2 ORDER BY id", "new|5", "mine|0")
}

func TestCorrections_NeverMakeApplicationDeadlockVictim(t *testing.T) {
	f := newIsolatedFixture(t, "deadlock_timeout = 200ms")
	f.erp.Exec(`CREATE TABLE tally AS SELECT 0 AS n;
		CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE tally SET n = n + 1;
		RETURN NEW; END $$;
		CREATE TRIGGER tally BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION tally()`)
	f.MustRun("backfill", "cutover")
	f.StartStream()
	app := f.erp.OpenSession("BEGIN; UPDATE tally SET n = 100")
	f.mdm.Exec("UPDATE customer SET name = 'new'")
	f.erp.WaitForRows("SELECT xact_rollback > 5 FROM pg_stat_database WHERE datname = current_database()", "true")
	app.Exec("UPDATE orders SET amount = 1; COMMIT")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*), sum(amount), (TABLE tally) FROM orders WHERE customer_name = 'new'", "3|3|108")
}

func TestCorrections_ConvergeWithTriggersAndRounding(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id int PRIMARY KEY, customer_id int, name text, price numeric(6, 1), seen text);
		INSERT INTO orders SELECT n, 1, 'x', 0 FROM generate_series(1, 4) n;
		CREATE FUNCTION before() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		    NEW.seen := current_setting('timezone');
		    IF NEW.id = 1 THEN NEW.name := NEW.name || clock_timestamp(); END IF;
		    RETURN CASE WHEN NEW.id <> 2 THEN NEW END; END $$;
		CREATE TRIGGER before BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION before();
		CREATE FUNCTION after() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		    UPDATE orders SET name = upper(name) WHERE id = 3 AND name <> upper(name); RETURN NULL;
		    EXCEPTION WHEN division_by_zero THEN RETURN NULL; END $$;
		CREATE TRIGGER after AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION after();
		CREATE TABLE noted (id int);
		CREATE RULE noted AS ON UPDATE TO orders WHERE OLD.id = 4 DO ALSO INSERT INTO noted VALUES (OLD.id)`,
		`CREATE TABLE customer (id int PRIMARY KEY, name text, price numeric);
			INSERT INTO customer VALUES (1, 'Ann', 1.2345)`)
	f.erp.Exec("ALTER DATABASE " + f.erp.Name + ` SET timezone = 'Asia/Shanghai';
		UPDATE orders SET name = 'X' WHERE id = 3;
		TRUNCATE noted`)
	f.WriteJob(strings.Replace(ordersPipeline, "customer_name: name, tax_no: tax_no",
		"name: name, price: price", 1) + inPlace)
	f.MustRun("backfill", "cutover", "stream --until-caught-up")
	versions := f.erp.QueryValue("SELECT xmin::text FROM orders ORDER BY id")
	f.CatchUp()
	f.CatchUp()
	assert.Equal(t, versions, f.erp.QueryValue("SELECT xmin::text FROM orders ORDER BY id"))
	f.erp.RequireRows("SELECT name, price, seen FROM orders WHERE id > 1 ORDER BY id",
		"x|0.0|NULL", "ANN|1.2|Asia/Shanghai", "Ann|1.2|Asia/Shanghai")
	f.erp.RequireRows("TABLE noted", "4")
	assert.Len(t, f.listRejectedRows(), 3)
}

func TestCorrections_DetectTriggerAddedWhileStreaming(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover")
	f.StartStream()
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
	f.erp.Exec(`CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		    UPDATE orders SET customer_name = upper(customer_name)
		    WHERE id = NEW.id AND customer_name <> upper(customer_name); RETURN NULL; END $$;
		CREATE TRIGGER shout AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION shout()`)
	f.mdm.Exec("UPDATE customer SET name = 'Amy' WHERE id = 1")
	f.erp.WaitForRows("SELECT new_value FROM "+f.formatStateTable("history")+" WHERE old_value = 'Al'", "AMY")
	f.CatchUp()
	assert.Contains(t, f.listRejectedRows()["live table 1"], "trigger")
}

func TestOriginMarker_CannotBeForgedByApplication(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover", "stream --until-caught-up")
	f.StartStream()
	for _, message := range []string{"", f.JobName} {
		f.erp.Exec("SELECT pg_logical_emit_message(true, 'onesource', '" + message +
			"'); UPDATE orders SET customer_name = 'typed' WHERE id = 1")
		f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "Ann")
	}
}

func TestCorrections_WaitForLaggingMirror(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover")
	mirror := f.erp.QueryValue(`SELECT tablename FROM pg_tables
		WHERE schemaname = 'onesource' AND tablename ~ '_m[0-9a-f]{10}$'`)
	blocker := f.erp.OpenSession("BEGIN; LOCK onesource." + mirror + " IN SHARE MODE")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.Exec("UPDATE orders SET customer_name = 'Al' WHERE id = 1")
	f.StartStream().WaitForLog("corrections wait until a mirror has caught up")
	blocker.Exec("COMMIT")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM "+f.formatStateTable("history")+" WHERE kind = 'correction'", "0")
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
}

func TestCorrections_UseShortTransactionsWithSlowTrigger(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`
		INSERT INTO orders (customer_id) SELECT 1 FROM generate_series(1, 400);
		CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.005); RETURN NEW; END $$;
		CREATE TRIGGER slow BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION slow()`, customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows("SELECT count(*) FROM orders WHERE customer_name = 'Ann'", "401")
	// At 5 ms per row, a 100 ms transaction holds at most 20 rows.
	f.erp.RequireRows(`SELECT max(row_count) <= 20
		FROM (SELECT count(*) FROM orders GROUP BY xmin::text) transactions (row_count)`, "true")
}
