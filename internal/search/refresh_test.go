package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResetLegacyRefreshInterval_ResetsOnlyLegacyValue(t *testing.T) {
	index, server := newScriptedIndex(t,
		exchange{request: getSettingsRequest, response: `{"a":{"settings":{"index.refresh_interval":"5s"}}}`},
		exchange{request: getSettingsRequest, status: 403},
		exchange{request: getSettingsRequest, response: `{"a":{"settings":{"index.refresh_interval":"61001ms"}}}`},
		exchange{request: putSettingsRequest})
	for range 3 {
		require.NoError(t, index.ResetLegacyRefreshInterval(t.Context()))
	}
	assert.JSONEq(t, `{"index.refresh_interval":null}`, server.bodies[3])
}
