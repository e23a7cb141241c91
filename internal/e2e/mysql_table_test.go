package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

const mysqlOrdersSchema = `
	CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, customer_name varchar(20), tax_no varchar(8),
	    amount integer NOT NULL DEFAULT 0, INDEX (customer_id),
	    updated_at timestamp NOT NULL DEFAULT '2001-02-03 04:05:06' ON UPDATE CURRENT_TIMESTAMP) CHARSET utf8mb4;
	INSERT INTO orders (id, customer_id, customer_name, tax_no) VALUES (1, 1, 'stale', 'x'), (2, 2, NULL, 'own'),
	    (3, 3, 'old', NULL), (4, 9, 'orphan', NULL), (5, NULL, 'walk-in', NULL);`

// newMySQLTableFixture is newFixture with the business database on a MySQL or MariaDB server. extraSQL runs there.
func newMySQLTableFixture(t *testing.T, server, extraSQL string) *fixture {
	t.Helper()
	return newFixtureOn(t, server, mysqlOrdersSchema+extraSQL, testenv.GetMasterURL(t), customerSchema)
}

// listReplacedValues returns one line for each history record.
func (f *fixture) listReplacedValues() []string {
	f.T.Helper()
	query := "SELECT row_key, column_name, old_value, new_value, kind, reason, master_key FROM " +
		f.formatStateTable("history") + " ORDER BY changed_at, row_key, column_name"
	return f.erp.QueryRows(query)
}

func TestMySQLTable_IsCorrectedAndRestored(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, "")
		staging := f.addStaging()
		f.WriteJob(ordersPipeline + withStaging)
		f.MustRun("check", "preview", "backfill", "verify", "cutover --dry-run")
		f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
		staging.RequireRows(selectOwnedValues("orders_c"), correctedRows...)

		f.MustRun("cutover", "verify")
		f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
		f.erp.RequireRows("SELECT DISTINCT year(updated_at) FROM orders", "2001")
		cutoverRecords := []string{
			"1|customer_name|stale|Ann|correction|cutover|1",
			"1|tax_no|x|T1|correction|cutover|1",
			"2|customer_name|NULL|客户乙|correction|cutover|2",
			"3|customer_name|old||correction|cutover|3",
			"3|tax_no|NULL|T3|correction|cutover|3",
		}
		assert.Equal(t, cutoverRecords, f.listReplacedValues())

		// Both values equal the former ones in the column's collation.
		stream := f.StartStream()
		const selectName = "SELECT customer_name FROM orders WHERE id = 1"
		f.mdm.Exec("UPDATE customer SET name = 'ANN' WHERE id = 1")
		f.erp.WaitForRows(selectName, "ANN")
		f.erp.Exec("UPDATE orders SET customer_name = 'ANN ', amount = 7 WHERE id = 1")
		f.erp.WaitForRows(selectName, "ANN")
		staging.WaitForRows("SELECT customer_name, amount FROM orders_c WHERE id = 1", "ANN|7")
		assert.Equal(t, []string{
			"1|customer_name|Ann|ANN|correction|master_change|1",
			"1|customer_name|ANN |ANN|correction|application_write|1",
		}, f.listReplacedValues()[len(cutoverRecords):])
		assert.Contains(t, f.RequireExit(0, "history", "--key", "3").Stdout(), "T3")

		// Row 2 gets another key, and the key of row 3 is reused by a row that happens to have its corrected values.
		f.erp.Exec(`UPDATE orders SET id = 20 WHERE id = 2; DELETE FROM orders WHERE id = 3;
			INSERT INTO orders (id, customer_id, customer_name, tax_no) VALUES (3, 3, '', 'T3')`)
		f.MustRun("rollback --dry-run", "rollback")
		stream.Stop()
		f.erp.RequireRows(selectOwnedValues("orders"),
			"1|ANN |x", "3||T3", "4|orphan|NULL", "5|walk-in|NULL", "20|NULL|own")
		f.MustRun("status", "teardown --drop-history")
		f.erp.RequireRows("SELECT count(*) FROM information_schema.tables WHERE table_name LIKE '"+f.JobName+"%'", "0")
	})
}

func TestMySQLTable_RejectsRowsThatTheServerRefusesOrAlters(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, `
			ALTER TABLE orders ADD UNIQUE (tax_no), ADD CHECK (customer_name <> 'banned');
			CREATE TRIGGER shorten BEFORE UPDATE ON orders FOR EACH ROW
			    SET NEW.customer_name = replace(NEW.customer_name, ' Ltd', '');`)
		f.MustRun("backfill", "cutover")
		f.mdm.Exec(`UPDATE customer SET name = 'Ann Ltd' WHERE id = 1; UPDATE customer SET name = 'banned' WHERE id = 2;
			UPDATE customer SET tax_no = 'own' WHERE id = 3; INSERT INTO customer VALUES (9, repeat('x', 21))`)
		f.CatchUp()
		f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
		rejected := f.listRejectedRows()
		assert.Contains(t, rejected["live table 1"], `would store "Ann" instead`)
		assert.Contains(t, rejected["live table 2"], `mdm.customer row 2 has "banned" for customer_name`)
		assert.Contains(t, rejected["live table 3"], "Duplicate entry")
		assert.Contains(t, rejected["live table 4"], "too long for varchar(20)")

		f.erp.Exec("ALTER TABLE orders MODIFY customer_name varchar(30); DELETE FROM orders WHERE id = 2")
		f.CatchUp()
		f.erp.RequireRows(selectOwnedValues("orders"),
			"1|Ann|T1", "3||own", "4|"+strings.Repeat("x", 21)+"|NULL", "5|walk-in|NULL")
	})
}

