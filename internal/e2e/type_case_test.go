package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// typeCase is a business table b_NAME and its master m_NAME. Both have the key columns k1, k2... and the value columns
// v1, v2... The business table matches its master by r1, r2..., which have the key's types.
type typeCase struct {
	name         string
	keys, values []sqlType
	// hasTrigger adds a trigger, which selects the correction path for live tables with triggers.
	hasTrigger bool
}

// listTypeCases has each type as a key by itself and in a composite key, and so as a match column and a value too.
func listTypeCases(version int) []typeCase {
	var orderedTypes, unorderedTypes []sqlType
	var cases []typeCase
	for _, columnType := range sqlTypes {
		switch {
		case columnType.minVersion > version:
		case columnType.unordered:
			unorderedTypes = append(unorderedTypes, columnType)
		case columnType.variant:
			orderedTypes = append(orderedTypes, columnType)
		default:
			orderedTypes = append(orderedTypes, columnType)
			cases = append(cases, typeCase{
				name:   columnType.name,
				keys:   []sqlType{columnType},
				values: []sqlType{columnType},
			})
		}
	}
	integer := []sqlType{newOrderedType("id", "integer", "1|2|3|4")}
	for group := range slices.Chunk(orderedTypes, 6) {
		keys := slices.Concat(integer, group)
		cases = append(cases, typeCase{name: "with_" + group[0].name, keys: keys, values: group, hasTrigger: true})
	}
	return append(cases,
		typeCase{name: "unordered", keys: integer, values: unorderedTypes},
		typeCase{name: "unordered_trigger", keys: integer, values: unorderedTypes, hasTrigger: true})
}

// joinTypes joins the text that format gives for each type and its column's number.
func joinTypes(types []sqlType, separator string, format func(number string, columnType sqlType) string) string {
	var parts []string
	for i, columnType := range types {
		parts = append(parts, format(strconv.Itoa(i+1), columnType))
	}
	return strings.Join(parts, separator)
}

// repeatPattern joins a pattern with commas, once for each type, with # as the column's number and @ as its type.
func repeatPattern(types []sqlType, pattern string) string {
	return joinTypes(types, ", ", func(number string, columnType sqlType) string {
		return strings.NewReplacer("#", number, "@", columnType.declared).Replace(pattern)
	})
}

// listTypedValues lists the value at index for each type. Index 4 is the alternateText, or else the first value.
func listTypedValues(types []sqlType, index int) string {
	return joinTypes(types, ", ", func(_ string, columnType sqlType) string {
		value := columnType.values[index%4]
		if index == 4 && columnType.alternateText != "" {
			value = columnType.alternateText
		}
		return quoteLiteral(value) + "::" + columnType.declared
	})
}

// expand substitutes $name, the column lists $k, $r and $v, and the literals $key0 to $key4 and $value0 to $value4.
func (c typeCase) expand(template string) string {
	var pairs []string
	for index := range 5 {
		pairs = append(pairs, fmt.Sprint("$key", index), listTypedValues(c.keys, index))
		pairs = append(pairs, fmt.Sprint("$value", index), listTypedValues(c.values, index))
	}
	pairs = append(pairs, "$name", c.name,
		"$k", repeatPattern(c.keys, "k#"), "$r", repeatPattern(c.keys, "r#"), "$v", repeatPattern(c.values, "v#"))
	return strings.NewReplacer(pairs...).Replace(template)
}

// buildRule selects the rule's result for a business table, by the database's own equality.
func (c typeCase) buildRule(table string) string {
	values := joinTypes(c.values, ", ", func(n string, _ sqlType) string {
		return "CASE WHEN num_nulls(m.v" + n + ") = 0 THEN m.v" + n + " ELSE b.v" + n + " END AS v" + n
	})
	return "SELECT " + repeatPattern(c.keys, "b.k#") + ", " + repeatPattern(c.keys, "r#") + ", " + values +
		", coalesce(m.label, b.label) AS label, b.n" + c.buildJoin(table)
}

func (c typeCase) buildJoin(table string) string {
	// An array gives its element's equality to every type, also to a domain over an enum, which has no = operator.
	match := joinTypes(c.keys, " AND ", func(n string, _ sqlType) string {
		return "ARRAY[b.r" + n + "] = ARRAY[m.k" + n + "]"
	})
	return " FROM " + table + " b LEFT JOIN oracle.m_" + c.name + " m ON " + match
}
