package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// Released versions have stored these values. A change would orphan their mirrors and queue entries.
func TestMirrorID_IsStable(t *testing.T) {
	type columns = []schema.Column
	code := newColumn("code", "text")
	tenant := newColumn("tenant", "integer")
	decimalID := newColumn("id", "numeric")
	collatedCode := code
	collatedCode.Collation = `pg_catalog."C"`
	tier := newColumn("tier", "public.tier")
	tier.IsCustomType = true
	tier.BuiltInType = "text"

	tests := []struct {
		name                           string
		where                          string
		isForeignEngine                bool
		key, set, link, match, parents columns
		expectedID, expectedHash       string
		expectedInput                  state.InputID
	}{
		{
			name: "match on the key",
			key:  columns{idColumn}, set: columns{nameColumn, newColumn("tax_no", "text")},
			match: columns{idColumn}, parents: columns{customerIDColumn},
			expectedID: "mb46c674420", expectedInput: 883703530,
		},
		{
			name: "nested master",
			key:  columns{idColumn}, link: columns{newColumn("region_id", "integer")},
			match: columns{idColumn}, parents: columns{customerIDColumn},
			expectedID: "ma577b80ebf", expectedInput: 632688694,
		},
		{
			name: "where and composite match", where: "(active)",
			key: columns{tenant, idColumn}, set: columns{nameColumn},
			match: columns{code, tenant}, parents: columns{code, newColumn("tenant", "bigint")},
			expectedID: "m33f4000d19", expectedInput: 985478522,
		},
		{
			name: "parent with a collation",
			key:  columns{idColumn}, set: columns{nameColumn},
			match: columns{code}, parents: columns{collatedCode},
			expectedID: "m6d3bdc71ee", expectedInput: 148386343,
		},
		{
			name: "decimal key in MySQL", isForeignEngine: true,
			key: columns{decimalID}, set: columns{nameColumn},
			match: columns{decimalID}, parents: columns{newColumn("customer_id", "integer")},
			expectedID: "m371c3c64db", expectedInput: 546218383,
		},
		{
			name: "enum parent",
			key:  columns{idColumn}, set: columns{nameColumn},
			match: columns{code}, parents: columns{tier},
			expectedID: "m7d9bb4a45e", expectedHash: "b93f49321e", expectedInput: 102683151,
		},
	}
	newSide := func(column schema.Column) matchColumn { return matchColumn{column: column} }
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			master := rule.MasterTable{Table: &schema.Table{Key: test.key}, IsForeignEngine: test.isForeignEngine}
			mirror := newMirror(nil, master, test.where)
			for _, column := range test.set {
				mirror.addColumn(column)
			}
			if test.link != nil {
				mirror.addLink(xslices.Map(test.link, newSide))
			}
			mirror.setMatch(test.match, xslices.Map(test.parents, newSide))
			mirror.assignID("mdm", "customer")

			assert.Equal(t, test.expectedID, mirror.ID)
			assert.Equal(t, test.expectedHash, mirror.storedTypesHash)
			assert.Equal(t, test.expectedInput, rule.HashInputID(mirror.ID, 1))
		})
	}
}

// A change would make every table resync after an upgrade.
func TestHashDefinition_IsStable(t *testing.T) {
	assert.Equal(t, "2941d2099c", newSimpleRule().HashDefinition())
	assert.Equal(t, "a35ee55111", newNestedRule().HashDefinition())
}

func TestHashDefinition_ChangesWithExpectedRows(t *testing.T) {
	edits := map[string]func(*Rule){
		"table":             func(r *Rule) { r.Table.SQL = "other" },
		"added column":      func(r *Rule) { r.Table.Columns = append(r.Table.Columns, nameColumn) },
		"where":             func(r *Rule) { r.where = "" },
		"removed master":    func(r *Rule) { r.Masters = r.Masters[:1] },
		"mirror":            func(r *Rule) { r.Masters[0].Mirror.ID = "m0" },
		"master type":       func(r *Rule) { r.Masters[1].Mirror.columns[1].BaseType = "numeric" },
		"ambiguous match":   func(r *Rule) { r.Masters[0].Mirror.isMatchAmbiguous = true },
		"parent":            func(r *Rule) { r.Masters[1].parent = nil },
		"match column":      func(r *Rule) { r.Masters[0].parentColumns[0].column.SQL = "payer_id" },
		"case sensitivity":  func(r *Rule) { r.Masters[1].parentColumns[0].ignoresCase = true },
		"owned column":      func(r *Rule) { r.Masters[0].assignments[0].column.SQL = "payer_name" },
		"owned length":      func(r *Rule) { r.Masters[0].assignments[0].column.Length = 30 },
		"assigned value":    func(r *Rule) { r.Masters[0].assignments[0].value.SQL = "c3" },
		"on_null":           func(r *Rule) { r.Masters[0].assignments[0].assignsNull = true },
		"NOT NULL, cleared": func(r *Rule) { r.Masters[1].assignments[0].column.NotNull = false },
		"check expression":  func(r *Rule) { r.constraints[0].Expression = "(zone > 1)" },
		"referenced table":  func(r *Rule) { r.constraints[1].ReferencedTable = "public.areas" },
		"referenced column": func(r *Rule) { r.constraints[1].Columns[0].Referenced = "code" },
	}
	for name, edit := range edits {
		r := newNestedRule()
		edit(r)
		assert.NotEqual(t, newNestedRule().HashDefinition(), r.HashDefinition(), name)
	}
}

func TestHashDefinition_IgnoresWhatChangesNoRow(t *testing.T) {
	edits := map[string]func(*Rule){
		"table OID":             func(r *Rule) { r.Table.ID++ },
		"validated foreign key": func(r *Rule) { r.constraints[1].IsValidated = true },
		"name of matched type":  func(r *Rule) { r.Masters[0].parentColumns[0].column.DeclaredType = "public.id" },
		"NOT NULL, not cleared": func(r *Rule) { r.Masters[0].assignments[0].column.NotNull = true },
	}
	for name, edit := range edits {
		r := newNestedRule()
		edit(r)
		assert.Equal(t, newNestedRule().HashDefinition(), r.HashDefinition(), name)
	}
}
