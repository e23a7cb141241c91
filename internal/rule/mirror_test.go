package rule

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/approval"
	"onesource/internal/schema"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

func newRow(values ...string) schema.Row {
	return xslices.Map(values, func(value string) []byte { return []byte(value) })
}

// storedRows finds rows as a server does, which compares keys by value.
type storedRows map[schema.Key]schema.Row

func (s storedRows) ReadStoredRows(_ context.Context, keys []schema.Key, visit approval.VisitFunc) error {
	for _, key := range keys {
		if row, isStored := s[key]; isStored {
			if err := visit(schema.Key(row[0]), row); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestDiffMirrorRows(t *testing.T) {
	ann, bob := newRow("1", "Ann"), newRow("2.00", "Bob")
	stored := storedRows{"1": ann, "2.0": bob, "2.00": bob}
	tests := []struct {
		name        string
		rows        []schema.Row
		deletedKeys []schema.Key
		expected    []target.RowChange
	}{
		{name: "unchanged row", rows: []schema.Row{ann}},
		{name: "deleted key in another text", deletedKeys: []schema.Key{"2.0"}},
		{
			name:     "changed row",
			rows:     []schema.Row{newRow("1", "Anne")},
			expected: []target.RowChange{{Key: "1", Old: ann, New: newRow("1", "Anne")}},
		},
		{
			name:     "new row",
			rows:     []schema.Row{newRow("3", "Cy")},
			expected: []target.RowChange{{Key: "3", New: newRow("3", "Cy")}},
		},
		{
			name:        "deleted row",
			deletedKeys: []schema.Key{"2.00", "9"},
			expected:    []target.RowChange{{Key: "2.00", Old: bob}},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			changes, err := DiffMirrorRows(t.Context(), stored, 1, test.rows, test.deletedKeys)
			require.NoError(t, err)
			assert.Equal(t, test.expected, changes)
		})
	}
}
