package pgtable

import (
	"context"

	"onesource/internal/approval"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

var (
	_ approval.Table     = (*Mirror)(nil)
	_ approval.Dependant = Dependant{}
)

// DescribeColumns names the master, and its column or expression for each value of a row.
func (m *Mirror) DescribeColumns() state.MirrorLabel {
	return m.getMasterQuery().DescribeColumns()
}

// ReadMasterRows visits the master's current rows with keys, and returns those that cannot be computed.
func (m *Mirror) ReadMasterRows(
	ctx context.Context, keys []schema.Key, visit approval.VisitFunc,
) ([]schema.RejectedRow, error) {
	return m.getMasterQuery().ReadRows(ctx, keys, visit)
}

// ReadStoredRows visits the mirror's committed rows with keys.
func (m *Mirror) ReadStoredRows(ctx context.Context, keys []schema.Key, visit approval.VisitFunc) error {
	return m.ReadRows(ctx, keys, func(row schema.Row) error { return visit(m.encodeKey(row), row) })
}

// WriteChanges writes in tx, which must be a transaction of the mirror's backend.
func (m *Mirror) WriteChanges(
	ctx context.Context, tx state.Querier, changes []target.RowChange, watermark state.Watermark,
) error {
	var keys []schema.Key
	var newRows []schema.Row
	for _, change := range changes {
		keys = append(keys, change.Key)
		if change.New != nil {
			newRows = append(newRows, change.New)
		}
	}
	return m.writeRows(ctx, tx.(postgres.Conn), keys, newRows, watermark)
}

// ListMatchValues returns the values by which other rows match the old and the new row.
func (m *Mirror) ListMatchValues(change target.RowChange) []schema.Key {
	var values []schema.Key
	for _, row := range []schema.Row{change.Old, change.New} {
		if row != nil {
			values = m.appendMatchValue(values, row)
		}
	}
	return values
}

// Dependant counts the rows of a rule's table that depend on one of its masters.
type Dependant struct {
	Rule   *Rule
	Master *Master
}

// dependantFields are the fields of sql/approval_count.sql.
type dependantFields struct {
	expectedFields
	// Values selects the match values, with their ordinals.
	Values string
	// Condition is true of a row that depends on a row of Values.
	Condition string
	// KeyQuery, for a nested master, selects the keys of those rows. The planner may be unable to derive that.
	KeyQuery string
}

// CountAlteredRows counts the rows that a correction would write, as tx sees the mirrors.
func (d Dependant) CountAlteredRows(ctx context.Context, tx state.Querier, values []schema.Key) ([]int64, error) {
	fields := d.Rule.BuildExpectedRows().buildFields(matchAllRows)
	// Only the expression itself can use an index.
	fields.From.Expressions = d.Rule.listAliasedExpressions(func(e *matchExpression) string { return e.sql })
	return d.countRows(ctx, tx.(postgres.Conn), fields, listIndexedColumns, values)
}

// CountMatchingRows counts the rows that depend on the values, and evaluates none of the job's SQL that can fail.
func (d Dependant) CountMatchingRows(ctx context.Context, tx state.Querier, values []schema.Key) ([]int64, error) {
	fields := d.Rule.BuildExpectedRows().buildFields(matchAllRows)
	fields.From.Scope = "true"
	fields.From.Constraints = nil
	fields.IsChanged = "true"
	return d.countRows(ctx, tx.(postgres.Conn), fields, d.Rule.listInfallibleColumns, values)
}

func (d Dependant) buildCountQuery(
	args *postgres.Args, expected expectedFields, listSides sideLister, values []schema.Key,
) string {
	parent := joinMatchOperands(d.Master.getParentPrefix(), d.Master.parentColumns)
	fields := dependantFields{
		expectedFields: expected,
		Values:         args.SelectKeysWithOrdinal(d.Master.listValueColumns(), values),
		Condition:      "(" + parent + ") = (" + d.Master.joinValueOperands("changed.") + ")",
	}
	if d.Master.parent != nil {
		fields.KeyQuery = d.Rule.buildExpandQuery(args, d.Master, listSides, values)
	}
	return templates.Render("approval_count", fields)
}

func (d Dependant) countRows(
	ctx context.Context, conn postgres.Conn, fields expectedFields, listSides sideLister, values []schema.Key,
) ([]int64, error) {
	var args postgres.Args
	query := d.buildCountQuery(&args, fields, listSides, values)
	counts := make([]int64, len(values))
	addCount := func(row schema.Row) error {
		var ordinal, count int64
		if err := parseIntegers(row, &ordinal, &count); err != nil {
			return err
		}
		counts[ordinal-1] = count
		return nil
	}
	err := conn.WithSearchPath(ctx, d.Rule.backend.DB.SearchPath(), func() error {
		return conn.QueryRows(ctx, query, args, addCount)
	})
	return counts, err
}
