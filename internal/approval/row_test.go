package approval

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/state"
)

// parseRow takes comma-separated values, of which "NULL" is nil. It returns nil for "absent".
func parseRow(text string) schema.Row {
	if text == "absent" {
		return nil
	}
	var values schema.Row
	for value := range strings.SplitSeq(text, ",") {
		if value == "NULL" {
			values = append(values, nil)
		} else {
			values = append(values, []byte(value))
		}
	}
	return values
}

// parseHeldRows takes changes such as "a,x -> b,x".
func parseHeldRows(changes ...string) []state.HeldRow {
	var rows []state.HeldRow
	for _, change := range changes {
		oldText, newText, _ := strings.Cut(change, " -> ")
		rows = append(rows, state.HeldRow{Old: parseRow(oldText), New: parseRow(newText)})
	}
	return rows
}

func TestSeparateHeldValues(t *testing.T) {
	for _, test := range []struct {
		name, applied, master, expectedNext string
		held, expectedHeld                  []string
	}{
		{name: "no hold", applied: "a,x", master: "b,x", expectedNext: "b,x"},
		{
			name: "write to another column", applied: "a,x", held: []string{"a,x -> b,x"}, master: "b,y",
			expectedNext: "a,y", expectedHeld: []string{"a,x -> b,x"},
		},
		{name: "reverted", applied: "a,x", held: []string{"a,x -> b,x"}, master: "a,x", expectedNext: "a,x"},
		{name: "overwritten", applied: "a,x", held: []string{"a,x -> b,x"}, master: "c,x", expectedNext: "c,x"},
		{name: "deleted", applied: "a,x", held: []string{"a,x -> b,x"}, master: "absent", expectedNext: "absent"},
		{
			name: "one of two columns reverted", applied: "a,x", held: []string{"a,x -> b,y"}, master: "a,y",
			expectedNext: "a,x", expectedHeld: []string{"a,x -> a,y"},
		},
		{
			name: "two holds", applied: "a,x", held: []string{"a,x -> b,x", "a,x -> a,y"}, master: "b,y",
			expectedNext: "a,x", expectedHeld: []string{"a,x -> b,x", "a,x -> a,y"},
		},
		{
			name: "NULL to empty", applied: "NULL,x", held: []string{"NULL,x -> ,x"}, master: ",x",
			expectedNext: "NULL,x", expectedHeld: []string{"NULL,x -> ,x"},
		},
		{name: "held NULL emptied", applied: "a,x", held: []string{"a,x -> NULL,x"}, master: ",x", expectedNext: ",x"},
		{
			name: "held delete", applied: "a,x", held: []string{"a,x -> absent"}, master: "absent",
			expectedNext: "a,x", expectedHeld: []string{"a,x -> absent"},
		},
		{name: "reinserted", applied: "a,x", held: []string{"a,x -> absent"}, master: "b,x", expectedNext: "b,x"},
		{
			name: "held insert updated", applied: "absent", held: []string{"absent -> a,x"}, master: "a,y",
			expectedNext: "a,y",
		},
		{
			name: "held insert", applied: "absent", held: []string{"absent -> a,x"}, master: "a,x",
			expectedNext: "absent", expectedHeld: []string{"absent -> a,x"},
		},
		{
			name: "held insert deleted", applied: "absent", held: []string{"absent -> a,x"}, master: "absent",
			expectedNext: "absent",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := row{applied: parseRow(test.applied), master: parseRow(test.master), held: parseHeldRows(test.held...)}
			r.separateHeldValues()
			assert.Equal(t, parseRow(test.expectedNext), r.next)
			assert.Equal(t, parseHeldRows(test.expectedHeld...), r.stillHeld)
			assert.Equal(t, test.expectedNext != test.applied, r.isChanged())
			assert.Equal(t, test.name == "held insert updated", r.replacesHeldInsert)
			assert.Equal(t, parseRow(test.master), r.master)
			assert.Equal(t, parseHeldRows(test.held...), r.held)
		})
	}
}

func TestApplyHeldValues(t *testing.T) {
	for _, test := range []struct{ stored, change, expected string }{
		{stored: "a,y", change: "a,x -> b,x", expected: "b,y"},
		{stored: "NULL,", change: "NULL, -> ,NULL", expected: ",NULL"},
		{stored: "absent", change: "absent -> a,x", expected: "a,x"},
		{stored: "a,x", change: "a,x -> absent", expected: "absent"},
	} {
		stored := parseRow(test.stored)
		assert.Equal(t, parseRow(test.expected), applyHeldValues(stored, parseHeldRows(test.change)[0]), test.change)
		assert.Equal(t, parseRow(test.stored), stored, test.change)
	}
}
