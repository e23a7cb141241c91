package pgtable

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// The texts that convert to a number without an error. Both Go and PostgreSQL read these patterns.
const (
	integerSyntax = `^ *[-+]?0*[0-9]{1,19} *$`
	decimalSyntax = `^ *[-+]?[0-9]{1,200}([.][0-9]{0,200})? *$`
)

// matchExpression is SQL over a row of the business table. A row on which it fails matches nothing.
type matchExpression struct {
	sql string
	// inputs holds the table's columns that sql may read.
	inputs []schema.Column
	// resultType is set if sql may fail. The expected-row query then calls a function that returns NULL instead.
	resultType string
}

var (
	// trailingCastPattern and castCallPattern capture the operand and the type of a cast that spans an expression.
	trailingCastPattern = regexp.MustCompile(`(?is)^(.+)::\s*(\w+)\s*$`)
	castCallPattern     = regexp.MustCompile(`(?is)^\s*cast\s*\((.+)\s+as\s+(\w+)\s*\)\s*$`)
	// quotedPattern matches a string constant or a quoted identifier.
	quotedPattern = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	// failingOperatorPattern matches each character of an operator but || and ::.
	failingOperatorPattern = regexp.MustCompile(`[^\pL\pN_\s(),|:]`)
	// castTypePattern captures the type name of each cast.
	castTypePattern = regexp.MustCompile(`(?i)(?:::|\bas\b)\s*("[^"]*"|\w+)`)
)

// infallibleWords are the functions and keywords that fail for no text.
var infallibleWords = strings.Fields(`
	upper lower initcap trim btrim ltrim rtrim leading trailing both from lpad rpad left right substr substring for
	replace translate split_part regexp_replace reverse concat concat_ws coalesce nullif md5 text varchar cast as`)

// patternFunctions fail for some lengths, positions or patterns, which only a constant is known not to be.
var patternFunctions = strings.Fields("lpad rpad substr substring split_part regexp_replace")

// findInputColumns returns the columns of table that sql may name.
func findInputColumns(table *schema.Table, sql string) []schema.Column {
	identifiers := config.ExtractIdentifiers(sql)
	return slices.DeleteFunc(slices.Clone(table.Columns), func(column schema.Column) bool {
		return !slices.Contains(identifiers, strings.ToLower(column.Name))
	})
}

// isInfallible reports whether sql only rearranges the text of inputs.
func isInfallible(sql string, inputs []schema.Column) bool {
	if failingOperatorPattern.MatchString(quotedPattern.ReplaceAllString(sql, "")) {
		return false
	}
	// A type such as uuid or date may have the name of one of inputs.
	for _, cast := range castTypePattern.FindAllStringSubmatch(sql, -1) {
		if !slices.Contains(infallibleWords, strings.ToLower(cast[1])) {
			return false
		}
	}
	hasOneText := len(inputs) == 1 && inputs[0].IsText()
	return !slices.ContainsFunc(config.ExtractIdentifiers(sql), func(word string) bool {
		if slices.Contains(patternFunctions, word) {
			return !hasOneText
		}
		isInput := slices.ContainsFunc(inputs, func(c schema.Column) bool { return strings.EqualFold(c.Name, word) })
		return !isInput && !slices.Contains(infallibleWords, word)
	})
}

// resolveBusinessSide describes the business table's side of a match, which is a column or an expression.
// One that is not found has no name.
func (r *Rule) resolveBusinessSide(ctx context.Context, text string) (matchColumn, error) {
	column, err := source.ResolveColumn(ctx, r.backend.DB, r.Table, text)
	if err != nil {
		return matchColumn{}, err
	}
	if slices.Contains(r.Table.Columns, column) {
		return matchColumn{column: column, text: text}, nil
	}
	expression := &matchExpression{sql: column.SQL, inputs: findInputColumns(r.Table, text)}
	if len(expression.inputs) == 0 {
		const hint = "Name a column of the table, or put the condition under where."
		return matchColumn{}, errs.NewProblem(r.Table.DB, hint,
			"table %s: %s in match reads no column", r.Table.Name, text)
	}
	if !isInfallible(text, expression.inputs) {
		expression.resultType = column.BaseType
	}
	for _, input := range expression.inputs {
		if column.IsText() {
			column.Collation = cmp.Or(column.Collation, input.Collation)
		}
	}
	side := matchColumn{column: column, text: text, expression: expression}
	if operand, isCast := r.findCastOperand(ctx, side); isCast {
		expression.sql = operand.SQL
		expression.resultType = ""
		if !isInfallible(operand.Name, expression.inputs) {
			expression.resultType = operand.BaseType
		}
		return side.convertToNumber(column), nil
	}
	return side.withAlias(), nil
}

// findCastOperand returns the text that side casts to a number, if that is all it does.
func (r *Rule) findCastOperand(ctx context.Context, side matchColumn) (schema.Column, bool) {
	parts := trailingCastPattern.FindStringSubmatch(side.text)
	if parts == nil {
		parts = castCallPattern.FindStringSubmatch(side.text)
	}
	if parts == nil || !side.column.IsExactNumeric() {
		return schema.Column{}, false
	}
	operand, err := r.backend.DB.DescribeExpression(ctx, r.Table, parts[1])
	return operand, err == nil && operand.IsText()
}

