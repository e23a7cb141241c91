package postgres

import (
	"context"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// These queries take longer to plan than the rest of a table's description, so they run only for user-defined types.
var (
	builtInTypeSQL     = renderFixed("built_in_type")
	listTypeSchemasSQL = renderFixed("list_type_schemas")
)

// columnRow is a column as sql/type_attributes.sql describes it, without its BuiltInType.
type columnRow struct {
	schema.Column
	BaseTypeID uint32
}

func (row columnRow) toColumn(ctx context.Context, executor Executor) (schema.Column, error) {
	column := row.Column
	if !column.IsCustomType {
		return column, nil
	}
	type typeRow struct{ Name string }
	types, err := QueryCatalog[typeRow](ctx, executor, builtInTypeSQL, FormatOID(row.BaseTypeID))
	if len(types) > 0 {
		column.BuiltInType = types[0].Name
	}
	return column, err
}

func hasUserDefinedType(table *schema.Table) bool {
	return slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.IsCustomType || c.IsDomain })
}

// listTypeSchemas returns the value of table.TypeSchemas.
func (db *DB) listTypeSchemas(ctx context.Context, table *schema.Table) ([]string, error) {
	if !hasUserDefinedType(table) {
		return nil, nil
	}
	type schemasRow struct{ Names []string }
	rows, err := QueryCatalog[schemasRow](ctx, db, listTypeSchemasSQL, FormatOID(table.ID))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return xslices.Map(rows[0].Names, func(name string) string { return QuoteIdentifier(name) }), nil
}
