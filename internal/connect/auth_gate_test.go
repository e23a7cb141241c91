package connect_test

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/connect"
	"onesource/internal/errs"
)

func TestAuthGate_AllowsOneAttemptWithWrongPassword(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := connect.NewAuthGate()
		authErr := &errs.AuthError{DB: "erp", Reason: "wrong password"}
		var attemptCount atomic.Int32
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				err := gate.Authenticate(t.Context(), func() error {
					attemptCount.Add(1)
					time.Sleep(time.Second)
					return authErr
				})
				assert.Same(t, authErr, err)
			})
		}
		group.Wait()
		assert.EqualValues(t, 1, attemptCount.Load())
	})
}

func TestAuthGate_StaysOpenAfterNetworkError(t *testing.T) {
	gate := connect.NewAuthGate()
	assert.ErrorIs(t, gate.Authenticate(t.Context(), func() error { return io.EOF }), io.EOF)
	assert.NoError(t, gate.Authenticate(t.Context(), func() error { return nil }))
}

func TestAuthGate_WaitIsCancellable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := connect.NewAuthGate()
		err := gate.Authenticate(t.Context(), func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return gate.Authenticate(ctx, func() error { return nil })
		})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
