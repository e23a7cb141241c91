// Package testenv runs the onesource binary against real servers, for tests and benchmarks.
// It uses none of the product's logic, so its results are an independent check of that logic.
package testenv

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// waitTimeout only keeps a broken test from hanging. No test asserts on timing.
	waitTimeout  = 90 * time.Second
	pollInterval = 20 * time.Millisecond
)

// TestingT is the part of testing.T that rapid.T also has.
type TestingT interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	Failed() bool
}

// WaitUntil polls condition until it returns true. After waitTimeout it fails the test, quoting description.
func WaitUntil(t TestingT, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for !condition() {
		require.True(t, time.Now().Before(deadline), "timed out after %s waiting until %s", waitTimeout, description)
		time.Sleep(pollInterval)
	}
}

// SkipIfShort skips a test that needs a server under go test -short.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a server")
	}
}
