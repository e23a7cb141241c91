package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/schema"
)

// ComparesBytes reports whether two values of the column are equal only if their texts are identical.
func (db *DB) ComparesBytes(column schema.Column) bool {
	isNoPad := strings.HasSuffix(column.Collation, "_nopad_bin") || strings.HasSuffix(column.Collation, "_0900_bin")
	return isNoPad && ParseDataType(column.DeclaredType) != "char"
}

// HashValues returns one hash for each value. Values that are equal in the column's type and collation share a hash.
func (db *DB) HashValues(ctx context.Context, column schema.Column, values []string) ([]string, error) {
	hashes := make([]string, 0, len(values))
	for page := range slices.Chunk(values, MaxStatementKeys) {
		expressions := JoinSQL(page, func(value string) string { return buildHashExpression(column, value) })
		rows, err := db.Session().QueryStrings(ctx, "SELECT "+expressions)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, rows[0]...)
	}
	return hashes, nil
}

func buildHashExpression(column schema.Column, value string) string {
	literal := formatLiteral(column, value)
	dataType := ParseDataType(column.DeclaredType)
	switch {
	case column.Collation != "":
		// A PAD SPACE collation ignores every trailing character that has the weight of a space.
		space := formatLiteral(column, " ")
		trimmed := formatLiteral(column, strings.TrimRight(value, " "))
		return fmt.Sprintf("hex(trim(TRAILING weight_string(%s) FROM weight_string(%s))) AS h", space, trimmed)
	case dataType == "time":
		return "concat(cast(" + literal + " AS time(6))) AS h"
	case dataType == "uuid", dataType == "inet4", dataType == "inet6":
		return "concat(cast(" + literal + " AS " + dataType + ")) AS h"
	}
	// One hash for all values is always correct, but selects every parent.
	return "0"
}
