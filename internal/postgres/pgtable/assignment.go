package pgtable

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// assignment gives a column of the business table the value of a mirror's column.
type assignment struct {
	column schema.Column
	value  schema.Column
	// assignsNull is set if a NULL value is assigned too.
	assignsNull bool
}

func (m *Master) addAssignment(column, masterColumn schema.Column) {
	value := m.Mirror.addColumn(masterColumn)
	assignsNull := m.onNull == config.OnNullClear
	m.assignments = append(m.assignments, assignment{column: column, value: value, assignsNull: assignsNull})
}

// checkAssignable accepts what PostgreSQL would assign, and text that stands for a type that the master's server lacks.
func (r *Rule) checkAssignable(ctx context.Context, column, masterColumn schema.Column, master rule.MasterTable) error {
	const timestamptz = "timestamp with time zone"
	const datatypeMismatch = "42804"
	newMismatch := func(hint string) error {
		return errs.NewProblem(r.Table.DB, hint,
			"table %s: column %s is %s, and cannot be assigned %s of %s, which is %s",
			r.Table.Name, column.Name, column.DeclaredType, masterColumn.Name, master.Table, masterColumn.DeclaredType)
	}
	const convertHint = "Convert the value in set, with SQL of the master's database."
	switch {
	case column.BaseType == masterColumn.BaseType,
		column.IsText(),
		column.GenerationExpression != "",
		column.IsCustomType && (masterColumn.IsCustomType || masterColumn.IsText()),
		master.IsForeignEngine && masterColumn.IsText(),
		master.IsForeignEngine && masterColumn.IsInteger() && column.BaseType == "boolean":
		return nil
	case masterColumn.IsCustomType:
		return newMismatch(convertHint)
	case column.BaseType == timestamptz || masterColumn.BaseType == timestamptz:
		return newMismatch("The result would depend on a time zone. " +
			"Name the zone in set, as in: changed_at AT TIME ZONE 'Asia/Shanghai'.")
	}
	explain := "EXPLAIN UPDATE " + r.Table.SQL + " SET " + column.SQL + " = NULL::" + masterColumn.BaseType
	_, err := r.backend.DB.ExecScript(ctx, explain)
	switch postgres.GetSQLState(err) {
	case datatypeMismatch:
		return newMismatch(convertHint)
	case "":
		return err
	}
	return nil // the server checks types first, and Check reports a missing privilege
}

// checkMoneyFormat refuses a master's money column if the business database would read its text as another amount.
func (r *Rule) checkMoneyFormat(ctx context.Context, mirror *Mirror) error {
	masterDB, isPostgres := source.Unwrap(mirror.Master.DB).(*postgres.DB)
	index := slices.IndexFunc(mirror.query.Columns, func(column schema.Column) bool {
		return column.BaseType == "money" || column.BaseType == "money[]"
	})
	if !isPostgres || index < 0 {
		return nil
	}
	const sampleQuery = "SELECT (-1234567.89)::money"
	masterText, err := postgres.QueryValue(ctx, masterDB, sampleQuery)
	if err != nil {
		return err
	}
	businessText, err := postgres.QueryValue(ctx, r.backend, sampleQuery)
	if err != nil || businessText == masterText {
		return err
	}
	return errs.NewProblem(r.Table.DB,
		"Convert a value in set, as in price::numeric, "+
			"or give onesource's role the same lc_monetary in both databases.",
		"column %s of %s is money, and lc_monetary differs: one amount is %s in %s and %s in %s",
		mirror.query.Columns[index].Name, mirror.Master.Table, masterText, masterDB.Name, businessText, r.Table.DB)
}

// buildCast converts the SQL value to the column's type. It may truncate a value that has a problem.
func (a assignment) buildCast(value string) string {
	if a.value.IsInteger() && a.column.BaseType == "boolean" {
		value += "::text"
	}
	return value + "::" + a.column.DeclaredType
}

// needsCheckFunction reports whether only an attempt can tell if a value is assignable.
func (a assignment) needsCheckFunction() bool {
	integersByWidth := []string{"smallint", "integer", "bigint"}
	switch {
	case a.column.IsDomain:
		return true
	case a.column.IsText():
		return false
	case a.column.IsInteger() && a.value.IsInteger():
		return slices.Index(integersByWidth, a.column.BaseType) < slices.Index(integersByWidth, a.value.BaseType)
	default:
		return a.column.DeclaredType != a.value.BaseType
	}
}

// formatCheckFunction returns the same name for each assignment between the same two types.
func (a assignment) formatCheckFunction() string {
	return "fit_" + config.HashStrings(a.value.BaseType, a.column.DeclaredType)
}

// buildProblems returns expressions over a row of the mirror. Each is why the value is not assignable, or NULL.
func (a assignment) buildProblems(mirror *Mirror, qualify QualifyFunc) []string {
	detail := "' (' || " + a.buildDetail(mirror, "") + " || ')'"
	var problems []string
	addProblem := func(condition, reason string) {
		problems = append(problems, "CASE WHEN "+condition+" THEN "+reason+" || "+detail+" END")
	}
	value := a.value.SQL
	prefix := "column " + a.column.Name + ": "
	tooLong := postgres.QuoteLiteral(prefix + "the master's value is too long for " + a.column.DeclaredType)
	if a.assignsNull && a.column.NotNull {
		addProblem(value+" IS NULL", postgres.QuoteLiteral(prefix+"the master's NULL breaks NOT NULL"))
	}
	if a.column.IsText() && a.column.Length > 0 {
		// Bytes are cheaper to count than characters.
		hasMoreBytes := fmt.Sprintf("octet_length(%s::text) > %d", value, a.column.Length)
		hasMoreCharacters := fmt.Sprintf("length(%s::text) > %d", value, a.column.Length)
		addProblem(hasMoreBytes+" AND "+hasMoreCharacters, tooLong)
	}
	truncatesSilently := a.column.BaseType == "name" || a.column.BaseType == `"char"`
	if truncatesSilently && a.value.IsText() {
		addProblem(value+"::"+a.column.BaseType+"::text <> "+value+"::text", tooLong)
	}
	if a.needsCheckFunction() {
		isAssigned := strconv.FormatBool(a.assignsNull) + " OR " + value + " IS NOT NULL"
		serverError := qualify(a.formatCheckFunction()) + "(" + value + ")"
		addProblem(isAssigned, postgres.QuoteLiteral(prefix)+" || "+serverError)
	}
	return problems
}

// buildFunctions returns the statements that create the functions which the expected-row query calls.
func (r *Rule) buildFunctions(qualify QualifyFunc) []string {
	statements := r.buildMatchFunctions(qualify)
	for _, master := range r.Masters {
		for _, assignment := range master.assignments {
			if !assignment.needsCheckFunction() {
				continue
			}
			signature := qualify(assignment.formatCheckFunction()) + "(" + assignment.value.BaseType + ")"
			body := templates.RenderFragment("rule_check_assignment", assignment.column)
			statements = append(statements, r.backend.DB.BuildCreateFunction(signature, "RETURNS text STABLE", body))
		}
	}
	return statements
}

// CreateFunctions creates the functions that the expected-row query calls.
// Tables share them, so it must not run for two rules at once.
func (r *Rule) CreateFunctions(ctx context.Context) error {
	return r.backend.ExecDDL(ctx, r.buildFunctions(r.backend.QualifyName)...)
}
