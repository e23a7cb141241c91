package pgtable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// ReadIdentity reads the OIDs, column numbers and types that tell a rename from a new object.
// It fails with ErrReplan if the columns have changed since table was described.
func (h History) ReadIdentity(ctx context.Context, table *schema.Table) (state.TableIdentity, error) {
	query := renderQuery("table_identity")
	columns, err := postgres.QueryCatalog[state.ColumnIdentity](ctx, h.Backend, query, postgres.FormatOID(table.ID))
	if err != nil {
		return state.TableIdentity{}, err
	}
	hasSameName := func(a state.ColumnIdentity, b schema.Column) bool { return a.Name == b.Name }
	if !slices.EqualFunc(columns, table.Columns, hasSameName) {
		return state.TableIdentity{}, errs.ErrReplan
	}
	for i, column := range table.Columns {
		if !column.IsCustomType {
			columns[i].Base = column.BaseType
		}
	}
	identity := state.TableIdentity{
		TableID:     table.ID,
		HistoryName: h.Table,
		Columns:     columns,
		Key:         schema.ListColumnNames(table.Key),
	}
	scanID := func(scan state.ScanFunc) error { return scan(&identity.HistoryID) }
	err = h.Backend.Query(ctx, scanID, "SELECT coalesce(to_regclass(?)::oid, 0)", h.qualifyTable())
	return identity, err
}

type identityCheckFields struct {
	Table *schema.Table
	// Expected lists each column's name, type OID and type modifier.
	Expected string
}

// buildIdentityCheck returns a condition that is true while table has the column names and types of identity.
func buildIdentityCheck(table *schema.Table, identity state.TableIdentity) string {
	columns := xslices.Map(identity.Columns, func(column state.ColumnIdentity) string {
		return fmt.Sprintf("%s %d %d", column.Name, column.TypeID, column.Modifier)
	})
	fields := identityCheckFields{Table: table, Expected: strings.Join(columns, ",")}
	return templates.RenderFragment("table_check_identity", fields)
}

// SchemaChange is the difference between two identities of one table.
type SchemaChange struct {
	before, after state.TableIdentity
	table         *schema.Table
	columns       []columnChange
}

// columnChange is one column as the history last saw it, and as it is now.
type columnChange struct {
	before, after state.ColumnIdentity
	column        schema.Column
	// labels holds the current text of the labels of before, whose enum the column may no longer have.
	labels []state.EnumLabel
}

// ReadSchemaChange compares the identity that the history last saw, before, with that of table now, after.
func (h History) ReadSchemaChange(
	ctx context.Context, before, after state.TableIdentity, table *schema.Table,
) (SchemaChange, error) {
	var labelIDs []string
	for _, column := range before.Columns {
		for _, label := range column.Labels {
			labelIDs = append(labelIDs, postgres.FormatOID(label.ID))
		}
	}
	const query = "SELECT oid::bigint AS id, enumlabel AS text FROM pg_enum WHERE oid = ANY ($1::oid[])"
	labels, err := postgres.QueryCatalog[state.EnumLabel](ctx, h.Backend, query, postgres.FormatTextArray(labelIDs))
	if err != nil {
		return SchemaChange{}, err
	}
	return newSchemaChange(before, after, table, labels), nil
}

func newSchemaChange(before, after state.TableIdentity, table *schema.Table, labels []state.EnumLabel) SchemaChange {
	if before.TableID != after.TableID {
		labels = nil // a restore assigns the OIDs to other labels
	}
	change := SchemaChange{before: before, after: after, table: table}
	addColumn := func(former state.ColumnIdentity, index int) {
		change.columns = append(change.columns, columnChange{
			before: former,
			after:  after.Columns[index],
			column: table.Columns[index],
			labels: labels,
		})
	}
	for _, former := range before.Columns {
		index := change.findCurrentIndex(former)
		if index >= 0 {
			addColumn(former, index)
		}
	}
	// Records under a name that before lacks were written for a column of an unknown type.
	for index, column := range after.Columns {
		if _, isKnown := change.findColumn(column.Name); !isKnown {
			addColumn(state.ColumnIdentity{Name: column.Name}, index)
		}
	}
	return change
}

// findCurrentIndex returns the index of former among the current columns, or -1. It matches by attnum, and by name
// after a swap or a restore, which renumber the columns. A dropped column also matches by name, so the history
// follows an add-copy-drop-rename migration.
func (s SchemaChange) findCurrentIndex(former state.ColumnIdentity) int {
	index := slices.IndexFunc(s.after.Columns, func(c state.ColumnIdentity) bool { return c.Number == former.Number })
	if index >= 0 && s.before.TableID == s.after.TableID {
		return index
	}
	return slices.IndexFunc(s.after.Columns, func(c state.ColumnIdentity) bool { return c.Name == former.Name })
}

func (s SchemaChange) findColumn(formerName string) (columnChange, bool) {
	index := slices.IndexFunc(s.columns, func(c columnChange) bool { return c.before.Name == formerName })
	if index < 0 {
		return columnChange{}, false
	}
	return s.columns[index], true
}

// RenameColumns returns the distinct current names of the columns formerNames. A dropped column keeps its name.
func (s SchemaChange) RenameColumns(formerNames []string) []string {
	var names []string
	for _, name := range formerNames {
		if column, found := s.findColumn(name); found {
			name = column.after.Name
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// listRenamedLabels returns the former and current texts of the enum labels that were renamed.
func (c columnChange) listRenamedLabels() (former, current []string) {
	for _, formerLabel := range c.before.Labels {
		for _, label := range c.labels {
			if label.ID == formerLabel.ID && label.Text != formerLabel.Text {
				former = append(former, formerLabel.Text)
				current = append(current, label.Text)
			}
		}
	}
	return former, current
}

func (c columnChange) isRetyped() bool {
	return c.before.TypeID != c.after.TypeID || c.before.Modifier != c.after.Modifier
}

// getMinEvidence returns the fewest rows that must all contradict the history to show a USING expression.
// Between similar types an expression is rare, and the application may have overwritten each of a few rows.
func (c columnChange) getMinEvidence(forSimilarTypes int) int {
	before := schema.Column{BaseType: c.before.Base}
	switch {
	case before.BaseType == c.column.BaseType,
		before.IsText() && c.column.IsText(),
		before.IsInteger() && c.column.IsInteger():
		return forSimilarTypes
	}
	return 1
}

// changesText reports whether a recorded value may now have another text, or no longer fit the column.
func (c columnChange) changesText() bool {
	renamedLabels, _ := c.listRenamedLabels()
	before := schema.Column{BaseType: c.before.Base}
	wasVarchar := before.BaseType == "character varying"
	switch {
	case len(renamedLabels) > 0:
		return true
	case !c.isRetyped():
		return false
	case c.column.IsDomain:
		return true
	case before.IsInteger() && c.column.BaseType == "bigint":
		return false
	case wasVarchar && c.column.BaseType == before.BaseType && c.before.Modifier > 0:
		return c.after.Modifier > 0 && c.after.Modifier < c.before.Modifier
	case wasVarchar, before.BaseType == "text", c.before.TypeID == 0:
		return !c.column.IsText() || c.column.Length > 0
	}
	return true
}
