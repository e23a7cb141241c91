package mysqltable

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSplitBySize(t *testing.T) {
	const half = maxStatementBytes / 2
	split := func(sizes ...int) [][]int {
		return slices.Collect(splitBySize(sizes, 3, func(size int) int { return size }))
	}
	assert.Empty(t, split())
	assert.Equal(t, [][]int{{1, 2, 3}, {4}}, split(1, 2, 3, 4))
	assert.Equal(t, [][]int{{half, half}, {1, half}}, split(half, half, 1, half))
	assert.Equal(t, [][]int{{4 * half}, {1}}, split(4*half, 1))
}
