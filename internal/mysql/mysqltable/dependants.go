package mysqltable

import (
	"context"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// ExpandKeys emits the keys of the rows that match one of matchValues of the master with this input.
// A row that stops matching meanwhile is queued by that change.
func (r *Rule) ExpandKeys(
	ctx context.Context, input state.InputID, matchValues []schema.Key, emit target.EmitFunc,
) error {
	const maxHighPriorityKeys = 5000
	index := slices.IndexFunc(r.masters, func(m *master) bool { return m.input == input })
	if index < 0 {
		return nil // an edit removed this master, and queued a full resync
	}
	collector := target.KeyCollector{Emit: emit, HighPriorityLimit: maxHighPriorityKeys}
	err := r.collectDependants(ctx, r.masters[index], matchValues, &collector)
	if errs.Is[*errs.RowError](err) {
		// An expression that fails for some row has no index, so the query had to read every row anyway.
		_, err = r.scanRows(ctx, r.backend.getSerialLimits(), emit)
		return err
	}
	if err != nil {
		return err
	}
	return collector.Flush()
}

// collectDependants follows match values from mirror to mirror, and then to the table. The last query names no mirror,
// so a poll can repeat it, and find a row that had another code only for that moment.
func (r *Rule) collectDependants(
	ctx context.Context, m *master, matchValues []schema.Key, keys *target.KeyCollector,
) error {
	for values := range slices.Chunk(matchValues, mysql.MaxStatementKeys) {
		condition := mysql.BuildInCondition(listSideColumns(m.sides), values)
		var err error
		if m.parent == nil {
			query := source.Query{Table: r.table, Columns: r.table.Key, Where: condition}
			err = r.backend.Reader.ReadRows(ctx, query, source.Filter{}, keys.AddRow)
		} else {
			err = m.parent.emitMatchValues(ctx, condition, func(parentValues []schema.Key, _ state.Priority) error {
				return r.collectDependants(ctx, m.parent, schema.DeduplicateKeys(parentValues), keys)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// emitMatchValues emits the match values of the mirror's rows that meet condition.
func (m *master) emitMatchValues(ctx context.Context, condition string, emit target.EmitFunc) error {
	columns := xslices.Map(m.mirror.match, func(typed typedColumn) schema.Column { return typed.column })
	query := source.Query{
		Table:   &schema.Table{SQL: m.mirror.qualifyTable() + " " + m.alias},
		Columns: columns,
		Where:   condition,
	}
	for _, column := range columns {
		query.Where += " AND " + column.SQL + " IS NOT NULL"
	}
	values := target.KeyCollector{Emit: emit}
	if err := m.mirror.backend.DB.ReadRows(ctx, query, source.Filter{}, values.AddRow); err != nil {
		return err
	}
	return values.Flush()
}

// dependant counts the rows of a rule's table that depend on one of its masters.
type dependant struct {
	rule   *Rule
	master *master
}

// CountAlteredRows counts the rows that a correction would write, as tx sees the mirrors.
func (d dependant) CountAlteredRows(ctx context.Context, tx state.Querier, values []schema.Key) ([]int64, error) {
	counts := make([]int64, len(values))
	query := d.rule.newQuery()
	query.session = tx.(mysql.Session)
	err := d.forEachPage(values, func(valueRows, condition string) error {
		query.valueRows = valueRows
		return query.visitWhere(ctx, condition, func(row *expectedRow) error {
			if len(row.changes) > 0 {
				counts[row.valueIndex]++
			}
			return nil
		})
	})
	return counts, err
}

type dependantFields struct {
	Table string
	// Ancestors holds the masters between the table and the changed one, outermost first.
	Ancestors []joinFields
	ValueRows string
	Condition string
}

// CountMatchingRows counts the rows that depend on the values. If the match itself fails for a row, the upper bound for
// each value is the table's row count.
func (d dependant) CountMatchingRows(ctx context.Context, tx state.Querier, values []schema.Key) ([]int64, error) {
	counts := make([]int64, len(values))
	err := d.forEachPage(values, func(valueRows, condition string) error {
		fields := dependantFields{Table: d.rule.table.SQL, ValueRows: valueRows, Condition: condition}
		for ancestor := d.master.parent; ancestor != nil; ancestor = ancestor.parent {
			join := joinFields{Mirror: ancestor.mirror.qualifyTable(), Alias: ancestor.alias}
			join.Condition = ancestor.buildMatch(ancestor.alias)
			fields.Ancestors = slices.Insert(fields.Ancestors, 0, join)
		}
		query := templates.Render("select_dependants", fields)
		return tx.(mysql.Session).VisitRows(ctx, query, func(row schema.Row) error {
			counts[parseInteger(row[0])]++
			return nil
		})
	})
	if !errs.Is[*errs.RowError](err) {
		return counts, err
	}
	rowCount, err := d.rule.backend.DB.CountRows(ctx, d.rule.table, schema.KeyRange{})
	return slices.Repeat([]int64{rowCount}, len(values)), err
}

// forEachPage calls run with each page of values as a query, and the condition that a row depends on one of its rows.
func (d dependant) forEachPage(values []schema.Key, run func(valueRows, condition string) error) error {
	columns := listSideColumns(d.master.sides)
	firstIndex := 0
	for page := range slices.Chunk(values, mysql.MaxStatementKeys) {
		if err := run(mysql.BuildValueRows(columns, page, firstIndex), mysql.BuildValueCondition(columns)); err != nil {
			return err
		}
		firstIndex += len(page)
	}
	return nil
}
