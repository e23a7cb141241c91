package scaffold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// fakeReader serves one table from memory.
type fakeReader struct {
	rows           []schema.Row
	indexedColumns []string
	err            error
}

func (r *fakeReader) ReadRows(
	_ context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	for _, row := range r.rows {
		value, _ := row.EncodeKeyAt(schema.FindColumnIndexes(filter.Columns, query.Columns))
		if filter.Values != nil && !slices.Contains(filter.Values, value) {
			continue
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return r.err
}

func (r *fakeReader) CheckIndex(_ context.Context, _ *schema.Table, columns []schema.Column) error {
	if slices.Contains(r.indexedColumns, columns[0].Name) {
		return nil
	}
	return errors.New("no index")
}

// newTable takes columns such as "id integer key, code text indexed", and rows of space-separated values.
// An underscore in a value stands for a space.
func newTable(name, columns string, rows ...string) Table {
	reader := &fakeReader{}
	table := &schema.Table{Name: name}
	for definition := range strings.SplitSeq(columns, ",") {
		words := strings.Fields(definition)
		column := schema.Column{Name: words[0], SQL: words[0], BaseType: words[1]}
		switch words[len(words)-1] {
		case "key":
			table.Key = append(table.Key, column)
		case "indexed":
			reader.indexedColumns = append(reader.indexedColumns, column.Name)
		case "generated":
			column.GenerationExpression = "expression"
		}
		table.Columns = append(table.Columns, column)
	}
	for _, line := range rows {
		var row schema.Row
		for value := range strings.FieldsSeq(line) {
			if value == "NULL" {
				row = append(row, nil)
			} else {
				row = append(row, []byte(strings.ReplaceAll(value, "_", " ")))
			}
		}
		reader.rows = append(reader.rows, row)
	}
	return Table{Reader: reader, Schema: table}
}

func formatPairs(pairs []ColumnPair) (lines []string) {
	for _, pair := range pairs {
		lines = append(lines, fmt.Sprint(pair.Business.Name, "=", pair.Master.Name, " ", pair.MatchRatio))
	}
	return lines
}

func TestInferRule(t *testing.T) {
	customers := newTable("customers", "id bigint key, name text, code text indexed, country text",
		"1 Ann A FR", "2 Bob B FR", "3 Cy C FR", "4 NULL D FR", "5 Eve X FR", "6 Fay X FR")
	for _, test := range []struct {
		name          string
		business      Table
		master        Table
		expectedMatch []string
		expectedSet   []string
	}{
		{
			name: "equal values identify columns with unrelated names",
			business: newTable("orders", "serial integer key, buyer integer, label text, origin text",
				"1 3 Cy FR", "2 1 Ann FR", "3 4 Di FR", "4 2 Bob FR", "5 NULL Zed FR"),
			master:        customers,
			expectedMatch: []string{"buyer=id 0.8"},
			expectedSet:   []string{"label=name 1"},
		},
		{
			name: "prefixed name identifies a column whose values are all stale",
			business: newTable("orders", "id integer key, customer_id integer, customer_name text",
				"1 2 old", "2 9 old"),
			master:        customers,
			expectedMatch: []string{"customer_id=id 0.5"},
			expectedSet:   []string{"customer_name=name 0"},
		},
		{
			name:          "generated column is not owned",
			business:      newTable("orders", "customer_id integer key, customer_name text generated", "1 Ann"),
			master:        customers,
			expectedMatch: []string{"customer_id=id 1"},
		},
		{
			name:          "indexed master column is a match",
			business:      newTable("orders", "id uuid key, customer_code text, name text", "u A Ann", "v B old"),
			master:        customers,
			expectedMatch: []string{"customer_code=code 1"},
			expectedSet:   []string{"name=name 0.5"},
		},
		{
			name:     "ambiguous or unindexed master column is not a match",
			business: newTable("orders", "id uuid key, customer_code text, customer_name text", "u X Eve"),
			master:   customers,
		},
		{
			name: "composite key",
			business: newTable("lines", "id integer key, year integer, number integer, title text",
				"1 2020 7 Pen"),
			master: newTable("item", "year integer key, number integer key, title text",
				"2020 7 Pen", "2021 7 Ink"),
			expectedMatch: []string{"year=year 1", "number=number 1"},
			expectedSet:   []string{"title=title 1"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			rule, err := InferRule(t.Context(), test.business, test.master)
			require.NoError(t, err)
			assert.Equal(t, test.expectedMatch, formatPairs(rule.Match))
			assert.Equal(t, test.expectedSet, formatPairs(rule.Set))
		})
	}
}

func TestInferRule_ProposesSimplestNormalization(t *testing.T) {
	for _, test := range []struct{ codes, masterCodes, masterType, expected string }{
		{codes: "A B", masterCodes: "A B", masterType: "text", expected: "customer_code: code 1 1"},
		{codes: "A _B_", masterCodes: "A B", masterType: "text", expected: "trim(customer_code): code 1 0.5"},
		{codes: "A b", masterCodes: "A B", masterType: "text", expected: "upper(customer_code): code 1 0.5"},
		{codes: "a b_", masterCodes: "A B", masterType: "text", expected: "upper(trim(customer_code)): code 1 0"},
		{codes: "A B", masterCodes: "a b", masterType: "text", expected: "upper(customer_code): upper(code) 1 0"},
		// Folding case would match two master rows.
		{codes: "A b", masterCodes: "A a B", masterType: "text", expected: "customer_code: code 0.5 0.5"},
		{codes: "007 n/a", masterCodes: "7 8", masterType: "integer", expected: "customer_code: code 0.5 0.5"},
	} {
		business := newTable("orders", "customer_code text", strings.Fields(test.codes)...)
		master := newTable("customer", "code "+test.masterType+" key", strings.Fields(test.masterCodes)...)
		rule, err := InferRule(t.Context(), business, master)
		require.NoError(t, err)
		require.Len(t, rule.Match, 1, test.expected)
		pair := rule.Match[0]
		sides := pair.FormatBusinessSide() + ": " + pair.FormatMasterSide()
		assert.Equal(t, test.expected, fmt.Sprint(sides, " ", pair.MatchRatio, pair.PlainMatchRatio))
	}
}

func TestInferRule_LimitsSample(t *testing.T) {
	business := newTable("orders", "customer_id integer", slices.Repeat([]string{"1"}, 2500)...)
	rule, err := InferRule(t.Context(), business, newTable("customer", "id integer key", "1"))
	require.NoError(t, err)
	assert.Equal(t, 2000, rule.SampleSize)
}

func TestInferRule_ReturnsReadError(t *testing.T) {
	master := newTable("customer", "id integer key")
	master.Reader = &fakeReader{err: assert.AnError}
	_, err := InferRule(t.Context(), newTable("orders", "customer_id integer", "1"), master)
	assert.ErrorIs(t, err, assert.AnError)
}
