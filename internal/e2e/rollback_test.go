package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRollback_RestoresOriginalsAfterRetype(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		const columns = `price numeric(6, 2), ratio real, code char(4), day date, at timestamp, count int,
			flag boolean, doc json, mood mood, moods mood[], label varchar(9)`
		const types = "CREATE TYPE mood AS ENUM ('sad', 'glad');"
		f := newCustomFixture(t,
			types+`CREATE TABLE orders (id numeric(4, 0) PRIMARY KEY, customer_id int, `+columns+`);
			INSERT INTO orders SELECT n, 1, 1.5, 0.1, 'a', '2020-01-01', '2020-01-01 08:00', 1, false,
			    '{"b": 1,  "a": 2}', 'sad', '{sad,glad}', '7'
			FROM generate_series(1, 3) n;
			CREATE TABLE expected AS TABLE orders`,
			types+`CREATE TABLE customer (id int PRIMARY KEY, `+columns+`);
			INSERT INTO customer VALUES (1, 2.25, 0.7, 'b', '2021-01-01', '2021-01-01 09:00', 2, true, '{"z":1, "y":2}',
			    'glad', '{glad}', '8')`)
		f.erp.Exec("ALTER DATABASE " + f.erp.Name + " SET timezone = 'Asia/Shanghai'")
		const set = "price: price, ratio: ratio, code: code, day: day, at: at, count: count, flag: flag, doc: doc, " +
			"mood: mood, moods: moods, label: label"
		f.WriteJob(strings.Replace(ordersPipeline, "customer_name: name, tax_no: tax_no", set, 1) + withMode(mode))
		f.MustRun("backfill", "cutover")
		recorded := f.MustRun("history --key 1").Stdout()

		app := f.erp.OpenSession("SET timezone = 'Asia/Shanghai'; ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
		for _, table := range []string{"orders", "expected"} {
			app.Exec("ALTER TABLE " + table + ` ALTER id TYPE numeric(6, 1), ALTER price TYPE numeric(10, 4),
				ALTER ratio TYPE float8, ALTER code TYPE text, ALTER day TYPE timestamp, ALTER at TYPE timestamptz,
				ALTER count TYPE numeric(9, 2), ALTER flag TYPE int USING flag::int, ALTER doc TYPE jsonb,
				    ALTER label TYPE int USING label::int;
				UPDATE ` + table + " SET price = 9, customer_id = NULL WHERE id = 2")
		}
		f.WriteJob(strings.Replace(ordersPipeline, "customer_name: name, tax_no: tax_no", "price: price",
			1) + withMode(mode))
		f.MustRun("backfill")
		assert.Equal(t, recorded, strings.ReplaceAll(f.MustRun("history --key 1").Stdout(), "  1.0  ", "  1  "))
		f.MustRun("rollback")
		app.RequireRows("SELECT orders::text FROM orders ORDER BY id",
			app.QueryRows("SELECT expected::text FROM expected ORDER BY id")...)
	})
}

func TestRollback_ListsOriginalsThatCannotBeRestored(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.WriteJob(strings.Replace(ordersPipeline, "tax_no: tax_no", "amount: id", 1) + withMode(mode))
		f.MustRun("backfill", "cutover")
		f.erp.Exec("DELETE FROM orders WHERE id > 3; ALTER TABLE orders ALTER customer_name TYPE varchar(3)")
		f.RequireExit(3, "rollback")
		assert.Contains(t, fmt.Sprint(f.listRejectedRows()),
			"the original value 'stale' does not fit character varying(3)")
		f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Ann")
		f.erp.Exec("ALTER TABLE orders ALTER customer_name TYPE varchar(20)")
		f.MustRun("rollback")
		f.erp.RequireRows(selectOwnedValues("orders"), originalRows[:3]...)

		f.MustRun("cutover")
		f.mdm.Exec("DELETE FROM customer")
		f.erp.Exec("ALTER TABLE orders ALTER amount TYPE numeric(9, 2) USING amount / 100.0")
		f.RequireExit(3, "rollback")
		assert.Contains(t, fmt.Sprint(f.listRejectedRows()), "amount was retyped with an expression")
		f.MustRun("rollback --accept-rejected")
		f.erp.RequireRows("SELECT amount FROM orders ORDER BY id", "0.01", "0.02", "0.03")
	})
}

