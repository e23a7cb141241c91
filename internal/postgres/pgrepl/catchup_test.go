package pgrepl

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCanAdvanceSlotSafely_RequiresFixedRelease(t *testing.T) {
	expectedSafety := map[int]bool{
		120022: false,
		130020: false,
		130021: true,
		150012: false,
		150013: true,
		170004: false,
		170005: true,
		180000: true,
	}
	for version, expected := range expectedSafety {
		assert.Equal(t, expected, canAdvanceSlotSafely(version), version)
	}
}

func TestShouldCatchUp(t *testing.T) {
	const megabyte = 1 << 20
	const startLSN = 10_000 * megabyte
	const noPreviousRange = math.MaxUint64
	cases := []struct {
		name             string
		rereadMB         uint64
		unreadMB         uint64
		previousFlushLSN uint64
		expected         bool
	}{
		{name: "small backlog", unreadMB: 31, previousFlushLSN: noPreviousRange, expected: false},
		{name: "large backlog", unreadMB: 32, previousFlushLSN: noPreviousRange, expected: true},
		{name: "old restart_lsn", rereadMB: 100, previousFlushLSN: noPreviousRange, expected: true},
		{name: "restart_lsn beyond one range", rereadMB: 3000, unreadMB: 5000, previousFlushLSN: noPreviousRange},
		{name: "restart_lsn held back after a range", rereadMB: 100, unreadMB: 50, previousFlushLSN: startLSN},
		{name: "range ended early", rereadMB: 100, unreadMB: 50, previousFlushLSN: startLSN + 1, expected: true},
		{name: "new backlog after a range", rereadMB: 1, unreadMB: 50, previousFlushLSN: startLSN, expected: true},
	}
	for _, testCase := range cases {
		slot := &slotStatus{
			RestartLSN:     startLSN - testCase.rereadMB*megabyte,
			ServerFlushLSN: startLSN + testCase.unreadMB*megabyte,
		}
		assert.Equal(t, testCase.expected, shouldCatchUp(slot, startLSN, testCase.previousFlushLSN), testCase.name)
	}
}
