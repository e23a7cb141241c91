package state_test

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/mysql/mysqlstate"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/state"
	"onesource/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.RunTests(m)) }

// fixture is one job on a real server.
type fixture struct {
	t      *testing.T
	admin  *testenv.DB
	url    string
	prefix string
}

// forEachBackend runs test with a new job on each engine.
func forEachBackend(t *testing.T, test func(*testing.T, *fixture)) {
	testenv.SkipIfShort(t)
	for name, getURL := range map[string]func(testenv.TestingT) string{
		"PostgreSQL": testenv.GetBusinessURL,
		"MariaDB":    testenv.GetMariaDBURL,
		"MySQL":      testenv.GetMySQLURL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, getURL(t)))
		})
	}
}

func newFixture(t *testing.T, serverURL string) *fixture {
	admin := testenv.NewDB(t, serverURL, "")
	f := &fixture{t: t, admin: admin, url: admin.URL, prefix: admin.Name}
	if admin.IsMySQL() {
		f.restrictPrivileges()
		t.Cleanup(f.dropMySQLTables)
	}
	return f
}

// restrictPrivileges makes stores connect as a MySQL account with only the documented privileges.
func (f *fixture) restrictPrivileges() {
	password := rand.Text()
	f.admin.Exec("CREATE USER " + f.prefix + " IDENTIFIED BY '" + password + "'")
	f.t.Cleanup(func() { f.admin.Exec("DROP USER " + f.prefix) })
	f.admin.Exec("GRANT SELECT ON " + f.admin.Name + ".* TO " + f.prefix)
	f.admin.Exec("GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON onesource.* TO " + f.prefix)
	f.url = testenv.EditURL(f.url, func(address *url.URL) { address.User = url.UserPassword(f.prefix, password) })
}

// dropMySQLTables leaves the state database, which other tests on the server share.
func (f *fixture) dropMySQLTables() {
	for _, name := range f.listTables() {
		f.admin.Exec("DROP TABLE " + f.qualifyName(name))
	}
}

func (f *fixture) qualifyName(name string) string { return state.Schema + "." + f.prefix + "_" + name }

// listTables returns the job's tables without their prefix.
func (f *fixture) listTables() []string {
	const sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'onesource'"
	var names []string
	for _, table := range f.admin.QueryRows(sql) {
		if name, ok := strings.CutPrefix(table, f.prefix+"_"); ok {
			names = append(names, name)
		}
	}
	return names
}

// openStore returns a store with its own connections, as another process would have.
func (f *fixture) openStore() *state.Store {
	database := &config.Database{URL: f.url}
	require.NoError(f.t, database.Resolve("erp", ""))
	store := &state.Store{DB: "erp", Prefix: f.prefix}
	if f.admin.IsMySQL() {
		db := mysql.Open(database)
		f.t.Cleanup(db.Close)
		store.Backend = mysqlstate.New(db, f.prefix)
		return store
	}
	db, err := postgres.Open(database)
	require.NoError(f.t, err)
	f.t.Cleanup(db.Close)
	store.Backend = pgstate.NewBackend(db, f.prefix)
	return store
}

// openLeaderStore returns a store that may write, as it has fenced all earlier ones. It holds no locks.
func (f *fixture) openLeaderStore() *state.Store {
	store := f.openStore()
	locks, err := store.OpenLocks(f.t.Context())
	require.NoError(f.t, err)
	defer locks.Close()
	require.NoError(f.t, locks.Fence(f.t.Context()))
	return store
}

func (f *fixture) installStore() *state.Store {
	store := f.openLeaderStore()
	require.NoError(f.t, store.Install(f.t.Context()))
	require.NoError(f.t, store.OpenQueue(f.t.Context()))
	return store
}

// commitTx runs work in a fenced transaction, and requires it to succeed.
func commitTx(t *testing.T, store *state.Store, work func(tx state.Querier) error) {
	t.Helper()
	require.NoError(t, store.RunFenced(t.Context(), state.Durable, work))
}

// assertRows asserts that list returns expected, in any order.
func assertRows[T any](t *testing.T, list func(context.Context) ([]T, error), expected ...T) {
	t.Helper()
	actual, err := list(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, expected, actual)
}
