package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/source"
)

func TestNeedsCheckpoint_AfterCommitOfKeysInEarlierBatch(t *testing.T) {
	r := &reader{}
	checkpoint := source.Position{Offset: 100}
	buffer := source.NewBuffer(1, checkpoint)
	require.NoError(t, buffer.AddKey(t.Context(), source.Transaction{ID: 7, CommitTime: time.Now()}, 0, "1"))
	assert.True(t, r.needsCheckpoint(buffer.TakeBatch(), checkpoint))

	buffer.AdvancePosition(source.Position{Offset: 200})
	assert.True(t, r.needsCheckpoint(buffer.TakeBatch(), checkpoint), "the commit")
	buffer.AdvancePosition(source.Position{Offset: 300})
	assert.False(t, r.needsCheckpoint(buffer.TakeBatch(), source.Position{Offset: 200}), "a keepalive")
}
