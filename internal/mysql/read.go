package mysql

import (
	"context"
	"slices"
	"strconv"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// ReadRows visits the selected rows in their canonical text. It reads each MaxStatementKeys of filter.Values by a
// statement of its own, and ignores filter.Snapshot.
func (db *DB) ReadRows(
	ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	return db.Session().readRows(ctx, query, filter, visit)
}

func (s Session) readRows(
	ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	runQuery := func(statement string) error {
		return s.visitRows(ctx, statement, nil, encodeRows(query.Table, query.Columns, visit))
	}

	matchColumns := filter.Columns
	if matchColumns == nil {
		matchColumns = query.Table.Key
	}
	if filter.Values == nil {
		return runQuery(buildSelect(query, buildRangeCondition(matchColumns, filter.KeyRange)))
	}

	firstIndex := 0
	for keys := range slices.Chunk(filter.Values, MaxStatementKeys) {
		var statement string
		if filter.WithValueIndex {
			statement = buildIndexedSelect(query, matchColumns, keys, firstIndex)
		} else {
			statement = buildKeySelect(query, matchColumns, keys)
		}
		if err := runQuery(statement); err != nil {
			return err
		}
		firstIndex += len(keys)
	}
	return nil
}

func buildKeySelect(query source.Query, matchColumns []schema.Column, keys []schema.Key) string {
	condition, isDense := buildDenseInCondition(matchColumns, keys)
	if !isDense {
		condition = BuildInCondition(matchColumns, keys)
	}
	return buildSelect(query, condition)
}

func buildSelect(query source.Query, condition string) string {
	return templates.Render("select_rows", newSelectFields(query, condition))
}

// buildIndexedSelect joins the table to keys, and adds to each row the index of the key that it matched, counted from
// firstIndex.
func buildIndexedSelect(query source.Query, matchColumns []schema.Column, keys []schema.Key, firstIndex int) string {
	fields := newSelectFields(query, BuildValueCondition(matchColumns))
	fields.ValueRows = BuildValueRows(matchColumns, keys, firstIndex)
	return templates.Render("select_rows_with_value_index", fields)
}

// formatValueAlias has a prefix so that it cannot make a column name in the job file's SQL ambiguous.
func formatValueAlias(columnIndex int) string {
	return "onesource_" + strconv.Itoa(columnIndex)
}

func newSelectFields(query source.Query, condition string) selectFields {
	return selectFields{
		SelectList: JoinSQL(query.Columns, buildSelectExpression),
		Table:      query.Table.SQL,
		Condition:  condition,
		Where:      query.Where,
		GroupBy:    query.GroupBy,
		Having:     query.Having,
		OrderBy:    query.OrderBy,
		KeyColumns: JoinColumns(query.Table.Key),
	}
}

// FindNthKey returns the n-th key of keyRange, counted from 1, or nil if the range has fewer keys.
func (db *DB) FindNthKey(
	ctx context.Context, table *schema.Table, keyRange schema.KeyRange, n int,
) (*schema.Key, error) {
	var key *schema.Key
	visit := encodeRows(table, table.Key, func(row schema.Row) error {
		key = new(schema.EncodeKey(row))
		return nil
	})
	err := db.Session().visitRows(ctx, buildNthKeySelect(table, keyRange, n), nil, visit)
	return key, err
}

func buildNthKeySelect(table *schema.Table, keyRange schema.KeyRange, n int) string {
	return templates.Render("select_nth_key", selectFields{
		SelectList: JoinSQL(table.Key, buildSelectExpression),
		Table:      table.SQL,
		Condition:  buildRangeCondition(table.Key, keyRange),
		OrderBy:    JoinSQL(table.Key, buildSortExpression),
		Offset:     n - 1,
	})
}

// buildSortExpression returns SQL that sorts a key column in the order that buildRangeCondition compares it.
func buildSortExpression(column schema.Column) string {
	switch ParseDataType(column.DeclaredType) {
	case "enum", "set":
		// These sort by number, but compare with a bound as text.
		return "concat(" + column.SQL + ")"
	default:
		return getComparand(column)
	}
}

// CountRows returns the exact number of rows in keyRange.
func (db *DB) CountRows(ctx context.Context, table *schema.Table, keyRange schema.KeyRange) (int64, error) {
	var rowCount int64
	fields := selectFields{Table: table.SQL, Condition: buildRangeCondition(table.Key, keyRange)}
	query := templates.Render("count_rows", fields)
	err := db.Session().Query(ctx, func(scan state.ScanFunc) error { return scan(&rowCount) }, query)
	return rowCount, err
}
