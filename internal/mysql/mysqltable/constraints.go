package mysqltable

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// constraint is a unique index, a CHECK constraint or a foreign key that a correction could violate.
// The server enforces it on each write. It is evaluated here only to tell beforehand which rows will be rejected.
type constraint struct {
	description string
	// Violation is SQL over the expected row, which has the alias onesource_expected.
	Violation string
	// UniqueColumns is set for a unique index. Violation may then use onesource_row_count.
	UniqueColumns []string
}

// readConstraints returns those that involve an owned column.
func (r *Rule) readConstraints(ctx context.Context) ([]constraint, error) {
	var constraints []constraint
	for _, read := range []func(context.Context) ([]constraint, error){
		r.readCheckConstraints, r.readForeignKeys, r.readUniqueConstraints,
	} {
		found, err := read(ctx)
		if err != nil {
			return nil, err
		}
		constraints = append(constraints, found...)
	}
	return constraints, nil
}

func (r *Rule) hasOwnedColumn(names []string) bool {
	return slices.ContainsFunc(r.assignments, func(a assignment) bool { return slices.Contains(names, a.column.Name) })
}

// checkPattern matches an enforced CHECK in SHOW CREATE TABLE, after its own name or that of its column.
// MySQL's information_schema escapes the quotes of a condition, so that it is no longer valid SQL.
var checkPattern = regexp.MustCompile("(?m)^  (?:CONSTRAINT )?`([^`]+)`.*? CHECK (\\(.*\\)),?$")

func (r *Rule) readCheckConstraints(ctx context.Context) ([]constraint, error) {
	rows, err := r.backend.DB.Session().QueryStrings(ctx, "SHOW CREATE TABLE "+r.table.SQL)
	if err != nil {
		return nil, err
	}
	var constraints []constraint
	for _, match := range checkPattern.FindAllStringSubmatch(rows[0][1], -1) {
		name, condition := match[1], match[2]
		// The conversion of a JSON value has checked it already.
		isJSONCheck := condition == "(json_valid("+mysql.QuoteIdentifier(name)+"))"
		if !isJSONCheck && r.hasOwnedColumn(schema.ListColumnNames(findReferencedColumns(r.table, condition))) {
			check := constraint{description: "check constraint " + name, Violation: "NOT " + condition}
			constraints = append(constraints, check)
		}
	}
	return constraints, nil
}

type foreignKeyFields struct {
	name    string
	Parent  string
	Columns []foreignKeyColumn
}

type foreignKeyColumn struct{ name, Own, Referenced string }

func (r *Rule) readForeignKeys(ctx context.Context) ([]constraint, error) {
	rows, err := queryCatalog(ctx, r.backend.DB, "list_foreign_keys", r.table)
	var foreignKeys []foreignKeyFields
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			parent := mysql.QuoteIdentifier(row[1], row[2])
			foreignKeys = append(foreignKeys, foreignKeyFields{name: row[0], Parent: parent})
		}
		last := &foreignKeys[len(foreignKeys)-1]
		last.Columns = append(last.Columns, foreignKeyColumn{
			name: row[3], Own: mysql.QuoteIdentifier(row[3]), Referenced: mysql.QuoteIdentifier(row[4]),
		})
	}
	var constraints []constraint
	for _, foreignKey := range foreignKeys {
		if r.hasOwnedColumn(xslices.Map(foreignKey.Columns, func(c foreignKeyColumn) string { return c.name })) {
			constraints = append(constraints, constraint{
				description: "foreign key " + foreignKey.name,
				Violation:   templates.RenderFragment("foreign_key_violation", foreignKey),
			})
		}
	}
	return constraints, err
}

func (r *Rule) readUniqueConstraints(ctx context.Context) ([]constraint, error) {
	indexes, err := readIndexes(ctx, r.backend.DB, r.table)
	var constraints []constraint
	for _, index := range indexes {
		if !index.isUnique || !r.hasOwnedColumn(index.columns) || slices.Contains(index.columns, "") {
			continue
		}
		unique := constraint{description: "unique index " + index.name, Violation: "onesource_row_count > 1"}
		for _, column := range index.columns {
			unique.UniqueColumns = append(unique.UniqueColumns, mysql.QuoteIdentifier(column))
			unique.Violation += " AND " + mysql.QuoteIdentifier(column) + " IS NOT NULL"
		}
		constraints = append(constraints, unique)
	}
	return constraints, err
}

