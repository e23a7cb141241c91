package mysql

import (
	"regexp"
	"slices"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// opaqueTypes are read as the bytes of the server's internal format.
var opaqueTypes = []string{
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
	"geometrycollection", "geomcollection", "vector",
}

var dataTypePattern = regexp.MustCompile(`^[a-z0-9]+`)

// ParseDataType returns a declared type without its length and attributes: "int" for "int(10) unsigned".
func ParseDataType(declaredType string) string {
	return dataTypePattern.FindString(declaredType)
}

// MapBaseType returns the PostgreSQL type that holds every valid value of a MySQL type.
func MapBaseType(declaredType string) string {
	dataType := ParseDataType(declaredType)
	isSigned := !strings.Contains(declaredType, "unsigned")
	switch {
	case dataType == "tinyint", dataType == "year", dataType == "smallint" && isSigned:
		return "smallint"
	case dataType == "smallint", dataType == "mediumint", dataType == "int" && isSigned:
		return "integer"
	case dataType == "int", dataType == "bigint" && isSigned:
		return "bigint"
	case dataType == "bigint", dataType == "decimal", dataType == "bit":
		return "numeric"
	case dataType == "float", dataType == "double":
		return "double precision"
	case dataType == "date", dataType == "json":
		return dataType
	case dataType == "datetime":
		return "timestamp without time zone"
	case dataType == "timestamp":
		return "timestamp with time zone"
	case strings.HasSuffix(dataType, "binary"), strings.HasSuffix(dataType, "blob"):
		return "bytea"
	case slices.Contains(opaqueTypes, dataType):
		return "bytea"
	default:
		return "text"
	}
}

// GetCharset returns the character set of a column, or "" if it has no collation.
func GetCharset(column schema.Column) string {
	charset, _, _ := strings.Cut(column.Collation, "_")
	return charset
}

var (
	labelPattern   = regexp.MustCompile(`'((?:[^']|'')*)'`)
	labelUnescaper = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

// ParseLabels returns the labels of an ENUM or a SET.
func ParseLabels(column schema.Column) []string {
	matches := labelPattern.FindAllStringSubmatch(column.DeclaredType, -1)
	return xslices.Map(matches, func(match []string) string { return labelUnescaper.Replace(match[1]) })
}