func TestRollback_RestoresOriginalsAfterColumnRenames(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		// The dropped first column makes attribute numbers differ from column positions.
		addDroppedColumn := strings.NewReplacer(
			"(id", "(gone int, id",
			"CREATE INDEX", "ALTER TABLE orders DROP gone; CREATE INDEX",
		)
		f := newCustomFixture(t, addDroppedColumn.Replace(ordersSchema), customerSchema)
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill", "cutover")
		// The two owned columns exchange their names.
		for _, table := range []string{"orders", "orders_old"} {
			f.erp.Exec(strings.ReplaceAll(`ALTER TABLE IF EXISTS $ RENAME id TO number;
				ALTER TABLE IF EXISTS $ RENAME tax_no TO buyer;
				ALTER TABLE IF EXISTS $ RENAME customer_name TO tax_no;
				ALTER TABLE IF EXISTS $ RENAME buyer TO customer_name`, "$", table))
		}
		f.WriteJob(strings.Replace(ordersPipeline, "customer_name: name, tax_no: tax_no",
			"tax_no: name, customer_name: tax_no", 1) + withMode(mode))
		f.MustRun("backfill")
		assert.Contains(t, f.MustRun("history --key 1").Stdout(), `tax_no: "stale" -> "Ann"`)
		f.MustRun("rollback")
		f.erp.RequireRows("SELECT number, tax_no, customer_name FROM orders ORDER BY 1", originalRows...)
	})
}

// reuseAndChangeKeys reuses and changes keys of the table $. After a rollback, its rows must be afterKeyChanges.
const reuseAndChangeKeys = `
	BEGIN;
	DELETE FROM $ WHERE id = 1; INSERT INTO $ VALUES (1, 1, 'Ann', 'T1');
	UPDATE $ SET id = 7 WHERE id = 2; UPDATE $ SET id = 2 WHERE id = 3;
	SAVEPOINT undone; UPDATE $ SET id = 9 WHERE id = 2; ROLLBACK TO undone;
	COMMIT;
	UPDATE $ SET id = 8 WHERE id = 7; INSERT INTO $ VALUES (3, 3, '', 'T3'); UPDATE $ SET amount = 1`

var afterKeyChanges = []string{"1|Ann|T1", "2|old|NULL", "3||T3", "4|orphan|NULL", "5|walk-in|NULL", "8|NULL|own"}

func TestRollback_FollowsKeyChangesAndReusedKeys(t *testing.T) {
	forEachMode(t, cutoverModes, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill", "cutover")
		f.erp.Exec(strings.ReplaceAll(reuseAndChangeKeys, "$", getLiveTableName(mode)))
		f.CatchUp()
		for _, key := range []string{"2", "8"} {
			assert.Contains(t, f.MustRun("history --key "+key).Stdout(), "客户乙")
		}
		f.MustRun("rollback")
		f.erp.RequireRows(selectOwnedValues("orders"), afterKeyChanges...)
	})
}

func TestRollback_FollowsUnreadKeyChangesAcrossMigrations(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.WriteJob(ordersPipeline + withMode(mode))
		alterBoth := func(clause string) {
			f.erp.Exec("ALTER TABLE orders " + clause + "; ALTER TABLE IF EXISTS orders_old " + clause)
		}
		f.erp.Exec("ALTER TABLE orders ALTER id DROP IDENTITY")
		f.MustRun("backfill", "cutover")
		f.erp.Exec("ALTER TABLE orders ADD wider text; UPDATE orders SET wider = tax_no")
		f.CatchUp()
		f.erp.Exec(strings.ReplaceAll(reuseAndChangeKeys, "$", "orders") + "; UPDATE orders SET wider = tax_no")
		alterBoth("DROP tax_no")
		alterBoth("RENAME wider TO tax_no")
		alterBoth("RENAME id TO number")
		alterBoth("ALTER number TYPE numeric(9, 2)")
		f.MustRun("rollback")
		f.erp.RequireRows("SELECT number::int, customer_name, tax_no FROM orders ORDER BY 1", afterKeyChanges...)

		f.MustRun("cutover")
		f.erp.Exec("ALTER TABLE orders ALTER number TYPE text USING 'N-' || number")
		assert.Contains(t, f.RequireExit(3, "rollback").Stderr(),
			"key column number of orders was dropped or recomputed")
	})
}

