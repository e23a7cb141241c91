package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const createRequest = "PUT /orders"

func TestDescribe_ReadsMarkersOfPhysicalIndex(t *testing.T) {
	const managed = `{"a":{"mappings":{"_meta":{"created_by":"onesource","onesource_inherited_mappings":true}}}}`
	index, _ := newScriptedIndex(t,
		exchange{request: mappingRequest, response: managed},
		exchange{request: mappingRequest, response: `{"b":{}}`},
		exchange{request: mappingRequest, status: 404},
		exchange{request: mappingRequest, response: `{"a":{},"b":{}}`})

	description, err := index.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "a", description.Name)
	assert.True(t, description.IsManaged)
	assert.True(t, description.HasInheritedMappings)

	description, err = index.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, &Description{Name: "b"}, description)

	description, err = index.Describe(t.Context())
	require.NoError(t, err)
	assert.Nil(t, description)

	_, err = index.Describe(t.Context())
	require.ErrorContains(t, err, "index name orders resolves to 2 indexes")
}

func TestCreate_FallsBackToWhatServerSupports(t *testing.T) {
	newRejection := func(reason string) exchange {
		return exchange{request: createRequest, status: 400, response: formatError("illegal_argument", reason)}
	}
	index, server := newScriptedIndex(t,
		newRejection("Settings [index.gc_deletes] are not available"),
		newRejection("No handler for type [unsigned_long]"),
		newRejection("matches a template that creates data streams only"),
		exchange{request: "PUT /onesource-orders"})
	definition := Definition{Mappings: parseObject(t, `{"properties":{"n":{"type":"unsigned_long"}}}`), Alias: "all"}
	name, err := index.Create(t.Context(), definition)
	require.NoError(t, err)
	assert.Equal(t, "onesource-orders", name)
	assert.JSONEq(t, `{"aliases":{"all":{}},"settings":{"index.gc_deletes":"10m"},
		"mappings":{"_meta":{"created_by":"onesource"},"properties":{"n":{"type":"unsigned_long"}}}}`, server.bodies[0])
	assert.JSONEq(t, `{"aliases":{"all":{}},"settings":{},
		"mappings":{"_meta":{"created_by":"onesource"},"properties":{"n":{"type":"long"}}}}`, server.bodies[3])
}

func TestCreate_NeverDropsExplicitSetting(t *testing.T) {
	index, _ := newScriptedIndex(t,
		exchange{request: createRequest, status: 400, response: formatError("illegal_argument", "index.gc_deletes")})
	_, err := index.Create(t.Context(), Definition{Settings: Settings{"index.gc_deletes": "1h"}})
	assert.True(t, IsBadRequest(err), err)
}

func TestCreateAndDelete_AreIdempotent(t *testing.T) {
	index, _ := newScriptedIndex(t,
		exchange{request: createRequest, status: 400, response: formatError("resource_already_exists_exception", "")},
		exchange{request: "DELETE /orders", status: 404})
	name, err := index.Create(t.Context(), Definition{})
	require.NoError(t, err)
	assert.Equal(t, "orders", name)
	require.NoError(t, index.Delete(t.Context()))
}

func TestExtendMappings_SendsOnlyMissingFields(t *testing.T) {
	const request = "PUT /orders/_mapping"
	index, server := newScriptedIndex(t,
		exchange{request: request, status: 400, response: formatError("x", "No handler for type [unsigned_long]")},
		exchange{request: request})
	live := &Description{Mappings: parseObject(t, `{"properties":{"a":{"type":"text"}}}`)}
	require.NoError(t, index.ExtendMappings(t.Context(), live, live.Mappings, nil))
	expected := parseObject(t, `{"properties":{"a":{"type":"text"},"n":{"type":"unsigned_long"}}}`)
	require.NoError(t, index.ExtendMappings(t.Context(), live, expected, nil))
	assert.JSONEq(t, `{"properties":{"n":{"type":"long"}}}`, server.bodies[1])
}
