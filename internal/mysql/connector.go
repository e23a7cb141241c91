package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"onesource/internal/connect"
	"onesource/internal/errs"
)

// waitTimeoutSeconds is each session's wait_timeout. When the server ends an idle session, it releases the locks of a
// frozen process.
const waitTimeoutSeconds = 15

// maxIdleTime makes the pool close an idle connection well before the server does.
const maxIdleTime = waitTimeoutSeconds * time.Second / 3

// sessionStatements run on each new connection, so that no server default changes a result.
var sessionStatements = []string{
	templates.Render("set_session", sessionFields{WaitTimeoutSeconds: waitTimeoutSeconds}),
	"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
}

var tlsModes = []string{"true", "false", "preferred", "skip-verify"}

// buildDriverConfig reads password_file and ca_file on each call, so a rotated secret needs no restart.
func (db *DB) buildDriverConfig(address *url.URL) (*mysqldriver.Config, error) {
	options := address.Query()
	tlsMode := cmp.Or(options.Get("tls"), "preferred")
	options.Del("tls")
	if len(options) > 0 || !slices.Contains(tlsModes, tlsMode) {
		return nil, errs.NewProblem(db.Name, "Correct the URL.",
			"a MySQL URL takes one option: tls, as true, skip-verify, preferred or false")
	}
	databaseName := strings.TrimPrefix(address.Path, "/")
	if databaseName == "" {
		return nil, errs.NewProblem(db.Name, "Add it, as in mysql://user@host:3306/database.",
			"the URL names no database")
	}
	password, err := db.config.ReadPassword(address)
	if err != nil {
		return nil, errs.NewProblem(db.Name, "Make the file readable.", "password_file: %v", err)
	}
	tlsConfig, err := connect.LoadTLSConfig(db.config)
	if err != nil {
		return nil, err
	}

	driverConfig := mysqldriver.NewConfig()
	driverConfig.Net = "tcp"
	driverConfig.Addr = net.JoinHostPort(address.Hostname(), getPort(address))
	driverConfig.User = address.User.Username()
	driverConfig.Passwd = password
	driverConfig.DBName = databaseName
	driverConfig.TLSConfig = tlsMode
	driverConfig.TLS = tlsConfig
	driverConfig.Timeout = connect.Timeout
	driverConfig.InterpolateParams = true
	driverConfig.Logger = &mysqldriver.NopLogger{}
	return driverConfig, nil
}

func getPort(address *url.URL) string {
	if address.Scheme == "tidb" {
		return cmp.Or(address.Port(), "4000")
	}
	return cmp.Or(address.Port(), "3306")
}

// connector is a driver.Connector that never repeats a failed authentication, which could lock the account.
type connector struct {
	db      *DB
	address *url.URL
	// pool admits each connection. It is nil for the session of the replication account.
	pool *pool
}

func (connector) Driver() driver.Driver {
	return mysqldriver.MySQLDriver{}
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	driverConfig, err := c.db.buildDriverConfig(c.address)
	if err != nil {
		return nil, err
	}
	driverConnector, err := mysqldriver.NewConnector(driverConfig)
	if err != nil {
		return nil, err
	}
	var conn driver.Conn
	err = c.db.Authenticate(ctx, func() (err error) {
		conn, err = c.openConnection(ctx, driverConnector)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, statement := range sessionStatements {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return c.db.pinConn(ctx, conn.(driverConn))
}

func (c connector) openConnection(ctx context.Context, driverConnector driver.Connector) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connect.Timeout)
	defer cancel()
	conn, err := c.pool.admitConnection(ctx, driverConnector)
	if err != nil && !errs.Is[*shortageError](err) {
		return nil, c.db.ClassifyConnectError(GetErrorNumber(err), err)
	}
	return conn, err
}

// Authenticate calls logIn, unless the server has rejected this database's credentials before. Calls are serialized.
func (db *DB) Authenticate(ctx context.Context, logIn func() error) error {
	return db.authGate.Authenticate(ctx, logIn)
}

// BuildReplicationConfig returns the address, credentials and TLS settings of the replication account.
func (db *DB) BuildReplicationConfig() (*mysqldriver.Config, error) {
	return db.buildDriverConfig(db.config.ParsedReplicationURL)
}

// OpenReplicationSession returns a session of the replication account, outside the pool.
func (db *DB) OpenReplicationSession() (session Session, closeSession func()) {
	connections := sql.OpenDB(connector{db: db, address: db.config.ParsedReplicationURL})
	return Session{db: db, executor: connections}, func() { _ = connections.Close() }
}
