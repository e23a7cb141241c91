package pgrepl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAreAllVisible_HandlesWraparound(t *testing.T) {
	// xmax is transaction 10 of the second epoch, and one transaction of the first epoch is in progress.
	const snapshot = "4294967290:4294967306:4294967290"
	expectedVisibility := map[uint64]bool{
		4294967289: true,
		4294967290: false,
		4294967295: true,
		9:          true,
		10:         false,
		11:         false,
	}
	for id, expected := range expectedVisibility {
		actual, err := areAllVisible(snapshot, []uint64{3, id})
		require.NoError(t, err)
		assert.Equal(t, expected, actual, id)
	}
}

func TestAreAllVisible_RejectsInvalidSnapshot(t *testing.T) {
	for _, snapshot := range []string{"", "5:", "5:x:"} {
		_, err := areAllVisible(snapshot, nil)
		assert.ErrorContains(t, err, "invalid txid_snapshot", snapshot)
	}
}
