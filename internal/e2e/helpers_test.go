package e2e

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

func readTestdata(t *testing.T, name string) string {
	text, err := os.ReadFile("../../testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

var swapAndInPlace = []string{"swap", "in_place"}

func withMode(mode string) string { return "    cutover: " + mode + "\n" }

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// requireEqualTables requires two tables of one database to hold the same rows.
func requireEqualTables(db *testenv.DB, a, b string) {
	const countDifferences = `SELECT count(*) FROM (
		(SELECT t::text FROM %[1]s t EXCEPT ALL SELECT t::text FROM %[2]s t)
		UNION ALL (SELECT t::text FROM %[2]s t EXCEPT ALL SELECT t::text FROM %[1]s t)) d`
	db.RequireRows(fmt.Sprintf(countDifferences, a, b), "0")
}

func quoteLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func startReplica(t *testing.T, primary *servers.Server, slot, database string, settings ...string) *testenv.DB {
	replica := testenv.StartServer(t, func(ctx context.Context) (*servers.Server, error) {
		return primary.StartReplica(ctx, slot, settings...)
	})
	return testenv.OpenDB(t, replica.URL(database))
}

func startPostgres18(t *testing.T) string {
	t.Parallel()
	return testenv.StartServer(t, testenv.NewPostgresVersionStarter("18")).URL("")
}

// restartWithFiles stops server, writes files into its directory, and starts it again.
func restartWithFiles(t *testing.T, server *servers.Server, files map[string]string) {
	server.Stop()
	for name, text := range files {
		_, err := server.WriteFile(name, text)
		require.NoError(t, err)
	}
	require.NoError(t, server.Start(t.Context()))
}

const password = "pw-4f9c2e"

// withUser returns address with the credentials of user, whose password is the constant password.
func withUser(user, address string) string {
	return testenv.EditURL(address, func(u *url.URL) { u.User = url.UserPassword(user, password) })
}

// advanceWAL advances the LSN by 48 MB, by switching WAL segments.
const advanceWAL = "SELECT pg_switch_wal(), pg_logical_emit_message(false, 'filler', '') FROM generate_series(1, 4)"