func TestRollback_FollowsARedefinedKey(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newCustomFixture(t, ordersSchema+`CREATE TYPE tax AS ENUM ('x', 'own', 'T1', 'T3');
			ALTER TABLE orders ALTER tax_no TYPE tax USING tax_no::tax`, customerSchema)
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill", "cutover")
		f.erp.Exec(`DELETE FROM orders WHERE id = 3; INSERT INTO orders VALUES (3, 3, '', 'T3');
			ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, amount);
			UPDATE orders SET amount = 7 WHERE id = 2;
			ALTER TYPE tax RENAME VALUE 'x' TO 'y'; ALTER TABLE orders ALTER tax_no TYPE text`)
		f.CatchUp()
		f.erp.Exec("ALTER TABLE orders ADD serial_no serial, DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (serial_no)")
		f.MustRun("rollback")
		f.erp.RequireRows(selectOwnedValues("orders"),
			"1|stale|y", "2|NULL|own", "3||T3", "4|orphan|NULL", "5|walk-in|NULL")
	})
}

func TestRollback_RefusesOriginalsThatBreakALaterConstraint(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newFixture(t)
		f.WriteJob(ordersPipeline + withMode(mode))
		f.MustRun("backfill", "cutover")
		f.erp.Exec(`ALTER TABLE orders ALTER customer_name SET NOT NULL;
			CREATE TABLE tax (tax_no text PRIMARY KEY); INSERT INTO tax VALUES ('T1'), ('T3'), ('own');
			ALTER TABLE orders ADD FOREIGN KEY (tax_no) REFERENCES tax`)
		f.RequireExit(3, "rollback")
		reasons := fmt.Sprint(f.listRejectedRows())
		assert.Contains(t, reasons, "the original NULL breaks NOT NULL")
		assert.Contains(t, reasons, "foreign key orders_tax_no_fkey")
		f.MustRun("rollback --accept-rejected")
		f.erp.RequireRows(selectOwnedValues("orders"), slices.Concat(correctedRows[:2], originalRows[2:])...)
		f.erp.RequireRows("SELECT convalidated FROM pg_constraint WHERE contype = 'f'", "true")
	})
}

func TestRollback_SkipsReplacedTable(t *testing.T) {
	f := newFixture(t)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.erp.Exec(`ALTER TABLE orders RENAME TO last_year; CREATE TABLE orders (LIKE last_year INCLUDING ALL);
		INSERT INTO orders VALUES (1, 1, 'Ann', 'T1')`)
	assert.Contains(t, f.RequireExit(3, "rollback").Stderr(), "table orders was replaced")
	f.MustRun("rollback --accept-rejected")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows[0])
}

func TestRollback_ReportsRequiredSchemaOfOldTable(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover")
	f.erp.Exec("CREATE SCHEMA archive; ALTER TABLE orders SET SCHEMA archive")
	f.WriteJob(strings.Replace(ordersPipeline, "orders", "archive.orders", 1))
	const statement = "ALTER TABLE public.orders_old SET SCHEMA archive;"
	assert.Contains(t, f.RequireExit(1, "backfill").Stderr(), statement)
	f.erp.Exec(statement)
	f.MustRun("rollback")
	f.erp.RequireRows(selectOwnedValues("archive.orders"), originalRows...)
}

func TestRollback_FollowsKeyChangesUnderTheSyncTrigger(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover")
	snapshot := f.erp.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	rollback := f.StartCommand("rollback").WaitForLog("table swap")
	f.erp.Exec(strings.ReplaceAll(reuseAndChangeKeys, "$", "orders"))
	snapshot.Exec("COMMIT")
	rollback.RequireExit(0)
	f.erp.RequireRows(selectOwnedValues("orders"), afterKeyChanges...)
}

