// Package staging is the pipe.Sink that copies a corrected PostgreSQL table to MySQL, MariaDB or TiDB. It uses only SQL
// that all three accept.
package staging

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/pipe"
	"onesource/internal/schema"
)

// Table is one staging table.
type Table struct {
	// OnDataLoss, if set, is called before the table is created. The caller sets it if an earlier table held rows.
	OnDataLoss func(context.Context) error

	db    *mysql.DB
	table *schema.Table
	// mappings and keyMappings are indexed like table.Columns and table.Key.
	mappings    []columnMapping
	keyMappings []columnMapping
	// hasVerbatimKey is set if every key has the same text in the staging table as in PostgreSQL.
	hasVerbatimKey bool
	fencer         pipe.Fencer
	owner          Owner
	// isLoadDataDisabled is set once the server has rejected LOAD DATA LOCAL, or is known to mishandle it.
	isLoadDataDisabled atomic.Bool
}

// NewTable does not connect, so a staging server that is down blocks no other target. If the column names are not
// valid, it returns their problems together with the table.
func NewTable(
	db *mysql.DB, spec *config.Staging, sourceTable *schema.Table, fencer pipe.Fencer, owner Owner,
) (*Table, error) {
	t := newNamedTable(db, spec, owner)
	t.fencer = fencer
	t.mappings = mapColumns(sourceTable)
	names, renameErr := renameColumns(sourceTable, spec.Rename)
	for i, name := range names {
		t.mappings[i].column.Name = name
		t.mappings[i].column.SQL = mysql.QuoteIdentifier(name)
		t.table.Columns = append(t.table.Columns, t.mappings[i].column)
	}
	for _, index := range schema.FindColumnIndexes(sourceTable.Key, sourceTable.Columns) {
		t.table.Key = append(t.table.Key, t.table.Columns[index])
		t.keyMappings = append(t.keyMappings, t.mappings[index])
	}
	t.hasVerbatimKey = !slices.ContainsFunc(t.keyMappings, columnMapping.needsKeyConversion)
	return t, errors.Join(renameErr, validateColumnNames(db.Name, spec.Table, names))
}

// newNamedTable returns a table without columns.
func newNamedTable(db *mysql.DB, spec *config.Staging, owner Owner) *Table {
	table := &schema.Table{DB: db.Name, Schema: db.GetDefaultSchema(), Name: spec.Table}
	if schemaName, tableName, ok := strings.Cut(spec.Table, "."); ok {
		table.Schema = schemaName
		table.Name = tableName
	}
	table.SQL = mysql.QuoteIdentifier(table.Schema, table.Name)
	return &Table{db: db, table: table, owner: owner}
}

// renameColumns returns the staging table's column names, and an error for each rename of an unknown column.
func renameColumns(sourceTable *schema.Table, renames config.Pairs) ([]string, error) {
	sourceNames := schema.ListColumnNames(sourceTable.Columns)
	names := slices.Clone(sourceNames)
	var problems []error
	for _, rename := range renames {
		column, err := sourceTable.FindColumn(rename.Key)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		names[slices.Index(sourceNames, column.Name)] = rename.Value
	}
	return names, errors.Join(problems...)
}

func validateColumnNames(dbName, tableName string, names []string) error {
	var problems []error
	for i, name := range names {
		var reason string
		switch {
		case slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(other, name) }):
			reason = "another column has that name, ignoring case"
		case name == "", strings.HasSuffix(name, " "):
			reason = "the name is empty or ends with a space"
		default:
			continue
		}
		problems = append(problems, errs.NewProblem(dbName, "Give it another name under staging.rename.",
			"staging table %s cannot have a column named %q: %s", tableName, name, reason))
	}
	return errors.Join(problems...)
}

// Check reports why the table could not be created, or altered to match its source. It changes nothing.
func (t *Table) Check(ctx context.Context) error {
	status, err := t.readOwnership(ctx)
	if err != nil {
		return err
	}
	if status != tableMissing {
		existing, err := t.readExistingColumns(ctx)
		if err != nil {
			return err
		}
		return t.checkAlterable(existing)
	}
	grant := mysql.Grant{
		Privileges: "CREATE, ALTER, DROP, SELECT, INSERT, DELETE",
		Object:     mysql.QuoteIdentifier(t.table.Schema) + ".*",
		Purpose:    "create and write staging table " + t.table.Name,
	}
	return t.db.CheckWritable(ctx, t.table.SQL, grant)
}

// FinishBackfill does nothing, as the table has no secondary index to build.
func (t *Table) FinishBackfill(context.Context) error {
	return nil
}
