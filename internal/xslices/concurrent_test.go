package xslices_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/xslices"
)

func TestMapConcurrently_KeepsOrderAndAllErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		results, err := xslices.MapConcurrently([]int{3, 2, 1}, func(seconds int) (int, error) {
			time.Sleep(time.Duration(seconds) * time.Second)
			if seconds%2 == 1 {
				return -seconds, fmt.Errorf("%d is odd", seconds)
			}
			return seconds, nil
		})
		assert.Equal(t, []int{-3, 2, -1}, results)
		assert.EqualError(t, err, "3 is odd\n1 is odd")
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}
