package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// masterMatchCase pairs a business column with a master column of another type or collation.
type masterMatchCase struct {
	parent, master string
	// parentValues and masterValues are arrays. The equality is SQL over the rows b and m, with the columns code.
	parentValues, masterValues, equality string
}

const (
	byOperator   = "b.code = m.code"
	byParentType = "b.code = m.code::text::$parent"
	byText       = "b.code::text = m.code::text"
)

var masterMatchCases = []masterMatchCase{
	{
		parent:       "smallint",
		master:       "bigint",
		parentValues: "{1,2,3}",
		masterValues: "{1,2,5000000000}",
		equality:     byOperator,
	},
	{
		parent:       "bigint",
		master:       "smallint",
		parentValues: "{1,2,5000000000}",
		masterValues: "{1,2,3}",
		equality:     byOperator,
	},
	{
		parent:       "integer",
		master:       "numeric",
		parentValues: "{1,2,0,-3}",
		masterValues: "{1.00,2.5,-3,1e30,NaN}",
		equality:     byOperator,
	},
	{parent: "numeric", master: "integer", parentValues: "{1.00,2.5,3}", masterValues: "{1,2,3}", equality: byOperator},
	{
		parent:       "numeric(6,2)",
		master:       "numeric(6,3)",
		parentValues: "{1,2.5,3.01}",
		masterValues: "{1,2.5,3.011}",
		equality:     byOperator,
	},
	{parent: "amount", master: "numeric", parentValues: "{1.0,2}", masterValues: "{1.00,-2,2}", equality: byOperator},
	{
		parent:       "char(8)",
		master:       "varchar(9)",
		parentValues: `{a,b,"c "}`,
		masterValues: `{a,"b ",C,123456789}`,
		equality:     "b.code = m.code::bpchar",
	},
	{
		parent:       "varchar(8)",
		master:       "char(4)",
		parentValues: `{a,"b ",c}`,
		masterValues: "{a,b,C}",
		equality:     "b.code::text = m.code::text",
	},
	{parent: "char(2)", master: "char(6)", parentValues: "{a,ab}", masterValues: "{a,abc}", equality: byOperator},
	{parent: "code", master: "text", parentValues: "{a,abcd}", masterValues: "{a,abcde}", equality: byOperator},
	{
		parent:       "citext",
		master:       "text",
		parentValues: "{ANN,bob,eve}",
		masterValues: "{ann,Bob}",
		equality:     byParentType,
	},
	{
		parent:       "email",
		master:       "varchar(9)",
		parentValues: "{ANN,bob,eve}",
		masterValues: "{ann,Bob}",
		equality:     byParentType,
	},
	{parent: "text", master: "citext", parentValues: "{ANN,Bob}", masterValues: "{ann,Bob}", equality: byText},
	{
		parent:       "text COLLATE caseless",
		master:       "text",
		parentValues: "{ANN,bob,eve}",
		masterValues: "{ann,Bob,ève}",
		equality:     byOperator,
	},
	{
		parent:       "text",
		master:       "text COLLATE caseless",
		parentValues: "{ANN,Bob}",
		masterValues: "{ann,Bob}",
		equality:     `b.code = m.code COLLATE "C"`,
	},
	{
		parent:       `text COLLATE "POSIX"`,
		master:       `text COLLATE ucs_basic`,
		parentValues: "{a,B}",
		masterValues: "{a,b}",
		equality:     `b.code = m.code COLLATE "C"`,
	},
	{
		parent:       "mood",
		master:       "text",
		parentValues: "{sad,好,Glad}",
		masterValues: "{sad,好,glad,unknown}",
		equality:     byText,
	},
	{
		parent:       "feeling",
		master:       "varchar(9)",
		parentValues: "{sad,好,Glad}",
		masterValues: "{sad,好,glad,unknown}",
		equality:     byText,
	},
	{parent: "text", master: "mood", parentValues: "{sad,glad}", masterValues: "{sad,Glad}", equality: byText},
	{parent: "ltree", master: "text", parentValues: "{a.b,a}", masterValues: "{a.b,A}", equality: byParentType},
	{
		parent:       "timestamp(0)",
		master:       "timestamp(6)",
		parentValues: "{2020-01-01,2020-01-02}",
		masterValues: `{2020-01-01,"2020-01-02 00:00:00.1"}`,
		equality:     byOperator,
	},
	{parent: "bit(3)", master: "bit(4)", parentValues: "{101,000}", masterValues: "{1010,0001}", equality: byOperator},
}

