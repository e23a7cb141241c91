package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"onesource/internal/connect"
	"onesource/internal/retry"
)

// What messages call the connect.Identity.ServerID of each flavor.
const (
	MySQLServerIDName   = "server_uuid"
	MariaDBServerIDName = "server_id"
)

// Pin returns the pin that every connection must pass.
func (db *DB) Pin() *connect.Pin { return db.pin }

// Identify returns the identity of a pooled connection, which the driver has found to be open.
func (db *DB) Identify(ctx context.Context) (connect.Identity, error) {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return connect.Identity{}, db.classifyError(err)
	}
	defer conn.Close()

	var identity connect.Identity
	err = conn.Raw(func(driverConn any) error {
		identity = driverConn.(*pinnedConn).identity
		return nil
	})
	return identity, db.classifyError(err)
}

// CheckReplicationServer opens and closes a connection of the replication account. It stands in for the binlog
// connection that follows, which runs no query, and so cannot pass the pin itself.
func (db *DB) CheckReplicationServer(ctx context.Context) error {
	conn, err := connector{db: db, address: db.config.ParsedReplicationURL}.Connect(ctx)
	if err != nil {
		return db.classifyError(err)
	}
	return db.classifyError(conn.Close())
}

// driverConn is every interface of the driver's connection that database/sql uses.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

// pinnedConn is a connection that the pool discards once the pin no longer admits it.
type pinnedConn struct {
	driverConn
	pin      *connect.Pin
	identity connect.Identity
}

func (c *pinnedConn) ResetSession(ctx context.Context) error {
	if err := c.pin.Check(c.identity); err != nil {
		return driver.ErrBadConn
	}
	return c.driverConn.ResetSession(ctx)
}

// pinConn fails unless the new connection conn has reached the database that the pin expects. It then closes conn.
func (db *DB) pinConn(ctx context.Context, conn driverConn) (driver.Conn, error) {
	identity, err := db.identifyConn(ctx, conn)
	if err == nil {
		err = db.pin.Admit(identity)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &pinnedConn{driverConn: conn, pin: db.pin, identity: identity}, nil
}

func (db *DB) identifyConn(ctx context.Context, conn driverConn) (connect.Identity, error) {
	identity := connect.Identity{Database: db.GetDefaultSchema(), URLHost: db.config.ParsedURL.Host}
	row, err := queryRow(ctx, conn, "SELECT lower(version()), unix_timestamp()")
	if err != nil {
		return connect.Identity{}, err
	}
	flavor := parseFlavor(row[0])
	// TiDB's nodes are interchangeable, and report no id of their cluster to an ordinary user.
	if flavor == FlavorTiDB {
		return identity, nil
	}
	startTime, err := readStartTime(ctx, conn, row[1])
	if err != nil {
		return connect.Identity{}, err
	}

	fields := struct{ IsMariaDB bool }{IsMariaDB: flavor == FlavorMariaDB}
	row, err = queryRow(ctx, conn, templates.Render("identify_server", fields))
	if err != nil {
		return connect.Identity{}, err
	}
	identity.ServerID = row[0]
	identity.ServerIDName = MySQLServerIDName
	if flavor == FlavorMariaDB {
		identity.ServerIDName = MariaDBServerIDName
	}
	identity.SourceIDs = parseSourceIDs(flavor, row[1], identity.ServerID)
	identity.StartTime = startTime.UnixMicro()
	identity.Host = row[2]
	identity.Port, err = strconv.Atoi(row[3])
	return identity, err
}

// readStartTime returns when the server process started, by its own clock. nowText is a recent unix_timestamp().
// Uptime is measured from the statement's timestamp, so the difference is exact if both fall in one second.
func readStartTime(ctx context.Context, conn driverConn, nowText string) (time.Time, error) {
	const uptimeSQL = "SHOW GLOBAL STATUS WHERE variable_name = 'Uptime' AND unix_timestamp() = "
	var startTime time.Time
	err := retry.Poll(ctx, time.Millisecond, func() (bool, error) {
		now, err := strconv.ParseInt(nowText, 10, 64)
		if err != nil {
			return false, err
		}
		row, err := queryRow(ctx, conn, uptimeSQL+strconv.FormatInt(now, 10))
		if err == nil {
			uptime, err := strconv.ParseInt(row[1], 10, 64)
			startTime = time.Unix(now-uptime, 0)
			return true, err
		}
		if !errors.Is(err, io.EOF) {
			return false, err
		}

		row, err = queryRow(ctx, conn, "SELECT unix_timestamp()")
		if err != nil {
			return false, err
		}
		nowText = row[0]
		return false, nil
	})
	return startTime, err
}

// parseSourceIDs returns the sorted ids of the servers in a list of GTIDs, other than ownID.
// An element is uuid:intervals on MySQL, and domain-server-sequence on MariaDB.
func parseSourceIDs(flavor Flavor, gtids, ownID string) []string {
	var ids []string
	for gtid := range strings.SplitSeq(gtids, ",") {
		id, _, _ := strings.Cut(strings.TrimSpace(gtid), ":")
		if flavor == FlavorMariaDB {
			_, serverAndSequence, _ := strings.Cut(id, "-")
			id, _, _ = strings.Cut(serverAndSequence, "-")
		}
		if id != "" && id != ownID {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// queryRow returns the first row as text, with the empty string for NULL. It fails with io.EOF if there is none.
func queryRow(ctx context.Context, conn driverConn, query string) ([]string, error) {
	rows, err := conn.QueryContext(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	values := make([]driver.Value, len(rows.Columns()))
	if err := rows.Next(values); err != nil {
		return nil, err
	}
	row := make([]string, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case nil:
		case []byte:
			row[i] = string(value)
		default:
			row[i] = fmt.Sprint(value)
		}
	}
	return row, nil
}
