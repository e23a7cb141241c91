package verify

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/target"
)

func TestVerifier_CountsAllDifferencesAndSamplesLowestKeys(t *testing.T) {
	environment := &fakeEnvironment{scannedKeys: []schema.Key{"3", "1", "2"}, compare: differConstantly}
	v := environment.newVerifier(target.Capabilities{})
	result, err := v.run(t.Context(), Options{MaxSamples: 2})
	require.NoError(t, err)
	assert.Equal(t, Result{
		Target: "erp.orders", Kind: plan.KindStaging,
		RowCount: 100, DifferenceCount: 3, RejectedCount: 5, MissingCount: 4,
		Samples: slices.Concat(newDifference("1", "stale"), newDifference("2", "stale")),
	}, result)
	assert.Contains(t, environment.calls, "save 3")
	assert.Empty(t, environment.queuedKeys)
	assert.False(t, environment.hasChanges)
}

func TestVerifier_Repair(t *testing.T) {
	for _, test := range []struct {
		name                string
		unrepairableKey     schema.Key
		expectedDifferences int64
		expectedSampleKeys  []schema.Key
	}{
		{name: "complete", expectedSampleKeys: []schema.Key{"1", "2"}},
		{name: "partial", unrepairableKey: "2", expectedDifferences: 1, expectedSampleKeys: []schema.Key{"2"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			environment := &fakeEnvironment{scannedKeys: []schema.Key{"1", "2"}}
			environment.compare = func(key schema.Key, _ int) []target.Difference {
				if key != test.unrepairableKey && slices.Contains(environment.queuedKeys, key) {
					return nil
				}
				return newDifference(key, "stale")
			}
			v := environment.newVerifier(target.Capabilities{})
			result, err := v.run(t.Context(), Options{Repair: true, MaxSamples: 10})
			require.NoError(t, err)
			assert.Equal(t, test.expectedDifferences, result.DifferenceCount)
			assert.Equal(t, 2-test.expectedDifferences, result.RepairedCount)
			assert.Equal(t, test.expectedSampleKeys, listKeys(result.Samples))
			assert.Equal(t, []schema.Key{"1", "2"}, environment.queuedKeys)
			assert.True(t, environment.hasChanges)
		})
	}
}

func TestVerifier_RepairClearsAttemptsOnlyOfLiveTable(t *testing.T) {
	for isLive, expected := range map[bool][]string{
		false: {"retry rejected", "converge", "save 0"},
		true:  {"clear attempts", "retry rejected", "converge", "save 0"},
	} {
		environment := &fakeEnvironment{}
		_, err := environment.newVerifier(target.Capabilities{IsLive: isLive}).run(t.Context(), Options{Repair: true})
		require.NoError(t, err)
		assert.Equal(t, expected, environment.calls)
	}
}

func TestVerifier_SavesNothingAfterFailedScan(t *testing.T) {
	environment := &fakeEnvironment{scannedKeys: []schema.Key{"1"}, compare: differConstantly}
	environment.catchUpErr = assert.AnError
	_, err := environment.newVerifier(target.Capabilities{}).run(t.Context(), Options{})
	assert.ErrorIs(t, err, assert.AnError)
	assert.NotContains(t, environment.calls, "save 0")
}

func TestVerifier_ReportsHeldRowsWithoutRepairingThem(t *testing.T) {
	environment := &fakeEnvironment{scannedKeys: []schema.Key{"1", "2"}, compare: differConstantly}
	environment.heldKeys = []schema.Key{"1"}
	v := environment.newVerifier(target.Capabilities{})
	v.target.Review = &plan.Review{}
	result, err := v.run(t.Context(), Options{Repair: true, MaxSamples: 10})
	require.NoError(t, err)
	assert.Equal(t, []schema.Key{"2"}, listKeys(result.Samples))
	assert.Equal(t, []schema.Key{"2"}, environment.queuedKeys)
	assert.EqualValues(t, 1, result.DifferenceCount)
	assert.EqualValues(t, 1, result.HeldCount)
	assert.EqualValues(t, 30, result.HeldLiveCount)
}
