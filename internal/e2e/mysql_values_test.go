package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// newSinglePipelineFixture returns a job with one document pipeline. pipelineKeys holds its YAML keys in flow style.
func newSinglePipelineFixture(t *testing.T, server, schema, pipelineKeys string) (*fixture, *testenv.Index) {
	f := &fixture{Workspace: testenv.NewWorkspace(t)}
	f.erp = f.AddDatabase("erp", testenv.NewDB(t, server, schema))
	index := f.addIndex()
	f.WriteJob("documents: [{db: erp, index: {db: search, name: " + index.Name + "}, " + pipelineKeys + "}]")
	return f, index
}

func TestMySQLCompositeKey_FollowsRowsAcrossChunks(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f, index := newSinglePipelineFixture(t, server, `
			CREATE TABLE booking (room enum('z', 'a'), starts time(3), n int, PRIMARY KEY (room, starts));
			INSERT INTO booking VALUES ('z', '09:00:00', 1), ('z', '09:00:00.5', 2), ('z', '-01:00:00.25', 3),
				('a', '09:00:00', 4), ('a', '100:00:00', 5)`, "table: booking, fields: {n: n}")
		f.MustRun("backfill --max-rows-per-second 2")
		f.erp.Exec("UPDATE booking SET n = n * 10 WHERE n < 5; DELETE FROM booking WHERE n = 5")
		f.CatchUp()
		index.RequireDocuments("z,09:00:00", `{"n": 10}`, "z,09:00:00.5", `{"n": 20}`,
			"z,-01:00:00.25", `{"n": 30}`, "a,09:00:00", `{"n": 40}`)
	})
}

func TestMySQLZeroDateKeys_AreFollowed(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f, index := newSinglePipelineFixture(t, server, `SET sql_mode = '';
			CREATE TABLE event (d date, at datetime(3), ts timestamp DEFAULT 0, e enum('a'), n int,
			    PRIMARY KEY (d, at, ts, e));
			INSERT INTO event VALUES (0, 0, 0, 'invalid', 1), ('2020-00-00', '2020-01-00 01:02:03.4', 0, 'a', 2)`,
			"table: event, id: '{d}/{at}/{ts}/{e}', fields: {n: n}")
		f.MustRun("backfill")
		f.erp.Exec("SET sql_mode = ''; UPDATE event SET n = n * 10")
		f.CatchUp()
		index.RequireDocuments("0000-00-00/0000-00-00 00:00:00/0000-00-00 00:00:00+00/", `{"n": 10}`,
			"2020-00-00/2020-01-00 01:02:03.4/0000-00-00 00:00:00+00/a", `{"n": 20}`)
	})
}

func TestMySQLFloat_KeepsEveryStoredDigit(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newFixtureOn(t, testenv.GetBusinessURL(t), `
			CREATE TABLE orders (id int PRIMARY KEY, price numeric(14, 2), label text, computed numeric, whole bigint);
			INSERT INTO orders (id) SELECT generate_series(1, 5)`, server, `
			CREATE TABLE product (id int PRIMARY KEY, price float, whole double);
			INSERT INTO product VALUES (1, 1234567, 1234567), (2, 116.40739, 0), (3, 0.1, 1e14)`)
		index := f.addIndex()
		f.WriteJob(`tables: [{db: erp, table: orders, masters: [{db: mdm, table: product, match: {id: id},
  set: {price: price, label: price, computed: "nullif(price, 0)", whole: whole}}]}]
documents: [{db: mdm, table: product, fields: {price: price}, index: {db: search, name: ` + index.Name + `}}]`)
		f.MustRun("backfill")
		f.mdm.Exec("INSERT INTO product VALUES (4, 1234567.25, -1), (5, 123456792, 1)")
		f.CatchUp()
		f.erp.RequireRows("SELECT * FROM orders_new ORDER BY id", "1|1234567.00|1234567|1234567|1234567",
			"2|116.41|116.40739|116.40739|0", "3|0.10|0.1|0.1|100000000000000",
			"4|1234567.25|1234567.25|1234567.25|-1", "5|123456792.00|123456792|123456792|1")
		index.RequireDocuments("1", `{"price": 1234567}`, "2", `{"price": 116.40739}`, "3", `{"price": 0.1}`,
			"4", `{"price": 1234567.25}`, "5", `{"price": 123456792}`)
	})
}

