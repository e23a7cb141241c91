package poll

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// bucketCount is a power of two. Digests are stored under it.
const bucketCount = 4096

// DescribeTable describes a table or view, under the key that polling gives it if there is one.
func DescribeTable(ctx context.Context, db Database, name string, polling config.Polling) (*schema.Table, error) {
	table, err := db.DescribeRelation(ctx, name)
	if err != nil {
		return nil, err
	}
	var key []schema.Column
	for _, name := range polling.Key {
		column, err := table.FindColumn(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(key, column) {
			const format = "the key of %s has %s twice"
			return nil, errs.NewProblem(table.DB, "List it once.", format, table.Name, column.Name)
		}
		key = append(key, column)
	}
	if key != nil && !slices.Equal(key, table.Key) {
		table.Key = key
		table.IsKeyConfigured = true
	}
	if table.Key == nil {
		const hint = "Name the columns that identify a row in the job file, as in key: [id]."
		return nil, errs.NewProblem(table.DB, hint, "%s has no key", table.Name)
	}
	if polling.UpdatedAt != "" {
		table.UpdatedAt, err = findUpdatedAt(table, polling.UpdatedAt)
	}
	return table, err
}

func findUpdatedAt(table *schema.Table, name string) (*schema.Column, error) {
	column, err := table.FindColumn(name)
	if err != nil {
		return nil, err
	}
	timeTypes := []string{"date", "timestamp with time zone", "timestamp without time zone"}
	if !column.IsExactNumeric() && !slices.Contains(timeTypes, column.BaseType) {
		return nil, errs.NewProblem(table.DB, "Name a timestamp, a date or a version number, or remove updated_at.",
			"table %s: updated_at is %s, which has type %s", table.Name, column.Name, column.DeclaredType)
	}
	return &column, nil
}

// table is a watched table, with the SQL of its digest.
type table struct {
	*schema.Table
	db       Database
	digestID state.DigestID
	// keyWatches and eventWatches hold the indexes of the watches without and with RowEvents.
	keyWatches   []int
	eventWatches []int
	// hashedColumns holds each column that a watch reads.
	hashedColumns []schema.Column
	hash          schema.Column
	bucket        schema.Column
	// signature changes with the meaning of the SQL or the hashes in a readRecord.
	signature string
	// updatedAt is nil unless every watch has that column.
	updatedAt *schema.Column
	// reported is nil unless a watch has SeparatesTransactions.
	reported *reportedVersions

	// Source.digestMutex guards these.

	// lastUpdate is the highest value of updatedAt in the last poll, or nil.
	lastUpdate *schema.Key
	// wasChanged is set if the last full comparison found a difference.
	wasChanged bool
	// comparedAt is position.comparedAt for this table alone, or zero.
	comparedAt int64
}

func newTable(db Database, watch source.Watch) *table {
	described := watch.Table
	bucketSQL := fmt.Sprintf("(%s & %d)", db.BuildKeyHash(described.Key), bucketCount-1)
	// A key of another type may have another text or bucket, and so gets a new digest.
	name := config.HashStrings(described.SQL, bucketSQL, fmt.Sprint(described.Key))
	return &table{
		Table:     described,
		db:        db,
		digestID:  state.DigestID{DB: described.DB, Table: name},
		bucket:    schema.Column{SQL: bucketSQL},
		updatedAt: described.UpdatedAt,
	}
}

func (t *table) addWatch(watchIndex int, watch source.Watch) {
	if watch.RowEvents {
		t.eventWatches = append(t.eventWatches, watchIndex)
	} else {
		t.keyWatches = append(t.keyWatches, watchIndex)
	}
	if watch.SeparatesTransactions {
		t.reported = &reportedVersions{}
	}
	if other := watch.Table.UpdatedAt; other == nil || t.updatedAt == nil || *other != *t.updatedAt {
		t.updatedAt = nil
	}

	// The order is independent of the watches', as a new hash makes every row a change.
	columns := slices.Concat(t.hashedColumns, t.Key, listUsedColumns(watch))
	slices.SortFunc(columns, func(a, b schema.Column) int { return strings.Compare(a.SQL, b.SQL) })
	t.hashedColumns = slices.Compact(columns)
	t.hash = schema.Column{SQL: t.db.BuildRowHash(t.hashedColumns)}
	t.signature = config.HashStrings(t.hash.SQL, fmt.Sprint(t.Columns))
}

// listUsedColumns returns at least the columns on which the result of a watch's query depends. The hash covers those
// and not the query's expressions, which can fail for a single row.
func listUsedColumns(watch source.Watch) []schema.Column {
	table := watch.Table
	if watch.Query == nil {
		return slices.Concat(table.Columns, watch.VersionColumns)
	}
	texts := []string{watch.Query.Where, watch.Query.OrderBy}
	for i, index := range schema.FindColumnIndexes(watch.Query.Columns, table.Columns) {
		if index < 0 {
			texts = append(texts, watch.Query.Columns[i].SQL)
		}
	}
	sql := strings.ToLower(strings.Join(texts, "\n"))
	if usesWholeRow(sql, table) {
		return table.Columns
	}
	identifiers := config.ExtractIdentifiers(sql)
	return slices.DeleteFunc(slices.Clone(table.Columns), func(column schema.Column) bool {
		isSelected := schema.FindColumnIndexes([]schema.Column{column}, watch.Query.Columns)[0] >= 0
		isNamed := slices.Contains(identifiers, strings.ToLower(column.Name))
		return !isSelected && !isNamed && !strings.Contains(sql, strings.ToLower(column.SQL))
	})
}

// usesWholeRow reports whether the lower-case sql may use table's name as a value, as to_jsonb(customer) does.
func usesWholeRow(sql string, table *schema.Table) bool {
	name := regexp.QuoteMeta(strings.ToLower(table.Name))
	return regexp.MustCompile(`(^|[^\pL\pN_])` + name + `"?\s*($|\.\s*\*|[^\pL\pN_."\s])`).MatchString(sql)
}

func (t *table) isReviewed() bool { return t.reported != nil }

// listReadColumns returns every column that a poll reads.
func (t *table) listReadColumns() []schema.Column {
	if t.updatedAt == nil || slices.Contains(t.hashedColumns, *t.updatedAt) {
		return t.hashedColumns
	}
	return append(slices.Clip(t.hashedColumns), *t.updatedAt)
}

// newQuery returns a query for columns of every row.
func (t *table) newQuery(columns ...schema.Column) source.Query {
	return source.Query{Table: t.Table, Columns: columns}
}

// listChecksumColumns returns the aggregates that parseChecksum reads.
func (t *table) listChecksumColumns() []schema.Column {
	return []schema.Column{{SQL: "count(*)"}, {SQL: "sum(" + t.hash.SQL + ")"}}
}

// readChecksum returns the checksum of the rows that filter and where select.
func (t *table) readChecksum(
	ctx context.Context, readRows source.ReadRowsFunc, filter source.Filter, where string,
) (state.Checksum, error) {
	query := t.newQuery(t.listChecksumColumns()...)
	query.Where = where
	var total state.Checksum
	// An engine may divide the filter's values among several statements.
	err := readRows(ctx, query, filter, func(row schema.Row) error {
		total = total.Add(parseChecksum(row))
		return nil
	})
	return total, err
}

// checkKeys has the server look for a NULL key, or one that is a duplicate by its own equality.
func (t *table) checkKeys(ctx context.Context, readRows source.ReadRowsFunc) error {
	names := xslices.Map(t.Key, func(column schema.Column) string { return column.SQL })
	query := t.newQuery(t.Key...)
	query.GroupBy = strings.Join(names, ", ")
	query.Having = "count(*) > 1 OR " + strings.Join(names, " IS NULL OR ") + " IS NULL"
	return readRows(ctx, query, source.Filter{}, t.newKeyProblem)
}

// newKeyProblem describes a key that has a NULL, or else is a duplicate.
func (t *table) newKeyProblem(key schema.Row) error {
	const hint = "Correct the rows, or give key columns that are unique and never NULL. " +
		"Changes of this database wait until then."
	kind := "duplicate"
	values := make([]string, len(key))
	for i, value := range key {
		values[i] = string(value)
		if value == nil {
			kind = "NULL"
			values[i] = "NULL"
		}
	}
	return errs.NewProblem(t.DB, hint, "%s has a %s key: (%s) = (%s)",
		t.Name, kind, strings.Join(schema.ListColumnNames(t.Key), ", "), strings.Join(values, ", "))
}

// explainError turns a RowError into a Problem: a view that fails for one row cannot be read at all.
func (t *table) explainError(err error) error {
	if rowErr, ok := errors.AsType[*errs.RowError](err); ok {
		return errs.NewProblem(t.DB, "Correct the view, or its rows.", "%s cannot be read: %s", t.Name, rowErr.Reason)
	}
	return err
}
