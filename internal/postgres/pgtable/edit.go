package pgtable

import (
	"context"
	"slices"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
)

// editFields are the fields of sql/edit_count_changes.sql.
type editFields struct {
	Proposed, Applied expectedFields
	Columns           []editColumn
}

// editColumn is a column that the proposed rule owns.
type editColumn struct {
	Proposed expectedValue
	// AppliedSQL is the value that the applied rule expects, which is the row's own if that rule does not own it.
	AppliedSQL        string
	HasSameDerivation bool
}

// CountEditChanges counts the values that r would write, and applied would not. If applied is nil, it counts all that r
// would write. Like Preview, it reads the masters into temporary tables, in a transaction that is rolled back.
func (r *Rule) CountEditChanges(ctx context.Context, appliedRule rule.Rule) (rule.EditChanges, error) {
	changes := rule.EditChanges{Columns: []rule.ColumnCount{}}
	applied, isResolved := appliedRule.(*Rule)
	if !isResolved {
		applied = &Rule{Table: r.Table, backend: r.backend}
	}
	if applied.HashDefinition() == r.HashDefinition() {
		return changes, nil
	}
	fields := r.buildEditFields(applied, qualifyTemporary)
	counts := []*int64{&changes.RowCount}
	changes.Columns = make([]rule.ColumnCount, len(fields.Columns))
	for i, column := range fields.Columns {
		changes.Columns[i].Column = column.Proposed.Column.Name
		counts = append(counts, &changes.Columns[i].Values)
	}
	bothRules := &Rule{Table: r.Table, backend: r.backend, Masters: slices.Concat(r.Masters, applied.Masters)}
	err := r.backend.WithConn(ctx, func(conn postgres.Conn) error {
		if err := bothRules.loadTemporaryMirrors(ctx, conn); err != nil {
			return err
		}
		return conn.QueryRows(ctx, templates.Render("edit_count_changes", fields), nil, func(row schema.Row) error {
			return parseIntegers(row, counts...)
		})
	})
	changes.Columns = slices.DeleteFunc(changes.Columns, func(count rule.ColumnCount) bool { return count.Values == 0 })
	return changes, err
}

func (r *Rule) buildEditFields(applied *Rule, qualify QualifyFunc) editFields {
	proposedRows := r.buildExpectedRows(qualify)
	appliedRows := applied.buildExpectedRows(qualify)
	proposedDerivations := r.hashDerivations()
	appliedDerivations := applied.hashDerivations()
	fields := editFields{
		Proposed: proposedRows.buildFields(matchAllRows),
		Applied:  appliedRows.buildFields(matchAllRows),
	}
	for _, value := range proposedRows.values {
		name := value.Column.Name
		fields.Columns = append(fields.Columns, editColumn{
			Proposed:          value,
			AppliedSQL:        appliedRows.getExpression(value.Column),
			HasSameDerivation: proposedDerivations[name] == appliedDerivations[name],
		})
	}
	return fields
}

// hashDerivations returns, by column name, a hash of all that decides which value a master supplies to that column.
func (r *Rule) hashDerivations() map[string]string {
	derivations := map[string]string{}
	// A master that is matched with the business table has a nil parent.
	joinHashes := map[*Master]string{nil: r.where}
	for _, master := range r.Masters {
		mirror := master.Mirror
		table := mirror.Master.Table
		parts := []string{joinHashes[master.parent], table.DB, table.SQL, mirror.query.Where}
		for i, index := range mirror.matchIndexes {
			parts = append(parts, master.parentColumns[i].column.Name, mirror.query.Columns[index].SQL)
		}
		joinHashes[master] = config.HashStrings(parts...)
		for _, assignment := range master.assignments {
			assignsNull := strconv.FormatBool(assignment.assignsNull)
			hash := config.HashStrings(joinHashes[master], assignment.value.Name, assignsNull)
			derivations[assignment.column.Name] = hash
		}
	}
	return derivations
}
