package state_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/state"
	"onesource/internal/testenv/golden"
)

// newSamplePipeline sets every field that format 1 had.
func newSamplePipeline() state.Pipeline {
	return state.Pipeline{
		ID:                 "t1",
		Definition:         state.Definition{Table: &config.Table{DB: "erp", Table: "订单"}},
		Phase:              state.AfterCutover,
		Names:              state.TableNames{Schema: "public", Table: "订单", Shadow: "o_new", Retired: "o_old"},
		ShadowTableID:      16400,
		CutoverTime:        1700000000000000,
		OwnedColumns:       []string{"name"},
		NeedsHistory:       true,
		PostSwapStatements: []string{"ANALYZE o"},
		DocumentState:      state.DocumentState{Generation: 2, RebuildIndex: "docs-3", FormerID: new("{id}")},
	}
}

// A difference from testdata/definitions.txt would make every stored pipeline count as edited after an upgrade.
func TestDefinitionEncode_MatchesFormat1(t *testing.T) {
	job, err := config.Load("testdata/job.yaml")
	require.NoError(t, err)
	var actual string
	for i := range job.Tables {
		actual += state.Definition{Table: &job.Tables[i]}.Encode() + "\n"
	}
	for i := range job.Documents {
		actual += state.Definition{Document: &job.Documents[i]}.Encode() + "\n"
	}
	expected, err := os.ReadFile("testdata/definitions.txt")
	require.NoError(t, err)
	assert.Equal(t, string(expected), actual)
}

func TestPipeline_StorageFormat(t *testing.T) {
	pipeline := newSamplePipeline()
	pipeline.NeedsRepublish = true
	encoded, err := json.MarshalIndent(pipeline, "", "  ")
	require.NoError(t, err)
	golden.AssertEqual(t, "testdata/pipeline.json", string(encoded)+"\n")
	assert.Contains(t, string(encoded), `"`+state.CutoverTimeKey+`": 1700000000000000`)
}
