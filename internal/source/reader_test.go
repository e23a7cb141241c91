package source_test

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// stubReader returns fixed keys, and describes any expression as itself.
type stubReader struct {
	source.Reader
	keys          []schema.Key
	expressionErr error
}

func (r stubReader) ReadRows(_ context.Context, _ source.Query, _ source.Filter, visit func(schema.Row) error) error {
	for _, key := range r.keys {
		if err := visit(key.DecodeRow()); err != nil {
			return err
		}
	}
	return nil
}

func (r stubReader) DescribeExpression(_ context.Context, _ *schema.Table, sql string) (schema.Column, error) {
	return schema.Column{SQL: sql}, r.expressionErr
}

var stubTable = &schema.Table{DB: "mdm", Name: "customer", Columns: []schema.Column{{Name: "name", SQL: `"name"`}}}

func TestResolveColumn_PrefersColumnToExpression(t *testing.T) {
	for text, expectedSQL := range map[string]string{"NAME": `"name"`, "upper(name)": "upper(name)", "true": "true"} {
		column, err := source.ResolveColumn(t.Context(), stubReader{}, stubTable, text)
		require.NoError(t, err)
		assert.Equal(t, expectedSQL, column.SQL)
	}
}

func TestResolveColumn_ReportsMostSpecificError(t *testing.T) {
	rejection := &errs.Problem{Message: "rejected by the server"}
	for _, test := range []struct {
		text      string
		serverErr error
		expected  string
	}{
		{text: "nam", serverErr: rejection, expected: `did you mean "name"?`},
		{text: "upper(nam)", serverErr: rejection, expected: "rejected by the server"},
		{text: "nam", serverErr: io.EOF, expected: "EOF"},
	} {
		_, err := source.ResolveColumn(t.Context(), stubReader{expressionErr: test.serverErr}, stubTable, test.text)
		assert.ErrorContains(t, err, test.expected)
	}
}

func TestCompileCondition(t *testing.T) {
	for where, expected := range map[string]string{" \n": "", "active -- note": "(active -- note\n) IS TRUE"} {
		actual, err := source.CompileCondition(t.Context(), stubReader{}, stubTable, where)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
}

func TestReadIsolatingErrors_RereadsByKey(t *testing.T) {
	reader := stubReader{keys: []schema.Key{"1", "2", "3"}}
	var readKeys, failedKeys []schema.Key
	read := func(filter source.Filter) error {
		if filter.Values == nil || slices.Contains(filter.Values, "2") {
			return &errs.RowError{Reason: "division by zero"}
		}
		readKeys = append(readKeys, filter.Values...)
		return nil
	}
	onFailure := func(key schema.Key, _ *errs.RowError) { failedKeys = append(failedKeys, key) }
	require.NoError(t, source.ReadIsolatingErrors(t.Context(), reader, stubTable, source.Filter{}, read, onFailure))
	assert.Equal(t, []schema.Key{"1", "3"}, readKeys)
	assert.Equal(t, []schema.Key{"2"}, failedKeys)
}
