package document

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

const (
	// null is how a test row spells NULL.
	null = "NULL"
	// invalidInput fails any query that searches for it, as an unknown enum label does.
	invalidInput = "invalid"
)

// memoryTable holds rows in key order. Its columns of type citext compare case-insensitively.
type memoryTable struct {
	table     *schema.Table
	rows      [][]string
	readCount atomic.Int32
}

// newMemoryTable takes columns as "name type", of which the first keyCount are the key, and rows as "a|b".
func newMemoryTable(name string, keyCount int, columns []string, rows ...string) *memoryTable {
	table := &schema.Table{DB: "erp", Name: name, Columns: xslices.Map(columns, parseColumn)}
	table.Key = table.Columns[:keyCount]
	result := &memoryTable{table: table}
	result.setRows(rows...)
	return result
}

func parseColumn(definition string) schema.Column {
	name, baseType, _ := strings.Cut(definition, " ")
	return schema.Column{
		Name:         name,
		SQL:          name,
		BaseType:     baseType,
		DeclaredType: baseType,
		IsCustomType: baseType == "citext",
	}
}

func (m *memoryTable) setRows(rows ...string) {
	m.rows = xslices.Map(rows, func(row string) []string { return strings.Split(row, "|") })
}

func (m *memoryTable) project(row []string, columns []schema.Column) schema.Row {
	return xslices.Map(schema.FindColumnIndexes(columns, m.table.Columns), func(index int) []byte {
		if row[index] == null {
			return nil
		}
		return []byte(row[index])
	})
}

func (m *memoryTable) isMatch(row []string, columns []schema.Column, value schema.Key) bool {
	parts := value.DecodeStrings()
	for i, actual := range m.project(row, columns) {
		if actual == nil || foldCase(columns[i], string(actual)) != foldCase(columns[i], parts[i]) {
			return false
		}
	}
	return true
}

func foldCase(column schema.Column, value string) string {
	if column.BaseType == "citext" {
		return strings.ToLower(value)
	}
	return value
}

// memoryReader is a source.Reader and a comparer. It supports no SQL expression, and every table is one key range.
type memoryReader map[string]*memoryTable

func (r memoryReader) openTable(ctx context.Context, _, name string) (source.Reader, *schema.Table, error) {
	table, err := r.DescribeTable(ctx, name)
	return r, table, err
}

func (r memoryReader) DescribeTable(_ context.Context, name string) (*schema.Table, error) {
	if r[name] == nil {
		return nil, errs.NewProblem("erp", "", "no table %s", name)
	}
	return r[name].table, nil
}

func (r memoryReader) DescribeExpression(_ context.Context, _ *schema.Table, sql string) (schema.Column, error) {
	return schema.Column{}, errs.NewProblem("erp", "", "unsupported expression %s", sql)
}

func (r memoryReader) ReadRows(
	_ context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	table := r[query.Table.Name]
	if query.Where == "false" {
		return nil
	}
	table.readCount.Add(1)
	if slices.Contains(filter.Values, invalidInput) {
		return &errs.RowError{Reason: "invalid input value"}
	}
	var selected []schema.Row
	for _, row := range table.rows {
		if len(filter.Values) == 0 {
			selected = append(selected, table.project(row, query.Columns))
		}
		for i, value := range filter.Values {
			if !table.isMatch(row, filter.Columns, value) {
				continue
			}
			output := table.project(row, query.Columns)
			if filter.WithValueIndex {
				output = append(output, []byte(strconv.Itoa(i)))
			}
			selected = append(selected, output)
		}
	}
	for _, row := range selected {
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func (r memoryReader) FindNthKey(context.Context, *schema.Table, schema.KeyRange, int) (*schema.Key, error) {
	return nil, nil
}

func (r memoryReader) CountRows(_ context.Context, table *schema.Table, _ schema.KeyRange) (int64, error) {
	return int64(len(r[table.Name].rows)), nil
}

func (r memoryReader) CheckIndex(_ context.Context, table *schema.Table, columns []schema.Column) error {
	if slices.Equal(columns, table.Key[:min(len(columns), len(table.Key))]) {
		return nil
	}
	return schema.NewMissingIndexWarning(table, columns)
}

func (r memoryReader) ComparesBytes(column schema.Column) bool { return column.IsText() }

func (r memoryReader) HashValues(_ context.Context, column schema.Column, values []string) ([]string, error) {
	return xslices.Map(values, func(value string) string { return foldCase(column, value) }), nil
}

func (r memoryReader) ClassifyInputError(err error) error { return err }
