// Package throttle slows bulk work to a row rate, and while a physical replica lags.
package throttle

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"onesource/internal/retry"
)

const (
	maxReplicaLag    = 10 * time.Second
	lagCheckInterval = time.Second
	// maxLagWait keeps work from stopping altogether, as a replica may be delayed on purpose.
	maxLagWait = 5 * time.Second
)

// LagFunc returns the replay lag of a database's slowest physical replica.
type LagFunc func(context.Context) (time.Duration, error)

// Throttler is shared by all bulk work in one database. It is safe for concurrent use.
type Throttler struct {
	db         string
	limiter    *rate.Limiter
	measureLag LagFunc

	mutex            sync.Mutex
	lastHealthyCheck time.Time
}

// New returns a throttler for the database db. rowsPerSecond is zero for no limit, and measureLag may be nil.
func New(db string, rowsPerSecond int, measureLag LagFunc) *Throttler {
	t := &Throttler{db: db, measureLag: measureLag}
	if rowsPerSecond > 0 {
		t.limiter = rate.NewLimiter(rate.Limit(rowsPerSecond), rowsPerSecond)
	}
	return t
}

// Wait returns once rowCount more rows may be processed.
func (t *Throttler) Wait(ctx context.Context, rowCount int) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := t.waitForRate(ctx, rowCount); err != nil {
		return err
	}
	if t.measureLag == nil || time.Since(t.lastHealthyCheck) < lagCheckInterval {
		return ctx.Err()
	}
	return t.waitForReplicas(ctx)
}

func (t *Throttler) waitForRate(ctx context.Context, rowCount int) error {
	if t.limiter == nil {
		return nil
	}
	burst := t.limiter.Burst()
	for remaining := rowCount; remaining > 0; remaining -= burst {
		if err := t.limiter.WaitN(ctx, min(remaining, burst)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Throttler) waitForReplicas(ctx context.Context) error {
	startTime := time.Now()
	isLogged := false
	return retry.Poll(ctx, lagCheckInterval, func() (bool, error) {
		lag, err := t.measureLag(ctx)
		if err != nil {
			return false, err
		}
		if lag <= maxReplicaLag {
			t.lastHealthyCheck = time.Now()
			return true, nil
		}
		if !isLogged {
			slog.InfoContext(ctx, "throttling bulk work for a lagging replica",
				"db", t.db, "lag", lag.Round(time.Second))
			isLogged = true
		}
		return time.Since(startTime) > maxLagWait, nil
	})
}
