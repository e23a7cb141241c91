package document

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// matchValue is a parent's match value, with one form in which it is searched for in the child.
type matchValue struct {
	parent schema.Key
	child  schema.Key
}

func listChildValues(values []matchValue) []schema.Key {
	return xslices.Map(values, func(value matchValue) schema.Key { return value.child })
}

// convertValue removes what only the output of the column's type adds: padding, or zeros after the decimal point.
func convertValue(column schema.Column, value string) string {
	switch {
	case column.BaseType == "bpchar":
		return strings.TrimRight(value, " ")
	case column.BaseType == "numeric" && strings.Contains(value, "."):
		return strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
	}
	return value
}

// convertKey applies convertValue to each part of a key that was read from columns.
func convertKey(columns []schema.Column, key schema.Key) schema.Key {
	needsConversion := func(c schema.Column) bool { return c.BaseType == "bpchar" || c.BaseType == "numeric" }
	if !slices.ContainsFunc(columns, needsConversion) {
		return key
	}
	parts := key.DecodeStrings()
	for i := range min(len(parts), len(columns)) {
		parts[i] = convertValue(columns[i], parts[i])
	}
	return joinParts(parts)
}

// joinParts is the inverse of Key.DecodeStrings.
func joinParts(parts []string) schema.Key {
	return schema.EncodeKey(xslices.Map(parts, func(part string) []byte { return []byte(part) }))
}

// convertParentValues returns the forms to search for. It drops values that the child is known not to hold.
func (n *Node) convertParentValues(parentValues []schema.Key) []matchValue {
	values := make([]matchValue, 0, len(parentValues))
	for _, parentValue := range parentValues {
		childValue := convertKey(n.parentMatch, parentValue)
		if !isValidValue(n.Match, childValue) {
			continue
		}
		values = append(values, matchValue{parent: parentValue, child: childValue})
		for _, padded := range n.listPaddedForms(childValue) {
			values = append(values, matchValue{parent: parentValue, child: padded})
		}
	}
	return values
}

// listPaddedForms returns the other varchar values that SQL considers equal to a char(n) value.
// A comparison as char(n) would find them too, but could not use the child's index.
func (n *Node) listPaddedForms(value schema.Key) []schema.Key {
	const maxFormCount = 64
	var forms []schema.Key
	for i, column := range n.Match {
		parent := n.parentMatch[i]
		if parent.BaseType != "bpchar" || column.BaseType != "character varying" || !n.comparer.ComparesBytes(column) {
			continue
		}
		for _, form := range append(slices.Clone(forms), value) {
			parts := form.DecodeStrings()
			for range parent.Length - utf8.RuneCountInString(parts[i]) {
				parts[i] += " "
				if len(forms) < maxFormCount {
					forms = append(forms, joinParts(parts))
				}
			}
		}
	}
	return forms
}

// uuidPattern matches the forms that PostgreSQL accepts as input.
var uuidPattern = regexp.MustCompile(
	`^([0-9a-fA-F]{4}(-?[0-9a-fA-F]{4}){7}|\{[0-9a-fA-F]{4}(-?[0-9a-fA-F]{4}){7}\})$`)

// isValidValue returns false for the values that are known, without a query, to be invalid input for the columns.
func isValidValue(columns []schema.Column, value schema.Key) bool {
	parts := value.DecodeStrings()
	if len(parts) != len(columns) {
		return false
	}
	for i, column := range columns {
		if column.BaseType == "uuid" && !uuidPattern.MatchString(parts[i]) {
			return false
		}
		if !column.IsInteger() {
			continue
		}
		if _, err := strconv.ParseInt(parts[i], 10, 64); err != nil {
			return false
		}
	}
	return true
}

// widenIntegers lets a filter take any 64-bit value, whatever the width of the column.
func widenIntegers(columns []schema.Column) []schema.Column {
	widened := slices.Clone(columns)
	for i := range widened {
		if widened[i].IsInteger() {
			widened[i].BaseType = "bigint"
		}
	}
	return widened
}

// buildFilter selects the rows whose columns equal one of the values. It drops those that isValidValue rejects.
func buildFilter(columns []schema.Column, values []schema.Key) source.Filter {
	filter := source.Filter{Columns: widenIntegers(columns), Values: make([]schema.Key, 0, len(values))}
	for _, value := range values {
		if isValidValue(columns, value) {
			filter.Values = append(filter.Values, value)
		}
	}
	return filter
}

func (n *Node) buildMatchFilter(values []matchValue) source.Filter {
	return source.Filter{
		Columns:        widenIntegers(n.Match),
		Values:         listChildValues(values),
		WithValueIndex: n.needsValueIndex(),
	}
}

// needsValueIndex reports whether only the database can tell which value a row matched.
// Equal integers have equal texts, so a match of integers does not need it.
func (n *Node) needsValueIndex() bool {
	isNotInteger := func(c schema.Column) bool { return !c.IsInteger() }
	return slices.ContainsFunc(n.Match, isNotInteger) || slices.ContainsFunc(n.parentMatch, isNotInteger)
}

// keepValidValues drops the values that the child's database rejects as input, such as an unknown enum label.
func (n *Node) keepValidValues(ctx context.Context, values []matchValue) ([]matchValue, error) {
	var validValues []matchValue
	query := source.Query{Table: n.Table, Columns: n.Table.Key}
	probeBatch := func(batch []matchValue) error {
		if err := n.reader.ReadRows(ctx, query, n.buildMatchFilter(batch), discardRow); err != nil {
			return n.comparer.ClassifyInputError(err)
		}
		validValues = append(validValues, batch...)
		return nil
	}
	err := errs.IsolateRowErrors(values, probeBatch, func(matchValue, *errs.RowError) {})
	return validValues, err
}
