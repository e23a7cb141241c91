package mysqltable

import (
	"context"
	"strings"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

var _ rule.Rule = (*Rule)(nil)

// Rule is a table pipeline of the job file, resolved against the databases.
type Rule struct {
	table   *schema.Table
	details tableDetails
	backend *Backend
	// scope is the pipeline's where, and is never NULL.
	scope string
	// masters has parents first.
	masters     []*master
	assignments []assignment
}

// master is one use of a mirror in a rule.
type master struct {
	input  state.InputID
	mirror *Mirror
	alias  string
	// parent is nil for a master that is matched with the business table.
	parent *master
	sides  []matchSide
	onNull config.NullPolicy
}

// assignment gives a column of the business table a value of a mirror.
type assignment struct {
	column schema.Column
	master *master
	// source is the master's column, and valueIndex locates it in the mirror.
	source     schema.Column
	valueIndex int
	convert    convertFunc
}

func (m *master) qualify(column string) string { return m.alias + "." + column }

func (m *master) getName() string { return m.mirror.GetMasterTable().String() }

// buildMatch returns the condition that the row of a mirror under alias matches the sides.
func (m *master) buildMatch(alias string) string {
	equalities := make([]string, len(m.sides))
	for i, side := range m.sides {
		equalities[i] = side.column.SQL + " = " + alias + "." + m.mirror.match[i].column.SQL
	}
	return strings.Join(equalities, " AND ")
}

// GetTable returns the business table.
func (r *Rule) GetTable() *schema.Table { return r.table }

// ListMasters returns every master, parents first.
func (r *Rule) ListMasters() []rule.Master {
	return xslices.Map(r.masters, func(m *master) rule.Master {
		return rule.Master{Input: m.input, Mirror: m.mirror, Dependant: dependant{rule: r, master: m}}
	})
}

// ListOwnedColumns lists the columns that masters set.
func (r *Rule) ListOwnedColumns() []schema.Column {
	return xslices.Map(r.assignments, func(a assignment) schema.Column { return a.column })
}

func (r *Rule) listBusinessSides() []matchSide {
	var sides []matchSide
	for _, m := range r.masters {
		if m.parent == nil {
			sides = append(sides, m.sides...)
		}
	}
	return sides
}

// HashDefinition returns a hash of all that the expected rows depend on, besides data. A new hash causes a full resync.
func (r *Rule) HashDefinition() string {
	parts := []string{r.table.SQL, r.scope}
	for _, m := range r.masters {
		parts = append(parts, m.mirror.id, mysql.JoinColumns(listSideColumns(m.sides)), string(m.onNull))
	}
	for _, a := range r.assignments {
		parts = append(parts, a.column.SQL, a.column.DeclaredType, a.master.alias, a.source.SQL, a.source.BaseType)
	}
	return config.HashStrings(parts...)
}

// MeasureSize returns the server's estimate.
func (r *Rule) MeasureSize(ctx context.Context) (int64, error) {
	const query = "SELECT data_length + index_length FROM information_schema.tables " +
		"WHERE table_schema = ? AND table_name = ?"
	size, err := r.backend.DB.Session().QueryString(ctx, query, r.table.Schema, r.table.Name)
	return parseInteger([]byte(size)), err
}

// chunkRows is the size of the key ranges that a table is read by.
const chunkRows = 50_000

func (r *Rule) planChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return limits.PlanChunks(ctx, r.backend.DB, r.table, chunkRows)
}

// runChunks calls read for each key range of the table, and returns the table's row count.
// With one worker, the calls are in key order.
func (r *Rule) runChunks(
	ctx context.Context, limits target.Limits, read func(context.Context, source.Filter) error,
) (int64, error) {
	plan, err := r.planChunks(ctx, limits)
	if err != nil {
		return 0, err
	}
	return plan.RowCount, limits.RunChunks(ctx, plan, func(ctx context.Context, _ int, keys schema.KeyRange) error {
		return read(ctx, source.Filter{KeyRange: keys})
	})
}

func (b *Backend) getSerialLimits() target.Limits {
	limits := b.Limits
	limits.Workers = 1
	return limits
}
