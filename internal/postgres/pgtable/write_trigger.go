package pgtable

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// WriteTrigger applies a rule inside the application's own INSERT and UPDATE.
type WriteTrigger struct {
	Backend    *pgstate.Backend
	PipelineID string
}

func (t WriteTrigger) qualifyFunction() string {
	return t.Backend.QualifyName("on_write_" + t.PipelineID)
}

// Exists reports whether the trigger's function does.
func (t WriteTrigger) Exists(ctx context.Context) (bool, error) {
	function, err := postgres.QueryValue(ctx, t.Backend, "SELECT to_regproc($1)", t.qualifyFunction())
	return function != "", err
}

// RenderDisable returns the statements that make the trigger do nothing. They take no lock on its table.
func (t WriteTrigger) RenderDisable() string {
	return t.Backend.DB.BuildCreateFunction(t.qualifyFunction()+"()", "RETURNS trigger", "BEGIN RETURN NEW; END")
}

// RenderDrop returns the statement that drops the function with its trigger.
func (t WriteTrigger) RenderDrop() string {
	return "DROP FUNCTION IF EXISTS " + t.qualifyFunction() + " CASCADE"
}

type writeAttachFields struct {
	Table             *schema.Table
	Trigger, Function string
}

// RenderAttach returns the statement that creates the trigger on table, unless that has it.
// Triggers fire in the order of their names, so this one sees what the table's own have written.
func (t WriteTrigger) RenderAttach(table *schema.Table) string {
	trigger := "zz_onesource_" + t.Backend.Prefix
	fields := writeAttachFields{Table: table, Trigger: trigger, Function: t.qualifyFunction()}
	return renderDoBlock("on_write_attach", fields)
}

// writeFunctionFields are the fields of sql/on_write_function.sql.
type writeFunctionFields struct {
	expectedFields
	historyFields
	PausesTable string
	// Inputs holds the stored columns that the rule reads, and MatchInputs those of them that are not owned.
	Inputs, MatchInputs []schema.Column
	// CorrectedRow is a FROM item for the corrected row.
	CorrectedRow string
	Indexes      []probedIndex
}

// probedIndex is a unique index in which the corrected row must be alone.
type probedIndex struct {
	uniqueIndex
	HasOwnedColumn bool
}

// RenderFunction returns the statements that define the trigger's function for rule.
func (t WriteTrigger) RenderFunction(ctx context.Context, r *Rule, history History) (string, error) {
	indexes, err := r.BuildExpectedRows().readUniqueIndexes(ctx)
	if err != nil {
		return "", err
	}
	r = omitUnusedColumns(r, indexes)
	// The function runs in the application's sessions, and waits only briefly for a mirror that is being altered.
	// A custom plan would be made again for each row.
	attributes := "RETURNS trigger SECURITY DEFINER SET lock_timeout = '50ms' SET plan_cache_mode = force_generic_plan"
	if r.dependsOnValueFormat() {
		attributes += postgres.BuildValueFormatClauses()
	} else {
		attributes += " SET standard_conforming_strings = on SET row_security = off"
	}
	body := t.buildFunctionBody(r, history, indexes)
	return r.backend.DB.BuildCreateFunction(t.qualifyFunction()+"()", attributes, body), nil
}

func (t WriteTrigger) buildFunctionBody(r *Rule, history History, indexes []uniqueIndex) string {
	table := r.Table
	owned := r.ListOwnedColumns()
	matchInputs := resolveGenerated(table, r.listConditionColumns())
	fields := writeFunctionFields{
		expectedFields: r.BuildExpectedRows().buildFields(matchAllRows),
		historyFields:  history.buildFields(),
		PausesTable:    t.Backend.QualifyName(state.PausesTable),
		Inputs:         slices.Concat(matchInputs, owned),
		MatchInputs:    matchInputs,
		CorrectedRow:   buildTriggerRow(table, "onesource_corrected"),
	}
	fields.IsOneRow = true
	fields.From.Table = buildTriggerRow(table, "NEW")
	for _, index := range indexes {
		columns := index.listColumns(table)
		isOwned := func(column schema.Column) bool { return slices.Contains(owned, column) }
		hasOwnedColumn := slices.ContainsFunc(resolveGenerated(table, columns), isOwned)
		fields.Indexes = append(fields.Indexes, probedIndex{uniqueIndex: index, HasOwnedColumn: hasOwnedColumn})
	}
	return templates.RenderFragment("on_write_function", fields)
}

