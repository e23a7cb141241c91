package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChooseGCPercent_DropsOnlyForLargePointerFreeHeap(t *testing.T) {
	const mebibyte = 1 << 20
	assert.Equal(t, 150, chooseGCPercent(0, 0))
	assert.Equal(t, 150, chooseGCPercent(20*mebibyte, mebibyte))
	assert.Equal(t, 150, chooseGCPercent(500*mebibyte, 500*mebibyte))
	assert.Equal(t, 24, chooseGCPercent(200*mebibyte, mebibyte))
	assert.Equal(t, 10, chooseGCPercent(2000*mebibyte, mebibyte))
}
