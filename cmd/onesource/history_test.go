package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/rule"
)

func TestFormatCSVRecord_DistinguishesNullFromEmpty(t *testing.T) {
	for _, test := range []struct {
		record   rule.Record
		expected []string
	}{
		{record: rule.Record{Old: new("a"), New: new("")}, expected: []string{"a", "", "", ""}},
		{record: rule.Record{New: new("b")}, expected: []string{"", "b", "", "old"}},
		{record: rule.Record{}, expected: []string{"", "", "", "old new"}},
	} {
		cells := formatCSVRecord(test.record)
		assert.Len(t, cells, len(historyHeader))
		assert.Equal(t, test.expected, cells[4:8])
	}
}
