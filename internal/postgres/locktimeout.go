package postgres

import (
	"context"
	"strconv"
	"time"
)

type lockTimeoutKey struct{}

// WithLockTimeout returns a context under which statements on pooled connections wait at most timeout for a lock.
// Zero is no limit.
func WithLockTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, lockTimeoutKey{}, timeout)
}

// applyLockTimeout sets the session's lock_timeout to that of ctx, unless it has that value.
func (c Conn) applyLockTimeout(ctx context.Context) error {
	timeout, _ := ctx.Value(lockTimeoutKey{}).(time.Duration)
	if c.session.lockTimeout == timeout {
		return nil
	}
	if _, err := c.ExecScript(ctx, "SET lock_timeout = "+strconv.FormatInt(timeout.Milliseconds(), 10)); err != nil {
		return err
	}
	c.session.lockTimeout = timeout
	return nil
}
