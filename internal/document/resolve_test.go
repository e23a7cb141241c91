package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/state"
)

func TestNewTree_ReportsEveryProblem(t *testing.T) {
	spec := makeSpec("id", "missing_column")
	spec.Lookups = []config.Lookup{
		{Node: makeNode("missing_table")},
		{Node: makeNode("customer", "id"), Match: makePairs("code", "id")},
	}
	_, err := NewTree(t.Context(), spec, newFixture(t).tables.openTable)
	problems := errs.Flatten(err)
	require.Len(t, problems, 4)
	assert.ErrorContains(t, problems[0], "missing_column")
	assert.ErrorContains(t, problems[1], "missing_table")
	assert.ErrorContains(t, problems[2], "id is bigint, and cannot be matched with code, which is text")
	assert.ErrorContains(t, problems[3], `two fields are named "id"`)
}

func TestNewTree_ExplicitFieldHidesColumnOfSameName(t *testing.T) {
	spec := makeSpec()
	spec.Lookups = []config.Lookup{makeCustomerLookup("code")}
	actual := buildSources(t, newFixture(t).newTarget(spec), nil, "1")
	assert.Equal(t, []string{`{"id":1,"customer_id":10,"code":{"name":"Acme"}}`}, actual)
}

func TestNewTree_KeepsStoredInputIDs(t *testing.T) {
	spec := makeSpec("id")
	spec.Lookups = []config.Lookup{makeCustomerLookup("")}
	spec.Nested = []config.Nested{makeTagsArray()}
	nodes := newFixture(t).newTarget(spec).Root.ListNodes()
	assert.Equal(t, state.OwnInput, nodes[0].ID)
	assert.Equal(t, state.HashInputID("0 0 [{customer_id id}]", "erp", "customer"), nodes[1].ID)
	assert.Equal(t, state.HashInputID("0 1 [{id order_id}]", "erp", "tag"), nodes[2].ID)
}

func TestCheckIndexes_WarnsOfBothSides(t *testing.T) {
	spec := makeSpec("id")
	spec.Nested = []config.Nested{makeLinesArray()}
	warnings := errs.Flatten(newFixture(t).newTarget(spec).Root.CheckIndexes(t.Context()))
	require.Len(t, warnings, 2)
	assert.ErrorContains(t, warnings[0], "order_id")
	assert.ErrorContains(t, warnings[1], "product_id")
}
