package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// snapshotLockTimeout is below the default deadlock_timeout, so a reload that locks the same tables in another order is
// never a deadlock's victim.
const snapshotLockTimeout = 500 * time.Millisecond

var countReplacedRelationsSQL = renderFixed("count_replaced_relations")

// BuildRowHash returns a bigint expression over columns, in which each value's hash is the seed of the next.
func (db *DB) BuildRowHash(columns []schema.Column) string {
	hash := "0::bigint"
	for _, column := range columns {
		isNull := "(" + column.SQL + " IS NULL)::int"
		if column.IsInteger() {
			// hashint8extended would fold the value to 32 bits, whereas a seed is mixed whole.
			const format = "pg_catalog.hashint4extended(%s, %s # coalesce(%s::bigint, 0))"
			hash = fmt.Sprintf(format, isNull, hash, column.SQL)
		} else {
			const format = `pg_catalog.hashtextextended(%s COLLATE pg_catalog."C", %s # %s)`
			hash = fmt.Sprintf(format, buildOutputText(column), hash, isNull)
		}
	}
	return hash
}

// buildOutputText returns the text that a query prints for column, and the empty string for NULL. A cast to text can
// lose a part of a value, as it does the trailing spaces of a bpchar.
func buildOutputText(column schema.Column) string {
	if isUnpaddedText(column) && !column.IsCustomType {
		return "coalesce(" + column.SQL + "::text, '')"
	}
	return "pg_catalog.concat(" + column.SQL + ")"
}

// BuildKeyHash returns an integer expression over key, whose low bits are evenly distributed.
func (db *DB) BuildKeyHash(key []schema.Column) string { return db.BuildRowHash(key) }

// BuildStorageVersion returns "" unless table stores its own rows, and the role may read its system columns. It also
// does for a user-defined type among columns, whose text can change with no write, as by renaming an enum label.
func (db *DB) BuildStorageVersion(ctx context.Context, table *schema.Table, columns []schema.Column) (string, error) {
	if table.IsView || slices.ContainsFunc(columns, func(column schema.Column) bool { return column.IsCustomType }) {
		return "", nil
	}
	const query = `SELECT true FROM pg_class
WHERE oid = to_regclass($1) AND relkind IN ('r', 'm') AND NOT relhassubclass AND has_table_privilege(oid, 'SELECT')`
	isSupported, err := QueryValue(ctx, db, query, table.SQL)
	if isSupported == "" {
		return "", err
	}
	return templates.RenderFragment("storage_version", struct{ Table string }{QuoteLiteral(table.SQL)}), nil
}

// ReadTableAgain returns the current description of the relation that has table's name, or nil if there is none.
func (db *DB) ReadTableAgain(ctx context.Context, table *schema.Table) (*schema.Table, error) {
	return db.LookupTable(ctx, table.Schema, table.Name)
}

// CheckSelect returns a Problem unless the role may read columns of every row of table.
func (db *DB) CheckSelect(ctx context.Context, table *schema.Table, columns []schema.Column) error {
	err := db.withTypeSchemas(table).QueryRows(ctx, buildEmptySelect(table, columns), nil, nil)
	if GetSQLState(err) != InsufficientPrivilege {
		return cmp.Or(err, db.CheckTypeSchemas(ctx, []*schema.Table{table}))
	}
	query := templates.Render("check_select", struct{}{})
	// A view can fail for a privilege of its owner, which only the server's own message names.
	return cmp.Or(db.QueryProblems(ctx, query, FormatOID(table.ID), FormatNameArray(columns)), err)
}

func buildEmptySelect(table *schema.Table, columns []schema.Column) string {
	return "SELECT " + JoinColumns("", columns) + " FROM " + table.SQL + " LIMIT 0"
}

// WithSnapshot calls read with a function that reads tables as they were at one time. It first waits for any
// transaction that has locked one of them exclusively.
func (db *DB) WithSnapshot(ctx context.Context, tables []*schema.Table, read func(source.ReadRowsFunc) error) error {
	return retry.Poll(ctx, snapshotLockTimeout, func() (isDone bool, err error) {
		err = db.WithConn(WithLockTimeout(ctx, snapshotLockTimeout), func(conn Conn) error {
			isUsable, err := conn.beginSnapshot(ctx, tables)
			if !isUsable {
				return err
			}
			isDone = true
			return read(snapshotReader{db: db, conn: conn}.readRows)
		})
		return isDone, err
	})
}

// beginSnapshot returns false if it must be repeated. TRUNCATE, REFRESH MATERIALIZED VIEW and a rename are not
// MVCC-safe: a snapshot that is older than one of them sees an empty or a partly loaded table. LOCK TABLE could
// precede the snapshot, but it refuses a materialized view, and a role that has SELECT on only some columns.
func (c Conn) beginSnapshot(ctx context.Context, tables []*schema.Table) (isUsable bool, err error) {
	statements := []string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
	for _, table := range tables {
		statements = append(statements, buildEmptySelect(table, table.Key))
	}
	rows, err := c.ExecScript(ctx, strings.Join(append(statements, countReplacedRelationsSQL), ";\n"))
	if GetSQLState(err) == LockNotAvailable {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return string(rows[0][0]) == "0", nil
}

type snapshotReader struct {
	db   *DB
	conn Conn
}

// readRows is DB.ReadRows in the transaction of conn, which stays usable after a RowError.
func (r snapshotReader) readRows(
	ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	return r.db.withParsableFilter(ctx, query.Table, filter, func(filter source.Filter) error {
		statement := buildReadRows(query, filter)
		runQuery := func() error { return r.conn.QueryRows(ctx, statement.SQL, statement.Args, visit) }
		return r.conn.WithSavepoint(ctx, func() error {
			return r.conn.WithSearchPath(ctx, query.Table.SearchPath, runQuery)
		})
	})
}
