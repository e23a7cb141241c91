package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"onesource/internal/connect"
	"onesource/internal/errs"
)

const (
	highGoPort             = "5866"
	statementCacheCapacity = 64
)

// BuildConnConfig parses address, and reads the database's password_file and ca_file again.
func (db *DB) BuildConnConfig(address *url.URL) (*pgx.ConnConfig, error) {
	connConfig, err := pgx.ParseConfig(db.formatDriverURL(address))
	if err != nil {
		// The driver's message starts with the URL, and does not mask a password in every position.
		const urlEnd = "`: "
		message := err.Error()
		reason := message[strings.LastIndex(message, urlEnd)+len(urlEnd):]
		return nil, errs.NewProblem(db.Name, "Correct the URL.", "the URL is not valid: %s", reason)
	}
	password, err := db.Config.ReadPassword(address)
	if err != nil {
		return nil, errs.NewProblem(db.Name, "Make the file readable.", "password_file: %v", err)
	}
	if password != "" {
		connConfig.Password = password
	}
	if connConfig.ConnectTimeout == 0 {
		connConfig.ConnectTimeout = connect.Timeout
	}
	connConfig.RuntimeParams["application_name"] = connect.GetApplicationName()
	connConfig.RuntimeParams["client_encoding"] = "UTF8"
	connConfig.StatementCacheCapacity = statementCacheCapacity
	return connConfig, nil
}

func (db *DB) formatDriverURL(address *url.URL) string {
	driverURL := *address
	driverURL.Scheme = "postgres"
	if address.Scheme == "highgo" && address.Port() == "" {
		driverURL.Host += ":" + highGoPort
	}
	if db.Config.CAFile != "" {
		query := driverURL.Query()
		query.Set("sslmode", "verify-full")
		query.Set("sslrootcert", db.Config.CAFile)
		// A connection URL does not decode a plus sign as a space.
		driverURL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	return driverURL.String()
}

// Dial opens a connection outside the pool, and applies the session settings. It ignores the connection reserve.
// It refuses a database that the pin does not admit. If adjust is not nil, it may change the configuration first.
func (db *DB) Dial(ctx context.Context, address *url.URL, adjust func(*pgx.ConnConfig)) (Conn, error) {
	conn, err := db.dialUnchecked(ctx, address, adjust)
	if err != nil {
		return Conn{}, err
	}
	if err := db.admitConn(ctx, conn); err != nil {
		conn.Close()
		return Conn{}, err
	}
	return conn, nil
}

func (db *DB) dialUnchecked(ctx context.Context, address *url.URL, adjust func(*pgx.ConnConfig)) (Conn, error) {
	connConfig, err := db.BuildConnConfig(address)
	if err != nil {
		return Conn{}, err
	}
	if adjust != nil {
		adjust(connConfig)
	}
	conn, err := db.authenticate(ctx, connConfig)
	if err != nil {
		return Conn{}, err
	}
	// A replication connection of PostgreSQL 12 takes only one statement in each message.
	statements := []string{sessionSettingsSQL}
	if conn.ServerEncoding() == SQLASCII {
		// Such a server converts nothing, but under UTF8 it would reject bytes that are not valid UTF-8.
		statements = append(statements, "SET client_encoding = "+SQLASCII)
	}
	for _, statement := range statements {
		if _, err := conn.ExecScript(ctx, statement); err != nil {
			conn.Close()
			return Conn{}, err
		}
	}
	return conn, nil
}

// authenticate connects through the AuthGate, so that all connections together send a wrong password only once.
func (db *DB) authenticate(ctx context.Context, connConfig *pgx.ConnConfig) (Conn, error) {
	attempt := newConnectAttempt(connConfig)
	var driverConn *pgx.Conn
	err := db.shared.authGate.Authenticate(ctx, func() error {
		var err error
		driverConn, err = pgx.ConnectConfig(ctx, connConfig)
		if err != nil {
			return db.classifyConnectError(err, attempt.authErr)
		}
		return nil
	})
	if err != nil {
		return Conn{}, err
	}
	session := &sessionState{reader: attempt.reader, catalogQueryCounts: map[string]int{}}
	return Conn{driverConn: driverConn, dbName: db.Name, session: session}, nil
}

// connectAttempt observes one call of pgx.ConnectConfig. After some authentication failures the driver would try the
// next address, or try again without TLS, and each attempt counts towards an account lockout.
type connectAttempt struct {
	// reader belongs to the latest socket.
	reader *authReader
	// authErr is the server's error in response to a credential.
	authErr *pgconn.PgError
}

// newConnectAttempt installs its hooks in connConfig.
func newConnectAttempt(connConfig *pgx.ConnConfig) *connectAttempt {
	attempt := &connectAttempt{}
	connConfig.BuildFrontend = func(reader io.Reader, writer io.Writer) *pgproto3.Frontend {
		attempt.reader = &authReader{
			reader:   reader,
			writer:   writer,
			user:     connConfig.User,
			password: connConfig.Password,
		}
		return pgproto3.NewFrontend(attempt.reader, writer)
	}
	connConfig.OnPgError = func(_ *pgconn.PgConn, serverErr *pgconn.PgError) (keepOpen bool) {
		if attempt.reader.isChallenged && !attempt.reader.isAuthenticated {
			attempt.authErr = serverErr
		}
		return serverErr.SeverityUnlocalized != "FATAL"
	}
	dial := connConfig.DialFunc
	connConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if attempt.authErr != nil {
			return nil, attempt.authErr
		}
		return dial(ctx, network, address)
	}
	return attempt
}

// classifyConnectError converts the error of pgx.ConnectConfig. authErr is nil unless a credential was rejected.
func (db *DB) classifyConnectError(err error, authErr *pgconn.PgError) error {
	serverErr := authErr
	// With sslmode=prefer the first attempt may fail only because of TLS, so the last attempt decides.
	attemptErrs := errs.Flatten(errors.Unwrap(err))
	if authErr == nil && len(attemptErrs) > 0 {
		err = attemptErrs[len(attemptErrs)-1]
		serverErr, _ = errors.AsType[*pgconn.PgError](err)
	}
	// The driver's error is not wrapped: callers must not take its SQLSTATE or its timeout for a statement's.
	unreachable := &errs.UnreachableError{DB: db.Name, Err: errors.New(err.Error())}
	if serverErr == nil {
		return unreachable
	}
	const invalidAuthorization, insufficientResources, operatorIntervention = "28", "53", "57"
	class := getSQLStateClass(serverErr.Code)
	if class == insufficientResources || class == operatorIntervention {
		return unreachable
	}
	if authErr != nil || class == invalidAuthorization {
		return &errs.AuthError{DB: db.Name, Reason: FormatServerError(serverErr)}
	}
	const hint = "Correct the URL, or grant the role the missing privilege."
	return &errs.Problem{DB: db.Name, Message: FormatServerError(serverErr), Hint: hint, Err: serverErr}
}
