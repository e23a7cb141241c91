package pgrepl

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.RunTests(m)) }

func TestPublish_LeavesTableUnpublishedAfterItsKeyIsDropped(t *testing.T) {
	testenv.SkipIfShort(t)
	oracle := testenv.NewDB(t, testenv.GetMasterURL(t), "CREATE TABLE orders (id int PRIMARY KEY)")
	database := &config.Database{URL: oracle.URL}
	require.NoError(t, database.Resolve("erp", t.TempDir()))
	db, err := postgres.Open(database)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	orders, err := db.DescribeTable(t.Context(), "orders")
	require.NoError(t, err)
	changeSource := New(db, "job")
	const removeOthers = true
	require.NoError(t, changeSource.Publish(t.Context(), []*schema.Table{orders}, removeOthers))
	oracle.RequireRows("SELECT tablename FROM pg_publication_tables", "orders")

	oracle.Exec("ALTER TABLE orders DROP CONSTRAINT orders_pkey")
	err = changeSource.Publish(t.Context(), []*schema.Table{orders}, removeOthers)
	assert.ErrorContains(t, err, "table orders has no key and no replica identity")
	assert.NoError(t, oracle.TryExec("UPDATE orders SET id = 1"))
}
