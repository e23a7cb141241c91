package mysqltable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindOriginal(t *testing.T) {
	column := newTestColumn("decimal(9,3)")
	column.Name = "price"
	newStoredRecord := func(oldValue, newValue string) storedRecord {
		return storedRecord{column: "price", oldValue: []byte(oldValue), newValue: []byte(newValue)}
	}
	ofOtherColumn := storedRecord{column: "tax", oldValue: []byte("8"), newValue: []byte("9")}
	for name, test := range map[string]struct {
		records []storedRecord
		// expected is empty if there is nothing to restore.
		expected string
	}{
		"no record": {},
		"chain": {
			[]storedRecord{newStoredRecord("2", "3"), ofOtherColumn, newStoredRecord("1", "2")}, "1",
		},
		"write within a chain": {[]storedRecord{newStoredRecord("7", "3"), newStoredRecord("1", "2")}, "7"},
		"write after a chain":  {[]storedRecord{newStoredRecord("3", "4"), newStoredRecord("1", "3")}, ""},
		"former scale":         {[]storedRecord{newStoredRecord("1.50", "3.00")}, "1.50"},
		"NULL is not zero":     {[]storedRecord{{column: "price", oldValue: []byte("1")}}, ""},
	} {
		original, isFound := findOriginal(test.records, column, newOriginalConverter(column), []byte("3.000"))
		assert.Equal(t, test.expected != "", isFound, name)
		assert.Equal(t, test.expected, string(original.oldValue), name)
	}
}
