package postgres

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/schema"
)

// ServerIDName is what messages call the connect.Identity.ServerID of a PostgreSQL server.
const ServerIDName = "system identifier"

// These have no comment tag, as they also run on replication connections.
var (
	identifySessionSQL = templates.RenderFragment("identify_session", struct{}{})
	identifyClusterSQL = templates.RenderFragment("identify_cluster", struct{}{})
)

// serverProcess identifies one run of a server in one role, during which its cluster's identity cannot change.
type serverProcess struct {
	startTime    int64
	isInRecovery bool
}

// sessionIdentity is the result of sql/identify_session.sql.
type sessionIdentity struct {
	database   string
	databaseID string
	process    serverProcess
	host       string
	port       int
	version    int64
}

// clusterIdentity is zero, apart from process, if the server does not reveal it.
type clusterIdentity struct {
	process  serverProcess
	systemID string
	timeline int
}

// Pin returns the pin that every new connection must pass.
func (db *DB) Pin() *connect.Pin { return db.shared.pin }

// Identify returns the identity of a pooled connection.
func (db *DB) Identify(ctx context.Context) (connect.Identity, error) {
	var identity connect.Identity
	err := db.WithConn(ctx, func(conn Conn) (err error) {
		identity, err = db.IdentifyConn(ctx, conn)
		return err
	})
	return identity, err
}

// admitConn fails unless the new connection conn has reached the database that the pin expects.
func (db *DB) admitConn(ctx context.Context, conn Conn) error {
	identity, err := db.IdentifyConn(ctx, conn)
	if err != nil {
		return err
	}
	return db.shared.pin.Admit(identity)
}

// IdentifyConn returns the identity of one of db's connections. It also records the server's version, which an upgrade
// may change while this process runs.
func (db *DB) IdentifyConn(ctx context.Context, conn Conn) (connect.Identity, error) {
	session, err := identifySession(ctx, conn)
	if err != nil {
		return connect.Identity{}, err
	}
	db.shared.version.Store(session.version)
	cluster, err := db.identifyCluster(ctx, conn, session.process)
	if err != nil {
		return connect.Identity{}, err
	}

	identity := connect.Identity{
		ServerID:     cluster.systemID,
		ServerIDName: ServerIDName,
		Database:     session.database,
		DatabaseID:   session.databaseID,
		StartTime:    session.process.startTime,
		IsReplica:    session.process.isInRecovery,
		Host:         session.host,
		Port:         session.port,
		URLHost:      db.Config.ParsedURL.Host,
	}
	// A replica follows its primary to a new timeline with no restart.
	if !identity.IsReplica {
		identity.Timeline = cluster.timeline
	}
	return identity, nil
}

func identifySession(ctx context.Context, conn Conn) (sessionIdentity, error) {
	rows, err := conn.ExecScript(ctx, identifySessionSQL)
	if err != nil {
		return sessionIdentity{}, err
	}
	row := rows[0]
	return sessionIdentity{
		database:   string(row[0]),
		databaseID: string(row[1]),
		process:    serverProcess{startTime: parseInteger(row[2]), isInRecovery: string(row[5]) == "t"},
		host:       string(row[3]),
		port:       int(parseInteger(row[4])),
		version:    parseInteger(row[6]),
	}, nil
}

// parseInteger returns zero for NULL.
func parseInteger(text []byte) int64 {
	value, _ := strconv.ParseInt(string(text), 10, 64) // the server prints an integer
	return value
}

// identifyCluster asks each server process only once.
func (db *DB) identifyCluster(ctx context.Context, conn Conn, process serverProcess) (clusterIdentity, error) {
	cached := db.shared.cluster.Load()
	if cached != nil && cached.process == process {
		return *cached, nil
	}

	rows, err := conn.ExecScript(ctx, identifyClusterSQL)
	if GetSQLState(err) != "" {
		rows, err = db.identifySystem(ctx, process)
	}
	if err != nil {
		return clusterIdentity{}, err
	}

	cluster := clusterIdentity{process: process}
	if len(rows) > 0 {
		cluster.systemID = string(rows[0][0])
		cluster.timeline = int(parseInteger(rows[0][1]))
	}
	db.shared.cluster.Store(&cluster)
	return cluster, nil
}

// identifySystem runs IDENTIFY_SYSTEM, for a role or a managed server that cannot run identifyClusterSQL.
// It returns no row if a replication connection is refused or reaches another server, both of which check reports.
func (db *DB) identifySystem(ctx context.Context, process serverProcess) ([]schema.Row, error) {
	conn, err := db.dialUnchecked(ctx, db.Config.ParsedReplicationURL, RequestReplication)
	if errs.Is[*errs.Problem](err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	session, err := identifySession(ctx, conn)
	if err != nil || session.process != process {
		return nil, err
	}
	return conn.ExecScript(ctx, "IDENTIFY_SYSTEM")
}

// RequestReplication makes Dial open a connection that also accepts logical replication commands.
func RequestReplication(connConfig *pgx.ConnConfig) {
	connConfig.RuntimeParams["replication"] = "database"
}
