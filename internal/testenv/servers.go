package testenv

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
)

// Starter starts a server.
type Starter = func(context.Context) (*servers.Server, error)

// sharedServers holds the shared servers that have been started, for RunTests to close.
var sharedServers struct {
	mutex   sync.Mutex
	started []*servers.Server
}

func closeSharedServers() {
	sharedServers.mutex.Lock()
	defer sharedServers.mutex.Unlock()
	for _, server := range sharedServers.started {
		server.Close()
	}
}

// StartServer starts a dedicated server that the test may stop, crash or reconfigure. It is removed after the test.
func StartServer(t TestingT, start Starter) *servers.Server {
	server, err := start(context.Background())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// newSharedServer returns a function that returns the URL in the environment variable, if it is set.
// Otherwise its first call starts a server, which all tests of the package share.
func newSharedServer(variable string, start Starter) func(TestingT) string {
	getURL := sync.OnceValues(func() (string, error) {
		configuredURL := os.Getenv(variable)
		if configuredURL != "" {
			return configuredURL, nil
		}
		server, err := start(context.Background())
		if err != nil {
			return "", err
		}
		sharedServers.mutex.Lock()
		defer sharedServers.mutex.Unlock()
		sharedServers.started = append(sharedServers.started, server)
		return server.URL(""), nil
	})
	return func(t TestingT) string {
		serverURL, err := getURL()
		require.NoError(t, err)
		return serverURL
	}
}

// NewPostgresStarter is NewPostgresVersionStarter for the version in ONESOURCE_TEST_PG.
func NewPostgresStarter(settings ...string) Starter {
	return NewPostgresVersionStarter(os.Getenv("ONESOURCE_TEST_PG"), settings...)
}

// NewPostgresVersionStarter starts a major version of PostgreSQL, tuned for many small databases.
// Each of settings is a line of postgresql.conf.
func NewPostgresVersionStarter(version string, settings ...string) Starter {
	return func(ctx context.Context) (*servers.Server, error) {
		defaults := []string{
			"fsync = off", "max_connections = 400", "max_replication_slots = 100", "max_wal_senders = 100",
		}
		return servers.StartPostgres(ctx, version, slices.Concat(defaults, settings)...)
	}
}

// NewMariaDBStarter starts MariaDB with extra command-line flags.
func NewMariaDBStarter(flags ...string) Starter {
	return func(ctx context.Context) (*servers.Server, error) { return servers.StartMariaDB(ctx, flags...) }
}

// NewMySQLStarter starts the version in ONESOURCE_TEST_MYSQL with extra command-line flags.
func NewMySQLStarter(flags ...string) Starter {
	return func(ctx context.Context) (*servers.Server, error) {
		return servers.StartMySQL(ctx, os.Getenv("ONESOURCE_TEST_MYSQL"), append(flags, "--performance-schema=OFF")...)
	}
}

// StartOpenSearch starts a single-node cluster with a small heap.
func StartOpenSearch(ctx context.Context) (*servers.Server, error) {
	return servers.StartOpenSearch(ctx, "-Xmx768m", "-Xms768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
}

var (
	sharedFlags = []string{"--innodb-flush-log-at-trx-commit=2", "--max-connections=600"}
	gtidFlags   = []string{"--gtid-mode=ON", "--enforce-gtid-consistency"}
)

// Each of these returns an administrator's URL for a shared server, which starts on first use.
var (
	GetBusinessURL = newSharedServer("ONESOURCE_TEST_BUSINESS_URL", NewPostgresStarter())
	GetMasterURL   = newSharedServer("ONESOURCE_TEST_MASTER_URL", NewPostgresStarter())
	GetMariaDBURL  = newSharedServer("ONESOURCE_TEST_MARIADB_URL", NewMariaDBStarter(sharedFlags...))
	GetMySQLURL    = newSharedServer("ONESOURCE_TEST_MYSQL_URL",
		NewMySQLStarter(slices.Concat(sharedFlags, gtidFlags)...))
	GetSearchURL = newSharedServer("ONESOURCE_TEST_SEARCH_URL", StartOpenSearch)
)

// GetStagingURL returns ONESOURCE_TEST_STAGING_URL, which may be a TiDB server, or else the shared MariaDB's URL.
func GetStagingURL(t TestingT) string {
	configuredURL := os.Getenv("ONESOURCE_TEST_STAGING_URL")
	if configuredURL != "" {
		return configuredURL
	}
	return GetMariaDBURL(t)
}
