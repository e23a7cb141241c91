package target_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/target"
)

func TestDiffRows(t *testing.T) {
	columns := []string{"id", "name"}
	row := schema.Row{[]byte("1"), nil}
	for name, test := range map[string]struct {
		expectedRow, actualRow schema.Row
		kind                   target.DifferenceKind
		columns                []target.ColumnDifference
	}{
		"equal":       {expectedRow: row, actualRow: row},
		"both absent": {},
		"missing":     {expectedRow: row, kind: target.Missing},
		"extra":       {actualRow: row, kind: target.Extra},
		"NULL and empty": {
			expectedRow: row,
			actualRow:   schema.Row{[]byte("1"), {}},
			kind:        target.Different,
			columns:     []target.ColumnDifference{{Column: "name", Actual: new("")}},
		},
	} {
		difference, differs := target.DiffRows("1", columns, test.expectedRow, test.actualRow)
		assert.Equal(t, test.kind != "", differs, name)
		if differs {
			assert.Equal(t, target.Difference{Key: "1", Kind: test.kind, Columns: test.columns}, difference, name)
		}
	}
}

func TestAbbreviateValue_KeepsLargeValuesDistinct(t *testing.T) {
	large := strings.Repeat("值", 1<<20)
	first := target.AbbreviateValue([]byte(large + "a"))
	assert.Regexp(t, `^值+\.\.\. \(3145729 bytes, hash [0-9a-f]{32}\)$`, string(first))
	assert.NotEqual(t, first, target.AbbreviateValue([]byte(large+"b")))
	assert.Equal(t, first, target.AbbreviateValue(first))
	assert.Nil(t, target.AbbreviateValue(nil))
}
