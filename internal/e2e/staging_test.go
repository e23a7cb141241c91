package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestStaging_DistinguishesKeysByCaseAccentAndSpace(t *testing.T) {
	t.Parallel()
	urlGetters := map[string]func(testenv.TestingT) string{
		"staging server":             testenv.GetStagingURL,
		"MySQL without local_infile": testenv.GetMySQLURL,
	}
	for name, getURL := range urlGetters {
		t.Run(name, func(t *testing.T) {
			f := newCustomFixture(t, `
				CREATE TABLE orders (id text PRIMARY KEY, customer_id bigint, customer_name text,
				    tax_no text, note text);
				INSERT INTO orders (id) VALUES ('a'), ('A'), ('á'), ('a '), (''), (repeat('k', 800));
				INSERT INTO orders (id, note) VALUES ('huge', repeat('x', 7000000));
				INSERT INTO orders (id) SELECT 'n' || generate_series(1, 300)`, customerSchema)
			staging := f.AddDatabase("staging", testenv.NewDB(t, getURL(t), ""))
			f.WriteJob(ordersPipeline + "    staging: {db: staging, table: orders_c, rename: {note: remark}}\n")
			f.MustRun("backfill")
			f.erp.Exec("DELETE FROM orders WHERE id = 'a'; UPDATE orders SET note = 'n' WHERE id = 'a '")
			assert.NotContains(t, f.RequireExit(3, "verify").Stderr(), "--repair")
			staging.RequireRows("SELECT hex(id), remark FROM orders_c WHERE id NOT LIKE 'n%' ORDER BY id",
				"|NULL", "41|NULL", "6120|n", "C3A1|NULL")
			reasons := f.listRejectedRows()
			assert.Contains(t, reasons["staging "+strings.Repeat("k", 800)], "at most 768 characters")
			assert.Contains(t, reasons["staging huge"], "6 MiB")
		})
	}
}

func TestStaging_RejectsTruncatedValue(t *testing.T) {
	f := newFixture(t)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	staging.Exec("ALTER TABLE orders_c MODIFY customer_name varchar(12) COMMENT 'varchar(20)'")
	f.erp.Exec(`INSERT INTO orders (id, customer_name) SELECT n, CASE n WHEN 200 THEN 'longer than twelve'
		ELSE 'short' END FROM generate_series(10, 400) n`)
	f.CatchUp()
	staging.RequireRows("SELECT count(*), sum(id = 200) FROM orders_c", "395|0")
	assert.Contains(t, f.listRejectedRows()["staging 200"], "customer_name")
}

const eventTable = `
	CREATE TABLE orders (id int, at timestamptz, open boolean, customer_id bigint, customer_name text, tax_no text,
	                     PRIMARY KEY (id, at, open));
	INSERT INTO orders SELECT n, '2020-01-01 08:00:00.5+08', open, 1
	    FROM generate_series(1, 2) n, unnest('{t,f}'::bool[]) open;`

func TestStaging_ListsRefusedWritesUnderSourceKey(t *testing.T) {
	f := newCustomFixture(t, eventTable, customerSchema)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	staging.Exec(`
		ALTER TABLE orders_c ADD CONSTRAINT not_bad CHECK (customer_name <> 'bad');
		CREATE TABLE pin (id int, at datetime(6), open tinyint(1),
		    FOREIGN KEY (id, at, open) REFERENCES orders_c (id, at, open));
		INSERT INTO pin SELECT id, at, open FROM orders_c WHERE id = 1 AND open`)
	f.erp.Exec(`DELETE FROM orders WHERE id = 1;
		UPDATE orders SET (customer_id, customer_name) = (9, 'bad') WHERE open`)
	f.CatchUp()
	staging.RequireRows("SELECT id, open FROM orders_c ORDER BY id", "1|1", "2|0")
	reasons := f.listRejectedRows()
	assert.Len(t, reasons, 2)
	assert.Contains(t, reasons["staging 1,2020-01-01 00:00:00.5+00,t"], "cannot be deleted")
	assert.Contains(t, reasons["staging 2,2020-01-01 00:00:00.5+00,t"], "not_bad")

	staging.Exec("DROP TABLE pin")
	f.erp.Exec("UPDATE orders SET customer_name = 'good' WHERE open")
	f.MustRun("verify --repair")
	staging.RequireRows("SELECT id, open, customer_name FROM orders_c ORDER BY id, open", "2|0|Ann", "2|1|good")
	assert.Empty(t, f.listRejectedRows())
}

func TestStaging_ToleratesKeysOfEarlierRelease(t *testing.T) {
	f := newCustomFixture(t, eventTable, customerSchema)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")
	// A retype queues a full resync, which retries every rejected key.
	keys := []string{"1,2020-01-01 00:00:00.500000,1", "2,2020-01-01 00:00:00.500000,0", "1,x,y", "1,2", ""}
	for i, key := range keys {
		f.erp.Exec("INSERT INTO "+f.formatStateTable("rejects")+
			` (target, key_hash, row_key, cause, conflict, absent, mark)
			SELECT id, $1, convert_to($2, 'UTF8'), 'old', false, true, '' FROM `+f.formatStateTable("target_status"),
			fmt.Sprint(i), key)
	}
	f.erp.Exec("ALTER TABLE orders ALTER tax_no TYPE varchar(9)")
	f.CatchUp()
	staging.RequireRows("SELECT id, open, tax_no FROM orders_c ORDER BY id, open",
		"1|0|T1", "1|1|T1", "2|0|T1", "2|1|T1")
	f.erp.RequireRows("SELECT count(*) FROM orders_new", "4")
}
