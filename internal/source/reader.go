package source

import (
	"context"
	"regexp"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
)

// Filter selects rows by Values if there are any, or else by KeyRange.
type Filter struct {
	KeyRange schema.KeyRange
	// Values or KeyRange apply to Columns, which default to the table's key.
	Values  []schema.Key
	Columns []schema.Column
	// WithValueIndex appends to each row the index of the element of Values that it matched,
	// by the database's own equality.
	WithValueIndex bool
	// Snapshot is the snapshot to read from, if the engine can still import it.
	Snapshot Snapshot
}

// Query is a SELECT from one table.
type Query struct {
	Table   *schema.Table
	Columns []schema.Column
	Where   string
	// GroupBy and Having do not combine with Filter.WithValueIndex or OrderBy.
	GroupBy string
	Having  string
	OrderBy string
}

// Reader queries the tables of one PostgreSQL or MySQL database.
type Reader interface {
	// DescribeTable finds a table by its name in the job file.
	DescribeTable(ctx context.Context, name string) (*schema.Table, error)
	// DescribeExpression describes sql over one row of table, and rejects sql that depends on anything else.
	DescribeExpression(ctx context.Context, table *schema.Table, sql string) (schema.Column, error)
	// ReadRows calls visit for each selected row. The row is valid only during that call.
	ReadRows(ctx context.Context, query Query, filter Filter, visit func(schema.Row) error) error
	// FindNthKey returns the n-th key of keys, counting from 1, or nil if the range has fewer.
	FindNthKey(ctx context.Context, table *schema.Table, keys schema.KeyRange, n int) (*schema.Key, error)
	// CountRows returns the exact number of rows in keys.
	CountRows(ctx context.Context, table *schema.Table, keys schema.KeyRange) (int64, error)
	// CheckIndex returns a warning if no index supports a lookup by columns.
	CheckIndex(ctx context.Context, table *schema.Table, columns []schema.Column) error
}

// ReadKeys returns the keys of the rows that filter selects.
func ReadKeys(ctx context.Context, reader Reader, table *schema.Table, filter Filter) ([]schema.Key, error) {
	var keys []schema.Key
	err := reader.ReadRows(ctx, Query{Table: table, Columns: table.Key}, filter, func(row schema.Row) error {
		keys = append(keys, schema.EncodeKey(row))
		return nil
	})
	return keys, err
}

// ReadIsolatingErrors calls read with filter. If that fails with a RowError, it reads the same rows again by key,
// and passes each key that fails by itself to onFailure.
func ReadIsolatingErrors(
	ctx context.Context, reader Reader, table *schema.Table, filter Filter,
	read func(Filter) error, onFailure func(schema.Key, *errs.RowError),
) error {
	err := read(filter)
	if !errs.Is[*errs.RowError](err) {
		return err
	}
	keys, err := ReadKeys(ctx, reader, table, filter)
	if err != nil {
		return err
	}
	readByKey := func(keys []schema.Key) error { return read(Filter{Values: keys}) }
	return errs.IsolateRowErrors(keys, readByKey, onFailure)
}

var bareIdentifierPattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// ResolveColumn describes text from the job file as a column of table or, if there is none, as an expression.
func ResolveColumn(ctx context.Context, reader Reader, table *schema.Table, text string) (schema.Column, error) {
	if ctx.Err() != nil {
		return schema.Column{}, context.Cause(ctx)
	}
	column, lookupErr := table.FindColumn(text)
	if !errs.Is[*config.NotFoundError](lookupErr) {
		return column, lookupErr
	}
	column, err := reader.DescribeExpression(ctx, table, text)
	// A rejected bare identifier is a misspelled column, for which lookupErr may have a suggestion.
	if errs.Is[*errs.Problem](err) && bareIdentifierPattern.MatchString(text) {
		return column, lookupErr
	}
	return column, err
}

// CompileCondition validates a where from the job file, and returns SQL that is never NULL.
// The result is empty if where is blank.
func CompileCondition(ctx context.Context, reader Reader, table *schema.Table, where string) (string, error) {
	if strings.TrimSpace(where) == "" {
		return "", nil
	}
	// The newline ends a trailing -- comment.
	condition, err := reader.DescribeExpression(ctx, table, "("+where+"\n) IS TRUE")
	return condition.SQL, err
}
