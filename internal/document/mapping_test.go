package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
)

func TestBuildMappings_FollowsTreeAndJobFile(t *testing.T) {
	spec := makeSpec("id", "code")
	spec.Lookups = []config.Lookup{makeCustomerLookup("customer")}
	spec.Nested = []config.Nested{makeLinesArray(), makeTagsArray()}
	spec.Index.Mappings = `{"dynamic":"strict","properties":{"customer.name":{"type":"keyword"}}}`
	assert.JSONEq(t, `{"dynamic":"strict","properties":{
		"id":{"type":"long"},
		"code":{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}},
		"customer":{"properties":{"name":{"type":"keyword"}}},
		"lines":{"type":"nested","properties":{"id":{"type":"long"},"price":{"type":"double"}}},
		"tags":{"type":"keyword"}
	}}`, formatJSON(t, newFixture(t).newTarget(spec).buildMappings()))
}

func TestCheckFieldNames_AllowsMetadataNameOnlyWithProcessor(t *testing.T) {
	spec := makeSpec()
	spec.Fields.List = makePairs("_id", "id")
	root, err := NewTree(t.Context(), spec, newFixture(t).tables.openTable)
	require.NoError(t, err)
	require.ErrorContains(t, checkFieldNames(root, spec), "the field name _id is reserved")
	spec.Processor = []string{"rename"}
	require.NoError(t, checkFieldNames(root, spec))
}

func TestCheckMappings_DetectsColumnTypeChange(t *testing.T) {
	tests := []struct {
		name        string
		liveType    string
		newType     string
		expectedErr string
	}{
		{name: "wider integer", liveType: "long", newType: "bigint"},
		{name: "user's choice", liveType: "keyword", newType: "numeric"},
		{name: "still compatible", liveType: "float", newType: "numeric"},
		{
			name:        "truncation",
			liveType:    "short",
			newType:     "numeric",
			expectedErr: "field n is mapped as short, but its source has changed type and needs double",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			f.server.physicalName = "orders"
			f.server.mappings = parseObject(t, `{"properties":{"n":{"type":"`+test.liveType+`"}}}`)
			f.tables["orders"] = newMemoryTable("orders", 1, []string{"id integer", "n integer"})
			require.NoError(t, f.newTarget(makeSpec("n")).SyncSchema(t.Context()))

			f.tables["orders"] = newMemoryTable("orders", 1, []string{"id integer", "n " + test.newType})
			err := f.newTarget(makeSpec("n")).CheckMappings(t.Context())
			if test.expectedErr == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.expectedErr)
			assert.True(t, IsRebuildRequired(err))
		})
	}
}

func TestCheck_ReportsJobMappingConflictAsWarning(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.newTarget(makeSpec("code")).SyncSchema(t.Context()))
	spec := makeSpec("code")
	spec.Index.Mappings = `{"properties":{"code":{"type":"keyword"}}}`
	writer := f.newTarget(spec)
	require.Error(t, errs.DropWarnings(writer.CheckMappings(t.Context())))

	err := writer.Check(t.Context())
	require.ErrorContains(t, err, "field code is mapped as text, and cannot become keyword in place")
	require.NoError(t, errs.DropWarnings(err))
}
