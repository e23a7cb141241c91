package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListPipelines_ReturnsDefaultBeforeFinal(t *testing.T) {
	settings := Settings{"index.final_pipeline": "b", "index.default_pipeline": "a"}
	assert.Equal(t, []string{"a", "b"}, settings.ListPipelines())
	assert.Empty(t, Settings{"index.default_pipeline": "_none"}.ListPipelines())
}

func TestSimulatePipelines_ChainsPipelines(t *testing.T) {
	index, server := newScriptedIndex(t,
		exchange{
			request:  "POST /_ingest/pipeline/a/_simulate",
			response: `{"docs":[{"doc":{"_source":{"n":1}}},null,{"error":{}}]}`,
		},
		exchange{
			request:  "POST /_ingest/pipeline/b/_simulate",
			response: `{"docs":[{"doc":{"_source":{"n":2}}},{"error":{}}]}`,
		})
	source := []byte(`{"n":0}`)
	hits := []Hit{{ID: "changed", Source: source}, {ID: "dropped", Source: source}, {ID: "failed", Source: source}}
	sources, err := index.SimulatePipelines(t.Context(), []string{"a", "b"}, hits)
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"changed": []byte(`{"n":2}`), "failed": source}, sources)
	assert.JSONEq(t, `{"docs":[{"_index":"orders","_id":"changed","_source":{"n":1}},
		{"_index":"orders","_id":"failed","_source":{"n":0}}]}`, server.bodies[1])
}
