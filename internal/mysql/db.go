// Package mysql is the client for MySQL, MariaDB and TiDB: connections, the catalog, row queries, literals and error
// classes. Its subpackages build the change source, the state backend and the staging sink on it.
package mysql

import (
	"context"
	"database/sql"
	"strings"
	"sync"
	"sync/atomic"

	"onesource/internal/config"
	"onesource/internal/connect"
)

// Flavor is a server product that speaks the MySQL protocol.
type Flavor string

// The supported flavors. Each value is the product's name as version() and go-mysql spell it, in lower case.
const (
	FlavorMySQL   Flavor = "mysql"
	FlavorMariaDB Flavor = "mariadb"
	FlavorTiDB    Flavor = "tidb"
)

// DB is a connection pool for one database of the job file. It implements source.Reader, and is safe for concurrent
// use.
type DB struct {
	Name     string
	config   *config.Database
	authGate *connect.AuthGate
	pin      *connect.Pin
	pool     *pool

	flavorMutex sync.Mutex
	flavor      Flavor

	// replicaStatusDenied keeps a denied statement from being repeated into the server's audit log.
	replicaStatusDenied atomic.Bool
}

// Open returns a pool that connects on first use.
func Open(database *config.Database) *DB {
	db := &DB{
		Name:     database.Name,
		config:   database,
		authGate: connect.NewAuthGate(),
		pool:     &pool{name: database.Name},
	}
	db.pin = connect.NewPin(db.Name, db.pool.closeIdleConnections)
	db.pool.db = sql.OpenDB(connector{db: db, address: database.ParsedURL, pool: db.pool})
	db.pool.db.SetMaxIdleConns(maxIdleConnections)
	db.pool.db.SetConnMaxIdleTime(maxIdleTime)
	return db
}

// Close closes every connection of the pool.
func (db *DB) Close() {
	_ = db.pool.db.Close()
}

// GetDefaultSchema returns the database that the URL names.
func (db *DB) GetDefaultSchema() string {
	return strings.TrimPrefix(db.config.ParsedURL.Path, "/")
}

// DetectFlavor queries the server's version once, and caches the result.
func (db *DB) DetectFlavor(ctx context.Context) (Flavor, error) {
	db.flavorMutex.Lock()
	defer db.flavorMutex.Unlock()
	if db.flavor != "" {
		return db.flavor, nil
	}
	version, err := db.Session().QueryString(ctx, "SELECT lower(version())")
	if err != nil {
		return "", err
	}
	db.flavor = parseFlavor(version)
	return db.flavor, nil
}

func parseFlavor(lowerCaseVersion string) Flavor {
	for _, flavor := range []Flavor{FlavorTiDB, FlavorMariaDB} {
		if strings.Contains(lowerCaseVersion, string(flavor)) {
			return flavor
		}
	}
	return FlavorMySQL
}
