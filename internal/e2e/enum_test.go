package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnum_RenamedLabelReachesEveryTarget(t *testing.T) {
	// Each table uses the enum through one type only, so the rename must be detected through each of these types.
	columns := map[string]struct{ sqlType, value string }{
		"plain":  {sqlType: "mood", value: "sad"},
		"domain": {sqlType: "feeling", value: "sad"},
		"list":   {sqlType: "mood[]", value: "{sad}"},
		"span":   {sqlType: "moods", value: "[sad,sad]"},
		"nested": {sqlType: "report", value: "(sad,a)"},
	}
	f := newCustomFixture(t, userTypes, userTypes)
	staging := f.addStaging()
	index := f.addIndex()
	tables := "tables:\n"
	documents := "documents:\n"
	for name, column := range columns {
		expand := strings.NewReplacer("$name", name, "$type", column.sqlType, "$value", quoteLiteral(column.value),
			"$index", index.Name).Replace
		f.mdm.Exec(expand(`CREATE TABLE m_$name (k $type PRIMARY KEY, v $type);
			INSERT INTO m_$name VALUES ($value, $value)`))
		f.erp.Exec(expand(`CREATE TABLE b_$name (k $type PRIMARY KEY, v text, n int);
			INSERT INTO b_$name VALUES ($value, 'own')`))
		tables += expand("  - {db: erp, table: b_$name, staging: {db: staging, table: s_$name}, " +
			"masters: [{db: mdm, table: m_$name, match: {k: k}, set: {v: v}}]}\n")
		documents += expand("  - {db: erp, table: b_$name, index: {db: search, name: $index}, id: '$name:{k}', " +
			"fields: {n: n}, " +
			"lookups: [{db: mdm, table: m_$name, match: {k: k}, fields: {v: v::text}}]}\n")
	}
	f.WriteJob(tables + documents)
	f.MustRun("backfill")
	const rename = "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'"
	// A row matches its master only if masterLabel is the business database's new label.
	requireTargets := func(masterLabel string) {
		t.Helper()
		var expectedDocuments []string
		for name := range columns {
			key := f.erp.QueryValue("SELECT k::text FROM b_" + name)
			require.Contains(t, key, "blue")
			value := "own"
			field := "null"
			if masterLabel == "blue" {
				value = key
				field = `"` + key + `"`
			}
			f.erp.RequireRows("SELECT k::text, v, n FROM b_"+name+"_new", key+"|"+value+"|1")
			staging.RequireRows("SELECT * FROM s_"+name, key+"|"+value+"|1")
			expectedDocuments = append(expectedDocuments, name+":"+key, `{"n": 1, "v": `+field+`}`)
		}
		index.RequireDocuments(expectedDocuments...)
	}
	// These changes reach the queues under the old label.
	for name := range columns {
		f.erp.Exec("UPDATE b_" + name + " SET n = 1")
	}
	f.erp.Exec(rename)
	f.CatchUp()
	requireTargets("sad")
	f.mdm.Exec(rename)
	f.CatchUp()
	requireTargets("blue")
	assert.Empty(t, f.listRejectedRows())
	f.erp.RequireRows(`SELECT count(*)
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
		WHERE relnamespace = 'onesource'::regnamespace AND typnamespace = 'public'::regnamespace`, "0")
}

const enumOrders = `
	CREATE TYPE tier AS ENUM ('gold', 'silver');
	CREATE TABLE orders (id int PRIMARY KEY, tier tier, tiers tier[], name text, next_tier tier);
	INSERT INTO orders VALUES (1, 'gold', '{gold}', 'own'), (2, 'silver', '{silver}', 'own');`

func newEnumFixture(t *testing.T) *fixture {
	f := newCustomFixture(t, enumOrders, `
		CREATE TABLE tier (code text PRIMARY KEY, codes text, name text, next_code text);
		INSERT INTO tier VALUES ('gold', '{gold}', 'Gold', 'silver'), ('iron', '{iron}', 'Iron', 'iron')`)
	f.WriteJob("tables: [{db: erp, table: orders, cutover: in_place, masters: [{db: mdm, table: tier, " +
		"match: {tier: code, tiers: codes}, set: {name: name, next_tier: next_code}}]}]")
	return f
}

const selectMirrors = `SELECT oid::regclass::text FROM pg_class
	WHERE obj_description(oid, 'pg_class') LIKE '%mirror of%'`

func TestEnum_MigrationCanDropMatchedType(t *testing.T) {
	f := newEnumFixture(t)
	f.MustRun("backfill", "cutover")
	mirror := f.erp.QueryValue(selectMirrors)
	stream := f.StartStream()
	const rows = "SELECT name, next_tier::text FROM orders ORDER BY id"
	f.erp.WaitForRows(rows, "Gold|silver", "own|NULL")
	const retype = `ALTER TABLE orders ALTER tier TYPE $ USING tier::text::$,
		ALTER tiers TYPE $[] USING tiers::text::$[], ALTER next_tier TYPE $ USING next_tier::text::$;`
	f.erp.Exec("ALTER TYPE tier RENAME TO tier_old; CREATE TYPE tier AS ENUM ('iron', 'gold', 'silver');" +
		strings.ReplaceAll(retype, "$", "tier") + "DROP TYPE tier_old")
	f.erp.Exec("INSERT INTO orders VALUES (3, 'iron', '{iron}', 'own')")
	f.erp.WaitForRows(rows, "Gold|silver", "own|NULL", "Iron|iron")

	f.erp.Exec("CREATE TYPE grade AS ENUM ('iron', 'gold', 'silver');" + strings.ReplaceAll(retype, "$",
		"grade") + "DROP TYPE tier")
	f.mdm.Exec("UPDATE tier SET name = 'Au', next_code = 'iron' WHERE code = 'gold'")
	f.erp.WaitForRows(rows, "Au|iron", "own|NULL", "Iron|iron")
	stream.Stop()
	f.erp.RequireRows(selectMirrors, mirror)
}

func TestEnum_MirrorOfEarlierReleaseIsRetyped(t *testing.T) {
	f := newEnumFixture(t)
	f.MustRun("backfill", "cutover")
	// The first release gave this mirror this ID, and these types.
	mirror := f.formatStateTable("m8e7b924e0c")
	f.erp.RequireRows(selectMirrors, mirror)
	f.erp.Exec("DELETE FROM " + mirror + " WHERE c1 = 'iron'; COMMENT ON TABLE " + mirror +
		" IS 'onesource''s mirror of mdm.tier';" +
		"ALTER TABLE " + mirror + " ALTER c5 TYPE tier USING c5::tier, ALTER c6 TYPE tier[] USING c6::tier[]")
	f.mdm.Exec("UPDATE tier SET name = upper(name)")
	f.CatchUp()
	f.erp.RequireRows("SELECT name FROM orders ORDER BY id", "GOLD", "own")
	f.erp.RequireRows("SELECT DISTINCT pg_typeof(c5)::text, pg_typeof(c6)::text FROM "+mirror, "text|text[]")
}
