package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

// repeatFormat concatenates format for each index from 0 to count-1.
func repeatFormat(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func nestMasters(depth int) string {
	const master = "[{table: t, match: {a: b}, set: {c: d}, masters: "
	return sampleJob + "        masters: " + strings.Repeat(master, depth) + "[]" + strings.Repeat("}]", depth)
}

func addSetEntries(count int) string {
	return editSample("tax: upper(tax)", repeatFormat("c%d: v, ", count))
}

func addTables(count int) string {
	const format = "  - {db: erp, table: t%d, masters: [{table: m, match: {a: b}, set: {c: d}}]}\n"
	return sampleJob + repeatFormat(format, count)
}

func TestParse_RefusesFileBeyondLimit(t *testing.T) {
	longText := strings.Repeat("x", 100_000)
	settings := func(value string) string {
		return sampleJob + "documents: [{db: erp, table: t, index: {db: search, name: n, settings: " + value + "}}]"
	}
	for _, test := range []struct{ text, expected string }{
		{addSetEntries(5000), "line 13: a mapping has 5001 keys, and the limit is 4000"},
		{addSetEntries(3999), "erp.订单 has 4001 entries"},
		{nestMasters(3000), "nest more than 100 levels"},
		{addTables(2000), "database erp has more than 2000 pipelines"},
		{sampleJob + repeatFormat("      - {table: m%d}\n", 199), "reads 201 tables"},
		{editSample("table: customer", "table: "+longText), "has 100000 bytes, and the limit is 1000"},
		{editSample("upper(tax)", "&long "+longText+repeatFormat(", c%d: *long", 50)), "more than 4 MiB of text"},
		{settings("{a: &long " + longText + ", b: [" + strings.Repeat("*long, ", 50) + "]}"), "more than 4 MiB"},
		{
			settings("{a: &list [" + strings.Repeat("1, ", 1000) + "], b: [" + strings.Repeat("*list, ", 200) + "]}"),
			"more than 200000 values",
		},
	} {
		_, err := parseJob(test.text)
		assert.ErrorContains(t, err, test.expected)
	}
}

func TestParse_AcceptsFileAtLimit(t *testing.T) {
	for _, text := range []string{addSetEntries(3998), nestMasters(45), addTables(1999)} {
		_, err := parseJob(text)
		assert.NoError(t, err)
	}
}

func TestParse_ReportsAtMostFiftyErrors(t *testing.T) {
	_, err := parseJob(sampleJob + repeatFormat("  - {db: unknown, table: t%d}\n", 500))
	require.Error(t, err)
	assert.Len(t, strings.Split(err.Error(), "\n"), 50)
}

func TestSuggestName_FindsTypingErrorInLongList(t *testing.T) {
	knownNames := append(strings.Fields(repeatFormat("public.table_%d ", 1000)), "public.Customer")
	assert.Equal(t, "public.Customer", config.SuggestName("cusotmer", knownNames))
	assert.Empty(t, config.SuggestName("invoice", knownNames))
}
