package pgtable

import (
	"embed"
	"text/template"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// templates holds sql/*.sql. In them, {{call .Filter "b."}} is a postgres.Predicate under an alias.
var templates = sqltemplate.MustParse(sqlFiles, template.FuncMap{
	"literal":      postgres.QuoteLiteral,
	"timestamp":    formatTimestamp,
	"columns":      postgres.JoinColumns,
	"operands":     postgres.JoinOperands,
	"keyText":      postgres.BuildKeyText,
	"keyBytes":     postgres.BuildKeyBytes,
	"indexedKey":   buildIndexedKey,
	"valueText":    postgres.BuildValueText,
	"valuesDiffer": postgres.BuildValuesDiffer,
	"rowsDiffer":   buildRowsDiffer,
	"equal":        buildEquality,
	"userTypes":    postgres.BuildUserTypesQuery,
	"increment":    func(index int) int { return index + 1 },
	"canSetRole":   postgres.BuildCanSetRole,
})

// renderQuery returns a statement whose template has no fields.
func renderQuery(name string) string {
	return templates.Render(name, struct{}{})
}

// renderDoBlock returns a DO statement whose PL/pgSQL body is the template.
func renderDoBlock[Fields any](name string, fields Fields) string {
	return postgres.BuildDoBlock(templates.Render(name, fields))
}

// formatTimestamp returns a timestamptz constant for a Unix time in microseconds.
func formatTimestamp(micros int64) string {
	return "timestamptz '" + time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.000000Z07") + "'"
}

// buildIndexedKey returns the expression of the history's indexes for key. Unlike a hash, a prefix keeps adjacent
// keys on one index page, so the records of a batch are cheap to insert.
func buildIndexedKey(key string) string {
	return "left(" + key + `, 500) COLLATE "C"`
}

// buildRowsDiffer returns a condition that is true unless both aliases store the same bytes in columns.
func buildRowsDiffer(leftPrefix, rightPrefix string, columns []schema.Column) string {
	return postgres.BuildRowsDiffer(columns, postgres.QualifyColumns(leftPrefix), postgres.QualifyColumns(rightPrefix))
}

// buildEquality returns a join condition on columns that both aliases have.
func buildEquality(leftPrefix, rightPrefix string, columns []schema.Column) string {
	return postgres.BuildEquality(leftPrefix, columns, rightPrefix, columns)
}
