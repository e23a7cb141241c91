package staging

import (
	"fmt"
	"regexp"

	"onesource/internal/mysql"
	"onesource/internal/schema"
)

// columnMapping says how a staging table stores one PostgreSQL column.
type columnMapping struct {
	// column has the staging table's name and type.
	column schema.Column
	// convert gives the text that the server reads back, or rejects a value that it would alter. Nil keeps the text.
	convert convertFunc
	// restore reverses convert. It is nil if convert keeps the text of every value that it accepts.
	restore restoreFunc
	// pattern, if set, matches the converted values. The server could coerce another text to some row's key.
	pattern *regexp.Regexp
}

func (m columnMapping) isBinary() bool {
	return m.column.BaseType == "bytea"
}

func (m columnMapping) needsKeyConversion() bool {
	return m.restore != nil || m.pattern != nil
}

var (
	integerPattern   = regexp.MustCompile(`^-?\d+$`)
	datePattern      = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	timePattern      = regexp.MustCompile(`^-?\d+:\d\d:\d\d\.\d{6}$`)
	timestampPattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}$`)
	byteaPattern     = regexp.MustCompile(`^\\x([0-9a-f]{2})*$`)
)

const (
	// maxCharacterBytes is the maximum length of a character in utf8mb4.
	maxCharacterBytes = 4
	// maxKeyCharacters is InnoDB's limit for an index key.
	maxKeyCharacters = 3072 / maxCharacterBytes
	// maxRowCharacters is the server's row size limit, less a margin for columns other than VARCHAR.
	maxRowCharacters = 60000 / maxCharacterBytes
	// maxVarcharLength is the greatest length of a VARCHAR outside the key.
	maxVarcharLength = 1000
	// InnoDB cannot store a VARCHAR of up to maxInPageLength characters off its page, so a table with at least
	// wideTableColumns gets LONGTEXT instead.
	maxInPageLength  = 255 / maxCharacterBytes
	wideTableColumns = 30
)

// mapColumns chooses types that hold every value exactly. Where MySQL has none, the value is stored as its text.
// Column comments store the chosen types, so a change here alters existing staging tables.
func mapColumns(table *schema.Table) []columnMapping {
	maxKeyColumnLength := computeMaxKeyColumnLength(table.Key)
	freeRowCharacters := maxRowCharacters - maxKeyCharacters
	isWideTable := len(table.Columns) >= wideTableColumns
	keyIndexes := schema.FindColumnIndexes(table.Columns, table.Key)
	mappings := make([]columnMapping, len(table.Columns))
	for i, column := range table.Columns {
		mapping, isNative := mapNativeType(column)
		isInKey := keyIndexes[i] >= 0
		length := getTextLength(column)
		fitsVarchar := length > 0 && length <= min(maxVarcharLength, freeRowCharacters)
		switch {
		case isInKey && mapping.isBinary():
			mapping.column.DeclaredType = fmt.Sprintf("varbinary(%d)", maxKeyColumnLength.bytes)
		case isNative:
		case isInKey:
			if length == 0 || length > maxKeyColumnLength.characters {
				length = maxKeyColumnLength.characters
			}
			mapping.column.DeclaredType = fmt.Sprintf("varchar(%d)", length)
			mapping.convert = newLengthCheck(length)
		case fitsVarchar && (length > maxInPageLength || !isWideTable):
			mapping.column.DeclaredType = fmt.Sprintf("varchar(%d)", length)
			freeRowCharacters -= length
		}
		mappings[i] = mapping
	}
	return mappings
}

// getTextLength returns the declared length of a text column, or zero.
func getTextLength(column schema.Column) int {
	if !column.IsText() {
		return 0
	}
	return column.Length
}

// columnLength is one limit in both units. Each is rounded down by itself.
type columnLength struct {
	characters int
	bytes      int
}

// computeMaxKeyColumnLength divides what the fixed-length columns leave of the index key equally among the others.
func computeMaxKeyColumnLength(key []schema.Column) columnLength {
	const (
		fixedTypeCharacters = 10
		uuidCharacters      = 36
	)
	capacity := maxKeyCharacters
	uuidExcess := 0
	var variableLengths []int
	for _, column := range key {
		mapping, isNative := mapNativeType(column)
		switch {
		case isNative && !mapping.isBinary():
			capacity -= fixedTypeCharacters
		case getTextLength(column) > 0:
			variableLengths = append(variableLengths, column.Length)
		default:
			variableLengths = append(variableLengths, maxKeyCharacters)
		}
		if column.BaseType == "uuid" {
			uuidExcess += uuidCharacters - fixedTypeCharacters
		}
	}
	variableCount := len(variableLengths)
	if variableCount == 0 {
		return columnLength{}
	}
	// A uuid first takes what short columns leave unused, so the other columns keep their lengths where they can.
	unused := capacity
	for _, length := range variableLengths {
		unused -= min(length, capacity/variableCount)
	}
	if unused < uuidExcess {
		capacity -= uuidExcess
	}
	return columnLength{characters: capacity / variableCount, bytes: maxCharacterBytes * capacity / variableCount}
}

// nativeMappings holds the PostgreSQL types, other than numeric, that have a counterpart in MySQL.
var nativeMappings = map[string]columnMapping{
	"smallint": {column: newColumn("smallint")},
	"integer":  {column: newColumn("int")},
	"bigint":   {column: newColumn("bigint")},
	"uuid":     {column: newColumn("char(36)")},
	"bytea":    {column: newColumn("longblob"), pattern: byteaPattern},
	"date":     {column: newColumn("date"), convert: convertDate, pattern: datePattern},
	"boolean": {
		column: newColumn("tinyint(1)"), convert: convertBoolean, restore: restoreBoolean, pattern: integerPattern,
	},
	"real": {
		column: newColumn("double"), convert: convertFloat, restore: newFloatRestorer(realDigits),
	},
	"double precision": {
		column: newColumn("double"), convert: convertFloat, restore: newFloatRestorer(doubleDigits),
	},
	"time without time zone": {
		column: newColumn("time(6)"), convert: convertTime, restore: restoreTime, pattern: timePattern,
	},
	"timestamp without time zone": {
		column: newColumn("datetime(6)"), convert: convertTimestamp, restore: restoreTime, pattern: timestampPattern,
	},
	"timestamp with time zone": {
		column: newColumn("datetime(6)"), convert: convertTimestamp, restore: restoreUTCTime, pattern: timestampPattern,
	},
}

// mapNativeType returns LONGTEXT and false for text, and for a type that has no counterpart in MySQL.
func mapNativeType(column schema.Column) (mapping columnMapping, isNative bool) {
	if fitsDecimal(column) {
		declaredType := fmt.Sprintf("decimal(%d,%d)", column.Length, column.Scale)
		return columnMapping{column: newColumn(declaredType), convert: convertDecimal}, true
	}
	if mapping, ok := nativeMappings[column.BaseType]; ok {
		return mapping, true
	}
	return columnMapping{column: newColumn("longtext")}, false
}

func fitsDecimal(column schema.Column) bool {
	const (
		maxPrecision = 65
		maxScale     = 30
	)
	hasValidPrecision := column.Length > 0 && column.Length <= maxPrecision
	hasValidScale := column.Scale >= 0 && column.Scale <= min(column.Length, maxScale)
	return column.BaseType == "numeric" && hasValidPrecision && hasValidScale
}

func newColumn(declaredType string) schema.Column {
	return schema.Column{DeclaredType: declaredType, BaseType: mysql.MapBaseType(declaredType)}
}
