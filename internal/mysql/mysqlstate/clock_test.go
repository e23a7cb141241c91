package mysqlstate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/xslices"
)

func TestMonotonicClock_IncreasesDespiteSkew(t *testing.T) {
	var clock monotonicClock
	actual := xslices.Map([]int64{100, 40, 100, 200}, clock.advanceTo)
	assert.Equal(t, []int64{100, 101, 102, 200}, actual)
}