// In each case the application holds a lock that the correction needs, and then asks for the corrected row. It has
// done less than a batch, so InnoDB would roll it back if the correction were waiting.
func TestMySQLTable_NeverMakesApplicationDeadlockVictim(t *testing.T) {
	tests := map[string]struct{ schema, lock string }{
		"row": {lock: "SELECT * FROM orders WHERE id = 150 FOR UPDATE"},
		"gap": {
			schema: "CREATE INDEX by_name ON orders (customer_name);",
			lock:   "SELECT * FROM orders FORCE INDEX (by_name) WHERE customer_name = 'zz' FOR UPDATE",
		},
		"trigger": {
			schema: `CREATE TABLE total (id integer PRIMARY KEY, n integer); INSERT INTO total VALUES (1, 0);
				CREATE TRIGGER count_renames AFTER UPDATE ON orders FOR EACH ROW
				    UPDATE total SET n = n + 1 WHERE id = 1 AND NEW.id = 150;`,
			lock: "UPDATE total SET n = n + 1 WHERE id = 1",
		},
	}
	forEachMySQL(t, func(t *testing.T, server string) {
		for name, test := range selectNamedVariants(t, tests) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := newMySQLTableFixture(t, server, test.schema+`
					INSERT INTO orders (id, customer_id, customer_name, tax_no)
					WITH RECURSIVE n (id) AS (SELECT 101 UNION ALL SELECT id + 1 FROM n WHERE id < 160)
					SELECT id, 1, 'Ann', 'T1' FROM n`)
				f.MustRun("backfill", "cutover")
				stream := f.StartStream()
				application := f.erp.OpenSession("BEGIN; " + test.lock)
				f.mdm.Exec("UPDATE customer SET name = 'zz' WHERE id = 1; UPDATE customer SET name = 'Bo' WHERE id = 2")
				f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 2", "Bo")
				application.Exec("UPDATE orders SET amount = amount + 1 WHERE id IN (149, 150)")
				application.Exec("COMMIT")
				const sumRows = "SELECT customer_name, count(*), sum(amount) FROM orders WHERE customer_id = 1"
				f.erp.WaitForRows(sumRows+" GROUP BY 1", "zz|61|2")
				assert.NotContains(t, stream.Stderr(), "operation failed")
			})
		}
	})
}

func TestMySQLTable_MatchesInTheColumnsCollation(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newFixtureOn(t, server, `
			CREATE TABLE orders (region char(2), number integer, code varchar(10) COLLATE utf8mb4_general_ci,
			    legacy_id varchar(30), name varchar(10) CHARSET latin1, city text, grade integer,
			    PRIMARY KEY (region, number), INDEX (code)) CHARSET utf8mb4;
			INSERT INTO orders VALUES ('a', 1, 'AB', ' 007', '', '', 0), ('a', 2, 'dup', '7a', '', '', 0),
			    ('b', 1, ' cd', '9007199254740993', '', '', 0), ('b', 2, 'zh', '9007199254740992', '', '', 0),
			    ('c', 1, NULL, NULL, '', '', 0);`,
			testenv.GetMasterURL(t), `
			CREATE TABLE customer (id bigint PRIMARY KEY, code text, name text, city_code text, grade integer);
			CREATE TABLE city (code text PRIMARY KEY, name text);
			INSERT INTO customer VALUES (7, 'ab', 'Zoë', 'P', 1), (8, 'dup', 'x', 'P', 2), (9, 'DUP', 'y', 'P', 3),
			    (9007199254740993, 'cd', 'Cy', 'p', 4), (11, 'zh', '乙', 'P', 5);
			INSERT INTO city VALUES ('P', 'Paris'), ('p', 'Porto');`)
		const pipeline = `tables:
  - db: erp
    table: orders
    masters:
      - {db: mdm, table: customer, match: {legacy_id: id}, set: {grade: grade}}
      - db: mdm
        table: customer
        match: {code: code}
        set: {name: name}
        masters: [{table: city, match: {city_code: code}, set: {city: name}}]
`
		const selectRows = "SELECT name, city, grade FROM orders ORDER BY region, number"
		f.WriteJob("approval: {max_rows: 1}\n" + pipeline)
		unmatched := f.RequireExit(3, "unmatched").Stdout()
		assert.Contains(t, unmatched, "7a")
		assert.Contains(t, unmatched, `match: {"trim(code)": code}`)
		f.RequireExit(0, "preview", "--report", "review.html")
		assert.Contains(t, f.ReadFile("review.html"), "Zoë")
		f.MustRun("backfill")
		f.RequireExit(3, "cutover")
		f.MustRun("cutover --accept-rejected")
		f.erp.RequireRows(selectRows, "Zoë|Paris|1", "||0", "||4", "||0", "||0")
		rejected := f.listRejectedRows()
		assert.Contains(t, rejected["live table a,2"], "several rows of mdm.customer match (keys 8; 9)")
		assert.Contains(t, rejected["live table b,2"], "a character that latin1 lacks")

		f.WriteJob("approval: {max_rows: 1}\n" + strings.Replace(pipeline, "{code: code}", `{"trim(code)": code}`, 1))
		assert.Contains(t, f.RequireExit(2, "backfill").CombinedOutput(), "1 row")
		f.MustRun("backfill --accept-changes")
		f.mdm.Exec("UPDATE city SET name = upper(name)")
		f.CatchUp()
		f.erp.RequireRows(selectRows, "Zoë|Paris|1", "||0", "Cy|Porto|4", "||0", "||0")
		f.MustRun("approve --all")
		f.erp.RequireRows(selectRows, "Zoë|PARIS|1", "||0", "Cy|PORTO|4", "||0", "||0")

		f.mdm.Exec("DELETE FROM city WHERE code = 'p'")
		f.MustRun("undo --since 1h --dry-run", "undo --since 1h")
		f.erp.RequireRows(selectRows, "Zoë|PARIS|1", "||0", "Cy||4", "||0", "||0")
	})
}

