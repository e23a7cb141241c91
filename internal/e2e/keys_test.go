package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
	"onesource/internal/testenv"
)

// Commands plan chunks of at least 25,000 rows, so this test calls the planner directly to get a bound at every value.
func TestChunks_PartitionEveryKeyTypeInIndexOrder(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t, testenv.GetBusinessURL(t), userTypes)
	session := db.OpenSession("SET search_path = public, ext")
	address, err := url.Parse(db.URL)
	require.NoError(t, err)
	reader, err := postgres.Open(&config.Database{Name: "erp", ParsedURL: address})
	require.NoError(t, err)
	defer reader.Close()
	ctx := t.Context()
	for _, c := range listTypeCases(getServerVersion(t, db)) {
		if len(c.keys) > 1 {
			continue
		}
		for _, key := range []string{"k1", "k1, n"} {
			name := fmt.Sprint(c.name, "_", len(key))
			session.Exec(c.expand("CREATE TABLE " + name + " (k1 " + c.keys[0].declared +
				", n serial, PRIMARY KEY (" + key + `));
				INSERT INTO ` + name + " VALUES ($key0), ($key1), ($key2), ($key3), ($key4) ON CONFLICT DO NOTHING"))
			table, err := reader.DescribeTable(ctx, name)
			require.NoError(t, err)
			plan, err := target.Limits{}.PlanChunks(ctx, reader, table, 1)
			require.NoError(t, err, name)
			var chunks []string
			for _, keys := range schema.MakeKeyRanges(plan.Bounds) {
				var numbers []string
				query := source.Query{Table: table, Columns: table.Columns[1:]}
				collect := func(row schema.Row) error {
					numbers = append(numbers, string(row[0]))
					return nil
				}
				require.NoError(t, reader.ReadRows(ctx, query, source.Filter{KeyRange: keys}, collect), name)
				chunks = append(chunks, strings.Join(numbers, " "))
			}
			expected := append(session.QueryRows("SELECT n FROM "+name+" ORDER BY "+key), "")
			assert.Equal(t, expected, chunks, name)
		}
	}
}

func TestBackfill_CoversChunksOfKeyOutsideSearchPath(t *testing.T) {
	const rows = `
		INSERT INTO item SELECT CASE n % 2 WHEN 0 THEN 'a' ELSE 'B' END || n, 'old' FROM generate_series(1, 52000) n;`
	const table = "CREATE TABLE item (code ext.citext PRIMARY KEY, name text);"
	f := newCustomFixture(t, userTypes+table+rows,
		userTypes+table+rows+"UPDATE item SET code = upper(code), name = lower(code)")
	f.WriteJob("tables: [{db: erp, table: item, " +
		"masters: [{db: mdm, table: item, match: {code: code}, set: {name: name}}]}]")
	f.MustRun("backfill")
	f.erp.RequireRows("SELECT count(*), count(*) FILTER (WHERE name = lower(code)) FROM item_new", "52000|52000")
}

// The batch is large enough to be split, which would give the two text forms of a key to different writers.
func TestKeys_WithEqualValueAndDifferentTextShareOneRow(t *testing.T) {
	f := newCustomFixture(t, `CREATE EXTENSION citext;
		CREATE TABLE orders (id citext PRIMARY KEY, customer_id bigint, customer_name text, tax_no text)`,
		customerSchema)
	f.MustRun("backfill")
	writes := []string{
		"INSERT INTO orders SELECT 'k' || n, 1 FROM generate_series(1, 2400) n; UPDATE orders SET id = upper(id)",
		"UPDATE orders SET id = lower(id)",
	}
	for _, write := range writes {
		f.erp.Exec(write)
		f.CatchUp()
		requireEqualTables(f.erp, "(SELECT id::text, 'Ann' FROM orders)",
			"(SELECT id::text, customer_name FROM orders_new)")
	}
	assert.Empty(t, f.listRejectedRows())
}

func TestKeys_AllowNullFieldInCompositeType(t *testing.T) {
	f := newCustomFixture(t, `CREATE TYPE pair AS (a int, b int);
		CREATE TABLE orders (id pair PRIMARY KEY, customer_id bigint, customer_name text, tax_no text);
		INSERT INTO orders VALUES ('(1,)', 1), ('(2,)', 1)`, customerSchema)
	f.MustRun("backfill")
	f.erp.Exec(`UPDATE orders SET customer_id = 3 WHERE (id).a = 1;
		DELETE FROM orders WHERE (id).a = 2;
		INSERT INTO orders VALUES ('(,3)', 1)`)
	f.CatchUp()
	f.erp.RequireRows("SELECT id::text, tax_no FROM orders_new ORDER BY tax_no", "(,3)|T1", "(1,)|T3")
	f.MustRun("cutover")
}

func TestStream_FollowsKeyChangesWithUnchangedToastValues(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id text, part int, customer_id bigint, customer_name text, tax_no text, big text,
		    PRIMARY KEY (id, part));
		ALTER TABLE orders ALTER id SET STORAGE EXTERNAL, ALTER big SET STORAGE EXTERNAL;
		INSERT INTO orders VALUES (repeat('k', 2300), 1, 1, 'x', 'x', repeat('b', 50000)),
		    ('short', 1, 1, 'x', 'x', repeat('c', 50000))`, customerSchema)
	f.MustRun("backfill")
	f.erp.Exec("UPDATE orders SET customer_id = 3 WHERE id <> 'short'")
	f.erp.Exec("UPDATE orders SET part = 2; UPDATE orders SET id = 'moved' WHERE id = 'short'")
	f.CatchUp()
	f.erp.RequireRows("SELECT left(id, 5), length(id), part, tax_no, length(big) FROM orders_new ORDER BY 1",
		"kkkkk|2300|2|T3|50000", "moved|5|2|T1|50000")
}

func TestStream_AppliesLargeBatchOfCompositeKeys(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (site text, id int, day date, customer_id bigint, customer_name text, tax_no text,
		    PRIMARY KEY (site, id, day));
		CREATE INDEX ON orders (customer_id)`, customerSchema)
	f.MustRun("backfill")
	f.erp.Exec("INSERT INTO orders SELECT 's' || n % 7, n, '2020-01-01', 1 FROM generate_series(1, 50000) n")
	f.CatchUp()
	f.erp.RequireRows("SELECT count(*) FROM orders_new WHERE customer_name = 'Ann'", "50000")
}
