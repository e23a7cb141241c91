package mysql

import (
	"context"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// ResolveTableName returns the exact name of a table of the job file.
func (db *DB) ResolveTableName(ctx context.Context, name string) (schemaName, tableName string, err error) {
	match, err := db.resolveTableName(ctx, name)
	return match.schema, match.name, err
}

// LookupTable describes a table by its exact name. It returns nil if the account sees none.
func (db *DB) LookupTable(ctx context.Context, schemaName, tableName string) (*schema.Table, error) {
	table, _, err := db.ReadTable(ctx, schemaName, tableName)
	if err != nil || len(table.Columns) == 0 {
		return nil, err
	}
	return table, nil
}

// DescribeKeyedTable is DescribeTable by an exact name.
func (db *DB) DescribeKeyedTable(ctx context.Context, schemaName, tableName string) (*schema.Table, error) {
	table, err := db.LookupTable(ctx, schemaName, tableName)
	switch {
	case err != nil:
		return nil, err
	case table == nil:
		return nil, errs.NewProblem(db.Name, "Restore the table, or the user's privileges on it.",
			"table %s.%s does not exist", schemaName, tableName)
	case table.Key == nil:
		return nil, errs.NewProblem(db.Name, "Add a primary key, or a unique index on NOT NULL columns.",
			"table %s has no key, so its rows cannot be corrected", tableName)
	}
	return table, nil
}
