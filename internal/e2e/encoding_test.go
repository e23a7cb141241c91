package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// newEncodedDB creates a database in an encoding. schema and the returned session use UTF-8 as the client encoding.
func newEncodedDB(r *testenv.Workspace, name, server, encoding, schema string) *testenv.DB {
	options := "TEMPLATE template0 LC_COLLATE 'C' LC_CTYPE 'C' ENCODING '" + encoding + "'"
	session := r.AddDatabase(name, testenv.NewDB(r.T, server, "", options)).OpenSession("SET client_encoding = 'UTF8'")
	session.Exec(schema)
	return session
}

func TestSQLASCII_KeepsBytesThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	for _, mode := range selectVariants(t, swapAndInPlace...) {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := &fixture{Workspace: testenv.NewWorkspace(t)}
			f.erp = newEncodedDB(f.Workspace, "erp", testenv.GetBusinessURL(t), "SQL_ASCII", `
				CREATE TABLE orders (id text PRIMARY KEY, code text, name text, note text);
				INSERT INTO orders VALUES ('1', E'\xc1', E'\xb0\xa1', NULL), (E'\xd6\xd0', 'b', 'old', NULL),
				    ('3', 'b', 'old', NULL)`)
			f.mdm = newEncodedDB(f.Workspace, "mdm", testenv.GetMasterURL(t), "SQL_ASCII", `
				CREATE TABLE customer (code text PRIMARY KEY, name text, unused text);
				INSERT INTO customer VALUES (E'\xc1', E'\xce\xc4', NULL), ('b', '客', NULL)`)
			staging := f.addStaging()
			f.WriteJob("tables: [{db: erp, table: orders, cutover: " + mode + ", staging: {db: staging, table: c}, " +
				"masters: [{db: mdm, table: customer, match: {code: code}, set: {name: name}}]}]")
			formatHex := func(columns ...string) string {
				var expressions []string
				for _, column := range columns {
					expressions = append(expressions, "encode(convert_to("+column+", 'SQL_ASCII'), 'hex')")
				}
				return strings.Join(expressions, ", ")
			}
			selectRows := func(table string) string {
				return "SELECT " + formatHex("id", "name", "note") + " FROM " + table + " ORDER BY id"
			}
			f.MustRun("backfill")
			f.mdm.Exec(`UPDATE customer SET unused = E'\xd6\xd0'`)
			f.erp.Exec(`INSERT INTO orders VALUES ('4', 'b', 'old', E'\xff')`)
			f.CatchUp()
			corrected := []string{"31|cec4|NULL", "33|e5aea2|NULL", "34|e5aea2|ff", "d6d0|e5aea2|NULL"}
			if mode == "swap" {
				f.erp.RequireRows(selectRows("orders_new"), corrected...)
			}
			staging.RequireRows("SELECT id, name FROM c", "3|客")
			reasons := f.listRejectedRows()
			assert.Len(t, reasons, 3)
			assert.Contains(t, reasons["staging 1"], `column code: "\xc1" is not valid UTF-8`)
			assert.Contains(t, reasons["staging 4"], `column note: "\xff" is not valid UTF-8`)

			f.MustRun("cutover --accept-rejected")
			f.CatchUp()
			f.erp.RequireRows(selectRows("orders"), corrected...)
			f.mdm.Exec(`UPDATE customer SET name = E'\xfe' WHERE code = 'b'`)
			f.CatchUp()
			f.erp.RequireRows(selectRows("orders"), "31|cec4|NULL", "33|fe|NULL", "34|fe|ff", "d6d0|fe|NULL")
			staging.RequireRows("SELECT count(*) FROM c", "0")
			assert.Contains(t, f.MustRun("history --csv").Stdout(), "\xb0\xa1,\xce\xc4")
			f.MustRun("rollback")
			f.erp.RequireRows(selectRows("orders"),
				"31|b0a1|NULL", "33|6f6c64|NULL", "34|6f6c64|ff", "d6d0|6f6c64|NULL")
		})
	}
}

func TestSQLASCII_UTF8TargetsRejectRowByName(t *testing.T) {
	t.Parallel()
	f := &fixture{Workspace: testenv.NewWorkspace(t)}
	f.erp = f.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), ordersSchema))
	f.mdm = newEncodedDB(f.Workspace, "mdm", testenv.GetMasterURL(t), "SQL_ASCII", `
		CREATE TABLE customer (id text PRIMARY KEY, number bigint, name text, tax_no text, extra json, tags text[],
		    unused text);
		INSERT INTO customer SELECT n, n, 'Ann', 'T' FROM generate_series(1, 4) n`)
	index := f.addIndex()
	f.WriteJob(strings.Replace(ordersPipeline, "customer_id: id", "customer_id: number",
		1) + "documents: [{db: mdm, table: customer, " +
		"index: {db: search, name: " + index.Name + "}, fields: {name: name, extra: extra, tags: tags}}]")
	f.MustRun("backfill")
	f.mdm.Exec(`
		DELETE FROM customer WHERE number < 4;
		UPDATE customer SET unused = E'\xd6\xd0', name = '客';
		INSERT INTO customer (id, number, name, extra, tags)
		    VALUES ('5', 1, E'\xd6\xd0', NULL, NULL), (E'\xff', 2, 'Bob', NULL, NULL),
		    ('6', 6, 'Eve', E'{"a": "\xff"}', NULL), ('7', 3, 'Joe', NULL, ARRAY[E'\xff'])`)
	f.CatchUp()
	f.erp.RequireRows("SELECT customer_name FROM orders_new WHERE id <= 3 ORDER BY id", "stale", "NULL", "Joe")
	index.RequireDocuments("4", `{"name": "客", "extra": null, "tags": null}`)
	reasons := f.listRejectedRows()
	assert.Len(t, reasons, 6)
	for _, key := range []string{"mirror 5", "mirror \uFFFD", "index 5", "index 6", "index 7", "index \uFFFD"} {
		assert.Regexp(t, "UTF-?8", reasons[key], key)
	}
	f.mdm.Exec("DELETE FROM customer WHERE number <> 4")
	f.MustRun("verify")
	assert.Empty(t, f.listRejectedRows())
}

