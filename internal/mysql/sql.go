package mysql

import (
	"embed"

	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

// Statements without fields are rendered once. Those that list columns or indexes take the table's name twice, and also
// compare it as bytes, as some servers compare information_schema's names without case.
var (
	findTableSQL               = templates.Render("find_table", struct{}{})
	listTablesSQL              = templates.Render("list_tables", struct{}{})
	listColumnsSQL             = templates.Render("list_columns", struct{}{})
	listUniqueIndexesSQL       = templates.Render("list_unique_indexes", struct{}{})
	listLeadingIndexColumnsSQL = templates.Render("list_leading_index_columns", struct{}{})
	countReplicaIndicatorsSQL  = templates.Render("count_replica_indicators", struct{}{})
)

type sessionFields struct {
	WaitTimeoutSeconds int
}

// selectFields serves the statements that read a user's table.
type selectFields struct {
	SelectList string
	Table      string
	// ValueRows is a result of BuildValueRows.
	ValueRows string
	// Condition selects by key or by match values, and Where is the job file's filter.
	Condition  string
	Where      string
	GroupBy    string
	Having     string
	OrderBy    string
	KeyColumns string
	Offset     int
}

type probeFields struct {
	Expression string
	Table      string
}
