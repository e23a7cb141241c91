package e2e

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// startBackgroundLoad calls write every 2 ms until stop is called or the test ends. An error fails the test and ends
// the load. stop returns the number of calls, and is idempotent.
func startBackgroundLoad(t *testing.T, write func(n int) error) (stop func() int) {
	stopping := make(chan struct{})
	callCount := make(chan int)
	go func() {
		n := 0
		for running := true; running; n++ {
			running = assert.NoError(t, write(n))
			select {
			case <-stopping:
				running = false
			case <-time.After(2 * time.Millisecond):
			}
		}
		callCount <- n
	}()
	stop = sync.OnceValue(func() int {
		close(stopping)
		return <-callCount
	})
	t.Cleanup(func() { stop() })
	return stop
}
