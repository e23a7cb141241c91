package staging

import (
	"context"
	"fmt"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

const dropTableHint = "Make the same change to the staging table, or drop it and onesource will backfill it again."

// unsupportedDDLErrorNumber is TiDB's error for a change of a key column's type.
const unsupportedDDLErrorNumber = 8200

// SyncSchema creates the table, replaces a released one, or adds and retypes the columns of its own. It returns a
// Problem for any other change.
func (t *Table) SyncSchema(ctx context.Context) error {
	status, err := t.readOwnership(ctx)
	if err != nil {
		return err
	}
	collation, err := t.findBinaryCollation(ctx)
	if err != nil {
		return err
	}
	if status == tableOwned {
		return t.explainDDLError(t.alterTable(ctx, collation))
	}
	return t.explainDDLError(t.createTable(ctx, status, collation))
}

// findBinaryCollation returns a NO PAD collation that compares bytes, or "" if the server has none.
func (t *Table) findBinaryCollation(ctx context.Context) (string, error) {
	return t.db.Session().QueryString(ctx, `SELECT collation_name FROM information_schema.collations
		WHERE collation_name IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') ORDER BY collation_name DESC`)
}

func (t *Table) createTable(ctx context.Context, status ownership, collation string) error {
	// OnDataLoss comes first: after a crash, nothing would show that the new table needs a resync.
	if t.OnDataLoss != nil {
		if err := t.OnDataLoss(ctx); err != nil {
			return err
		}
	}
	if status == tableReleased {
		if err := t.execDDL(ctx, t.buildDropStatement()); err != nil {
			return err
		}
	}
	return t.execDDL(ctx, t.buildCreateStatement(collation))
}

// execDDL checks the fence first, as DDL commits by itself.
func (t *Table) execDDL(ctx context.Context, statement string) error {
	if err := t.fencer.RunFenced(ctx, state.Asynchronous, func(state.Querier) error { return nil }); err != nil {
		return err
	}
	return t.db.Session().Exec(ctx, statement)
}

func (t *Table) buildDropStatement() string {
	return templates.Render("drop_staging_table", tableFields{Table: t.table.SQL})
}

func (t *Table) buildCreateStatement(collation string) string {
	fields := tableFields{
		Table:      t.table.SQL,
		KeyColumns: mysql.JoinColumns(t.table.Key),
		Collation:  collation,
		Comment:    t.owner.formatOwnedComment(),
	}
	for _, column := range t.table.Columns {
		fields.Columns = append(fields.Columns, t.defineColumn(column, collation))
	}
	return templates.Render("create_staging_table", fields)
}

func (t *Table) defineColumn(column schema.Column, collation string) columnDefinition {
	return columnDefinition{
		Name:        column.SQL,
		StorageType: t.chooseStorageType(column, collation),
		MappedType:  column.DeclaredType,
	}
}

// chooseStorageType makes a text key binary if collation is empty. A PAD SPACE collation would merge keys that differ
// in trailing spaces.
func (t *Table) chooseStorageType(column schema.Column, collation string) string {
	isTextKey := slices.Contains(t.table.Key, column) && mysql.ParseDataType(column.DeclaredType) == "varchar"
	if !isTextKey || collation != "" {
		return column.DeclaredType
	}
	var length int
	_, _ = fmt.Sscanf(column.DeclaredType, "varchar(%d)", &length) // mapColumns formatted it
	return fmt.Sprintf("varbinary(%d)", maxCharacterBytes*length)
}

// existingColumn is a column that the staging table has now.
type existingColumn struct {
	name string
	// declaredType comes from the column's comment.
	declaredType string
	isInKey      bool
}

func (t *Table) readExistingColumns(ctx context.Context) ([]existingColumn, error) {
	rows, err := t.db.Session().QueryStrings(ctx, `SELECT column_name, column_comment, column_key
		FROM information_schema.columns WHERE table_schema = ? AND table_name = ?`, t.table.Schema, t.table.Name)
	if err != nil {
		return nil, err
	}
	return xslices.Map(rows, func(row []string) existingColumn {
		return existingColumn{name: row[0], declaredType: row[1], isInKey: row[2] == "PRI"}
	}), nil
}

// checkAlterable returns a Problem unless adding and retyping columns suffices to match the source table.
func (t *Table) checkAlterable(existing []existingColumn) error {
	columnNames := schema.ListColumnNames(t.table.Columns)
	keyNames := schema.ListColumnNames(t.table.Key)
	for _, column := range existing {
		if !slices.Contains(columnNames, column.name) {
			return errs.NewProblem(t.db.Name, dropTableHint,
				"column %s of staging table %s was dropped or renamed in the source table", column.name, t.table.Name)
		}
		if column.isInKey != slices.Contains(keyNames, column.name) {
			return errs.NewProblem(t.db.Name, dropTableHint,
				"column %s of staging table %s was added to or removed from the source table's key",
				column.name, t.table.Name)
		}
	}
	return nil
}

func (t *Table) alterTable(ctx context.Context, collation string) error {
	existing, err := t.readExistingColumns(ctx)
	if err != nil {
		return err
	}
	if err := t.checkAlterable(existing); err != nil {
		return err
	}
	for _, statement := range t.buildAlterStatements(existing, collation) {
		if err := t.execDDL(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// buildAlterStatements returns one statement for each column that is new or has another type.
func (t *Table) buildAlterStatements(existing []existingColumn, collation string) []string {
	existingTypes := map[string]string{}
	for _, column := range existing {
		existingTypes[column.name] = column.declaredType
	}
	var statements []string
	for _, column := range t.table.Columns {
		fields := alterFields{Table: t.table.SQL, Column: t.defineColumn(column, collation)}
		existingType, exists := existingTypes[column.Name]
		switch {
		case !exists:
			statements = append(statements, templates.Render("add_staging_column", fields))
		case existingType != column.DeclaredType:
			statements = append(statements, templates.Render("modify_staging_column", fields))
		}
	}
	return statements
}

// explainDDLError returns a Problem if the table's rows or the server rule out a change, so that it is not retried.
func (t *Table) explainDDLError(err error) error {
	if !errs.Is[*errs.RowError](err) && mysql.GetErrorNumber(err) != unsupportedDDLErrorNumber {
		return err
	}
	return errs.NewProblem(t.db.Name, dropTableHint,
		"cannot alter staging table %s to match the source table: %v", t.table.Name, err)
}
