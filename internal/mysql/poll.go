package mysql

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// BuildRowHash returns an expression for the first 64 bits of the SHA-256 of columns. MySQL 9.6 has no MD5 or SHA1.
func (db *DB) BuildRowHash(columns []schema.Column) string {
	return "CAST(conv(left(sha2(" + buildRowText(columns) + ", 256), 16), 16, 10) AS UNSIGNED)"
}

// BuildKeyHash returns an integer expression over key, whose low bits are evenly distributed.
func (db *DB) BuildKeyHash(key []schema.Column) string { return "crc32(" + buildRowText(key) + ")" }

// buildRowText returns an expression whose bytes differ for any two rows that differ in columns.
func buildRowText(columns []schema.Column) string {
	return "concat_ws(',', " + JoinSQL(columns, buildValueText) + ")"
}

// buildValueText returns arguments of concat_ws, which skips NULL. The first tells where the value ends.
func buildValueText(column schema.Column) string {
	dataType := ParseDataType(column.DeclaredType)
	switch {
	case dataType == "json", strings.HasSuffix(dataType, "text"), strings.HasSuffix(dataType, "blob"),
		slices.Contains(opaqueTypes, dataType):
		// A concatenation that exceeds max_allowed_packet is NULL.
		return "ifnull(sha2(" + getComparand(column) + ", 256), '')"
	case column.IsText(), column.BaseType == "bytea", column.BaseType == "json":
		return "ifnull(length(" + column.SQL + "), -1), CAST(" + column.SQL + " AS BINARY)"
	default:
		return "isnull(" + column.SQL + "), " + buildSelectExpression(column)
	}
}

// BuildStorageVersion returns a checksum from CRC-32, which costs less than the hashes. It misses a change
// with a probability of about one in two billion, and then only until the next one. The multiplication keeps two
// changes from cancelling each other, which they could as the CRC is linear.
func (db *DB) BuildStorageVersion(_ context.Context, _ *schema.Table, columns []schema.Column) (string, error) {
	const multiplier = "2654435761"
	values := JoinSQL(columns, func(column schema.Column) string {
		if column.IsInteger() {
			return "ifnull(" + column.SQL + ", '')"
		}
		column.SQL = getComparand(column)
		return "ifnull(crc32(" + buildSelectExpression(column) + "), -1)"
	})
	return "concat(count(*), ' ', bit_xor(crc32(concat_ws(',', " + values + ")) * " + multiplier + "))", nil
}

// ReadTableAgain returns the current description of the table that has table's name, or nil if there is none.
func (db *DB) ReadTableAgain(ctx context.Context, table *schema.Table) (*schema.Table, error) {
	return db.LookupTable(ctx, table.Schema, table.Name)
}

// CheckSelect returns a Problem unless the account may read columns of table.
func (db *DB) CheckSelect(ctx context.Context, table *schema.Table, columns []schema.Column) error {
	_, err := db.Session().QueryStrings(ctx, buildEmptySelect(table, columns))
	if !IsAccessDenied(err) {
		return err
	}
	privileges := "SELECT (" + JoinColumns(columns) + ")"
	return db.Session().NewGrantProblem(ctx, Grant{Privileges: privileges, Object: table.SQL, Purpose: "poll it"})
}

func buildEmptySelect(table *schema.Table, columns []schema.Column) string {
	return "SELECT " + JoinColumns(columns) + " FROM " + table.SQL + " LIMIT 0"
}

// WithSnapshot calls read with a function that reads tables as they were at one time.
func (db *DB) WithSnapshot(ctx context.Context, tables []*schema.Table, read func(source.ReadRowsFunc) error) error {
	conn, err := db.ReserveConn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// InnoDB takes the snapshot at the first read of a row, and so after these metadata locks, which keep out TRUNCATE
	// and RENAME. TiDB takes it at the start, together with the schema. It refuses READ ONLY by default.
	statements := []string{"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION"}
	for _, table := range tables {
		statements = append(statements, buildEmptySelect(table, table.Key))
	}
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return read(conn.readRows)
}