func TestRollback_FollowsKeyChangesWhileThePipelineIsStopped(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover")
	stream := f.StartStream()
	f.mdm.Exec("ALTER TABLE customer RENAME name TO full_name")
	stream.WaitForLog("pipeline is stopped")
	f.erp.Exec(strings.ReplaceAll(reuseAndChangeKeys, "$", "orders"))
	written := f.erp.QueryValue("SELECT pg_current_wal_lsn()")
	f.erp.Exec("INSERT INTO orders (id) VALUES (404); DELETE FROM orders WHERE id = 404")
	f.erp.WaitForRows("SELECT confirmed_flush_lsn >= '"+written+`' FROM pg_replication_slots
		WHERE database = current_database()`, "true")
	f.mdm.Exec("ALTER TABLE customer RENAME full_name TO name")
	f.MustRun("rollback")
	f.erp.RequireRows(selectOwnedValues("orders"), afterKeyChanges...)
}

func TestRollback_FollowsPartitionMovesTruncationAndANewKey(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id int, region text NOT NULL, customer_id int, customer_name text, tax_no text,
		    code text NOT NULL, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
		CREATE TABLE north PARTITION OF orders FOR VALUES IN ('n,\');
		CREATE TABLE south PARTITION OF orders FOR VALUES IN ('s');
		CREATE TABLE west PARTITION OF orders FOR VALUES IN ('w');
		INSERT INTO orders VALUES (1, 's', 1, 'one', NULL, 'a'), (2, 'w', 1, 'two', NULL, 'b'),
		    (3, 's', 1, 'three', NULL, 'c')`, customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	f.erp.Exec(`UPDATE orders SET region = 'n,\' WHERE id = 1;
		TRUNCATE west;
		INSERT INTO orders VALUES (2, 'w', 1, 'Ann', 'T1', 'b')`)
	f.CatchUp()
	f.erp.Exec("ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (region, code)")
	f.MustRun("rollback")
	f.erp.RequireRows(selectOwnedValues("orders"), "1|one|NULL", "2|Ann|T1", "3|three|NULL")
}

func TestRollback_KeepsApplicationWritesAndRevertsCorrections(t *testing.T) {
	t.Parallel()
	for _, mode := range selectVariants(t, cutoverModes...) {
		t.Run(mode, func(t *testing.T) {
			f := newFixture(t)
			staging := f.addStaging()
			f.WriteJob(ordersPipeline + withStaging + withMode(mode))
			live := getLiveTableName(mode)
			f.MustRun("backfill", "rollback")
			f.RequireExit(2, "finish")
			f.MustRun("cutover")
			f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1; DELETE FROM customer WHERE id = 3")
			f.CatchUp()
			f.erp.Exec(strings.ReplaceAll(`UPDATE $ SET customer_name = 'typed' WHERE id IN (2, 3);
				DELETE FROM $ WHERE id = 5;
				INSERT INTO $ VALUES (6, 1, NULL, 'y')`, "$", live))
			f.CatchUp()
			f.MustRun("rollback", "rollback")
			f.erp.RequireRows(selectOwnedValues("orders"),
				"1|stale|x", "2|typed|own", "3|typed|NULL", "4|orphan|NULL", "6|NULL|y")

			f.mdm.Exec("UPDATE customer SET name = 'Amy' WHERE id = 1")
			f.MustRun("verify")
			f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "stale")
			recorrectedRows := []string{"1|Amy|T1", "2|客户乙|own", "3|typed|NULL", "4|orphan|NULL", "6|Amy|T1"}
			staging.RequireRows(selectOwnedValues("orders_c"), recorrectedRows...)
			f.MustRun("cutover", "finish")
			f.erp.RequireRows(selectOwnedValues(live), recorrectedRows...)
			assert.Contains(t, f.RequireExit(2, "rollback").Stderr(), "window of orders is closed")
			f.MustRun("finish --drop-old", "verify", "history")
			f.erp.RequireRows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", live)
		})
	}
}
