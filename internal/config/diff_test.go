package config_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

func formatChanges(changes []config.KeyChange) []string {
	formatValue := func(value *string) string {
		if value == nil {
			return "nil"
		}
		return *value
	}
	var lines []string
	for _, change := range changes {
		lines = append(lines, fmt.Sprintf("%s: %s > %s", change.Key, formatValue(change.From), formatValue(change.To)))
	}
	return lines
}

func mustParseJob(t *testing.T, text string) *config.Job {
	job, err := parseJob(text)
	require.NoError(t, err)
	return job
}

func TestDiffDefinitions_NamesEachEditedKeyOfTable(t *testing.T) {
	const set = "name: name, tax: upper(tax)"
	applied := &mustParseJob(t, sampleJob).Tables[0]
	for _, test := range []struct {
		text     string
		expected []string
	}{
		{sampleJob + "    cutover: SWAP", nil},
		{sampleJob + "    where: id > 1", []string{"where: nil > id > 1"}},
		{sampleJob + "        on_null: clear", []string{"masters[customer].on_null: keep > clear"}},
		{editSample("table: customer", "table: client"), []string{"masters[client].table: customer > client"}},
		{
			editSample(set, "tax: tax, address: phone"),
			[]string{
				"masters[customer].set.tax: upper(tax) > tax",
				"masters[customer].set.address: nil > phone",
				"masters[customer].set.name: name > nil",
			},
		},
		{
			editSample(set, "tax: upper(tax), name: name"),
			[]string{"masters[customer].set (order): name, tax > tax, name"},
		},
		{
			sampleJob + "      - {db: mdm, table: customer, match: {payer_id: id}, set: {payer: name}}",
			[]string{
				"masters[customer #2].db: nil > mdm",
				"masters[customer #2].table: nil > customer",
				"masters[customer #2].match.payer_id: nil > id",
				"masters[customer #2].set.payer: nil > name",
				"masters[customer #2].on_null: nil > keep",
			},
		},
	} {
		changes := config.DiffDefinitions(applied, &mustParseJob(t, test.text).Tables[0])
		assert.Equal(t, test.expected, formatChanges(changes))
	}
}

func TestDiffDefinitions_NamesEachEditedKeyOfDocument(t *testing.T) {
	applied := mustParseJob(t, addDocuments("fields: all, lookups: [{table: l, match: {a: b}, fields: {x: y}}]"))
	edited := mustParseJob(t, addDocuments(
		"fields: {id: id}, lookups: [{table: l, match: {a: b}, fields: {x: z}}], processor: [sh, mask.sh]"))
	expected := []string{
		"fields: all > nil",
		"fields.id: nil > id",
		"lookups[l].fields.x: y > z",
		`processor: nil > ["sh","mask.sh"]`,
	}
	assert.Equal(t, expected, formatChanges(config.DiffDefinitions(&applied.Documents[0], &edited.Documents[0])))
}

func TestAllowsProcessor_TrustsOnlyParsedFile(t *testing.T) {
	job := *mustParseJob(t, addDocuments("processor: [sh, mask.sh]"))
	assert.True(t, job.AllowsProcessor(&job.Documents[0]))

	otherIndex := job.Documents[0]
	otherIndex.Index.Name = "other"
	otherArgument := job.Documents[0]
	otherArgument.Processor = []string{"sh", "other.sh"}
	job.Documents = []config.Document{otherIndex, otherArgument}
	assert.False(t, job.AllowsProcessor(&otherIndex))
	assert.False(t, job.AllowsProcessor(&otherArgument))
}
