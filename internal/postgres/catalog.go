package postgres

import (
	"cmp"
	"context"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// RedirectTrigger marks a table that a cutover has replaced by another one, whose name is the trigger's argument.
const RedirectTrigger = "onesource_redirected"

// KeyColumnsSQL is a lateral subquery for the key of pg_class row c. It returns the columns names and indexrelid.
var KeyColumnsSQL = templates.RenderFragment("key_columns", struct{}{})

var (
	listTablesSQL     = renderFixed("list_tables")
	redirectTargetSQL = renderFixed("redirect_target")
	lookupTableSQL    = renderFixed("lookup_table")
)

// BuildUserTypesQuery returns a query for the OIDs of the user-defined types of the columns that satisfy condition on
// pg_attribute. It includes nested types: the bases of domains, array and range elements, and composite fields.
func BuildUserTypesQuery(condition string) string {
	return templates.RenderFragment("user_types", conditionFields{Condition: condition})
}

type tableName struct {
	schemaName string
	name       string
	// isVisible is set if the role's search_path finds the table by its unqualified name.
	isVisible bool
}

// listSpellings returns the names by which a job file may refer to the table.
func (t tableName) listSpellings() []string {
	qualified := []string{
		t.schemaName + "." + t.name,
		QuoteIdentifier(t.schemaName, t.name),
		t.schemaName + "." + QuoteIdentifier(t.name),
	}
	if !t.isVisible {
		return qualified
	}
	return slices.Concat([]string{t.name, QuoteIdentifier(t.name)}, qualified)
}

// ResolveTableName returns the exact schema and name of the table that the job file calls reference.
func (db *DB) ResolveTableName(ctx context.Context, reference string) (schemaName, name string, err error) {
	var candidates []tableName
	err = db.QueryRows(ctx, listTablesSQL, nil, func(row schema.Row) error {
		candidate := tableName{schemaName: string(row[0]), name: string(row[1]), isVisible: string(row[2]) == "t"}
		candidates = append(candidates, candidate)
		return nil
	})
	if err != nil {
		return "", "", err
	}
	table, err := config.FindByName("table", reference, candidates, tableName.listSpellings)
	if err != nil {
		const hint = "Correct the name. Write schema.table for a table outside the role's search_path."
		return "", "", errs.NewProblem(db.Name, hint, "%v", err)
	}
	return table.schemaName, table.name, nil
}

// DescribeTable describes the table that the job file calls reference.
// After a cutover by redirect, that is the table that the application now uses.
func (db *DB) DescribeTable(ctx context.Context, reference string) (*schema.Table, error) {
	table, err := db.DescribeRelation(ctx, reference)
	if err != nil {
		return nil, err
	}
	return requireKey(table)
}

// DescribeRelation is DescribeTable, but also accepts a relation without a key.
func (db *DB) DescribeRelation(ctx context.Context, reference string) (*schema.Table, error) {
	schemaName, name, err := db.ResolveTableName(ctx, reference)
	if err != nil {
		return nil, err
	}
	redirectTarget, err := QueryValue(ctx, db, redirectTargetSQL, RedirectTrigger, schemaName, name)
	if err != nil {
		return nil, err
	}
	return db.describeExisting(ctx, schemaName, cmp.Or(redirectTarget, name))
}

// DescribeKeyedTable is LookupTable, but returns a Problem if the table does not exist or has no key.
func (db *DB) DescribeKeyedTable(ctx context.Context, schemaName, name string) (*schema.Table, error) {
	table, err := db.describeExisting(ctx, schemaName, name)
	if err != nil {
		return nil, err
	}
	return requireKey(table)
}

func (db *DB) describeExisting(ctx context.Context, schemaName, name string) (*schema.Table, error) {
	table, err := db.LookupTable(ctx, schemaName, name)
	if err != nil {
		return nil, err
	}
	if table == nil {
		const hint = "Restore the table under that name, or remove its pipeline with onesource teardown --only."
		return nil, errs.NewProblem(db.Name, hint, "table %s.%s does not exist", schemaName, name)
	}
	return table, nil
}

func requireKey(table *schema.Table) (*schema.Table, error) {
	if table.Key == nil {
		return nil, source.NewKeylessProblem(table, "a primary key that is not deferrable")
	}
	return table, nil
}

// tableRow is the result of sql/lookup_table.sql.
type tableRow struct {
	ID       uint32
	Columns  []columnRow
	KeyNames []string
	IsView   bool
}

// LookupTable describes a relation by its exact name. It returns nil if there is none.
func (db *DB) LookupTable(ctx context.Context, schemaName, name string) (*schema.Table, error) {
	rows, err := QueryCatalog[tableRow](ctx, db, lookupTableSQL, schemaName, name)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, nil
	}
	row := rows[0]
	table := &schema.Table{
		DB:     db.Name,
		Schema: schemaName,
		Name:   name,
		SQL:    QuoteIdentifier(schemaName, name),
		ID:     row.ID,
		IsView: row.IsView,
	}
	for _, described := range row.Columns {
		column, err := described.toColumn(ctx, db)
		if err != nil {
			return nil, err
		}
		column.SQL = QuoteIdentifier(column.Name)
		table.Columns = append(table.Columns, column)
	}
	columnNames := schema.ListColumnNames(table.Columns)
	for _, keyName := range row.KeyNames {
		table.Key = append(table.Key, table.Columns[slices.Index(columnNames, keyName)])
	}
	table.TypeSchemas, err = db.listTypeSchemas(ctx, table)
	if err != nil {
		return nil, err
	}
	table.SearchPath, err = db.extendSearchPath(ctx, table.TypeSchemas)
	if err != nil {
		return nil, err
	}
	return table, nil
}
