package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/rule"
	"onesource/internal/schema"
)

func TestConvertForMatch(t *testing.T) {
	tests := []struct {
		parentType, masterType string
		isForeignEngine        bool
		// expectedSQL is empty if the match is refused.
		expectedSQL string
	}{
		{parentType: "uuid", masterType: "uuid", expectedSQL: `"k"`},
		{parentType: "integer", masterType: "numeric", expectedSQL: `"k"`},
		{parentType: "text", masterType: "bpchar", expectedSQL: `"k"::text`},
		{parentType: "bpchar", masterType: "bpchar", expectedSQL: `"k"`},
		{parentType: "uuid", masterType: "text", isForeignEngine: true, expectedSQL: `"k"`},
		{parentType: "uuid", masterType: "text"},
		{parentType: "integer", masterType: "text", isForeignEngine: true, expectedSQL: `"k"`},
		{parentType: "integer", masterType: "text", expectedSQL: `"k"`},
		{parentType: "integer", masterType: "date", isForeignEngine: true},
	}
	for _, test := range tests {
		t.Run(test.parentType+" and "+test.masterType, func(t *testing.T) {
			customer := newTable("mdm", "customer", idColumn)
			master := rule.MasterTable{Table: customer, IsForeignEngine: test.isForeignEngine}
			column, err := convertForMatch(newColumn("p", test.parentType), newColumn("k", test.masterType), master)
			if test.expectedSQL == "" {
				assert.ErrorContains(t, err, "cannot be matched with p, which is "+test.parentType)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.expectedSQL, column.SQL)
		})
	}
}

func TestIsInfallible(t *testing.T) {
	inputs := []schema.Column{newColumn("code", "text"), newColumn("Region Code", "text"), newColumn("uuid", "uuid")}
	for sql, expected := range map[string]bool{
		"upper(trim(code))":            true,
		"TRIM(LEADING '0' FROM Code)":  true,
		`"Region Code" || '-' || code`: true,
		"replace(code, '/', '')::text": true,
		"left(code, 3)":                true,
		"substr(code, 1, uuid)":        false,
		"code::integer":                false,
		"code::uuid":                   false,
		"cast(uuid as text)":           true,
		"cast(code as uuid)":           false,
		"to_date(code, 'YYYYMMDD')":    false,
		"100 / code":                   false,
		"code ->> 'id'":                false,
		"public.upper(code)":           false,
	} {
		assert.Equal(t, expected, isInfallible(sql, inputs), sql)
	}
}