// dependsOnValueFormat is false if the rule only copies text and exact numbers. Each setting slows every write.
func (r *Rule) dependsOnValueFormat() bool {
	columns := slices.Clone(r.Table.Columns)
	for _, master := range r.Masters {
		columns = append(columns, master.Mirror.columns...)
	}
	isFormatted := func(c schema.Column) bool { return c.IsDomain || (!c.IsText() && !c.IsExactNumeric()) }
	hasSQL := r.where != "" || len(r.constraints) > 0 || len(r.listExpressions()) > 0
	return hasSQL || slices.ContainsFunc(columns, isFormatted)
}

// omitUnusedColumns returns rule on a table with only the columns that the trigger reads, so that it goes on working
// when a migration drops or renames another.
func omitUnusedColumns(r *Rule, indexes []uniqueIndex) *Rule {
	table := *r.Table
	used := slices.Concat(table.Key, r.ListOwnedColumns(), r.listConditionColumns())
	for _, index := range indexes {
		used = append(used, index.listColumns(&table)...)
	}
	for _, c := range r.constraints {
		used = append(used, findInputColumns(&table, c.Expression)...)
		for _, column := range c.Columns {
			used = append(used, findInputColumns(&table, column.Own)...)
		}
	}
	used = append(used, resolveGenerated(&table, used)...)
	table.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(column schema.Column) bool {
		return !slices.ContainsFunc(used, func(other schema.Column) bool { return other.Name == column.Name })
	})
	return &Rule{
		Table: &table, Masters: r.Masters, backend: r.backend, where: r.where, constraints: r.constraints,
	}
}

// listConditionColumns returns the table's columns that the matches and the where may read.
func (r *Rule) listConditionColumns() []schema.Column {
	return slices.Concat(r.listMatchColumns(), findInputColumns(r.Table, r.where))
}

func (index uniqueIndex) listColumns(table *schema.Table) []schema.Column {
	return findInputColumns(table, strings.Join(index.Expressions, ", ")+", "+index.Predicate)
}

// resolveGenerated replaces each generated column of columns by those that it is computed from.
func resolveGenerated(table *schema.Table, columns []schema.Column) []schema.Column {
	var stored []schema.Column
	for _, column := range columns {
		if column.GenerationExpression == "" {
			stored = append(stored, column)
		} else {
			stored = append(stored, findInputColumns(table, column.GenerationExpression)...)
		}
	}
	return stored
}

type triggerRowFields struct {
	Table         *schema.Table
	Alias         string
	Variable      string
	StoredColumns []schema.Column
}

// buildTriggerRow returns a FROM item that stands for table, with the one row in the record variable.
func buildTriggerRow(table *schema.Table, variable string) string {
	return templates.RenderFragment("on_write_row", triggerRowFields{
		Table:         table,
		Alias:         postgres.QuoteIdentifier(table.Name),
		Variable:      variable,
		StoredColumns: rule.ListStoredColumns(table),
	})
}

// CheckWriteTrigger reports what keeps the table from having a WriteTrigger.
func (r *Rule) CheckWriteTrigger(ctx context.Context) error {
	return r.backend.DB.QueryProblems(ctx, renderQuery("on_write_check"),
		postgres.FormatOID(r.Table.ID), postgres.FormatNameArray(r.ListOwnedColumns()))
}

// SuggestWriteTrigger warns of each trigger of the table that increments a version, as every correction would.
func (r *Rule) SuggestWriteTrigger(ctx context.Context) error {
	return r.backend.DB.QueryProblems(ctx, renderQuery("on_write_suggest"), postgres.FormatOID(r.Table.ID))
}
