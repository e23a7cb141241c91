package backfill

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/config"
	"onesource/internal/document"
	"onesource/internal/plan"
	"onesource/internal/state"
)

func newDocumentPipeline(server, index string) *plan.Pipeline {
	pipeline := &plan.Pipeline{IsSelected: true, Documents: []*document.Target{nil}}
	pipeline.State.Definition.Document = &config.Document{Index: config.Index{DB: server, Name: index}}
	return pipeline
}

func TestGroupByIndex_SkipsUnselectedStoppedAndTablePipelines(t *testing.T) {
	orders := newDocumentPipeline("eu", "sales")
	invoices := newDocumentPipeline("eu", "sales")
	otherServer := newDocumentPipeline("us", "sales")
	unselected := newDocumentPipeline("eu", "sales")
	unselected.IsSelected = false
	stopped := newDocumentPipeline("eu", "stock")
	stopped.Err = assert.AnError
	table := &plan.Pipeline{IsSelected: true}
	graph := &plan.Graph{Pipelines: []*plan.Pipeline{table, orders, otherServer, unselected, stopped, invoices}}

	assert.Equal(t, []*indexGroup{
		{index: config.TableRef{DB: "eu", Table: "sales"}, pipelines: []*plan.Pipeline{orders, invoices}},
		{index: config.TableRef{DB: "us", Table: "sales"}, pipelines: []*plan.Pipeline{otherServer}},
	}, groupByIndex(graph))
}

func TestIsReplacedIndex(t *testing.T) {
	documents := newDocumentPipeline("eu", "sales")
	documents.Main = &plan.Target{Pipeline: documents}
	assert.True(t, isReplacedIndex(&plan.Target{Pipeline: documents}), "live index")
	assert.False(t, isReplacedIndex(documents.Main), "successor")
	assert.False(t, isReplacedIndex(&plan.Target{}), "mirror")
	assert.False(t, isReplacedIndex(&plan.Target{Pipeline: &plan.Pipeline{}}), "staging table")
}

func TestRebuildState_Transitions(t *testing.T) {
	live := &config.Document{ID: "{id}"}
	edited := &config.Document{ID: "order-{id}"}
	rebuilding := state.Pipeline{Definition: state.Definition{Document: edited}}
	rebuilding.DocumentState = state.DocumentState{
		Generation: 2, RebuildIndex: "sales-2", LiveDefinition: live, RebuildRefused: true, FormerID: &live.ID,
	}

	rebuilt := markRebuilt(rebuilding)
	assert.Equal(t, state.DocumentState{Generation: 3}, rebuilt.DocumentState)
	assert.Same(t, edited, rebuilt.Definition.Document)

	discarded := markDiscarded(rebuilding)
	assert.Equal(t, state.DocumentState{Generation: 2, FormerID: &live.ID}, discarded.DocumentState)
	assert.Same(t, live, discarded.Definition.Document)
}
