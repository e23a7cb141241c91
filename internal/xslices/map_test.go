package xslices_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/xslices"
)

func TestMap_KeepsOrderAndNeverReturnsNil(t *testing.T) {
	assert.Equal(t, []string{"3", "1", "2"}, xslices.Map([]int{3, 1, 2}, strconv.Itoa))
	assert.Equal(t, []string{}, xslices.Map(nil, strconv.Itoa), "JSON output relies on [] rather than null")
}
