package mysqltable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// NewRule resolves the pipeline spec against table and its masters. It reports every error that it finds.
func NewRule(
	ctx context.Context, backend *Backend, table *schema.Table, spec *config.Table, open rule.OpenMasterFunc,
) (*Rule, error) {
	details, err := readTableDetails(ctx, backend.DB, table)
	if err != nil {
		return nil, err
	}
	where, err := source.CompileCondition(ctx, backend.DB, table, spec.Where)
	problems := []error{err}
	r := &Rule{table: table, details: details, backend: backend, scope: cmp.Or(where, "true")}
	for i := range spec.Masters {
		var sides []matchSide
		for _, pair := range spec.Masters[i].Match {
			side, err := r.resolveBusinessSide(ctx, pair.Key)
			sides = append(sides, side)
			problems = append(problems, err)
		}
		problems = append(problems, r.addMaster(ctx, &spec.Masters[i], &master{sides: sides}, open))
	}
	return r, errors.Join(append(problems, r.checkOwnedColumns())...)
}

// addMaster completes m, which has its parent and its sides, from spec. It adds m, and then its nested masters.
func (r *Rule) addMaster(ctx context.Context, spec *config.Master, m *master, open rule.OpenMasterFunc) error {
	masterTable, err := open(ctx, spec.DB, spec.Table)
	if err != nil {
		return err
	}
	where, err := source.CompileCondition(ctx, masterTable.DB, masterTable.Table, spec.Where)
	problems := []error{err}
	r.masters = append(r.masters, m)
	ordinal := len(r.masters)
	m.alias = "onesource_m" + strconv.Itoa(ordinal)
	m.onNull = spec.OnNull
	m.mirror = newMirror(r.backend, masterTable, where)
	for _, pair := range spec.Set {
		problems = append(problems, r.addAssignment(ctx, m, masterTable, pair))
	}
	for i, pair := range spec.Match {
		problems = append(problems, m.addMatch(ctx, &m.sides[i], masterTable, pair.Value))
	}
	nestedSides := make([][]matchSide, len(spec.Masters))
	for i := range spec.Masters {
		nestedSides[i], err = m.addLink(ctx, masterTable, spec.Masters[i].Match)
		problems = append(problems, err)
	}
	m.mirror.assignID(spec.DB, spec.Table)
	m.input = rule.HashInputID(m.mirror.id, ordinal)
	for i := range spec.Masters {
		problems = append(problems, r.addMaster(ctx, &spec.Masters[i], &master{parent: m, sides: nestedSides[i]}, open))
	}
	return errors.Join(problems...)
}

func (r *Rule) addAssignment(ctx context.Context, m *master, masterTable rule.MasterTable, pair config.Pair) error {
	column, columnErr := r.table.FindOwnedColumn(pair.Key)
	masterColumn, masterErr := masterTable.ResolveColumn(ctx, pair.Value)
	if columnErr != nil || masterErr != nil {
		return errors.Join(columnErr, masterErr)
	}
	r.assignments = append(r.assignments, assignment{
		column:     column,
		master:     m,
		source:     masterColumn,
		valueIndex: m.mirror.addValue(masterColumn),
		convert:    newConverter(column, masterColumn),
	})
	if isAssignable(column, masterColumn) {
		return nil
	}
	hint := "Convert the value in set, with SQL of the master's database."
	if column.BaseType == timestampWithZone || masterColumn.BaseType == timestampWithZone {
		hint = "The result would depend on a time zone. Name the zone in set, with SQL of the master's database."
	}
	return errs.NewProblem(r.table.DB, hint, "table %s: column %s is %s, and cannot be assigned %s of %s, which is %s",
		r.table.Name, column.Name, column.DeclaredType, masterColumn.Name, masterTable.Table, masterColumn.DeclaredType)
}

// addMatch skips a side that did not resolve, which has no text.
func (m *master) addMatch(ctx context.Context, side *matchSide, masterTable rule.MasterTable, text string) error {
	masterColumn, err := masterTable.ResolveColumn(ctx, text)
	if err != nil || side.text == "" {
		return err
	}
	if side.column.Collation != "" && masterColumn.IsExactNumeric() {
		*side = side.convertToNumber(masterColumn)
	}
	if !side.isMatchable(masterColumn) {
		return errs.NewProblem(masterTable.Table.DB, "Match another column, or cast the master's side with SQL.",
			"table %s: %s is %s, and cannot be matched with %s",
			masterTable.Table.Name, masterColumn.Name, masterColumn.DeclaredType, side.text)
	}
	m.mirror.addMatch(*side, masterColumn)
	return nil
}

// addLink adds the columns on which a nested master is matched to the mirror, and returns them as that one's sides.
func (m *master) addLink(ctx context.Context, masterTable rule.MasterTable, match config.Pairs) ([]matchSide, error) {
	mirror := m.mirror
	sides := make([]matchSide, len(match))
	var link []typedColumn
	var problems []error
	for i, pair := range match {
		masterColumn, err := masterTable.ResolveColumn(ctx, pair.Key)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		side := newLinkSide(pair.Key, masterColumn)
		typed := mirror.newTypedColumn(fmt.Sprintf("onesource_link%d_%d", len(mirror.links)+1, i+1), side, masterColumn)
		link = append(link, typed)
		side.column.SQL = m.qualify(typed.column.SQL)
		side.operand = rule.FormatOperand(masterColumn)
		side.inputs = []schema.Column{{SQL: m.qualify(formatValueColumn(typed.valueIndex)), Collation: "utf8mb4_bin"}}
		sides[i] = side
	}
	mirror.links = append(mirror.links, link)
	return sides, errors.Join(problems...)
}

func (r *Rule) checkOwnedColumns() error {
	addGeneration := func(columns []schema.Column) []schema.Column {
		return xslices.Map(columns, func(column schema.Column) schema.Column {
			column.GenerationExpression = r.details.generations[column.Name]
			return column
		})
	}
	table := *r.table
	table.Key = addGeneration(table.Key)
	matchColumns := addGeneration(listSideInputs(r.listBusinessSides()))
	return rule.CheckOwnedColumns(&table, addGeneration(r.ListOwnedColumns()), matchColumns)
}
