package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestMySQLTable_PredictsConstraintViolationsBeforeCutover(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newFixtureOn(t, server, `
			CREATE TABLE region (id integer PRIMARY KEY);
			CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, name varchar(9), region_id integer,
			    opened date, INDEX (customer_id), UNIQUE by_name (name),
			    CONSTRAINT in_region FOREIGN KEY (region_id) REFERENCES region (id),
			    CONSTRAINT is_recent CHECK (opened > '2000-01-01' AND name <> 'it''s')) CHARSET latin1;
			INSERT INTO region VALUES (1);
			INSERT INTO orders (id, customer_id) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5);
			INSERT INTO orders (id, name) VALUES (6, 'TAKEN')`,
			testenv.GetMasterURL(t), `
			CREATE TABLE customer (id integer PRIMARY KEY, name text, region_id integer, opened date);
			INSERT INTO customer VALUES (1, 'Zoë', 1, '2020-01-01'), (2, 'taken', 1, NULL), (3, 'c', 7, NULL),
			    (4, 'd', NULL, '1999-01-01'), (5, 'it''s', NULL, NULL)`)
		f.WriteJob(strings.Replace(ordersPipeline, "customer_name: name, tax_no: tax_no",
			"name: name, region_id: region_id, opened: opened", 1))
		assert.Contains(t, f.RequireExit(0, "preview").Stdout(), "would break foreign key in_region")
		f.MustRun("backfill")
		predicted := f.listRejectedRows()
		assert.Contains(t, predicted["live table 2"], `unique index by_name (mdm.customer row 2 has "taken" for name`)
		assert.Contains(t, predicted["live table 4"], "check constraint is_recent")
		assert.Contains(t, f.RequireExit(3, "cutover").CombinedOutput(), "4 rows of orders cannot be corrected")

		f.MustRun("cutover --accept-rejected")
		assert.Equal(t, slices.Sorted(maps.Keys(predicted)), slices.Sorted(maps.Keys(f.listRejectedRows())))
		f.erp.RequireRows("SELECT id, name FROM orders WHERE name IS NOT NULL ORDER BY id", "1|Zoë", "6|TAKEN")
	})
}
