package postgres

import (
	"context"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
)

var _ source.Reader = (*DB)(nil)

var hasIndexSQL = renderFixed("has_index")

// ReadRows calls visit for each selected row. Unless filter.WithValueIndex is set, a filter value that is not valid
// input for its type matches no row, and may cause other rows to be visited twice.
func (db *DB) ReadRows(
	ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	return db.withParsableFilter(ctx, query.Table, filter, func(filter source.Filter) error {
		return db.readRowsOnce(ctx, query, filter, visit)
	})
}

// withParsableFilter is WithParsableKeys for the values of filter.
func (db *DB) withParsableFilter(
	ctx context.Context, table *schema.Table, filter source.Filter, read func(source.Filter) error,
) error {
	if filter.Values == nil || filter.WithValueIndex {
		return read(filter)
	}
	columns := filter.Columns
	if columns == nil {
		columns = table.Key
	}
	return db.WithParsableKeys(ctx, columns, filter.Values, func(values []schema.Key) error {
		filter.Values = values
		return read(filter)
	})
}

func (db *DB) readRowsOnce(
	ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	statement := buildReadRows(query, filter)
	view := db.withTypeSchemas(query.Table)
	if filter.Snapshot == "" {
		return view.QueryRows(ctx, statement.SQL, statement.Args, visit)
	}
	return view.WithConn(ctx, func(conn Conn) error {
		if err := conn.BeginAtSnapshot(ctx, filter.Snapshot); err != nil {
			return err
		}
		return conn.QueryRows(ctx, statement.SQL, statement.Args, visit)
	})
}

// readRowsFields holds the fields of sql/read_rows.sql.
type readRowsFields struct {
	Table   string
	Columns string
	// Either Filter or ValueJoin is set.
	Filter    string
	ValueJoin *valueJoinFields
	Where     string
	GroupBy   string
	Having    string
	OrderBy   string
	// QualifiedKey breaks ties. An unqualified name in ORDER BY could mean a result column.
	QualifiedKey string
}

// valueJoinFields joins a table to a filter's values, to report which one each row matched.
type valueJoinFields struct {
	Query    string
	Aliases  string
	Operands string
}

func buildReadRows(query source.Query, filter source.Filter) Statement {
	table := query.Table
	fields := readRowsFields{
		Table:        table.SQL,
		Columns:      JoinColumns("", query.Columns),
		Where:        query.Where,
		GroupBy:      query.GroupBy,
		Having:       query.Having,
		OrderBy:      query.OrderBy,
		QualifiedKey: JoinColumns(table.SQL+".", table.Key),
	}
	var args Args
	if filter.WithValueIndex {
		fields.ValueJoin = &valueJoinFields{
			Query:    args.SelectKeysWithOrdinal(filter.Columns, filter.Values),
			Aliases:  strings.Join(MakeNumberedNames("onesource_", len(filter.Columns)), ", "),
			Operands: JoinOperands("", filter.Columns),
		}
	} else {
		fields.Filter = args.MatchFilter(table.Key, filter)("")
	}
	return Statement{SQL: templates.Render("read_rows", fields), Args: args}
}

// WithParsableKeys runs work on keys. If that returns a RowError and some keys are not valid input for the types of
// columns, it runs work again without them.
func (db *DB) WithParsableKeys(
	ctx context.Context, columns []schema.Column, keys []schema.Key, work func([]schema.Key) error,
) error {
	workErr := work(keys)
	if !errs.Is[*errs.RowError](workErr) {
		return workErr
	}
	parsableKeys, err := db.FilterParsableKeys(ctx, columns, keys)
	switch {
	case err != nil:
		return err
	case len(parsableKeys) == len(keys):
		return workErr
	case len(parsableKeys) == 0:
		return nil
	}
	return work(parsableKeys)
}

// FilterParsableKeys returns the keys that are valid input for the types of columns. No row can have any other key,
// such as one that was queued before an enum label was renamed or a column's type was changed.
func (db *DB) FilterParsableKeys(
	ctx context.Context, columns []schema.Column, keys []schema.Key,
) ([]schema.Key, error) {
	var parsableKeys []schema.Key
	parseKeys := func(keys []schema.Key) error {
		var args Args
		query := args.SelectKeys(columns, keys)
		if err := db.QueryRows(ctx, query, args, nil); err != nil {
			return err
		}
		parsableKeys = append(parsableKeys, keys...)
		return nil
	}
	err := errs.IsolateRowErrors(keys, parseKeys, schema.SkipRow)
	return parsableKeys, err
}

// keyRangeFields holds the fields of sql/find_nth_key.sql and sql/count_rows.sql.
type keyRangeFields struct {
	Table  string
	Key    string
	Filter string
	Offset int
}

func bindKeyRange(args *Args, table *schema.Table, keyRange schema.KeyRange) keyRangeFields {
	return keyRangeFields{
		Table:  table.SQL,
		Key:    JoinColumns("", table.Key),
		Filter: args.matchRange(table.Key, keyRange)(""),
	}
}

// FindNthKey returns the n-th key of keyRange in the key's own order, counting from 1, or nil if there are fewer.
func (db *DB) FindNthKey(
	ctx context.Context, table *schema.Table, keyRange schema.KeyRange, n int,
) (*schema.Key, error) {
	var args Args
	fields := bindKeyRange(&args, table, keyRange)
	fields.Offset = n - 1
	keys, err := QueryKeys(ctx, db.withTypeSchemas(table), templates.Render("find_nth_key", fields), args)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return &keys[0], nil
}

// CountRows returns the exact number of rows in keyRange.
func (db *DB) CountRows(ctx context.Context, table *schema.Table, keyRange schema.KeyRange) (int64, error) {
	var args Args
	query := templates.Render("count_rows", bindKeyRange(&args, table, keyRange))
	rowCount, err := QueryUint(ctx, db.withTypeSchemas(table), query, args...)
	return int64(rowCount), err
}

// CheckIndex returns a warning unless a valid index of table starts with one of columns.
func (db *DB) CheckIndex(ctx context.Context, table *schema.Table, columns []schema.Column) error {
	hasIndex, err := QueryValue(ctx, db, hasIndexSQL, FormatOID(table.ID), FormatNameArray(columns))
	if err != nil {
		return err
	}
	if hasIndex != "" {
		return nil
	}
	return db.AddIndexSQL(ctx, schema.NewMissingIndexWarning(table, columns), table, JoinColumns("", columns))
}

// AddIndexSQL returns warning with the statement that indexes operands of table.
func (db *DB) AddIndexSQL(ctx context.Context, warning *errs.Problem, table *schema.Table, operands string) error {
	kind, err := QueryValue(ctx, db, "SELECT relkind FROM pg_class WHERE oid = $1::oid", FormatOID(table.ID))
	if err != nil {
		return err
	}
	if kind != "p" {
		return warning.WithSQL("CREATE INDEX CONCURRENTLY ON %s (%s);", table.SQL, operands)
	}
	warning.Hint += " On a partitioned table this blocks writes, so first create it CONCURRENTLY on each partition."
	return warning.WithSQL("CREATE INDEX ON %s (%s);", table.SQL, operands)
}
