package rule

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// MasterTable is a master table and the database that it is read from.
type MasterTable struct {
	DB    source.Reader
	Table *schema.Table
	// IsForeignEngine marks another engine than that of the business table, whose types may differ.
	IsForeignEngine bool
}

// OpenMasterFunc describes the master table that the job file names by db and table.
type OpenMasterFunc func(ctx context.Context, db, table string) (MasterTable, error)

// ResolveColumn describes a column or an expression of the master, as the job file spells it.
// One that its server returns as a string is assigned and matched as text.
func (t MasterTable) ResolveColumn(ctx context.Context, expression string) (schema.Column, error) {
	column, err := source.ResolveColumn(ctx, t.DB, t.Table, expression)
	if column.IsSentAsText {
		column.BaseType = "text"
	}
	return column, err
}

// IsCaseInsensitive reports whether a master's column is a citext, or has a case-insensitive MySQL collation.
func IsCaseInsensitive(column schema.Column) bool {
	if strings.HasSuffix(column.BaseType, ".citext") {
		return true
	}
	// A PostgreSQL collation is qualified by its schema.
	isMySQLCollation := !strings.Contains(column.Collation, ".")
	return isMySQLCollation && strings.HasSuffix(column.Collation, "_ci")
}

// HashInputID identifies the master at ordinal in queue entries. Like a mirror's ID, it must never change.
func HashInputID(mirrorID string, ordinal int) state.InputID {
	return state.HashInputID(mirrorID, "m"+strconv.Itoa(ordinal))
}

// CheckOwnedColumns refuses a column whose correction would change a row's key, or which master row it matches.
func CheckOwnedColumns(table *schema.Table, ownedColumns, matchColumns []schema.Column) error {
	fixedColumns := slices.Concat(table.Key, matchColumns)
	var problems []error
	for i, owned := range ownedColumns {
		dependsOnOwned := func(fixed schema.Column) bool {
			identifiers := config.ExtractIdentifiers(fixed.GenerationExpression)
			return fixed.Name == owned.Name || slices.Contains(identifiers, strings.ToLower(owned.Name))
		}
		var reason string
		switch {
		case slices.Contains(schema.ListColumnNames(ownedColumns[:i]), owned.Name):
			reason = "is set twice"
		case owned.GenerationExpression != "":
			reason = "is generated, so no master can set it"
		case slices.ContainsFunc(fixedColumns, dependsOnOwned):
			reason = "is part of the key or of a match, so no master may set it"
		default:
			continue
		}
		problems = append(problems, errs.NewProblem(table.DB, "Correct the job file.",
			"table %s: column %s %s", table.Name, owned.Name, reason))
	}
	return errors.Join(problems...)
}

// ListStoredColumns lists the columns of table that are not generated.
func ListStoredColumns(table *schema.Table) []schema.Column {
	isGenerated := func(column schema.Column) bool { return column.GenerationExpression != "" }
	return slices.DeleteFunc(slices.Clone(table.Columns), isGenerated)
}

// FindStoredColumns lists the columns of table that have one of names and are not generated.
func FindStoredColumns(table *schema.Table, names []string) []schema.Column {
	isOther := func(column schema.Column) bool { return !slices.Contains(names, column.Name) }
	return slices.DeleteFunc(ListStoredColumns(table), isOther)
}
