package cutover

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// parseGroup returns one pipeline for each letter.
func parseGroup(letters string) swapGroup {
	return xslices.Map(strings.Split(letters, ""), func(table string) *plan.Pipeline {
		return newTestPipeline(table, state.BeforeCutover, config.CutoverSwap)
	})
}

func formatGroup(group swapGroup) string {
	return strings.Join(xslices.Map(group, func(p *plan.Pipeline) string { return p.State.Names.Table }), "")
}

func TestFindLinkedComponents_FollowsLinksTransitively(t *testing.T) {
	pipelines := parseGroup("abcde")
	const sharedView = 99
	components := findLinkedComponents(pipelines, map[*plan.Pipeline][]uint32{
		pipelines[0]: {1, 5},
		pipelines[1]: {2},
		pipelines[2]: {3, sharedView},
		pipelines[3]: {4},
		pipelines[4]: {5, 1, sharedView},
	})
	assert.Equal(t, []string{"aec", "b", "d"}, xslices.Map(components, formatGroup))
}

func TestPackGroups_FillsTransactionsWithoutSplittingComponents(t *testing.T) {
	for maxPause, expected := range map[time.Duration][]string{
		20 * time.Millisecond:  {"a", "bc", "defg", "h", "i"},
		150 * time.Millisecond: {"abc", "defg", "hi"},
		500 * time.Millisecond: {"abcdefghi"},
	} {
		components := xslices.Map([]string{"a", "bc", "defg", "h", "i"}, parseGroup)
		groups, err := newTestOperation(commandCutover, Options{MaxPause: maxPause}).packGroups(components)
		require.NoError(t, err)
		assert.Equal(t, expected, xslices.Map(groups, formatGroup), maxPause)
	}
}

func TestPlanGroups_RefusesTooManyTablesForOneTransaction(t *testing.T) {
	operation := newTestOperation(commandCutover, Options{MaxPause: 10 * time.Millisecond})
	_, err := operation.planGroups(t.Context(), parseGroup("abc"))
	assert.ErrorContains(t, err, "3 tables cannot be swapped in one transaction within --max-pause 10ms")

	inPlace := newTestPipeline("c", state.BeforeCutover, config.CutoverInPlace)
	groups, err := operation.planGroups(t.Context(), append(parseGroup("ab"), inPlace))
	require.NoError(t, err)
	assert.Equal(t, []string{"ab"}, xslices.Map(groups, formatGroup))
}