func TestMySQLTable_RollsBackAfterColumnIsRenamedAndRetyped(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, "")
		f.MustRun("backfill", "cutover")
		f.erp.Exec("ALTER TABLE orders CHANGE customer_name buyer text")
		f.WriteJob(strings.Replace(ordersPipeline, "customer_name", "buyer", 1))
		f.MustRun("backfill", "rollback")
		f.erp.RequireRows("SELECT id, buyer, tax_no FROM orders ORDER BY id", originalRows...)
	})
}

func TestMySQLTable_RefusesMyISAMAndColumnOfAnotherJob(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, "ALTER TABLE orders ENGINE = MyISAM")
		assert.Contains(t, f.RequireExit(2, "backfill").CombinedOutput(), "has the storage engine MyISAM")
		f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp, "mdm": f.mdm})
		f.MustRun("backfill")
		f.JobName += "b"
		f.WriteJob(ordersPipeline)
		assert.Contains(t, f.RequireExit(2, "backfill").CombinedOutput(), "column tax_no of table orders is set by job")
	})
}

func TestMySQLTable_PolledRowThatChangesBackMissesNoMasterChange(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, "INSERT INTO orders (id, customer_id) VALUES (6, 1)")
		f.Databases["erp"] = formatPolled(f.erp.URL, "1h")
		f.WriteJob(ordersPipeline)
		f.MustRun("backfill", "cutover")
		f.StartStream()
		f.CatchUp()
		f.CatchUp()

		const moveOrder = "UPDATE orders SET customer_id = ?, updated_at = updated_at WHERE id = 1"
		f.erp.Exec(moveOrder, 9)
		f.mdm.Exec("UPDATE customer SET name = 'Anne' WHERE id = 1")
		f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 6", "Anne")
		f.erp.Exec(moveOrder, 1)
		f.CatchUp()
		f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Anne")
	})
}

// The transaction is large enough for the reader to skip it, which would leave the rows with the first customer's name.
func TestMySQLTable_CorrectsAgainAfterTriggerChangesMatchColumn(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, `
			INSERT INTO orders (id, customer_id)
			WITH RECURSIVE n (id) AS (SELECT 101 UNION ALL SELECT id + 1 FROM n WHERE id < 160) SELECT id, 1 FROM n;
			CREATE TRIGGER reassign BEFORE UPDATE ON orders FOR EACH ROW
			    SET NEW.customer_id = IF(NEW.id > 100, 2, NEW.customer_id);`)
		f.MustRun("backfill", "cutover")
		f.CatchUp()
		f.erp.RequireRows("SELECT customer_name, count(*) FROM orders WHERE id > 100 GROUP BY 1", "客户乙|60")
	})
}

func TestMySQLTable_NeedsOneEntryForDatabasesOfOneServer(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, "")
		crm := f.AddDatabase("crm", testenv.NewDB(t, server, mysqlOrdersSchema))
		f.WriteJob(ordersPipeline + strings.Replace(formatExtraPipeline("orders"), "db: erp", "db: crm", 1))
		for _, command := range []string{"check", "backfill"} {
			assert.Contains(t, f.RequireExit(2, command).Stderr(), "business database crm is on the same server")
		}
		f.WriteJob(ordersPipeline + formatExtraPipeline(crm.Name+".orders"))
		f.MustRun("backfill", "cutover --all")
		f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
		crm.RequireRows(selectOwnedValues("orders"), correctedRows...)
	})
}
