package search

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

const (
	mappingRequest     = "GET /orders/_mapping"
	aliasesRequest     = "POST /_aliases"
	getSettingsRequest = "GET /orders/_settings"
	putSettingsRequest = "PUT /orders/_settings"
	addOrdersAlias     = `{"add":{"alias":"orders","index":"new"}}`
	removeOrdersIndex  = `{"remove_index":{"index":"orders"}}`
)

func parseActions(t *testing.T, body string) []string {
	var request struct{ Actions []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(body), &request))
	var actions []string
	for _, action := range request.Actions {
		actions = append(actions, string(action))
	}
	return actions
}

func passFence(context.Context) error { return nil }

func TestMoveAliases_SendsNoChangeIfFenced(t *testing.T) {
	index, _ := newScriptedIndex(t, exchange{request: "GET /orders/_mapping", response: `{"old": {}}`})
	_, err := index.MoveAliases(t.Context(), "new", DeleteFormer, func(context.Context) error { return errs.ErrFenced })
	assert.ErrorIs(t, err, errs.ErrFenced)
}

func TestMoveAliases_MovesEveryAliasInOneRequest(t *testing.T) {
	index, server := newScriptedIndex(t,
		exchange{request: mappingRequest, response: `{"old":{}}`},
		exchange{request: "GET /old/_alias", response: `{"old":{"aliases":{"orders":{},"eu":{"routing":"1"}}}}`},
		exchange{request: aliasesRequest})
	formerName, err := index.MoveAliases(t.Context(), "new", DeleteFormer, passFence)
	require.NoError(t, err)
	assert.Equal(t, "old", formerName)
	actions := parseActions(t, server.bodies[2])
	assert.Equal(t, `{"remove":{"alias":"*","index":"old"}}`, actions[0])
	assert.ElementsMatch(t, []string{addOrdersAlias, `{"add":{"alias":"eu","index":"new","routing":"1"}}`}, actions[1:])
}

func TestMoveAliases_IsIdempotent(t *testing.T) {
	index, _ := newScriptedIndex(t, exchange{request: mappingRequest, response: `{"new":{}}`})
	formerName, err := index.MoveAliases(t.Context(), "new", KeepFormer, passFence)
	require.NoError(t, err)
	assert.Empty(t, formerName)
}

func TestMoveAliases_AddsAliasIfFormerIndexIsMissing(t *testing.T) {
	index, server := newScriptedIndex(t,
		exchange{request: mappingRequest, status: 404}, exchange{request: aliasesRequest})
	formerName, err := index.MoveAliases(t.Context(), "new", KeepFormer, passFence)
	require.NoError(t, err)
	assert.Empty(t, formerName)
	assert.Equal(t, []string{addOrdersAlias}, parseActions(t, server.bodies[1]))
}

func TestMoveAliases_DeletesPhysicalIndexOfSameName(t *testing.T) {
	index, server := newScriptedIndex(t,
		exchange{request: mappingRequest, response: `{"orders":{}}`},
		exchange{request: "GET /orders/_alias"},
		exchange{request: aliasesRequest})
	formerName, err := index.MoveAliases(t.Context(), "new", DeleteFormer, passFence)
	require.NoError(t, err)
	assert.Empty(t, formerName)
	assert.Equal(t, []string{removeOrdersIndex, addOrdersAlias}, parseActions(t, server.bodies[2]))
}

func TestMoveAliases_ClonesPhysicalIndexToKeepIt(t *testing.T) {
	const cloneName = "new-former-946684800" // a synctest bubble starts on 2000-01-01
	started := exchange{request: "POST /orders/_clone/" + cloneName, response: `{"shards_acknowledged":true}`}
	unblock := exchange{request: putSettingsRequest}
	tests := []struct {
		name        string
		script      []exchange
		expectedErr string
	}{
		{name: "success", script: []exchange{started, {request: aliasesRequest}}},
		{
			name:        "clone fails",
			script:      []exchange{{request: started.request, status: 500}, unblock},
			expectedErr: "HTTP 500",
		},
		{
			name:        "clone does not start",
			script:      []exchange{{request: started.request}, unblock},
			expectedErr: "have not started",
		},
		{
			name:        "alias update fails",
			script:      []exchange{started, {request: aliasesRequest, status: 403}, unblock},
			expectedErr: "HTTP 403",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				script := []exchange{
					{request: mappingRequest, response: `{"orders":{}}`},
					{request: "GET /orders/_alias"},
					{request: getSettingsRequest},
					{request: putSettingsRequest},
				}
				server := newScriptedServer(t, append(script, test.script...)...)
				formerName, err := newInMemoryIndex(t, server).MoveAliases(t.Context(), "new", KeepFormer, passFence)
				assert.JSONEq(t, `{"index.blocks.write":true}`, server.bodies[3])
				assert.JSONEq(t, `{"settings":{"index.blocks.write":null}}`, server.bodies[4])
				lastBody := server.bodies[len(server.bodies)-1]
				if test.expectedErr != "" {
					require.ErrorContains(t, err, test.expectedErr)
					assert.JSONEq(t, `{"index.blocks.write":null}`, lastBody)
					return
				}
				require.NoError(t, err)
				assert.Equal(t, cloneName, formerName)
				assert.Equal(t, []string{removeOrdersIndex, addOrdersAlias}, parseActions(t, lastBody))
			})
		})
	}
}

func TestIsPartialAlias_DetectsFilterAndRouting(t *testing.T) {
	for options, expected := range map[string]bool{
		`{"is_write_index":true}`: false,
		`{"filter":{}}`:           true,
		`{"index_routing":"1"}`:   true,
		`{"search_routing":"1"}`:  true,
	} {
		index, _ := newScriptedIndex(t,
			exchange{request: "GET /old/_alias", response: `{"old":{"aliases":{"orders":` + options + `}}}`})
		actual, err := index.IsPartialAlias(t.Context(), "old")
		require.NoError(t, err)
		assert.Equal(t, expected, actual, options)
	}
}
