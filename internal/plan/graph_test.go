package plan

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
)

func TestListTargets_IncludesDependenciesInGraphOrder(t *testing.T) {
	mirror := &Target{ID: "mirror"}
	shadow := &Target{ID: "shadow", Dependencies: []*Target{mirror}}
	staging := &Target{ID: "staging", Dependencies: []*Target{shadow}}
	graph := &Graph{Targets: []*Target{mirror, {ID: "unrelated"}, shadow, staging}}
	errStopped := errors.New("stopped")

	targets, err := graph.ListTargets(&Pipeline{Err: errStopped}, &Pipeline{Targets: []*Target{staging}})
	require.ErrorIs(t, err, errStopped)
	assert.Equal(t, []*Target{mirror, shadow, staging}, targets)

	targets, err = graph.ListTargets(&Pipeline{Mirrors: []*Target{mirror}})
	require.NoError(t, err)
	assert.Equal(t, []*Target{mirror}, targets, "an in_place table has only mirrors before its cutover")
}

func TestListCorrectors_FindsLiveTablesThatOtherTargetsRead(t *testing.T) {
	orders := &schema.Table{ID: 1}
	pipeline := &Pipeline{IsSelected: true, Rule: &pgtable.Rule{Table: orders}}
	live := &Target{Pipeline: pipeline, Capabilities: target.Capabilities{IsLive: true}}
	index := &Target{}
	graph := &Graph{
		Scope:   &Scope{Name: "erp"},
		Targets: []*Target{live, index},
		Sources: []*Source{{
			DB:      "erp",
			Watches: []source.Watch{{Table: orders}, {Table: orders}},
			Feeds:   []Feed{{Target: live}, {Target: index}},
		}},
	}
	assert.Equal(t, []*Target{live}, graph.ListCorrectors([]*Target{index}))
	assert.Empty(t, graph.ListCorrectors([]*Target{live}))
}
