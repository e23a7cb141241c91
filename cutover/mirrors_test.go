package cutover

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/state"
)

func newMirrorReader(table string, mirrors ...*plan.Target) *plan.Pipeline {
	pipeline := newTestPipeline(table, state.BeforeCutover, config.CutoverSwap)
	pipeline.Mirrors = mirrors
	for _, mirror := range mirrors {
		master := &pgtable.Master{Mirror: &pgtable.Mirror{ID: mirror.ID}}
		pipeline.Postgres.Rule.Masters = append(pipeline.Postgres.Rule.Masters, master)
	}
	return pipeline
}

func TestPlanMirrors_CopiesEachSharedMirrorOnce(t *testing.T) {
	customer := &plan.Target{ID: "m1"}
	product := &plan.Target{ID: "m2"}
	region := &plan.Target{ID: "m3"}
	orders := newMirrorReader("orders", customer, product, product)
	invoices := newMirrorReader("invoices", customer)
	stores := newMirrorReader("stores", region)
	swapped := []*plan.Pipeline{orders, invoices, stores}

	mirrors := planMirrors(&plan.Graph{Pipelines: swapped}, swapped)
	assert.Equal(t, []*plan.Target{product, region}, mirrors.paused)
	require.Len(t, mirrors.copied, 1)
	assert.Equal(t, "m1", mirrors.copied[0].ID)
	copyID := mirrors.tables["m1"]
	assert.True(t, pgtable.IsMirrorCopyID(copyID), copyID)
	assert.Equal(t, pgtable.MirrorTables{"m1": copyID, "m2": "m2"}, mirrors.selectTables(orders))
	assert.Equal(t, []*plan.Pipeline{orders, invoices}, mirrors.filterCopyReaders(swapped))
}

func TestPlanMirrors_CopiesMirrorThatStoppedTableMayRead(t *testing.T) {
	orders := newMirrorReader("orders", &plan.Target{ID: "m1"})
	stopped := newMirrorReader("invoices")
	stopped.Err = errors.New("table invoices does not exist")

	mirrors := planMirrors(&plan.Graph{Pipelines: []*plan.Pipeline{orders, stopped}}, []*plan.Pipeline{orders})
	assert.Empty(t, mirrors.paused)
	assert.Len(t, mirrors.copied, 1)
}
