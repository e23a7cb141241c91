package pgrepl

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/testenv"
)

func TestFencedSource_ChangesNoSlotOrPublication(t *testing.T) {
	testenv.SkipIfShort(t)
	oracle := testenv.NewDB(t, testenv.GetMasterURL(t), "CREATE TABLE orders (id int PRIMARY KEY)")
	database := &config.Database{URL: oracle.URL}
	require.NoError(t, database.Resolve("erp", t.TempDir()))
	db, err := postgres.Open(database)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	orders, err := db.DescribeTable(t.Context(), "orders")
	require.NoError(t, err)

	const removeOthers = true
	const selectObjects = `SELECT tablename FROM pg_publication_tables
		UNION ALL SELECT confirmed_flush_lsn::text FROM pg_replication_slots WHERE database = current_database()`
	leader := New(db, oracle.Name)
	fenced := New(db, oracle.Name)
	fenced.CheckFence = func(context.Context) error { return errs.ErrFenced }
	_, _, err = fenced.StartAtSnapshot(t.Context())
	assert.ErrorIs(t, err, errs.ErrFenced)
	oracle.RequireRows(selectObjects)

	require.NoError(t, leader.Publish(t.Context(), []*schema.Table{orders}, removeOthers))
	oracle.Exec("SELECT pg_create_logical_replication_slot($1, 'pgoutput')", oracle.Name)
	expected := oracle.QueryRows(selectObjects)
	assert.ErrorIs(t, fenced.Publish(t.Context(), nil, removeOthers), errs.ErrFenced)
	assert.ErrorIs(t, fenced.DropObjects(t.Context()), errs.ErrFenced)
	oracle.RequireRows(selectObjects, expected...)
	require.NoError(t, leader.DropObjects(t.Context()))
}
