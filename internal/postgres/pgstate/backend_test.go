package pgstate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/postgres"
	"onesource/internal/state"
	"onesource/internal/testenv/golden"
)

// Two releases with different keys could both lead one job.
func TestFormatLockKey_IsStable(t *testing.T) {
	backend := NewBackend(&postgres.DB{}, "job")
	assert.Equal(t, "773407577, 1", backend.formatLockKey(state.LeaderLock))
	assert.Equal(t, "773407577, 2", backend.formatLockKey(state.CommandLock))
	assert.Equal(t, "773407577, 3", backend.formatLockKey(fenceLock))
}

func TestBuildBeginScript_FencesBeforeSetup(t *testing.T) {
	backend := NewBackend(&postgres.DB{}, "job")
	view := backend.WithSearchPath("ext")
	// The view must see an epoch that starts after its creation.
	backend.epoch.Store(12345)
	const fence = "/* onesource:fence */ SELECT pg_advisory_xact_lock_shared(773407577, 3);\n" +
		"SELECT 1 / (last_value = 12345)::int FROM onesource.job_epoch; "
	expectedScripts := map[TxOptions]string{
		{}:                                       "BEGIN; " + fence + "SET LOCAL synchronous_commit = off; ",
		{Durable: true, SetupSQL: "LOCK orders"}: "BEGIN; " + fence + "LOCK orders",
		{Durable: true, Snapshot: "00000003-1"}:  fence,
	}
	for options, expected := range expectedScripts {
		assert.Equal(t, expected, view.buildBeginScript(options))
	}
}

func TestBuildResetGrants_MatchesGoldenFile(t *testing.T) {
	statement := NewBackend(&postgres.DB{}, "job").BuildResetGrants(`public."it's"`)
	golden.AssertEqual(t, "testdata/reset_grants.sql", statement+"\n")
}

func TestTerminateLockHolders_MatchesGoldenFile(t *testing.T) {
	all := templates.Render("terminate_lock_holders", lockHolderFields{LockKey: "7, 3"})
	idle := templates.Render("terminate_lock_holders", lockHolderFields{LockKey: "7, 1", MinIdleSeconds: 10})
	golden.AssertEqual(t, "testdata/terminate_lock_holders.sql", all+";\n\n"+idle+";\n")
}