func TestMySQLExpressions_KeepTheirTypes(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f, index := newSinglePipelineFixture(t, server, `SET sql_mode = '';
			CREATE TABLE item (id int PRIMARY KEY, j json, d date, at datetime(3), ts timestamp NULL,
			    b bit(9), note text);
			INSERT INTO item VALUES
				(1, '{"a": [1], "n": 7}', '2020-01-02', '2020-01-02 03:04:05.6', '2020-01-02 03:04:05', 257, '[1]'),
				(2, NULL, 0, 0, 0, 0, NULL)`, `table: item, fields: {
  extracted: "json_extract(j, '$.a')", built: "json_object('id', id)", names: json_keys(j),
  chosen: "CASE WHEN id = 1 THEN json_array(id) END", unquoted: "json_unquote(json_extract(j, '$.a'))",
  note: "nullif(note, ',')", day: "nullif(d, 0)", at: "NULLIF (at, 0)", ts: "nullif(ts, 0)", bits: "nullif(b, 0)"}`)
		// As the value of a master, an expression that the server returns as a string is still assigned as text is.
		assignment := `day: "nullif(d, 0)"`
		if isMariaDB(f.erp) {
			assignment = `n: "json_extract(j, '$.n')"`
		}
		business := f.AddDatabase("business", testenv.NewDB(t, testenv.GetBusinessURL(t),
			"CREATE TABLE orders (id int PRIMARY KEY, n int, day timestamptz); INSERT INTO orders VALUES (1)"))
		f.WriteFile("onesource.yaml", strings.Replace(f.ReadFile("onesource.yaml"), "databases:\n",
			"databases:\n  business: "+business.URL+"\n", 1)+`
tables: [{db: business, table: orders, masters: [{db: erp, table: item, match: {id: id},
  set: {`+assignment+"}}]}]")
		f.MustRun("backfill")
		index.RequireDocuments("1", `{"extracted": [1], "built": {"id": 1}, "names": ["a", "n"], "chosen": [1],
			"unquoted": "[1]", "note": "[1]",
			"day": "2020-01-02", "at": "2020-01-02T03:04:05.6", "ts": "2020-01-02T03:04:05Z", "bits": 257}`,
			"2", `{"extracted": null, "built": {"id": 2}, "names": null, "chosen": null, "unquoted": null, "note": null,
			"day": null, "at": null, "ts": null, "bits": null}`)
		assert.Contains(t, index.Request("GET", "/_mapping", ""), `"day":{"type":"date"`)
		business.RequireRows("SELECT n = 7 OR day = '2020-01-02 00:00:00+00' FROM orders_new", "true")
	})
}

func TestMySQLKeys_AreEqualInBackfillAndStream(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := &fixture{Workspace: testenv.NewWorkspace(t)}
		f.erp = f.AddDatabase("erp", testenv.NewDB(t, server, ""))
		index := f.addIndex()
		pipelines := "documents:\n"
		keys := []struct{ sqlType, literal, expected string }{
			{
				sqlType:  "bigint unsigned",
				literal:  "18446744073709551615",
				expected: "18446744073709551615",
			},
			{sqlType: "mediumint unsigned", literal: "16777215", expected: "16777215"},
			{sqlType: "tinyint", literal: "-128", expected: "-128"},
			{sqlType: "varchar(9) CHARACTER SET gbk", literal: "'客户,'", expected: "客户,"},
			{sqlType: "char(9) CHARACTER SET latin1", literal: "'é€'", expected: "é€"},
			{sqlType: "binary(3)", literal: "X'0100'", expected: `\x010000`},
			{sqlType: "decimal(9, 3)", literal: "-0.5", expected: "-0.500"},
			{sqlType: "datetime(3)", literal: "'2020-01-02 03:04:05.60'", expected: "2020-01-02 03:04:05.6"},
			{sqlType: "timestamp", literal: "'2020-01-02 03:04:05'", expected: "2020-01-02 03:04:05+00"},
			{sqlType: "date", literal: "'2020-01-02'", expected: "2020-01-02"},
			{sqlType: "enum('z', 'it''s')", literal: "'it''s'", expected: "it's"},
			{sqlType: "bit(9)", literal: "257", expected: "257"},
		}
		for i, key := range keys {
			f.erp.Exec(fmt.Sprintf("CREATE TABLE k%d (n int, id %s PRIMARY KEY); INSERT INTO k%[1]d VALUES (1, %[3]s)",
				i, key.sqlType, key.literal))
			pipelines += fmt.Sprintf("  - {db: erp, table: k%d, id: '{id}/%[1]d.', fields: {n: n}, "+
				"index: {db: search, name: %s}}\n", i, index.Name)
		}
		f.WriteJob(pipelines)
		f.MustRun("backfill")
		var expected []string
		for i, key := range keys {
			f.erp.Exec(fmt.Sprintf("UPDATE k%d SET n = 2", i))
			expected = append(expected, fmt.Sprintf("%s/%d.", key.expected, i), `{"n": 2}`)
		}
		assert.NotContains(t, f.MustRun("stream --until-caught-up").Stderr(), "each change causes a full resync")
		index.RequireDocuments(expected...)
		for i := range keys {
			f.erp.Exec(fmt.Sprintf("DELETE FROM k%d", i))
		}
		f.CatchUp()
		index.RequireDocuments()
	})
}

