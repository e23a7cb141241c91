package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/puddle/v2"

	"onesource/internal/retry"
)

const (
	// reservedConnections is how many of a server's connections always stay free for the application.
	reservedConnections = 3
	// minConnections is the fewest with which a command makes progress.
	minConnections = 6
	// capacityTimeout bounds the wait for a connection while only the reserved ones are free.
	capacityTimeout = 30 * time.Second
	// saturatedDialInterval is the least time between connection attempts during that wait.
	saturatedDialInterval = time.Second
	capacityPollInterval  = 20 * time.Millisecond
)

var errNoCapacity = errors.New("the server's last free connections are reserved for the application")

var capacitySQL = renderFixed("capacity")

type capacity struct {
	// FreeCount is how many more connections an ordinary role could open to the database.
	FreeCount int
	// OwnCount is the number of connections of all onesource processes.
	OwnCount int
}

func readCapacity(ctx context.Context, executor Executor) (capacity, error) {
	rows, err := QueryCatalog[capacity](ctx, executor, capacitySQL)
	if err != nil {
		return capacity{}, err
	}
	return rows[0], nil
}

// CheckCapacity fails if too few connections are free.
// The error is transient, so a service that restarts on a busy server retries instead of exiting.
func (db *DB) CheckCapacity(ctx context.Context) error {
	current, err := readCapacity(ctx, db)
	if err != nil {
		return err
	}
	availableCount := current.FreeCount + current.OwnCount
	if availableCount >= minConnections+reservedConnections {
		return nil
	}
	return fmt.Errorf("%s: only %d connections are free; onesource needs %d, and reserves %d for the application\n"+
		"  Raise max_connections or the database's connection limit, or close idle sessions",
		db.Name, availableCount, minConnections, reservedConnections)
}

// EnforceReserve fails if the new connection conn took a reserved one. It closes conn on any error.
func (db *DB) EnforceReserve(ctx context.Context, conn Conn) error {
	current, err := readCapacity(ctx, conn)
	if err != nil {
		conn.Close()
		return err
	}
	if current.FreeCount >= reservedConnections {
		return nil
	}
	db.shared.saturatedAt.Store(time.Now().UnixNano())
	conn.Close()
	return fmt.Errorf("%s: %w; raise max_connections, or lower --workers", db.Name, errNoCapacity)
}

// connectPooled exempts the pool's first connection from the reserve: without it, no error could be recorded.
func (db *DB) connectPooled(ctx context.Context) (Conn, error) {
	conn, err := db.Dial(ctx, db.Config.ParsedURL, nil)
	if err != nil {
		return Conn{}, err
	}
	stat := db.shared.pool.Stat()
	isFirst := stat.TotalResources() == stat.ConstructingResources()
	if isFirst {
		return conn, nil
	}
	return conn, db.EnforceReserve(ctx, conn)
}

// Connect opens a connection outside the pool, which the caller must close.
func (db *DB) Connect(ctx context.Context) (Conn, error) {
	var conn Conn
	err := waitForCapacity(ctx, db.isSaturated, func() error {
		var err error
		conn, err = db.Dial(ctx, db.Config.ParsedURL, nil)
		if err != nil {
			return err
		}
		return db.EnforceReserve(ctx, conn)
	})
	return conn, err
}

func (db *DB) acquire(ctx context.Context) (*puddle.Resource[Conn], error) {
	var resource *puddle.Resource[Conn]
	shouldWait := func() bool { return db.isSaturated() && db.shared.pool.Stat().IdleResources() == 0 }
	err := waitForCapacity(ctx, shouldWait, func() error {
		var err error
		resource, err = db.shared.pool.Acquire(ctx)
		return err
	})
	return resource, err
}

// isSaturated reports whether a connection was closed within the last saturatedDialInterval to keep the reserve.
func (db *DB) isSaturated() bool {
	return time.Since(time.Unix(0, db.shared.saturatedAt.Load())) < saturatedDialInterval
}

// waitForCapacity retries openConn on errNoCapacity until capacityTimeout. It makes no attempt while shouldWait holds.
func waitForCapacity(ctx context.Context, shouldWait func() bool, openConn func() error) error {
	deadline := time.Now().Add(capacityTimeout)
	return retry.Poll(ctx, capacityPollInterval, func() (bool, error) {
		if shouldWait() && time.Now().Before(deadline) {
			return false, nil
		}
		err := openConn()
		if errors.Is(err, errNoCapacity) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
}
