package lifecycle

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/plan"
	"onesource/internal/state"
)

func TestIsTargetUnused_KeepsWhatStoppedPipelinesMayNeed(t *testing.T) {
	other := &plan.Pipeline{State: state.Pipeline{ID: "t2"}}
	graph := &plan.Graph{
		Pipelines: []*plan.Pipeline{{State: state.Pipeline{ID: "t1"}}, other},
		Targets:   []*plan.Target{{ID: "t1"}, {ID: "m1"}},
	}
	listUnused := func() (unused []string) {
		for _, id := range []string{"t1", "t1_old", "t2_old", "t3", "m1", "m2"} {
			if isTargetUnused(graph, id) {
				unused = append(unused, id)
			}
		}
		return unused
	}
	assert.Equal(t, []string{"t1_old", "t2_old", "m2"}, listUnused())
	other.Err = errors.New("table is missing")
	assert.Equal(t, []string{"t1_old"}, listUnused())
}

func TestIsFed_IgnoresRowEvents(t *testing.T) {
	graph := &plan.Graph{Sources: []*plan.Source{{DB: "erp", Feeds: []plan.Feed{
		{Target: &plan.Target{ID: "t1"}},
		{Target: &plan.Target{ID: "t2"}, Input: state.RowEventsInput},
	}}}}
	assert.True(t, isFed(graph, state.Fingerprint{TargetID: "t1", DB: "erp"}))
	assert.False(t, isFed(graph, state.Fingerprint{TargetID: "t1", DB: "mdm"}))
	assert.False(t, isFed(graph, state.Fingerprint{TargetID: "t2", DB: "erp"}))
}

func TestIsTableReplaced_ExcludesSwapAndRestore(t *testing.T) {
	pipeline := state.Pipeline{
		Phase:         state.AfterCutover,
		ShadowTableID: 2,
		Identity:      state.TableIdentity{TableID: 1, HistoryID: 10},
	}
	assert.False(t, isTableReplaced(pipeline, state.TableIdentity{TableID: 1, HistoryID: 10}), "unchanged")
	assert.True(t, isTableReplaced(pipeline, state.TableIdentity{TableID: 3, HistoryID: 10}), "replaced")
	assert.False(t, isTableReplaced(pipeline, state.TableIdentity{TableID: 3, HistoryID: 11}), "restored")
	pipeline.ShadowTableID = 1
	assert.False(t, isTableReplaced(pipeline, state.TableIdentity{TableID: 2, HistoryID: 10}), "swapped")
}
