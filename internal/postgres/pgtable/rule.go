package pgtable

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/pipe"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// Rule is a table pipeline of the job file, resolved against the databases.
type Rule struct {
	Table *schema.Table
	// Masters holds every master, parents first.
	Masters     []*Master
	backend     *pgstate.Backend
	where       string
	constraints []constraint

	// A swap sets these while workers use the rule.
	mirrorTables         atomic.Pointer[MirrorTables]
	ignoresMasterChanges atomic.Bool
}

// Master is one use of a mirror in a rule.
type Master struct {
	// Input is the input under which the mirror's changed match values are queued.
	Input  state.InputID
	Mirror *Mirror
	// ordinal is the position in Rule.Masters, from 1.
	ordinal int
	// parent is nil for a master that is matched with the business table.
	parent *Master
	// parentColumns holds the matched columns of the business table, or of the parent's mirror.
	parentColumns []matchColumn
	assignments   []assignment
	onNull        config.NullPolicy
}

func (m *Master) getAlias() string { return "m" + strconv.Itoa(m.ordinal) }

// ListOwnedColumns lists the columns that masters set.
func (r *Rule) ListOwnedColumns() []schema.Column {
	var columns []schema.Column
	for _, master := range r.Masters {
		for _, assignment := range master.assignments {
			columns = append(columns, assignment.column)
		}
	}
	return columns
}

// listMatchColumns lists the columns of the business table that a match reads.
func (r *Rule) listMatchColumns() []schema.Column {
	var columns []schema.Column
	for _, master := range r.Masters {
		if master.parent == nil {
			columns = append(columns, listInputColumns(master.parentColumns)...)
		}
	}
	return columns
}

// GetTable returns Table.
func (r *Rule) GetTable() *schema.Table { return r.Table }

// ListMasters returns every master, parents first.
func (r *Rule) ListMasters() []rule.Master {
	return xslices.Map(r.Masters, func(master *Master) rule.Master {
		return rule.Master{Input: master.Input, Mirror: master.Mirror, Dependant: Dependant{Rule: r, Master: master}}
	})
}

// NewReader returns the expected rows.
func (r *Rule) NewReader() pipe.Reader { return r.BuildExpectedRows() }

// Check warns of missing indexes, and reports a role that may not update the table.
func (r *Rule) Check(ctx context.Context) error {
	privilegesQuery := renderQuery("table_check_privileges")
	privilegesErr := r.backend.DB.QueryProblems(ctx, privilegesQuery, postgres.FormatOIDArray(r.Table))
	return errors.Join(r.checkIndexes(ctx), privilegesErr)
}

// checkIndexes warns of each match that no index of the business table serves.
func (r *Rule) checkIndexes(ctx context.Context) error {
	var warnings []error
	for _, master := range r.Masters {
		switch {
		case master.hasExpression():
			warnings = append(warnings, r.checkExpressionIndex(ctx, master))
		case master.parent == nil:
			warnings = append(warnings, r.backend.DB.CheckIndex(ctx, r.Table, listColumns(master.parentColumns)))
		}
	}
	return errors.Join(warnings...)
}

// ExpandKeys emits the keys of the rows that match one of matchValues of the master with this input.
// A row that stops matching meanwhile is queued by that change.
func (r *Rule) ExpandKeys(
	ctx context.Context, input state.InputID, matchValues []schema.Key, emit target.EmitFunc,
) error {
	const maxHighPriorityKeys = 5000
	if r.ignoresMasterChanges.Load() {
		return nil
	}
	index := slices.IndexFunc(r.Masters, func(master *Master) bool { return master.Input == input })
	if index < 0 {
		return nil // an edit removed this master, and queued a full resync
	}
	master := r.Masters[index]
	expandBy := func(listSides sideLister, matchValues []schema.Key) error {
		var args postgres.Args
		query := r.buildExpandQuery(&args, master, listSides, matchValues)
		collector := target.KeyCollector{Emit: emit, HighPriorityLimit: maxHighPriorityKeys}
		if err := r.backend.QueryRows(ctx, query, args, collector.AddRow); err != nil {
			return err
		}
		return collector.Flush()
	}
	expand := func(matchValues []schema.Key) error {
		err := expandBy(listIndexedColumns, matchValues)
		if errs.Is[*errs.RowError](err) && slices.ContainsFunc(r.Masters, (*Master).canFail) {
			// An expression that fails for some row has no index.
			return expandBy(r.listInfallibleColumns, matchValues)
		}
		return err
	}
	// A mirror may hold a value that the parent's type lacks, such as an enum label.
	return r.backend.DB.WithParsableKeys(ctx, master.listValueColumns(), matchValues, expand)
}

type expandFields struct {
	Table *schema.Table
	// Ancestors holds the masters between the table and the changed one, outermost first.
	Ancestors []ancestorFields
	Condition string
}

type ancestorFields struct{ Mirror, Parent, Match string }

// sideLister returns the parent's side of a match for a query on the parent's own table.
type sideLister func([]matchColumn) []matchColumn

func (r *Rule) listInfallibleColumns(match []matchColumn) []matchColumn {
	return replaceExpressions(match, func(e *matchExpression) string { return e.buildSQL(r.qualifyName) })
}

func (r *Rule) buildExpandQuery(
	args *postgres.Args, master *Master, listSides sideLister, matchValues []schema.Key,
) string {
	condition := master.buildValueCondition(args, listSides(master.parentColumns), matchValues)
	fields := expandFields{Table: r.Table, Condition: condition}
	for ancestor := master.parent; ancestor != nil; ancestor = ancestor.parent {
		fields.Ancestors = append(fields.Ancestors, ancestorFields{
			Mirror: r.qualifyName(ancestor.Mirror.ID),
			Parent: joinMatchOperands("", listSides(ancestor.parentColumns)),
			Match:  joinMatchOperands("", ancestor.Mirror.match),
		})
	}
	slices.Reverse(fields.Ancestors)
	return templates.Render("rule_expand_keys", fields)
}
