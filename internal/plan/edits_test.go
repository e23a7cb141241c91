package plan

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/state"
)

func newTestDocument(index, idTemplate string) config.Document {
	return config.Document{DB: "erp", Table: "orders", Index: config.Index{DB: "search", Name: index}, ID: idTemplate}
}

func newDocumentScope(documents ...config.Document) *Scope {
	return &Scope{
		Name:      "erp",
		Job:       &config.Job{Documents: documents},
		Selection: config.Selection{{DB: "erp", Table: "orders"}},
	}
}

func TestAssignIDs_KeepsIDOfAbsentDocumentPipeline(t *testing.T) {
	sale := newTestDocument("orders", "sale-{id}")
	refund := newTestDocument("orders", "refund-{id}")
	applied, err := newDocumentScope(sale, refund).assignIDs(t.Context(), nil)
	require.NoError(t, err)
	var stored []state.Pipeline
	for _, configured := range applied {
		stored = append(stored, state.Pipeline{ID: configured.ID, Definition: configured.Definition})
	}

	configured, err := newDocumentScope(refund, newTestDocument("orders", "quote-{id}")).assignIDs(t.Context(), stored)
	require.NoError(t, err)
	assert.Equal(t, stored[1].ID, configured[0].ID)
	assert.NotContains(t, []string{stored[0].ID, stored[1].ID}, configured[1].ID)
	edits := StoredState{Pipelines: stored, Configured: configured}.ListAbsentEdits()
	require.Len(t, edits, 1)
	assert.Equal(t, "onesource teardown --only erp.orders --absent", edits[0].RemoveCommand)
}

func TestIsSelected_IsFalseForAbsentPipelineOfSelectedTable(t *testing.T) {
	listed := newTestDocument("orders", "")
	scope := newDocumentScope(listed)
	assert.True(t, scope.IsSelected(state.Definition{Document: &listed}))
	assert.False(t, scope.IsSelected(state.Definition{Document: new(newTestDocument("archive", ""))}))
	assert.False(t, scope.IsSelected(state.Definition{Table: &config.Table{DB: "erp", Table: "orders"}}))
}

func TestListServed_IncludesAbsentPipelinesUnlessLimited(t *testing.T) {
	selected := &Pipeline{IsSelected: true}
	stored := state.Pipeline{Definition: state.Definition{Table: &config.Table{}}}
	absent := &Pipeline{State: stored, IsAbsent: true}
	stopped := &Pipeline{State: stored, IsAbsent: true, Err: errors.New("missing database")}
	graph := &Graph{Scope: &Scope{selectsAll: true}, Pipelines: []*Pipeline{selected, absent, stopped}}
	assert.Equal(t, graph.Pipelines, graph.ListServed())
	assert.Equal(t, []*Pipeline{selected, absent}, graph.ListAwaited())

	graph.Scope.selectsAll = false
	assert.Equal(t, []*Pipeline{selected}, graph.ListServed())
}

func TestChooseLiveDefinition_SkipsProcessorThatJobFileLacks(t *testing.T) {
	former := newTestDocument("orders", "")
	former.Processor = []string{"./former"}
	current := newTestDocument("orders", "")
	pipeline := state.Pipeline{Definition: state.Definition{Document: &current}, LiveDefinition: &former}
	job := &config.Job{LocalDocuments: []config.Document{former}}
	assert.Same(t, &former, chooseLiveDefinition(job, pipeline).Document)
	assert.Same(t, &current, chooseLiveDefinition(&config.Job{}, pipeline).Document)
}
