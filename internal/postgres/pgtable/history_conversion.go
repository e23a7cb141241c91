package pgtable

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/schema"
)

// retypedByExpression marks a conversion_error that no later change of type resolves. Stored records contain it.
const retypedByExpression = "was retyped with an expression"

// The fewest rows that must all contradict the history to show a USING expression between two similar types.
const (
	minKeyEvidence   = 10
	minValueEvidence = 2
)

// FollowSchema converts the records to the table's current names and types, in the transaction of conn.
// Recorded values are never overwritten: converted ones are stored beside them.
// If dropping or retyping a key column has detached the records from their rows, lostKey is that column's name.
func (h History) FollowSchema(
	ctx context.Context, conn postgres.Conn, change SchemaChange, ownedColumns []string,
) (lostKey string, err error) {
	statements, lostKey := h.buildConversion(change, ownedColumns)
	if len(statements) > 0 {
		if _, err := conn.ExecScript(ctx, strings.Join(statements, ";\n")); err != nil {
			return lostKey, err
		}
	}
	if lostKey != "" {
		return lostKey, nil
	}
	return h.findRecomputedKey(ctx, conn, change)
}

// buildConversion renames first, as the later statements select records by the current names.
func (h History) buildConversion(change SchemaChange, ownedColumns []string) (statements []string, lostKey string) {
	keyStatements, lostKey := h.buildKeyConversion(change)
	statements = append(h.buildRenames(change, ownedColumns), keyStatements...)
	for _, column := range change.columns {
		if slices.Contains(ownedColumns, column.before.Name) && (column.isRetyped() || column.changesText()) {
			statements = append(statements, h.buildValueConversion(change.table, column)...)
		}
	}
	return statements, lostKey
}

type keyCheckFields struct {
	historyFields
	Table       *schema.Table
	MinEvidence int
}

// findRecomputedKey returns the name of a key column that was retyped with a USING expression, or "".
func (h History) findRecomputedKey(ctx context.Context, conn postgres.Conn, change SchemaChange) (string, error) {
	for _, name := range change.before.Key {
		column, _ := change.findColumn(name)
		if !column.isRetyped() {
			continue
		}
		query := templates.Render("history_check_keys", keyCheckFields{
			historyFields: h.buildFields(),
			Table:         change.table,
			MinEvidence:   column.getMinEvidence(minKeyEvidence),
		})
		isLost, err := postgres.QueryValue(ctx, conn, query, h.Table)
		if err != nil || isTrue(isLost) {
			return column.after.Name, err
		}
	}
	return "", nil
}

type renameFields struct {
	historyFields
	FormerTableName string
	Columns         []columnRename
}

type columnRename struct{ OldName, NewName string }

func (h History) buildRenames(change SchemaChange, ownedColumns []string) []string {
	fields := renameFields{historyFields: h.buildFields(), FormerTableName: change.before.HistoryName}
	for _, name := range ownedColumns {
		column, exists := change.findColumn(name)
		if exists && column.after.Name != name {
			fields.Columns = append(fields.Columns, columnRename{OldName: name, NewName: column.after.Name})
		}
	}
	var statements []string
	if fields.FormerTableName != "" && fields.FormerTableName != h.Table {
		statements = append(statements, templates.Render("history_rename_table", fields))
	}
	if len(fields.Columns) > 0 {
		statements = append(statements, templates.Render("history_rename_columns", fields))
	}
	return statements
}

type converterFields struct {
	Column schema.Column
	// Expressions are tried in order.
	Expressions []string
}

// buildCreateConverter defines a function that converts a value's text as ALTER COLUMN TYPE converted the column.
func buildCreateConverter(function string, change columnChange) string {
	input := buildConverterInput(change)
	body := templates.RenderFragment("history_converter", converterFields{
		Column:      change.column,
		Expressions: []string{input, "(" + input + ")::" + change.column.BaseType},
	})
	signature := function + "(text) RETURNS text"
	return "CREATE FUNCTION " + signature + " STRICT LANGUAGE plpgsql AS " + postgres.QuoteLiteral(body)
}

type relabelFields struct {
	// FormerLabels and CurrentLabels are parallel arrays in text format.
	FormerLabels, CurrentLabels string
	IsArray                     bool
}

// buildConverterInput returns the converter's argument in the column's former type, with current enum labels.
func buildConverterInput(change columnChange) string {
	formerLabels, currentLabels := change.listRenamedLabels()
	if len(formerLabels) == 0 {
		return "$1::" + cmp.Or(change.before.Base, "text")
	}
	return templates.RenderFragment("history_relabel", relabelFields{
		FormerLabels:  postgres.FormatTextArray(formerLabels),
		CurrentLabels: postgres.FormatTextArray(currentLabels),
		IsArray:       strings.HasSuffix(change.column.BaseType, "[]"),
	})
}

type valueConversionFields struct {
	historyFields
	Table     *schema.Table
	Column    schema.Column
	Converter string
	// OnlyFailed restricts the conversion to records that have a conversion_error.
	OnlyFailed          bool
	RetypedByExpression string
	MinEvidence         int
}

func (h History) buildValueConversion(table *schema.Table, change columnChange) []string {
	const converter = "pg_temp.onesource_convert"
	fields := valueConversionFields{
		historyFields: h.buildFields(),
		Table:         table,
		Column:        change.column,
		Converter:     converter,
		// A wider type changes no text, but may accept an original value that did not fit before.
		OnlyFailed:          !change.changesText(),
		RetypedByExpression: retypedByExpression,
		MinEvidence:         change.getMinEvidence(minValueEvidence),
	}
	statements := []string{
		buildCreateConverter(converter, change),
		templates.Render("history_convert_values", fields),
		"DROP FUNCTION " + converter,
	}
	isFormerTypeKnown := change.before.TypeID != 0
	if isFormerTypeKnown && change.isRetyped() && change.changesText() {
		statements = append(statements, templates.Render("history_check_values", fields))
	}
	return statements
}

type keyConversionFields struct {
	historyFields
	Table *schema.Table
	// FormerKey holds the columns of the former key as they are now, and Parts their converters.
	FormerKey   []schema.Column
	Parts       []keyPartFields
	IsRedefined bool
}

type keyPartFields struct {
	Ordinal   int
	Column    schema.Column
	Converter string
}

// buildKeyConversion gives each record its row's current key, after the key's columns or their types have changed.
func (h History) buildKeyConversion(change SchemaChange) (statements []string, lostKey string) {
	fields := keyConversionFields{historyFields: h.buildFields(), Table: change.table}
	var creates, drops []string
	changesText := false
	for i, name := range change.before.Key {
		column, exists := change.findColumn(name)
		if !exists {
			return []string{h.buildSupersedeAll()}, name
		}
		converter := "pg_temp.onesource_convert_" + strconv.Itoa(i+1)
		fields.FormerKey = append(fields.FormerKey, column.column)
		fields.Parts = append(fields.Parts, keyPartFields{Ordinal: i + 1, Column: column.column, Converter: converter})
		creates = append(creates, buildCreateConverter(converter, column))
		drops = append(drops, "DROP FUNCTION "+converter)
		changesText = changesText || column.changesText()
	}
	if len(fields.FormerKey) == 0 {
		return nil, ""
	}
	formerNames := schema.ListColumnNames(fields.FormerKey)
	fields.IsRedefined = !slices.Equal(formerNames, schema.ListColumnNames(change.table.Key))
	if !fields.IsRedefined && !changesText {
		return nil, ""
	}
	return slices.Concat(creates, []string{templates.Render("history_convert_keys", fields)}, drops), ""
}
