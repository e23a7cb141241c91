package mysqltable

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRowLimit_FollowsWriteDuration(t *testing.T) {
	var limit rowLimit
	for _, step := range []struct {
		name     string
		rowCount int
		elapsed  time.Duration
		expected int
	}{
		{"growth is bounded", 16, time.Millisecond, 64},
		{"a short write of few rows keeps it", 1, 10 * time.Millisecond, 64},
		{"a slow write lowers it", 64, 240 * time.Millisecond, 16},
		{"it is at least one", 1, time.Minute, 1},
		{"no time has elapsed", 1, 0, 4},
	} {
		limit.recordWrite(step.rowCount, step.elapsed, 0)
		assert.Equal(t, step.expected, limit.getLimit(), step.name)
	}
	limit.recordWrite(4, 100*time.Millisecond, 100*time.Millisecond)
	assert.Equal(t, 16, limit.getLimit(), "a slow round trip does not keep it low")
}
