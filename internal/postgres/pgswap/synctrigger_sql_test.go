package pgswap

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/postgres/pgtable"
	"onesource/internal/testenv/golden"
)

func TestSyncTrigger_Attempt(t *testing.T) {
	backend := newTestBackend()
	attempt := newSyncTrigger(newTestPair(backend)).newAttempt("marker", defaultTimeouts)
	actual := attempt.lockSQL + ";\n\n" + attempt.markerSQL + ";\n\n" + attempt.attachSQL + ";\n"
	golden.AssertEqual(t, "testdata/sync_attach.sql", actual)
	assert.Contains(t, attempt.setupSQL, "SECURITY DEFINER")
	assert.Contains(t, attempt.setupSQL, `LOCK "public"."orders" IN SHARE UPDATE EXCLUSIVE MODE`)
	assert.Equal(t, 312*time.Millisecond, attempt.drainTimeout)
}

func TestSyncTrigger_TracksKeyAliasesOnlyInRollback(t *testing.T) {
	backend := newTestBackend()
	pair := newTestPair(backend)
	aliasInsert := "INSERT INTO " + newSyncObjects(backend, pair.TargetID).KeyAliasTable
	assert.NotContains(t, newSyncTrigger(pair).renderFunction("marker"), aliasInsert)
	pair.Reversal = &pgtable.Reversal{}
	assert.Contains(t, newSyncTrigger(pair).renderFunction("marker"), aliasInsert)
}

func TestSyncObjects_AreSharedByCutoverAndRollback(t *testing.T) {
	backend := newTestBackend()
	assert.Equal(t, newSyncObjects(backend, "t1"), newSyncObjects(backend, "t1_old"))
}

func TestLegacySyncObjects_KeepTheNamesOfFormat1(t *testing.T) {
	assert.Equal(t, syncObjects{
		Function:      "onesource.shop_bridge_t1",
		ExpectedView:  "onesource.shop_goal_t1",
		StatusTable:   "onesource.shop_notes_t1",
		KeyAliasTable: "onesource.shop_aliases_t1",
	}, newLegacySyncObjects(newTestBackend(), "t1"))
}
