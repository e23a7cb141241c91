package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/testenv/golden"
)

func TestBuildReadRows_MatchesGoldenFile(t *testing.T) {
	id := schema.Column{SQL: `"id"`, BaseType: "bigint"}
	code := schema.Column{SQL: `"code"`, BaseType: "text"}
	tags := schema.Column{SQL: `"tags"`, BaseType: "text[]"}
	attributes := schema.Column{SQL: `"attributes"`, BaseType: "public.hstore"}
	cases := []struct {
		name   string
		key    []schema.Column
		query  source.Query
		filter source.Filter
	}{
		{name: "all rows", key: []schema.Column{id}},
		{name: "keys", key: []schema.Column{id}, filter: source.Filter{Values: []schema.Key{"1", "2"}}},
		{name: "composite keys", key: []schema.Column{id, code}, filter: source.Filter{Values: []schema.Key{"1,it's"}}},
		{
			name:   "values of an array column",
			key:    []schema.Column{id},
			filter: source.Filter{Columns: []schema.Column{tags}, Values: []schema.Key{"{a}"}},
		},
		{
			name:   "values with their index, a condition and an order",
			key:    []schema.Column{id},
			query:  source.Query{Where: "(active)", OrderBy: "code DESC -- a trailing comment"},
			filter: source.Filter{Columns: []schema.Column{code}, Values: []schema.Key{"a"}, WithValueIndex: true},
		},
		{
			name: "key range with an hstore column",
			key:  []schema.Column{id, attributes},
			filter: source.Filter{
				KeyRange: schema.KeyRange{After: new(schema.Key("1,a=>1")), Until: new(schema.Key("9,b=>2"))},
			},
		},
	}
	var actual []string
	for _, testCase := range cases {
		query := testCase.query
		query.Table = &schema.Table{SQL: `"public"."orders"`, Key: testCase.key}
		query.Columns = []schema.Column{id, code}
		statement := buildReadRows(query, testCase.filter)
		actual = append(actual, fmt.Sprintf("-- %s: %q\n%s;\n", testCase.name, statement.Args, statement.SQL))
	}
	golden.AssertEqual(t, "testdata/read_rows.sql", strings.Join(actual, "\n"))
}

func TestMatchFilter_BindsExcessValuesOfBound(t *testing.T) {
	var args Args
	key := []schema.Column{{SQL: "id", BaseType: "integer"}}
	filter := source.Filter{KeyRange: schema.KeyRange{After: new(schema.Key("1,it's"))}}
	assert.Equal(t, "true AND (t.id) > ($1::integer, $2::text)", args.MatchFilter(key, filter)("t."))
	assert.Equal(t, Args{"1", "it's"}, args)
}