func TestOtherEncoding_StreamsPastUntranslatableByte(t *testing.T) {
	t.Parallel()
	cases := []struct{ encoding, word, untranslatable string }{
		{
			encoding:       "WIN1252",
			word:           "é€",
			untranslatable: `\x81`,
		},
		{encoding: "EUC_CN", word: "客户", untranslatable: `\xaa\xa1`},
		{encoding: "EUC_JP", word: "ｱ丂客", untranslatable: `\xa9\xa1`},
	}
	for _, tc := range cases {
		t.Run(tc.encoding, func(t *testing.T) {
			t.Parallel()
			expand := strings.NewReplacer("$word", tc.word, "$bytes", "E'"+tc.untranslatable+"'").Replace
			table := expand(`CREATE TABLE item ("$word" text PRIMARY KEY, name text, unused text);
				INSERT INTO item VALUES ('$word,1', 'old'), ('$word,2', 'old'), ('3', 'old');`)
			f := &fixture{Workspace: testenv.NewWorkspace(t)}
			f.erp = newEncodedDB(f.Workspace, "erp", testenv.GetBusinessURL(t), tc.encoding, table)
			f.mdm = newEncodedDB(f.Workspace, "mdm", testenv.GetMasterURL(t), tc.encoding,
				table+expand(`CREATE PUBLICATION "$word" FOR TABLE item`))
			f.Databases["mdm"] = "{url: '" + f.mdm.URL + "', publication: " + tc.word + "}"
			staging := f.addStaging()
			f.WriteJob(expand("tables: [{db: erp, table: item, staging: {db: staging, table: c}, " +
				"masters: [{db: mdm, table: item, match: {$word: $word}, set: {name: name}}]}]"))
			f.MustRun("backfill")
			// Only a full resync would repair this row, so the tampered value proves that none ran.
			f.erp.Exec(`UPDATE item_new SET name = 'tampered'
				WHERE name = 'old' AND length(` + expand(`"$word"`) + `) = 1`)
			f.mdm.Exec(expand(`UPDATE item SET name = '$word', unused = $bytes WHERE "$word" <> '3'`))
			f.erp.Exec(expand(`UPDATE item SET unused = $bytes WHERE "$word" = '$word,2'`))
			f.CatchUp()
			rows := expand(`SELECT name, unused = $bytes FROM item_new ORDER BY "$word"`)
			f.erp.RequireRows(rows, "tampered|NULL", tc.word+"|NULL", tc.word+"|true")
			staging.RequireRows("SELECT * FROM c WHERE name <> 'old'", expand("$word,1|$word|NULL"))
			assert.Contains(t, f.listRejectedRows()[expand(`staging $word\,2`)], "has no equivalent")

			f.erp.Exec("UPDATE item_new SET name = 'tampered'")
			f.RequireExit(3, "verify", "--repair")
			f.erp.RequireRows(rows, "old|NULL", tc.word+"|NULL", tc.word+"|true")
		})
	}
}

func TestOtherEncoding_IsConvertedOrRejected(t *testing.T) {
	t.Parallel()
	const options = "TEMPLATE template0 ENCODING 'EUC_CN' LC_COLLATE 'C' LC_CTYPE 'C'"
	f := &fixture{Workspace: testenv.NewWorkspace(t)}
	f.erp = f.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), "", options))
	f.mdm = f.AddDatabase("mdm", testenv.NewDB(t, testenv.GetMasterURL(t), customerSchema))
	erp := f.erp.OpenSession("SET client_encoding = 'UTF8';" + ordersSchema)
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	erp.RequireRows(selectOwnedValues("orders_new"), correctedRows...)
	f.mdm.Exec("UPDATE customer SET name = '😀' WHERE id = 1")
	f.CatchUp()
	assert.Contains(t, f.listRejectedRows()["mirror 1"], "has no equivalent")
}

func TestInvalidUTF8_RejectsOnlyItsRow(t *testing.T) {
	t.Parallel()
	f := &itemFixture{fixture: &fixture{Workspace: testenv.NewWorkspace(t)}}
	f.erp = f.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), `
		CREATE TABLE item (id text PRIMARY KEY, name text, tags text[]);
		INSERT INTO item VALUES ('good', 'a', NULL), ('name', E'\xd6\xd0', NULL), ('tags', 'a', ARRAY[E'\xd6\xd0']),
			(E'\xd6\xd0', 'a', NULL)`, "TEMPLATE template0 ENCODING 'SQL_ASCII' LC_COLLATE 'C' LC_CTYPE 'C'"))
	f.index = f.addIndex()
	f.writeJob("", ", fields: {name: name, tags: tags}")
	f.MustRun("backfill")
	f.index.RequireDocuments("good", `{"name": "a", "tags": null}`)
	reasons := f.listRejectedRows()
	assert.Len(t, reasons, 3)
	for key, reason := range reasons {
		assert.Contains(t, reason, "invalid UTF-8", key)
	}
}