func TestMySQLValues_AreExactOrRejected(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		const rows = `INSERT INTO customer
			VALUES ('Key$', 18446744073709551615, 1, 'b', 'x,y', 5, '{"n": 9007199254740993}', '客户', 'é',
			    '2020-01-02 03:04:05.6', X'00ff', '2020-01-02'),
			('zero$', 0, 0, 'a', '', 0, NULL, '', '', NULL, '', '0000-00-00'),
			    ('two$', 0, 2, 'a', '', 0, NULL, '', '', NULL, '', NULL);`
		f := newFixtureOn(t, testenv.GetBusinessURL(t), `
			CREATE TABLE orders (id text PRIMARY KEY, code text, big numeric, flag boolean, e text, s text, b int,
			    j jsonb, gbk text, latin text, at timestamptz, bin bytea, day date);
			INSERT INTO orders (id, code) SELECT k || n, k || n
			    FROM unnest('{Key,zero,two}'::text[]) k, generate_series(1, 2) n`, server, `
			SET sql_mode = '';
			CREATE TABLE customer (code varchar(9) PRIMARY KEY, big bigint unsigned, flag tinyint(1), e enum('a', 'b'),
			    s set('x', 'y'), b bit(3), j json, gbk varchar(9) CHARACTER SET gbk,
			    latin varchar(9) CHARACTER SET latin1, at timestamp(3) NULL, bin varbinary(9),
			    day date);`+strings.ReplaceAll(rows, "$", "1"))
		index := f.addIndex()
		f.WriteJob(`tables: [{db: erp, table: orders, masters: [{db: mdm, table: customer, match: {code: code},
  set: {big: big, flag: flag, e: e, s: s, b: b, j: j, gbk: gbk, latin: latin, at: at, bin: bin, day: day}}]}]
documents: [{db: erp, table: orders, fields: {id: id}, index: {db: search, name: ` + index.Name + `},
  lookups: [{db: mdm, table: customer, field: c, match: {code: code}}]}]`)
		f.MustRun("backfill")
		f.mdm.Exec("SET sql_mode = '';" + strings.ReplaceAll(rows, "$", "2"))
		f.CatchUp()
		f.erp.RequireRows(`SELECT count(*), big, flag, e, s, b, j, gbk, latin, extract(epoch FROM at)::numeric(11, 1),
			bin::text, day::text FROM orders_new WHERE id ~ 'Key' GROUP BY 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12`,
			`2|18446744073709551615|true|b|x,y|5|{"n": 9007199254740993}|客户|é|1577934245.6|\x00ff|2020-01-02`)
		for _, n := range []string{"1", "2"} {
			expected := `{"id": "Key` + n + `", "c": {"code": "Key` + n + `", "big": 18446744073709551615, "flag": 1,
				"e": "b", "s": "x,y", "b": 5, "j": {"n": 9007199254740993}, "gbk": "客户", "latin": "é",
				"at": "2020-01-02T03:04:05.6Z", "bin": "AP8=", "day": "2020-01-02"}}`
			assert.Equal(t, testenv.CanonicalizeJSON(t, expected), index.ReadDocuments()["Key"+n])
		}
		reasons := f.listRejectedRows()
		assert.Len(t, reasons, 4)
		assert.Contains(t, reasons["new table zero2"], "0000-00-00")
		assert.Contains(t, reasons["new table two1"], "column flag")
		assert.Contains(t, index.ReadDocuments()["zero1"], `"day":null`)

		// A lookup uses the collation of its own database, and the correction rule that of the business database.
		f.mdm.Exec("UPDATE customer SET code = 'KEY1' WHERE code = 'Key1'")
		assert.NotContains(t, f.RequireExit(3, "verify").Stderr(), "--repair")
		assert.Contains(t, index.ReadDocuments()["Key1"], `"code":"KEY1"`)
		f.erp.RequireRows("SELECT e FROM orders_new WHERE id = 'Key1'", "NULL")
	})
}

func TestZeroDate_IsNullInRootLookupAndNestedRows(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := &fixture{Workspace: testenv.NewWorkspace(t)}
		session := f.AddDatabase("erp", testenv.NewDB(t, server, "")).OpenSession(`SET sql_mode = '';
				CREATE TABLE root (id int PRIMARY KEY, d date, dt datetime(3), ts timestamp NULL);
				CREATE TABLE child LIKE root;
				INSERT INTO root VALUES (1, '0000-00-00', '2020-05-00 10:00:00', '0000-00-00 00:00:00');
				INSERT INTO child VALUES (1, '2020-10-10', '2020-10-10 00:00:00', '2020-10-10 00:00:00')`)
		index := f.addIndex()
		f.WriteJob(`documents: [{db: erp, table: root, index: {db: search, name: ` + index.Name + `},
  lookups: [{table: child, field: one, match: {id: id}}], nested: [{table: child, field: many, match: {id: id}}]}]`)
		f.MustRun("backfill")
		assert.Contains(t, index.ReadDocuments()["1"], `"dt":"2020-10-10T00:00:00"`)
		session.Exec("UPDATE child SET d = '2020-00-10', dt = 0, ts = 0")
		f.MustRun("verify")
		const fields = `"id": 1, "d": null, "dt": null, "ts": null`
		index.RequireDocuments("1", `{`+fields+`, "one": {`+fields+`}, "many": [{`+fields+`}]}`)
	})
}