// buildTypedValue returns the rule's value in about the column's type. It is exact for a value that converts.
func (a assignment) buildTypedValue() string {
	text := "convert(" + a.getMirrorValue() + " USING utf8mb4)"
	dataType := mysql.ParseDataType(a.column.DeclaredType)
	if a.source.BaseType == "bpchar" || dataType == "char" {
		text = "rtrim(" + text + ")"
	}
	typed := text
	switch {
	case a.column.Collation != "":
		typed = fmt.Sprintf("convert(%s USING %s) COLLATE %s",
			text, mysql.GetCharset(a.column), mysql.QuoteIdentifier(a.column.Collation))
	case a.column.IsExactNumeric() && a.source.BaseType == "boolean":
		typed = "(" + text + " = 't')"
	case a.column.IsExactNumeric():
		typed = fmt.Sprintf("cast(%s AS decimal(65, %d))", text, a.column.Scale)
	case a.column.BaseType == "double precision":
		typed = text + " + 0e0"
	case a.column.BaseType == "bytea":
		typed = "unhex(substr(" + text + ", 3))"
	case dataType == "date", dataType == "datetime", dataType == "timestamp":
		typed = "cast(replace(" + text + ", '" + utcOffset + "', '') AS datetime(6))"
	}
	return rule.Value{Applies: a.buildDiffers(), MasterValue: typed, BusinessValue: a.column.SQL}.BuildSQL()
}

type violationFields struct {
	constraint
	Key string
	// UniqueSelectList has the columns of the key and of a unique index, each once.
	UniqueSelectList string
	// Columns selects the expected value of every column, under the column's name.
	Columns []string
	Differs []string
	From    fromFields
}

// findViolations returns, for each row whose correction would violate a constraint, the first such constraint.
// It reads the table once for each constraint on an owned column, and skips one that the account cannot evaluate.
func (q rowQuery) findViolations(ctx context.Context) (map[schema.Key]*constraint, error) {
	r := q.rule
	constraints, err := r.readConstraints(ctx)
	if err != nil {
		return nil, err
	}
	fields := violationFields{
		Key:     mysql.BuildSelectList(r.table.Key),
		Differs: xslices.Map(r.assignments, assignment.buildDiffers),
		From:    q.buildFrom("true"),
	}
	for _, column := range r.table.Columns {
		value := column.SQL
		if index := schema.FindColumnIndexes([]schema.Column{column}, r.ListOwnedColumns())[0]; index >= 0 {
			value = r.assignments[index].buildTypedValue() + " AS " + column.SQL
		}
		fields.Columns = append(fields.Columns, value)
	}
	keyNames := xslices.Map(r.table.Key, func(column schema.Column) string { return column.SQL })
	violations := map[schema.Key]*constraint{}
	for i := range constraints {
		fields.constraint = constraints[i]
		names := slices.Concat(keyNames, fields.UniqueColumns)
		slices.Sort(names)
		fields.UniqueSelectList = strings.Join(slices.Compact(names), ", ")
		query := templates.Render("select_violations", fields)
		err := q.session.VisitColumns(ctx, query, r.table, r.table.Key, func(row schema.Row) error {
			key := schema.EncodeKey(row)
			violations[key] = cmp.Or(violations[key], &constraints[i])
			return nil
		})
		if err != nil && !mysql.IsAccessDenied(err) && !errs.Is[*errs.RowError](err) {
			return nil, err
		}
	}
	return violations, nil
}

// rejectViolations wraps visit so that it gets each row that would violate a constraint as rejected.
func (q rowQuery) rejectViolations(ctx context.Context, visit visitFunc) (visitFunc, error) {
	violations, err := q.findViolations(ctx)
	return func(row *expectedRow) error {
		if violated := violations[row.key]; violated != nil && len(row.changes) > 0 {
			row.reject("the corrected row would break " + violated.description + row.describeChanges(q.columns))
			row.changes = nil
		}
		return visit(row)
	}, err
}
