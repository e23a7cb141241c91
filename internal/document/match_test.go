package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
)

func newMatchNode(t *testing.T, parent, child schema.Column, childDB string) *Node {
	n := &Node{
		Table:       &schema.Table{DB: childDB},
		Parent:      &Node{Table: &schema.Table{DB: "erp"}},
		Match:       []schema.Column{child},
		parentMatch: []schema.Column{parent},
		reader:      memoryReader{},
	}
	require.NoError(t, n.resolveEquality())
	return n
}

func TestConvertParentValues(t *testing.T) {
	const uuid = "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}"
	tests := []struct {
		parentType string
		childType  string
		values     []schema.Key
		expected   []schema.Key
	}{
		{
			parentType: "numeric",
			childType:  "smallint",
			values:     []schema.Key{"10.00", "100", "1.5", "NaN", "70000", "9223372036854775808"},
			expected:   []schema.Key{"10", "100", "70000"},
		},
		{parentType: "text", childType: "uuid", values: []schema.Key{uuid, "x"}, expected: []schema.Key{uuid}},
		{parentType: "bpchar", childType: "text", values: []schema.Key{"é  "}, expected: []schema.Key{"é"}},
		{
			parentType: "bpchar",
			childType:  "character varying",
			values:     []schema.Key{"é  "},
			expected:   []schema.Key{"é", "é ", "é  "},
		},
	}
	for _, test := range tests {
		t.Run(test.parentType+" to "+test.childType, func(t *testing.T) {
			parent := schema.Column{BaseType: test.parentType, Length: 3}
			n := newMatchNode(t, parent, schema.Column{BaseType: test.childType}, "erp")
			assert.Equal(t, test.expected, listChildValues(n.convertParentValues(test.values)))
		})
	}
}

func TestResolveEquality_IndexesParentsOnlyIfEqualitiesMayDiffer(t *testing.T) {
	tests := []struct {
		parentType string
		childType  string
		childDB    string
		expected   bool
	}{
		{parentType: "numeric", childType: "integer", childDB: "mdm"},
		{parentType: "citext", childType: "text", childDB: "erp"},
		{parentType: "uuid", childType: "uuid", childDB: "mdm"},
		{parentType: "citext", childType: "citext", childDB: "erp"},
		{parentType: "citext", childType: "citext", childDB: "mdm", expected: true},
		{parentType: "text", childType: "citext", childDB: "erp", expected: true},
		{parentType: "text", childType: "uuid", childDB: "erp", expected: true},
	}
	for _, test := range tests {
		n := newMatchNode(t, parseColumn("a "+test.parentType), parseColumn("b "+test.childType), test.childDB)
		assert.Equal(t, test.expected, n.indexesParents, "%+v", test)
	}
}
