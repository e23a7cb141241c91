package verify

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/target"
)

func differConstantly(key schema.Key, _ int) []target.Difference {
	return newDifference(key, "stale")
}

func TestRecheckKeys_SeparatesLagFromWrongRows(t *testing.T) {
	always := func(int) bool { return true }
	missing := []target.Difference{
		{Key: "1", Document: "a", Kind: target.Missing},
		{Key: "1", Document: "b", Kind: target.Missing},
	}
	for _, test := range []struct {
		name           string
		compare        func(schema.Key, int) []target.Difference
		isApplied      func(round int) bool
		isLive         bool
		expected       []target.Difference
		expectedRounds int
	}{
		{
			name: "lagging row that catches up",
			compare: func(key schema.Key, round int) []target.Difference {
				if round > 0 {
					return nil
				}
				return newDifference(key, "stale")
			},
			expectedRounds: 2,
		},
		{
			name:           "quiescent row that differs twice",
			compare:        differConstantly,
			expected:       newDifference("1", "stale"),
			expectedRounds: 2,
		},
		{
			name:           "write in the second round postpones confirmation",
			compare:        differConstantly,
			isApplied:      func(round int) bool { return round == 1 },
			expected:       newDifference("1", "stale"),
			expectedRounds: 4,
		},
		{
			name: "hot row whose mismatch keeps changing",
			compare: func(key schema.Key, round int) []target.Difference {
				return newDifference(key, strconv.Itoa(round))
			},
			isApplied:      always,
			expectedRounds: 17,
		},
		{
			name: "hot row with one persistent mismatch",
			compare: func(key schema.Key, round int) []target.Difference {
				return newDifference(key, strconv.Itoa(round), "stale")
			},
			isApplied:      always,
			expected:       newDifference("1", "16", "stale"),
			expectedRounds: 17,
		},
		{
			name:           "hot row of a live table that the application overwrites",
			compare:        differConstantly,
			isApplied:      always,
			isLive:         true,
			expectedRounds: 17,
		},
		{
			name: "documents in varying order",
			compare: func(_ schema.Key, round int) []target.Difference {
				differences := slices.Clone(missing)
				if round%2 == 1 {
					slices.Reverse(differences)
				}
				return differences
			},
			expected:       missing,
			expectedRounds: 2,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			environment := &fakeEnvironment{compare: test.compare, isApplied: test.isApplied}
			v := environment.newVerifier(target.Capabilities{IsLive: test.isLive})
			actual, err := v.recheckKeys(t.Context(), []schema.Key{"1"})
			require.NoError(t, err)
			assert.Equal(t, test.expected, actual)
			assert.Equal(t, test.expectedRounds, environment.roundCount)
		})
	}
}

func TestRecheckKeys_StopsTrackingAfterFailedCatchUp(t *testing.T) {
	environment := &fakeEnvironment{compare: differConstantly, catchUpErr: assert.AnError}
	_, err := environment.newVerifier(target.Capabilities{}).recheckKeys(t.Context(), []schema.Key{"1"})
	assert.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, []string{"track", "compare", "catch up", "stop tracking"}, environment.calls)
}
