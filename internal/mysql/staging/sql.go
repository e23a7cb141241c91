package staging

import (
	"embed"

	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

// tableFields serves the statements that create, drop and release the table.
type tableFields struct {
	Table      string
	Columns    []columnDefinition
	KeyColumns string
	Collation  string
	Comment    string
}

type columnDefinition struct {
	Name        string
	StorageType string
	// MappedType is stored in the column's comment, as servers differ in how they print a type.
	MappedType string
}

type alterFields struct {
	Table  string
	Column columnDefinition
}

type deleteFields struct {
	Table     string
	Condition string
}

type replaceFields struct {
	Table             string
	Columns           string
	PlaceholderTuples string
}

type loadFields struct {
	ReaderName string
	Table      string
	// Fields holds the destination of each value in a line: a column, or the variable of one of BinaryColumns.
	Fields        []string
	BinaryColumns []binaryColumn
}

type binaryColumn struct {
	Name     string
	Variable string
}
