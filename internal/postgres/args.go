package postgres

import (
	"strconv"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// Args holds the parameters of a statement in text format. No parameter is NULL.
type Args []string

// Predicate returns a condition on columns that follow prefix, such as "t.". Its parameters are already bound.
type Predicate func(prefix string) string

// bindFunc adds a parameter, and returns the SQL that reads it as typeName.
type bindFunc func(value, typeName string) string

func (a *Args) encode() [][]byte {
	// The driver sends a nil slice as NULL.
	return xslices.Map(*a, func(text string) []byte { return append([]byte{}, text...) })
}

// Add appends a parameter, and returns its placeholder with a cast to typeName.
func (a *Args) Add(value, typeName string) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a)) + "::" + typeName
}

// addOpaque is Add behind a subquery, which hides the value from the planner.
func (a *Args) addOpaque(value, typeName string) string {
	return "(SELECT " + a.Add(value, typeName) + ")::" + typeName
}

// SelectKeys returns a query with one row for each key. Its columns are k1, k2 and so on, with the types of columns.
func (a *Args) SelectKeys(columns []schema.Column, keys []schema.Key) string {
	return bindKeys(a.Add, columns, keys).render()
}

// SelectKeysWithOrdinal is SelectKeys with the last column ordinal, which numbers the rows from 1.
func (a *Args) SelectKeysWithOrdinal(columns []schema.Column, keys []schema.Key) string {
	query := bindKeys(a.Add, columns, keys)
	query.WithOrdinal = true
	return query.render()
}

// keysQuery holds the fields of sql/select_keys.sql.
type keysQuery struct {
	Names       []string
	Arrays      []string
	Casts       []string
	WithOrdinal bool
}

func bindKeys(bind bindFunc, columns []schema.Column, keys []schema.Key) keysQuery {
	query := keysQuery{Names: MakeNumberedNames("k", len(columns))}
	for i, array := range FormatKeyColumnArrays(len(columns), keys) {
		name := query.Names[i]
		query.Arrays = append(query.Arrays, bind(array, "text[]"))
		query.Casts = append(query.Casts, name+"::"+columns[i].BaseType+" AS "+name)
	}
	return query
}

func (q keysQuery) render() string {
	return templates.RenderFragment("select_keys", q)
}

// MatchValues tests that columns hold one of values. It binds one array for each column, whatever the number of values.
func (a *Args) MatchValues(columns []schema.Column, values []schema.Key) Predicate {
	return buildMembershipTest(a.Add, columns, values)
}

// MatchKeys is MatchValues for a table's key. It hides the arrays from the planner, which then uses index scans.
// Given their sizes, the planner would choose sequential scans for far too few rows.
func (a *Args) MatchKeys(key []schema.Column, keys []schema.Key) Predicate {
	return buildMembershipTest(a.addOpaque, key, keys)
}

func buildMembershipTest(bind bindFunc, columns []schema.Column, keys []schema.Key) Predicate {
	var test string
	// ANY would flatten an array of arrays.
	if len(columns) == 1 && !strings.HasSuffix(columns[0].BaseType, "]") {
		array := FormatKeyColumnArrays(1, keys)[0]
		test = "= ANY (" + bind(array, columns[0].BaseType+"[]") + ")"
	} else {
		test = "IN (" + bindKeys(bind, columns, keys).render() + ")"
	}
	return func(prefix string) string { return "(" + JoinOperands(prefix, columns) + ") " + test }
}

// MatchFilter tests that a row of a table with the given key passes filter.
func (a *Args) MatchFilter(key []schema.Column, filter source.Filter) Predicate {
	switch {
	case filter.Values == nil && filter.Columns != nil:
		return a.matchRange(filter.Columns, filter.KeyRange)
	case filter.Values == nil:
		return a.matchRange(key, filter.KeyRange)
	case filter.Columns == nil:
		return a.MatchKeys(key, filter.Values)
	default:
		return a.MatchValues(filter.Columns, filter.Values)
	}
}

func (a *Args) matchRange(key []schema.Column, keyRange schema.KeyRange) Predicate {
	var tests []string
	if keyRange.After != nil {
		tests = append(tests, "> ("+a.bindBound(key, *keyRange.After)+")")
	}
	if keyRange.Until != nil {
		tests = append(tests, "<= ("+a.bindBound(key, *keyRange.Until)+")")
	}
	return func(prefix string) string {
		operands := JoinList(key, func(column schema.Column) string {
			return makeOrderable(column, BuildOperand(prefix, column))
		})
		conditions := []string{"true"}
		for _, test := range tests {
			conditions = append(conditions, "("+operands+") "+test)
		}
		return strings.Join(conditions, " AND ")
	}
}

// bindBound returns the placeholders of one end of a key range.
func (a *Args) bindBound(key []schema.Column, bound schema.Key) string {
	values := bound.DecodeStrings()
	for i, value := range values {
		if i >= len(key) {
			// The bound predates a change of the key, so the server rejects the comparison.
			values[i] = a.Add(value, "text")
			continue
		}
		values[i] = makeOrderable(key[i], a.Add(value, key[i].BaseType))
	}
	return strings.Join(values, ", ")
}

// makeOrderable wraps an hstore value in an array. The ordering operators of hstore are not named > and <=, but those
// of an array use its element's operator class.
func makeOrderable(column schema.Column, value string) string {
	if strings.HasSuffix(column.BaseType, ".hstore") {
		return "ARRAY[" + value + "]"
	}
	return value
}
