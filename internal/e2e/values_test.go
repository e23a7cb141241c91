package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

const edgeCaseSchema = `
	CREATE TYPE mood AS ENUM ('sad', '好');
	CREATE DOMAIN positive AS int CHECK (VALUE > 0);
	CREATE TABLE awkward (id int PRIMARY KEY, ref int, n numeric, d numeric(25, 3), f float8, r real, big bigint,
	    day date, at timestamptz, naive timestamp, clock time, span interval, bin bytea, list text[], mood mood,
	    p positive, j json, jb jsonb, t text, ok boolean, u uuid, pad char(4));`

const edgeCaseRows = `
	INSERT INTO awkward VALUES
	($, $, 12345678901234567890.123456789012345678900, 9007199254740993.001, 0.12345678901234568, 0.1,
	    9007199254740993, '0001-01-01', '2020-06-01 12:00:00.000001+08', '2020-03-08 02:30', '24:00',
	    '-1 year 2 days -00:00:01.5', '\x00ff5c09', '{a,NULL,"b,\"c"}', '好', 1,
	    '{"n": 9007199254740993,  "n2": 1.0}', '{"n": 12345678901234567890123}',
	    E'😀\t\\N\\ ''q''\r\n', true, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'a'),
	($ + 1, $ + 1, 'NaN', NULL, 1e300, -0.0, -9223372036854775808, '9999-12-31', '1900-01-01 00:00+00', NULL, NULL,
	    NULL, '', '{}', NULL, NULL, 'null', 'null', '\N', false, NULL, ''),
	($ + 2, $ + 2, NULL, 'NaN', 'NaN', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '',
	    NULL, NULL, NULL),
	($ + 3, $ + 3, NULL, NULL, '-Infinity', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
	    NULL, NULL, NULL, NULL, NULL),
	($ + 4, $ + 4, NULL, NULL, NULL, NULL, NULL, '0044-03-15 BC', 'infinity', NULL, NULL, NULL, NULL, NULL, NULL, NULL,
	    NULL, NULL, NULL, NULL, NULL, NULL);`

func TestEdgeCaseValues_SurviveEveryPathAndSetting(t *testing.T) {
	t.Parallel()
	urlGetters := map[string]func(testenv.TestingT) string{
		"staging server": testenv.GetStagingURL,
		"MySQL":          testenv.GetMySQLURL,
	}
	for name, getURL := range selectNamedVariants(t, urlGetters) {
		t.Run(name, func(t *testing.T) {
			const blanks = "INSERT INTO awkward (id, ref) SELECT n, n FROM generate_series($, $ + 4) n;"
			substitute := func(first, sql string) string { return strings.ReplaceAll(sql, "$", first) }
			// The row count exceeds the limit for INSERT, so the staging backfill uses LOAD DATA.
			const filler = "INSERT INTO awkward (id) SELECT generate_series(1000, 1200)"
			f := newCustomFixture(t, edgeCaseSchema+substitute("1", blanks)+filler,
				edgeCaseSchema+substitute("1", edgeCaseRows))
			f.erp.Exec(substitute(f.erp.Name, `ALTER DATABASE $ SET timezone = 'America/New_York';
				ALTER DATABASE $ SET datestyle = 'SQL, DMY';
				ALTER DATABASE $ SET extra_float_digits = -3`))
			f.mdm.Exec(substitute(f.mdm.Name, `ALTER DATABASE $ SET timezone = 'Asia/Shanghai';
				ALTER DATABASE $ SET intervalstyle = 'sql_standard';
				ALTER DATABASE $ SET bytea_output = 'escape';
				ALTER DATABASE $ SET client_encoding = 'GBK'`))
			erp := f.erp.OpenSession("SET timezone = 'UTC'")
			mdm := f.mdm.OpenSession("SET timezone = 'UTC'")
			staging := f.AddDatabase("staging", testenv.NewDB(t, getURL(t), ""))
			f.Env = []string{"TZ=Pacific/Auckland", "PGTZ=Europe/Berlin"}
			f.WriteJob("tables: [{db: erp, table: awkward, staging: {db: staging, table: c}, " +
				"masters: [{db: mdm, table: awkward, match: {ref: id}, set: " +
				"{n: n, d: d, f: f, r: r, big: big, day: day, at: at, naive: naive, clock: clock, span: span, " +
				"bin: bin, list: list, mood: mood, p: p, j: j, jb: jb, t: t, ok: ok, u: u, pad: pad}}]}]")
			requireMasterValues := func(table string) {
				t.Helper()
				expected := mdm.QueryRows("SELECT t::text FROM (SELECT a AS t FROM awkward a ORDER BY id) q")
				actual := erp.QueryRows("SELECT t::text FROM (SELECT a AS t FROM " + table +
					" a WHERE id < 1000 ORDER BY id) q")
				require.Equal(t, expected, actual)
			}
			f.MustRun("backfill")
			mdm.Exec(substitute("11", edgeCaseRows))
			erp.Exec(substitute("11", blanks))
			f.CatchUp()
			requireMasterValues("awkward_new")
			f.MustRun("cutover")
			mdm.Exec(substitute("21", edgeCaseRows))
			erp.Exec(substitute("21", blanks))
			verify := f.RequireExit(3, "verify")
			assert.NotContains(t, verify.Stderr(), "--repair", verify.Stdout())
			requireMasterValues("awkward")
			const expectedStagingRow = "12345678901234567890.123456789012345678900|9007199254740993.001|" +
				"0.12345678901234568|0.1|9007199254740993|0001-01-01|2020-06-01 04:00:00.000001|" +
				"2020-03-08 02:30:00.000000|24:00:00.000000|-1 years +2 days -00:00:01.5|00FF5C09|" +
				`{a,NULL,"b,\"c"}|好|{"n": 9007199254740993,  "n2": 1.0}|{"n": 12345678901234567890123}|` +
				"😀\t\\N\\ 'q'\r\n|1|a   ."
			staging.RequireRows(`SELECT DISTINCT n, d, f, r, big, day, at, naive, clock, span, hex(bin), list, mood,
				j, jb, t, ok, concat(pad, '.') FROM c WHERE id IN (1, 11, 21)`, expectedStagingRow)
			staging.RequireRows("SELECT DISTINCT n, t, length(bin) FROM c WHERE id IN (2, 12, 22)", `NaN|\N|0`)
			reasons := f.listRejectedRows()
			assert.Len(t, reasons, 9, slices.Sorted(maps.Keys(reasons)))
			assert.Contains(t, reasons["staging 23"], "column d: NaN")
			assert.Contains(t, reasons["staging 5"], "column day")
			f.MustRun("rollback")
			erp.RequireRows(`SELECT count(*) FROM awkward
				WHERE num_nonnulls(n, d, f, r, big, day, at, naive, clock, span, bin, list, mood, p, j, jb, t, ok, u,
				    pad) > 0`, "0")
		})
	}
}

