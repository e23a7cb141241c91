package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestQuote_EscapesDelimiters(t *testing.T) {
	assert.Equal(t, `"a.b"."c""d"`, QuoteIdentifier("a.b", `c"d`))
	assert.Equal(t, `E'it''s \\'''`, QuoteLiteral(`it's \'`))
}

func TestBuildValuesDiffer_ComparesStoredBytes(t *testing.T) {
	const recordComparison = "(ROW(a)::record *<> ROW(b)::record)"
	cases := []struct {
		column   schema.Column
		expected string
	}{
		{column: schema.Column{BaseType: "text"}, expected: `((a)::text COLLATE "C" IS DISTINCT FROM (b)::text)`},
		{column: schema.Column{BaseType: "bigint"}, expected: "((a)::bigint IS DISTINCT FROM (b)::bigint)"},
		{
			column:   schema.Column{BaseType: "numeric", Length: 9},
			expected: "((a)::numeric IS DISTINCT FROM (b)::numeric)",
		},
		{column: schema.Column{BaseType: "numeric"}, expected: recordComparison},
		{column: schema.Column{BaseType: "json"}, expected: recordComparison},
	}
	for _, testCase := range cases {
		assert.Equal(t, testCase.expected, BuildValuesDiffer(testCase.column, "a", "b"))
	}
	assert.Equal(t, "(false)", BuildRowsDiffer(nil, QualifyColumns("a."), QualifyColumns("b.")))
}

func TestBuildEquality_CastsDomainOverEnum(t *testing.T) {
	columns := []schema.Column{{SQL: "mood", BaseType: "public.mood", IsDomain: true, IsEnum: true}, {SQL: "id"}}
	expected := "(a.mood::public.mood, a.id) = (b.mood::public.mood, b.id)"
	assert.Equal(t, expected, BuildEquality("a.", columns, "b.", columns))
}

func TestComparesBytes(t *testing.T) {
	db := &DB{}
	assert.True(t, db.ComparesBytes(schema.Column{BaseType: "text"}))
	assert.True(t, db.ComparesBytes(schema.Column{BaseType: "character varying", Collation: `pg_catalog."C"`}))
	assert.True(t, db.ComparesBytes(schema.Column{BaseType: "public.mood", IsEnum: true}))
	assert.False(t, db.ComparesBytes(schema.Column{BaseType: "text", Collation: "public.caseless"}))
	assert.False(t, db.ComparesBytes(schema.Column{BaseType: "bpchar"}))
}
