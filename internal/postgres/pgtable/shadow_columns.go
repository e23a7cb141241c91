package pgtable

import (
	"context"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// ColumnChange is a statement that alters a column of the shadow table.
type ColumnChange struct {
	SQL string
	// Retyped is the column, if SQL changes its type.
	Retyped *schema.Column
}

type columnFields struct {
	Shadow string
	Column schema.Column
}

// DiffColumns returns the statements that follow added, retyped and nullable columns of the live table,
// and the columns that lack NOT NULL. It refuses any other difference.
func (s *ShadowTable) DiffColumns(ctx context.Context) ([]ColumnChange, []schema.Column, error) {
	table, err := s.FindTable(ctx)
	if err != nil {
		return nil, nil, err
	}
	if table == nil {
		return nil, nil, s.explainMissingTable(ctx)
	}
	return s.planColumnChanges(table.Columns)
}

func (s *ShadowTable) planColumnChanges(
	actualColumns []schema.Column,
) (changes []ColumnChange, notNullColumns []schema.Column, err error) {
	expectedColumns := s.LiveTable.Columns
	for i, actual := range actualColumns {
		if i >= len(expectedColumns) || !isSameColumn(expectedColumns[i], actual) {
			return nil, nil, errs.NewProblem(s.Backend.DB.Name, s.formatSchemaHint(),
				"column %s of %s was dropped, renamed or redefined", actual.Name, s.LiveTable.Name)
		}
	}
	for i, expected := range expectedColumns {
		fields := columnFields{Shadow: s.QuoteName(), Column: expected}
		var actual schema.Column
		if i < len(actualColumns) {
			actual = actualColumns[i]
		}
		switch {
		case i >= len(actualColumns):
			changes = append(changes, ColumnChange{SQL: templates.Render("shadow_add_column", fields)})
		case actual.DeclaredType != expected.DeclaredType || actual.Collation != expected.Collation:
			statement := templates.Render("shadow_retype_column", fields)
			changes = append(changes, ColumnChange{SQL: statement, Retyped: &expected})
		}
		switch {
		case expected.NotNull && !actual.NotNull:
			notNullColumns = append(notNullColumns, expected)
		case actual.NotNull && !expected.NotNull:
			statement := "ALTER TABLE " + s.QuoteName() + " ALTER " + expected.SQL + " DROP NOT NULL"
			changes = append(changes, ColumnChange{SQL: statement})
		}
	}
	return changes, notNullColumns, nil
}

// isSameColumn compares what no ALTER COLUMN can follow.
func isSameColumn(a, b schema.Column) bool {
	return a.Name == b.Name && a.GenerationExpression == b.GenerationExpression && a.IsVirtual == b.IsVirtual
}

func (s *ShadowTable) alterColumns(ctx context.Context, changes []ColumnChange) error {
	for _, change := range changes {
		if err := s.alterColumn(ctx, change); err != nil {
			return err
		}
	}
	return nil
}

// alterColumn converts values through their text where there is no assignment cast, as between two enums.
// Failing that, it discards them: the resync that a change of type queues stores the expected values either way.
func (s *ShadowTable) alterColumn(ctx context.Context, change ColumnChange) error {
	err := s.Backend.ExecDDL(ctx, change.SQL)
	if change.Retyped == nil || !isRefusal(err) {
		return err
	}
	column := change.Retyped
	fallbacks := []string{
		change.SQL + " USING " + column.SQL + "::text::" + column.DeclaredType,
		change.SQL + " USING NULL, ALTER " + column.SQL + " DROP NOT NULL",
	}
	for _, statement := range fallbacks {
		if s.Backend.ExecDDL(ctx, statement) == nil {
			return nil
		}
	}
	return err
}

// setNotNull leaves a new column nullable until the resync that it queued has filled it; cutover tries again.
// No resync finds a row whose key is NULL, so such rows are deleted, and copied again.
func (s *ShadowTable) setNotNull(ctx context.Context, column schema.Column) error {
	statement := "ALTER TABLE " + s.QuoteName() + " ALTER " + column.SQL + " SET NOT NULL"
	if slices.Contains(schema.ListColumnNames(s.LiveTable.Key), column.Name) {
		deleteNulls := "DELETE FROM " + s.QuoteName() + " WHERE num_nulls(" + column.SQL + ") > 0"
		return s.forceStep(ctx, ddlStep{SQL: statement, DeleteViolations: deleteNulls})
	}
	err := s.Backend.ExecDDL(ctx, statement)
	if errs.Is[*errs.RowError](err) {
		return nil
	}
	return err
}