func TestIdentifiers_AreQuotedEverywhere(t *testing.T) {
	longName := strings.Repeat("订", 21)
	f := newCustomFixture(t, `
		CREATE SCHEMA "My ""S'";
		CREATE TABLE "My ""S'"."`+longName+`" ("select" serial PRIMARY KEY, "客户 id" int, "na""me$1 %s ?" text, b text,
			copy text, goal text, source text, old text, place text);
		CREATE INDEX "`+strings.Repeat("i", 63)+`" ON "My ""S'"."`+longName+`" ("客户 id");
		INSERT INTO "My ""S'"."`+longName+`" VALUES (1, 1, 'x');
		CREATE VIEW "a'view" AS TABLE "My ""S'"."`+longName+`"`, `
		CREATE TABLE "Order" ("Group" int PRIMARY KEY, "from" text); CREATE TABLE "ORDER" ();
		INSERT INTO "Order" VALUES (1, '''); DROP TABLE x; --')`)
	staging := f.addStaging()
	f.JobName = "Nightly 对账"
	f.Databases["主 数据"] = f.mdm.URL
	pipeline := `tables:
  - db: erp
    table: My "S'.` + longName + "\n    staging: {db: staging, table: \"暂存 `t\"}" + `
    masters: [{db: 主 数据, table: Order, match: {客户 id: group}, set: {'na"me$1 %s ?': from}}]
`
	f.WriteJob(strings.Replace(pipeline, "Order", "order", 1))
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), `could be "ORDER" or "Order"`)
	f.WriteJob(pipeline)
	f.MustRun("preview", "backfill", "cutover")
	f.mdm.Exec(`UPDATE "Order" SET "from" = "from" || '\'`)
	f.MustRun("verify", "history", "status")
	f.erp.RequireRows(`SELECT "na""me$1 %s ?" FROM "a'view"`, `'); DROP TABLE x; --\`)
	staging.RequireRows("SELECT * FROM `暂存 ``t`", `1|1|'); DROP TABLE x; --\|NULL|NULL|NULL|NULL|NULL|NULL`)
	f.MustRun("rollback")
	f.erp.RequireRows(`SELECT "na""me$1 %s ?" FROM "a'view"`, "x")
	f.MustRun("teardown")
}