func TestMatch_MixedTypesUseParentEquality(t *testing.T) {
	f := newCustomFixture(t, userTypes+"CREATE SCHEMA oracle", userTypes)
	business := f.erp.OpenSession("SET search_path = public, ext")
	master := f.mdm.OpenSession("SET search_path = public, ext")
	oracle := f.erp.OpenSession("SET search_path = oracle, public, ext")
	// runForEachCase runs template once for each case, with # as its index. A SELECT returns one line for each case.
	runForEachCase := func(db *testenv.DB, template string) (rows []string) {
		for i, c := range masterMatchCases {
			sql := strings.ReplaceAll(template, "$equality", c.equality)
			sql = strings.NewReplacer("#", fmt.Sprint(i), "$parentValues", quoteLiteral(c.parentValues),
				"$masterValues", quoteLiteral(c.masterValues), "$parent", c.parent, "$master", c.master).Replace(sql)
			if !strings.HasPrefix(sql, "SELECT") {
				db.Exec(sql)
				continue
			}
			rows = append(rows, c.parent+" with "+c.master+": "+strings.Join(db.QueryRows(sql), ", "))
		}
		return rows
	}
	writeMasters := func(template string) {
		runForEachCase(master, template)
		runForEachCase(oracle, template)
	}
	requireRule := func() {
		t.Helper()
		expected := runForEachCase(business,
			"SELECT b.id, coalesce(m.name, b.name) FROM b# b LEFT JOIN oracle.m# m ON $equality ORDER BY 1")
		require.Equal(t, expected, runForEachCase(business, "SELECT id, name FROM b#_new ORDER BY 1"))
	}
	runForEachCase(business, `CREATE TABLE b# (id serial PRIMARY KEY, code $parent, name text DEFAULT 'own');
		INSERT INTO b# (code) SELECT unnest($parentValues::text[])::$parent`)
	writeMasters(`CREATE TABLE m# (code $master PRIMARY KEY, name text);
		INSERT INTO m# SELECT code::$master, 'first ' || code FROM unnest($masterValues::text[]) code`)
	pipelines := "tables:\n"
	for i := range masterMatchCases {
		pipelines += fmt.Sprintf(
			"  - {db: erp, table: b%d, masters: [{db: mdm, table: m%[1]d, match: {code: code}, set: {name: name}}]}\n",
			i)
	}
	f.WriteJob(pipelines)
	f.MustRun("backfill")
	requireRule()
	writeMasters("UPDATE m# SET name = 'second ' || name")
	f.CatchUp()
	requireRule()
	writeMasters("DELETE FROM m#")
	f.CatchUp()
	requireRule()
	assert.Empty(t, f.listRejectedRows())
}

