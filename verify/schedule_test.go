package verify

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/target"
)

func TestRunSchedule_ResumesFromStoredTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		targets := []*plan.Target{
			{ID: "a", Name: "unverified"},
			{ID: "b", Name: "failing"},
			{Name: "old table", Capabilities: target.Capabilities{IsRollbackOnly: true}},
		}
		stored := []state.Target{{ID: "b", VerifiedAt: start.Add(-40 * time.Minute).UnixMicro()}}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Minute)
		defer cancel()
		var checks []string
		runSchedule(ctx, time.Hour, targets, stored, func(checked *plan.Target) (Result, error) {
			checks = append(checks, fmt.Sprint(checked.Name, " at ", time.Since(start)))
			if checked.Name == "failing" {
				return Result{}, assert.AnError
			}
			return Result{}, nil
		})
		expected := []string{"unverified at 1m0s", "failing at 20m0s", "unverified at 1h1m0s", "failing at 1h20m0s"}
		assert.Equal(t, expected, checks)
	})
}

func TestNewSchedule_IsDisabledByZeroInterval(t *testing.T) {
	assert.Nil(t, NewSchedule(0))
	assert.NotNil(t, NewSchedule(time.Second))
}
