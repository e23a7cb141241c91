package pgrepl

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/source"
)

func TestIsInHistory_AcceptsLSNUpToFork(t *testing.T) {
	const history = "1\t0/3000\tno recovery target specified\n\n2\t1/0\tno recovery target specified\n"
	assert.True(t, isInHistory(history, "1", 0x3000))
	assert.False(t, isInHistory(history, "1", 0x3001))
	assert.True(t, isInHistory(history, "2", 0x3001))
	assert.False(t, isInHistory(history, "3", 0))
}

func TestCheckTimelineHistory_ReportsGap(t *testing.T) {
	saved := source.Position{Offset: 0x5A3F, Token: "77 2"}
	expectedMessages := map[timeline]string{
		{systemID: "88", id: 2}: "the system identifier changed from 77 to 88",
		{systemID: "77", id: 1}: "saved LSN 0/5A3F on timeline 2 is not in the history of timeline 1",
	}
	for current, expectedMessage := range expectedMessages {
		err := checkTimelineHistory(t.Context(), postgres.Conn{}, saved, current)
		assert.ErrorIs(t, err, errs.ErrStreamGap)
		assert.ErrorContains(t, err, expectedMessage)
	}
}
