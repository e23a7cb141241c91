package rule

import (
	"embed"

	"onesource/internal/config"
	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

// BuildIsSupplied returns SQL that is true if a master has a value for a column. It has none if no row matches, nor if
// its value is NULL, unless policy is clear. isMatched and masterValue are SQL over business LEFT JOIN mirror.
func BuildIsSupplied(policy config.NullPolicy, isMatched, masterValue string) string {
	if policy == config.OnNullClear {
		return isMatched
	}
	return masterValue + " IS NOT NULL"
}

// Value holds the operands of the rule for one column, as SQL.
type Value struct {
	// Applies is true only where BuildIsSupplied is.
	Applies       string
	MasterValue   string
	BusinessValue string
}

// BuildSQL returns the column's expected value, in the dialect of PostgreSQL and of MySQL.
func (v Value) BuildSQL() string { return templates.RenderFragment("value", v) }
