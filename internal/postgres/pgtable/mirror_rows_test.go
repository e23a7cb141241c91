package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/target"
)

// newCodeMirror returns a mirror of (id, name, code), whose decimal code is matched with an integer.
func newCodeMirror() *Mirror {
	mirror := newMirror(nil, rule.MasterTable{Table: newTable("mdm", "customer", newColumn("id", "numeric"))}, "")
	mirror.addColumn(nameColumn)
	mirror.setMatch([]schema.Column{newColumn("code", "numeric")}, []matchColumn{{column: customerIDColumn}})
	return mirror
}

func TestIsMatchUnique_NeedsTheWholeKey(t *testing.T) {
	assert.True(t, newSimpleRule().Masters[0].Mirror.isMatchUnique())
	assert.False(t, newCodeMirror().isMatchUnique())
}

func TestListMatchValues_OmitsValueThatNoIntegerEquals(t *testing.T) {
	mirror := newCodeMirror()
	change := target.RowChange{Old: newRow("1", "Ann", "10.0"), New: newRow("1", "Ann", "11")}
	assert.Equal(t, []schema.Key{"10", "11"}, mirror.ListMatchValues(change))
	assert.Empty(t, mirror.ListMatchValues(target.RowChange{New: newRow("3", "NULL", "1.5")}))
}
