package connect

import (
	"context"
	"sync/atomic"

	"onesource/internal/errs"
)

// AuthGate serializes authentication attempts and allows none after a server has rejected the credentials.
// A wrong password therefore counts once towards an account lockout, whatever the size of the pool.
type AuthGate struct {
	// mutex is a channel so that waiting for it can be cancelled.
	mutex   chan struct{}
	authErr error
	// failedGeneration is the value of generation when the attempt that returned authErr began.
	failedGeneration int64
}

// generation counts the calls of ResetAuthGates.
var generation atomic.Int64

// ResetAuthGates allows every gate of the process another attempt, as the credentials may have been corrected.
func ResetAuthGates() { generation.Add(1) }

// NewAuthGate returns a gate that has seen no failure.
func NewAuthGate() *AuthGate { return &AuthGate{mutex: make(chan struct{}, 1)} }

// Authenticate calls attempt, unless an earlier attempt returned an errs.AuthError, which it then returns again.
func (g *AuthGate) Authenticate(ctx context.Context, attempt func() error) error {
	select {
	case g.mutex <- struct{}{}:
		defer func() { <-g.mutex }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	currentGeneration := generation.Load()
	if g.authErr != nil && g.failedGeneration == currentGeneration {
		return g.authErr
	}
	err := attempt()
	if errs.Is[*errs.AuthError](err) {
		g.authErr = err
		g.failedGeneration = currentGeneration
	}
	return err
}