// convertToNumber returns the side that reads the text of c as a number of the kind of number, or else is NULL.
// Unlike a cast, it can be indexed while some rows hold no number.
func (c matchColumn) convertToNumber(number schema.Column) matchColumn {
	converted := matchExpression{sql: c.column.SQL, inputs: []schema.Column{c.column}}
	if c.expression != nil {
		converted = *c.expression
	}
	fields := struct{ Text, Syntax, Type string }{Text: converted.sql, Syntax: decimalSyntax, Type: "numeric"}
	if number.IsInteger() {
		fields.Syntax = integerSyntax
		fields.Type = "bigint"
	}
	converted.sql = templates.RenderFragment("match_number", fields)
	if converted.resultType != "" {
		converted.resultType = fields.Type
	}
	c.column = schema.Column{Name: c.column.Name, BaseType: fields.Type, DeclaredType: fields.Type}
	c.expression = &converted
	return c.withAlias()
}

// withAlias names the result of the expression. Equal expressions share a name.
func (c matchColumn) withAlias() matchColumn {
	c.column.SQL = "onesource_match_" + config.HashStrings(c.expression.sql)
	return c
}

func (e *matchExpression) formatFunction() string {
	return "match_" + config.HashStrings(e.sql, e.resultType, postgres.JoinList(e.inputs, formatParameter))
}

func formatParameter(column schema.Column) string { return column.SQL + " " + column.BaseType }

// buildSQL returns the expression in a form that cannot fail.
func (e *matchExpression) buildSQL(qualify QualifyFunc) string {
	if e.resultType == "" {
		return e.sql
	}
	return qualify(e.formatFunction()) + "(" + postgres.JoinColumns("", e.inputs) + ")"
}

// listExpressions returns the distinct sides of the business table that are expressions.
func (r *Rule) listExpressions() []matchColumn {
	var sides []matchColumn
	for _, master := range r.Masters {
		for _, side := range master.parentColumns {
			hasAlias := func(other matchColumn) bool { return other.column.SQL == side.column.SQL }
			if side.expression != nil && !slices.ContainsFunc(sides, hasAlias) {
				sides = append(sides, side)
			}
		}
	}
	return sides
}

func (r *Rule) listAliasedExpressions(getSQL func(*matchExpression) string) []string {
	return xslices.Map(r.listExpressions(), func(side matchColumn) string {
		return getSQL(side.expression) + " AS " + side.column.SQL
	})
}

type functionFields struct {
	SQL    string
	Inputs []schema.Column
}

func (r *Rule) buildMatchFunctions(qualify QualifyFunc) []string {
	var statements []string
	for _, side := range r.listExpressions() {
		expression := side.expression
		if expression.resultType == "" {
			continue
		}
		types := postgres.JoinList(expression.inputs, func(input schema.Column) string { return input.BaseType })
		signature := qualify(expression.formatFunction()) + "(" + types + ")"
		fields := functionFields{SQL: expression.sql, Inputs: expression.inputs}
		body := templates.RenderFragment("match_function", fields)
		attributes := "RETURNS " + expression.resultType + " STABLE"
		statements = append(statements, r.backend.DB.BuildCreateFunction(signature, attributes, body))
	}
	return statements
}

type indexProbeFields struct {
	Table   *schema.Table
	Operand string
	Type    string
}

// checkExpressionIndex warns unless the planner can find the rows of a match by an index on one of its sides.
func (r *Rule) checkExpressionIndex(ctx context.Context, master *Master) error {
	sides := listIndexedColumns(master.parentColumns)
	valueColumns := master.listValueColumns()
	for i := range sides {
		probe := templates.Render("match_probe_index", indexProbeFields{
			Table:   r.Table,
			Operand: joinMatchOperands("", sides[i:i+1]),
			Type:    cmp.Or(valueColumns[i].BuiltInType, valueColumns[i].BaseType),
		})
		plan, err := r.backend.DB.ExecScript(ctx, probe)
		if err != nil || bytes.Contains(plan[0][0], []byte(`"Index Cond"`)) {
			return err
		}
	}
	warning := schema.NewMissingIndexWarning(r.Table, listColumns(sides))
	if master.canFail() {
		warning.Hint = "Create the index, if the expression fails for no value. " +
			"Under the index, the application could not write such a value."
	}
	operands := postgres.JoinColumns("", listColumns(sides))
	// An expression ends with a line break, which only a trailing comment needs.
	if !strings.Contains(operands, "--") {
		operands = strings.ReplaceAll(operands, "\n)", ")")
	}
	return r.backend.DB.AddIndexSQL(ctx, warning, r.Table, operands)
}

func (m *Master) hasExpression() bool {
	return slices.ContainsFunc(m.parentColumns, func(c matchColumn) bool { return c.expression != nil })
}

func (m *Master) canFail() bool {
	return slices.ContainsFunc(m.parentColumns, func(c matchColumn) bool {
		return c.expression != nil && c.expression.resultType != ""
	})
}
