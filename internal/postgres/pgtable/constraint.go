package pgtable

import (
	"cmp"
	"context"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// constraint is a check constraint or a foreign key on an owned column.
type constraint struct {
	Name         string `json:"name"`
	IsForeignKey bool   `json:"is_foreign_key"`
	IsValidated  bool   `json:"is_validated"`
	// Expression is set for a check constraint, and ReferencedTable and Columns for a foreign key.
	Expression      string             `json:"expression"`
	ReferencedTable string             `json:"referenced_table"`
	Columns         []foreignKeyColumn `json:"columns"`
}

// foreignKeyColumn holds two quoted column names.
type foreignKeyColumn struct {
	Own        string `json:"own"`
	Referenced string `json:"referenced"`
}

const foreignKeyReason = "the corrected row would break foreign key "

// FormatReason returns the reason under which a row that would violate the constraint is rejected.
func (c constraint) FormatReason() string {
	if c.IsForeignKey {
		return foreignKeyReason + c.Name
	}
	return "the corrected row would break check constraint " + c.Name
}

func readConstraints(
	ctx context.Context, backend *pgstate.Backend, table *schema.Table, columns []schema.Column,
) ([]constraint, error) {
	return postgres.QueryCatalog[constraint](ctx, backend, renderQuery("table_constraints"),
		postgres.FormatOIDArray(table), postgres.FormatNameArray(columns))
}

// constraintJoin is the last join of sql/expected_from.sql.
type constraintJoin struct {
	Constraints []constraint
	// SelectList and IsChanged describe the expected row before the constraints apply.
	SelectList string
	IsChanged  string
	Details    string
}

// withConstraints returns a query in which a row keeps its values if changing them would violate one of constraints.
func (e ExpectedRows) withConstraints(constraints []constraint) ExpectedRows {
	if len(constraints) == 0 {
		return e
	}
	e.from.Constraints = &constraintJoin{
		Constraints: constraints,
		SelectList:  e.buildSelectList(),
		IsChanged:   e.buildChangeCondition(),
		Details:     cmp.Or(e.details, "''"),
	}
	e.problem = buildCoalesce([]string{e.problem, "checked.violation"})
	e.values = xslices.Map(e.values, func(value expectedValue) expectedValue {
		value.SQL = "CASE WHEN checked.violation IS NULL THEN " + value.SQL + " ELSE b." + value.Column.SQL + " END"
		return value
	})
	return e
}

// newRejectedRow lists a row under a problem that the expected-row query returned.
// A foreign key violation is a conflict, as inserting the referenced row resolves it.
func newRejectedRow(key schema.Key, problem []byte) schema.RejectedRow {
	reason := string(problem)
	return schema.RejectedRow{Key: key, Reason: reason, IsConflict: strings.HasPrefix(reason, foreignKeyReason)}
}
