package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/search"
	"onesource/internal/state"
)

func TestCreateSuccessor_InheritsUserIndex(t *testing.T) {
	f := newFixture(t)
	f.server.physicalName = "orders"
	f.server.settings = search.Object{"index.uuid": "x", "index.number_of_shards": "3", "index.codec": "default"}
	f.server.mappings = parseObject(t,
		`{"dynamic":"false","properties":{"id":{"type":"keyword"},"code":{"type":"text"},"other":{"type":"long"}}}`)
	spec := makeSpec("id", "code", "customer_id")
	spec.Index.Settings = `{"codec":"best_compression"}`
	spec.Index.Mappings = `{"properties":{"code":{"type":"wildcard"}}}`

	name, err := CreateSuccessor(t.Context(), "successor", []*Target{f.newTarget(spec)}, nil)
	require.NoError(t, err)
	assert.Equal(t, "successor", name)
	assert.JSONEq(t, `{"index.gc_deletes":"10m","index.number_of_shards":"3","index.codec":"best_compression"}`,
		formatJSON(t, f.server.settings))
	assert.JSONEq(t, `{
		"_meta":{"created_by":"onesource","onesource_inherited_mappings":true},
		"dynamic":"false",
		"properties":{
			"id":{"type":"keyword"},"code":{"type":"wildcard"},"customer_id":{"type":"long"},"other":{"type":"long"}
		}
	}`, formatJSON(t, f.server.mappings))
}

func TestCreateSuccessor_DropsWhatJobFileNoLongerGives(t *testing.T) {
	f := newFixture(t)
	formerSpec := makeSpec("id", "code")
	formerSpec.Nested = []config.Nested{makeLinesArray()}
	formerSpec.Index.Settings = `{"codec":"best_compression"}`
	formerSpec.Index.Mappings = `{"dynamic":"strict","properties":{"id":{"type":"short"}}}`
	require.NoError(t, f.newTarget(formerSpec).SyncSchema(t.Context()))
	f.server.mappings = search.MergeMappings(f.server.mappings,
		parseObject(t, `{"properties":{"location":{"type":"geo_point"},"dynamically_added":{"type":"float"}}}`))

	targets := []*Target{f.newTarget(makeSpec("id"))}
	_, err := CreateSuccessor(t.Context(), "successor", targets, []*config.Document{formerSpec})
	require.NoError(t, err)
	assert.JSONEq(t, `{"index.gc_deletes":"10m"}`, formatJSON(t, f.server.settings))
	assert.JSONEq(t, `{
		"_meta":{"created_by":"onesource"},
		"properties":{"id":{"type":"long"},"location":{"type":"geo_point"}}
	}`, formatJSON(t, f.server.mappings))
}

func TestInheritEarlierVersions_CopiesOnlyRowsRejectedInBoth(t *testing.T) {
	f := newFixture(t)
	predecessor := f.newTarget(makeSpec("code"))
	f.applyKeys(predecessor, "1", "2")

	successorServer, successorIndex := startMemoryIndex(t, "successor")
	successorServer.physicalName = "successor"
	successor := f.newTarget(makeSpec("code"))
	successor.ID = "d1_1"
	successor.Index = successorIndex
	successor.Predecessor = predecessor
	f.store.rejectedRows = map[string]state.RejectedRows{
		predecessor.ID: {"1": {Key: "1"}},
		successor.ID:   {"1": {Key: "1"}, "2": {Key: "2"}, "3": {Key: "3"}},
	}

	lostCount, err := successor.InheritEarlierVersions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, lostCount)
	assert.Equal(t, []string{"1"}, successorServer.listIDs())
	assert.Equal(t, `{"code":"a"}`, string(successorServer.documents["1"].Source))
}
