package postgres

import (
	"context"

	"onesource/internal/schema"
)

// ComparesBytes reports whether two values of column are equal only if their texts are identical.
func (db *DB) ComparesBytes(column schema.Column) bool {
	if column.IsEnum {
		return true
	}
	switch column.Collation {
	case "", `pg_catalog."C"`, `pg_catalog."POSIX"`:
		return isUnpaddedText(column)
	}
	return false
}

// HashValues returns one hash for each value. Values that are equal in column's type and collation share a hash.
// It returns a RowError if a value is not valid input for the type.
func (db *DB) HashValues(ctx context.Context, column schema.Column, values []string) ([]string, error) {
	typedValue := "value::" + column.BaseType
	if column.Collation != "" {
		typedValue += " COLLATE " + column.Collation
	}
	// hash_array calls the hash function of the type's default operator class, whatever the search_path.
	hashes, err := db.evaluateForEach(ctx, "pg_catalog.hash_array(ARRAY["+typedValue+"])", values)
	if GetSQLState(err) == UndefinedFunction {
		// The type has no hash function, so its output text serves as the hash.
		return db.evaluateForEach(ctx, "pg_catalog.concat("+typedValue+")", values)
	}
	return hashes, err
}

// evaluateForEach returns the result of expression for each of values, which it reads as the column value.
func (db *DB) evaluateForEach(ctx context.Context, expression string, values []string) ([]string, error) {
	const fromValues = " FROM unnest($1::text[]) WITH ORDINALITY AS input (value, ordinal) ORDER BY ordinal"
	results, err := QueryStrings(ctx, db, "SELECT "+expression+fromValues, FormatTextArray(values))
	return results, db.ClassifyInputError(err)
}