func TestCheck_RefusesMatchesWithoutEquality(t *testing.T) {
	pairs := [][2]string{{"integer", "uuid"}, {"text", "uuid"}, {"date", "timestamp"}, {"timestamp", "timestamptz"},
		{"real", "double precision"}, {"numeric", "double precision"}, {"boolean", "integer"}, {"bytea", "text"},
		{"json", "jsonb"}, {"inet", "cidr"}, {"integer[]", "bigint[]"}, {"bit(3)", "varbit"}}
	for _, columnType := range sqlTypes {
		if columnType.unordered && columnType.minVersion == 0 {
			pairs = append(pairs, [2]string{columnType.declared, columnType.declared})
		}
	}
	var parentColumns, masterColumns, match []string
	for i, pair := range pairs {
		parentColumns = append(parentColumns, fmt.Sprintf("p%d %s", i, pair[0]))
		masterColumns = append(masterColumns, fmt.Sprintf("m%d %s", i, pair[1]))
		match = append(match, fmt.Sprintf("p%d: m%[1]d", i))
	}
	const table = "CREATE TABLE item (id int PRIMARY KEY, name text, link text COLLATE caseless, %s)"
	f := newCustomFixture(t, userTypes+fmt.Sprintf(table, strings.Join(parentColumns, ", ")),
		userTypes+fmt.Sprintf(table, strings.Join(masterColumns, ", ")))
	f.WriteJob("tables: [{db: erp, table: item, masters: [{db: mdm, table: item, match: {" + strings.Join(match, ", ") +
		"}, set: {name: name}, masters: [{table: item, match: {link: name}, set: {link: link}}]}]}]")
	output := f.RequireExit(2, "check").CombinedOutput()
	for i, pair := range pairs {
		expected := fmt.Sprintf("cannot be matched with p%d, which is", i)
		if pair[0] == pair[1] {
			expected = fmt.Sprintf("column p%d cannot be matched with mdm.item: type %s has no B-tree equality",
				i, pair[0])
		}
		assert.Contains(t, output, expected, pair)
	}
	isNondeterministic := f.mdm.QueryValue(`SELECT collisdeterministic FROM pg_collation
		WHERE collname = 'caseless'`) == "false"
	const refusal = "cannot be matched on column link, whose collation caseless is nondeterministic"
	assert.Equal(t, isNondeterministic, strings.Contains(output, refusal), output)
}

func TestMatch_NestedMasterUsesParentCaseInsensitivity(t *testing.T) {
	const schema = `
		CREATE TABLE customer (id bigint PRIMARY KEY, name text, region $type);
		CREATE TABLE region (code $type PRIMARY KEY, tax_no text);
		INSERT INTO customer VALUES (1, 'Ann', 'north'), (2, 'Bob', 'SOUTH');
		INSERT INTO region VALUES ('North', 'N'), ('south', 'S');`
	t.Parallel()
	masters := map[string]struct {
		server func(testenv.TestingT) string
		schema string
	}{
		"citext": {
			server: testenv.GetMasterURL,
			schema: userTypes + strings.ReplaceAll(schema, "$type", "ext.citext"),
		},
		"MariaDB": {
			server: testenv.GetMariaDBURL,
			schema: strings.ReplaceAll(schema, "$type", "varchar(9) COLLATE utf8mb4_general_ci"),
		},
	}
	for name, master := range masters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, master.server(t), master.schema)
			f.WriteJob(strings.Replace(ordersPipeline, ", tax_no: tax_no}", "}", 1) +
				"        masters: [{table: region, match: {region: code}, set: {tax_no: tax_no}}]\n")
			f.MustRun("backfill")
			f.erp.RequireRows("SELECT tax_no FROM orders_new WHERE id <= 2 ORDER BY id", "N", "S")
			f.mdm.Exec(`UPDATE region SET code = 'NORTH', tax_no = 'N2' WHERE tax_no = 'N';
				DELETE FROM region WHERE tax_no = 'S'`)
			f.CatchUp()
			f.erp.RequireRows("SELECT tax_no FROM orders_new WHERE id <= 2 ORDER BY id", "N2", "own")
		})
	}
}

func TestMatch_UsesBusinessColumnEquality(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE EXTENSION citext;
		CREATE TABLE orders (id citext PRIMARY KEY, mail citext, code varchar(9), customer_name text, tax_no text);
		INSERT INTO orders VALUES ('a', 'ANN@x', 'c1', 'x', 'x')`, `
		CREATE TABLE person (mail text PRIMARY KEY, name text); INSERT INTO person VALUES ('ann@X', 'Ann');
		CREATE TABLE tax (code char(5) PRIMARY KEY, tax_no char(4)); INSERT INTO tax VALUES ('c1', 'T1')`)
	f.WriteJob(`tables:
  - db: erp
    table: orders
    masters:
      - {db: mdm, table: person, match: {mail: mail}, set: {customer_name: name}}
      - {db: mdm, table: tax, match: {code: code}, set: {tax_no: tax_no}}
`)
	f.MustRun("backfill")
	f.mdm.Exec("UPDATE person SET name = 'Al'")
	f.erp.Exec("UPDATE orders SET id = 'A'")
	f.MustRun("cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), "A|Al|T1")
}
