package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/state"
)

func TestComputeProgress_ReservesShareForIndexes(t *testing.T) {
	assert.Zero(t, computeProgress(nil))
	allChunksDone := &state.ChunkPlan{Bounds: []schema.Key{"10", "20"}, CompletedChunks: []int{0, 1, 2}}
	assert.Equal(t, 0.75, computeProgress(allChunksDone))
}
