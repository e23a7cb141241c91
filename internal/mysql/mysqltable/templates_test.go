package mysqltable

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/mysql/mysqlstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/testenv/golden"
)

// newTestTable takes pairs of a name and a type. The first column is the key.
func newTestTable(db, name string, columns ...[2]string) *schema.Table {
	table := &schema.Table{DB: db, Schema: db, Name: name, SQL: mysql.QuoteIdentifier(db, name)}
	for _, nameAndType := range columns {
		column := newTestColumn(nameAndType[1])
		column.Name = nameAndType[0]
		column.SQL = mysql.QuoteIdentifier(column.Name)
		table.Columns = append(table.Columns, column)
	}
	table.Key = table.Columns[:1]
	return table
}

// newTestRule has a master that is matched on its integer key, and a nested one that is matched on text.
func newTestRule(t *testing.T) *Rule {
	orders := newTestTable("erp", "orders", [2]string{"id", "bigint"}, [2]string{"customer_id", "int"},
		[2]string{"name", "varchar(20)"}, [2]string{"city", "varchar(20)"})
	orders.Columns[3].Collation = "gbk_chinese_ci"
	masters := map[string]*schema.Table{
		"customer": newTestTable("mdm", "customer",
			[2]string{"id", "int"}, [2]string{"name", "text"}, [2]string{"city_code", "char(3)"}),
		"city": newTestTable("mdm", "city", [2]string{"code", "char(3)"}, [2]string{"name", "text"}),
	}
	open := func(_ context.Context, _, table string) (rule.MasterTable, error) {
		return rule.MasterTable{Table: masters[table]}, nil
	}
	spec := &config.Master{
		DB: "mdm", Table: "customer",
		Match: config.Pairs{{Key: "customer_id", Value: "id"}}, Set: config.Pairs{{Key: "name", Value: "name"}},
		Masters: []config.Master{{
			DB: "mdm", Table: "city",
			Match: config.Pairs{{Key: "city_code", Value: "code"}}, Set: config.Pairs{{Key: "city", Value: "name"}},
		}},
	}
	db := &mysql.DB{}
	r := &Rule{table: orders, scope: "true", backend: &Backend{DB: db, State: mysqlstate.New(db, "job")}}
	r.details = tableDetails{keyIndex: "`PRIMARY`", autoUpdated: []schema.Column{{Name: "updated", SQL: "`updated`"}}}
	side, err := r.resolveBusinessSide(t.Context(), "customer_id")
	require.NoError(t, err)
	require.NoError(t, r.addMaster(t.Context(), spec, &master{sides: []matchSide{side}}, open))
	return r
}

// State tables and queue entries have these ids, so a change needs a migration.
func TestMirrorIDs_NeverChange(t *testing.T) {
	var ids []string
	for _, m := range newTestRule(t).masters {
		ids = append(ids, m.mirror.GetID()+" "+formatInteger(int64(m.input)))
	}
	assert.Equal(t, []string{"m720d119c5f 727019181", "m8cb28b4df1 10930925"}, ids)
}

func TestTemplates_MatchGoldenFiles(t *testing.T) {
	r := newTestRule(t)
	query := r.newQuery()
	selectRows, _ := query.buildSelect("`id` IN (1, 2)")
	rows := []*expectedRow{
		{key: "1", changes: []change{{columnIndex: 0, newValue: []byte("Ann")}}},
		{key: "2", changes: []change{{columnIndex: 0}}},
	}
	corrector := Pipeline{Rule: r}.newWriter(query, rule.KindCorrection, nil)
	reverter := Pipeline{Rule: r}.newWriter(query, rule.KindRollback, nil)
	mirror := r.masters[0].mirror
	table := createTableFields{
		Table: mirror.qualifyTable(), Definitions: mirror.listDefinitions(), Options: tableOptions,
	}
	for name, statement := range map[string]string{
		"create_mirror": templates.Render("create_table", table),
		"select_rows":   selectRows,
		"correct_rows":  corrector.buildUpdate(rows),
		"restore_rows":  reverter.buildUpdate(rows),
	} {
		golden.AssertEqual(t, "testdata/"+name+".sql", statement+"\n")
	}
}
