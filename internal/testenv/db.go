package testenv

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver for PostgreSQL
	"github.com/stretchr/testify/require"
)

// DB is a database that one test owns, or one connection to it.
type DB struct {
	URL, Name string
	Pool      *sql.DB
	t         TestingT
	session   session
}

// session is a *sql.DB or a *sql.Conn.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func generateName() string { return fmt.Sprintf("t%08x", rand.Uint32()) }

// EditURL returns address after applying edit to it. It panics if address is not a URL.
func EditURL(address string, edit func(*url.URL)) string {
	parsed, err := url.Parse(address)
	if err != nil {
		panic("testenv.EditURL: address is not a valid URL")
	}
	edit(parsed)
	return parsed.String()
}

// OpenDB connects to a database that exists.
func OpenDB(t TestingT, address string) *DB {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	name := strings.TrimPrefix(parsed.Path, "/")
	driver := "pgx"
	dsn := "postgres" + strings.TrimPrefix(address, parsed.Scheme)
	if parsed.Scheme == "mysql" {
		driver = "mysql"
		dsn = formatMySQLDSN(parsed, name)
	}
	pool, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	return &DB{URL: address, Name: name, Pool: pool, t: t, session: pool}
}

func formatMySQLDSN(address *url.URL, database string) string {
	config := mysql.NewConfig()
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Net = "tcp"
	config.Addr = address.Host
	config.DBName = database
	config.MultiStatements = true
	config.InterpolateParams = true
	config.Params = map[string]string{"time_zone": "'+00:00'"}
	return config.FormatDSN()
}

// NewDB creates a database on server with the options of CREATE DATABASE, runs schema in it, and drops it after
// the test.
func NewDB(t TestingT, server, schema string, options ...string) *DB {
	t.Helper()
	name := generateName()
	admin := OpenDB(t, server)
	admin.Exec("CREATE DATABASE " + name + " " + strings.Join(options, " "))
	t.Cleanup(func() { admin.dropDatabase(name) })
	db := OpenDB(t, EditURL(server, func(u *url.URL) { u.Path = "/" + name }))
	if schema != "" {
		db.Exec(schema)
	}
	return db
}

// dropDatabase ignores failure: a server that the test has stopped is removed along with its databases.
func (db *DB) dropDatabase(name string) {
	const terminateSessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1"
	const maxAttempts = 20
	for range maxAttempts {
		if !db.IsMySQL() {
			if err := db.TryExec(terminateSessions, name); err != nil {
				return
			}
		}
		if err := db.TryExec("DROP DATABASE " + name); err == nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// IsMySQL is true for MariaDB and TiDB too.
func (db *DB) IsMySQL() bool { return strings.HasPrefix(db.URL, "mysql") }

// TryExec runs statements, and returns their error.
func (db *DB) TryExec(statements string, args ...any) error {
	_, err := db.session.ExecContext(context.Background(), statements, args...)
	return err
}

// Exec requires statements to succeed.
func (db *DB) Exec(statements string, args ...any) {
	db.t.Helper()
	require.NoError(db.t, db.TryExec(statements, args...), statements[:min(len(statements), 300)])
}

// QueryTable returns a query's values as text, with the string NULL for a NULL.
func (db *DB) QueryTable(query string, args ...any) (table [][]string) {
	db.t.Helper()
	rows, err := db.session.QueryContext(context.Background(), query, args...)
	require.NoError(db.t, err, query)
	defer rows.Close()
	names, _ := rows.Columns()
	values := make([]sql.NullString, len(names))
	destinations := make([]any, len(names))
	for i := range values {
		destinations[i] = &values[i]
	}
	for rows.Next() {
		require.NoError(db.t, rows.Scan(destinations...))
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = value.String
			if !value.Valid {
				row[i] = "NULL"
			}
		}
		table = append(table, row)
	}
	require.NoError(db.t, rows.Err(), query)
	return table
}

// QueryRows returns each row as its values joined by "|".
func (db *DB) QueryRows(query string, args ...any) (rows []string) {
	db.t.Helper()
	for _, row := range db.QueryTable(query, args...) {
		rows = append(rows, strings.Join(row, "|"))
	}
	return rows
}

// QueryValue returns all rows in the format of QueryRows, joined by newlines.
func (db *DB) QueryValue(query string, args ...any) string {
	db.t.Helper()
	return strings.Join(db.QueryRows(query, args...), "\n")
}

// RequireRows requires query to return exactly rows, in the format of QueryRows.
func (db *DB) RequireRows(query string, rows ...string) {
	db.t.Helper()
	require.Equal(db.t, rows, db.QueryRows(query), query)
}

// WaitForRows waits until query returns exactly rows, in the format of QueryRows.
func (db *DB) WaitForRows(query string, rows ...string) {
	db.t.Helper()
	expected := strings.Join(rows, "\n")
	description := query + " returns " + strings.Join(rows, ", ")
	WaitUntil(db.t, description, func() bool { return db.QueryValue(query) == expected })
}

// OpenSession returns a DB that is pinned to one connection, after running statements on it.
func (db *DB) OpenSession(statements string) *DB {
	db.t.Helper()
	conn, err := db.Pool.Conn(context.Background())
	require.NoError(db.t, err)
	pinned := *db
	pinned.session = conn
	// Close blocks while a statement is running, so it must not delay the cleanup.
	db.t.Cleanup(func() { go func() { _ = conn.Close() }() })
	pinned.Exec(statements)
	return &pinned
}

// ExecAsync runs statements in the background, and sends their error, or nil, on the channel.
func (db *DB) ExecAsync(statements string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- db.TryExec(statements) }()
	return done
}

// Reconnect drops the pool's connections, after the server has been restarted.
func (db *DB) Reconnect() {
	db.Pool.SetMaxIdleConns(0)
	db.Pool.SetMaxIdleConns(2)
}
