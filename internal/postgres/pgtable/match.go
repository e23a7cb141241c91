package pgtable

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// matchColumn is one side of a pair in a match. Both sides are compared by the equality of the parent's column.
type matchColumn struct {
	column schema.Column
	// ignoresCase is set if the parent is a case-insensitive column of a master. Its mirror holds it as plain text.
	ignoresCase bool
	// text is the side as the job file has it.
	text string
	// expression is set if the business table's side is not just a column. column then describes its result, under
	// the name that sql/expected_from.sql gives it.
	expression *matchExpression
}

func listColumns(match []matchColumn) []schema.Column {
	return xslices.Map(match, func(c matchColumn) schema.Column { return c.column })
}

func hasCaseInsensitiveColumn(match []matchColumn) bool {
	return slices.ContainsFunc(match, func(c matchColumn) bool { return c.ignoresCase })
}

// listIndexedColumns returns match as a query on the parent's own table writes it, so that an index can serve it.
func listIndexedColumns(match []matchColumn) []matchColumn {
	return replaceExpressions(match, func(e *matchExpression) string { return e.sql })
}

// replaceExpressions returns a copy of match in which each expression has the SQL that getSQL returns.
func replaceExpressions(match []matchColumn, getSQL func(*matchExpression) string) []matchColumn {
	replaced := slices.Clone(match)
	for i, c := range match {
		if c.expression != nil {
			replaced[i].column.SQL = getSQL(c.expression)
		}
	}
	return replaced
}

// listInputColumns returns the parent's columns that match reads.
func listInputColumns(match []matchColumn) []schema.Column {
	var columns []schema.Column
	for _, c := range match {
		if c.expression == nil {
			columns = append(columns, c.column)
		} else {
			columns = append(columns, c.expression.inputs...)
		}
	}
	return columns
}

// joinMatchOperands returns SQL for one side of a match.
// A mirror holds no enum or domain, so the parent's is cast to the built-in type that it holds.
func joinMatchOperands(prefix string, match []matchColumn) string {
	return postgres.JoinList(match, func(c matchColumn) string {
		operand := prefix + c.column.SQL
		switch {
		case c.ignoresCase:
			return "lower(" + operand + ")"
		case c.column.BuiltInType != "":
			return operand + "::" + c.column.BuiltInType
		}
		return operand
	})
}

// listValueColumns returns the parent's side of the match, with the types that parse the mirror's match values.
func (m *Master) listValueColumns() []schema.Column {
	columns := listColumns(m.parentColumns)
	for i := range columns {
		if columns[i].BuiltInType == "" {
			columns[i].BaseType = m.Mirror.match[i].column.BaseType
		}
	}
	return columns
}

// buildValueCondition returns SQL that is true if the parent's side of a match has one of the mirror's matchValues.
func (m *Master) buildValueCondition(args *postgres.Args, parent []matchColumn, matchValues []schema.Key) string {
	valueColumns := m.listValueColumns()
	if !hasCaseInsensitiveColumn(parent) {
		for i := range valueColumns {
			valueColumns[i].SQL = parent[i].column.SQL
		}
		return args.MatchValues(valueColumns, matchValues)("")
	}
	valueRows := args.SelectKeys(valueColumns, matchValues)
	subquery := "SELECT " + m.joinValueOperands("") + " FROM (" + valueRows + ") changed"
	return "(" + joinMatchOperands("", parent) + ") IN (" + subquery + ")"
}

// joinValueOperands returns the side of a match that has the columns of postgres.Args.SelectKeys.
func (m *Master) joinValueOperands(prefix string) string {
	valueColumns := slices.Clone(m.parentColumns)
	for i, name := range postgres.MakeNumberedNames("k", len(valueColumns)) {
		valueColumns[i].column.SQL = name
	}
	return joinMatchOperands(prefix, valueColumns)
}

var decimalPattern = regexp.MustCompile(decimalSyntax)

// convertToDecimal returns nil unless text is a decimal number.
func convertToDecimal(text []byte) []byte {
	if !decimalPattern.Match(text) {
		return nil
	}
	return text
}

// convertForMatch returns masterColumn in a form that compares with parent. It refuses types that do not compare.
func convertForMatch(parent, masterColumn schema.Column, master rule.MasterTable) (schema.Column, error) {
	if masterColumn.BaseType == "bpchar" && parent.BaseType != "bpchar" && !master.IsForeignEngine {
		// The cast removes the padding.
		masterColumn.SQL += "::text"
		masterColumn.BaseType = "text"
	}
	isTextual := func(column schema.Column) bool { return column.IsText() || column.IsCustomType }
	switch {
	case parent.BaseType == masterColumn.BaseType,
		parent.IsExactNumeric() && (masterColumn.IsExactNumeric() || masterColumn.IsText()),
		isTextual(parent) && isTextual(masterColumn),
		master.IsForeignEngine && masterColumn.IsText():
		return masterColumn, nil
	}
	return masterColumn, errs.NewProblem(master.Table.DB,
		fmt.Sprintf("Match another column, or cast the master's side to %s with SQL.", parent.BaseType),
		"table %s: %s is %s, and cannot be matched with %s, which is %s",
		master.Table.Name, masterColumn.Name, masterColumn.BaseType, parent.Name, parent.BaseType)
}

// checkComparable refuses a parent column whose type has no B-tree operators, which the mirror's index needs.
func (r *Rule) checkComparable(ctx context.Context, parent schema.Column, master rule.MasterTable) error {
	const undefinedFunction = "42883"
	if parent.HasCanonicalText() {
		return nil
	}
	_, err := r.backend.DB.ExecScript(ctx, "SELECT NULL::"+parent.BaseType+" ORDER BY 1")
	switch postgres.GetSQLState(err) {
	case undefinedFunction:
		return errs.NewProblem(r.Table.DB, "Match on a column of another type.",
			"table %s: column %s cannot be matched with %s: type %s has no B-tree equality (SQLSTATE %s)",
			r.Table.Name, parent.Name, master.Table, parent.BaseType, undefinedFunction)
	case "":
		return err
	}
	return nil // privileges have a check of their own
}

// checkLinkCollation refuses to match a nested master on a column with a nondeterministic PostgreSQL collation.
// The mirrors are joined in the business database, which need not have that collation.
func checkLinkCollation(ctx context.Context, link schema.Column, master rule.MasterTable) error {
	masterDB, isPostgres := source.Unwrap(master.DB).(*postgres.DB)
	if !isPostgres || link.Collation == "" {
		return nil
	}
	query := renderQuery("rule_check_collation")
	return masterDB.QueryProblems(ctx, query, link.Collation, master.Table.Name, link.Name)
}
