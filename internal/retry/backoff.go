package retry

import (
	"time"

	"github.com/cenkalti/backoff/v7"
)

// NewBackoff returns intervals that double from initial up to maxInterval, without jitter, and never stop.
// It is for loops that do their own waiting, and is not safe for concurrent use.
func NewBackoff(initial, maxInterval time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: initial, Multiplier: 2, MaxInterval: maxInterval}
}
