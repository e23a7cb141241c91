package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"onesource/internal/errs"
)

// ErrBlocked is wrapped by the error of a transaction that was rolled back because it needed another one's lock.
var ErrBlocked = errors.New("another transaction holds a lock")

// lockErrors are a lock wait timeout, a deadlock, and a lock that NOWAIT did not get.
var lockErrors = []uint16{1205, 1213, 3572}

const (
	// lockCheckInterval is how often ExecUnlessBlocked asks whether a running statement waits for a lock.
	lockCheckInterval = 5 * time.Millisecond
	// cleanupTimeout bounds a rollback, after which the connection is closed instead.
	cleanupTimeout = 5 * time.Second
	// idleTimeoutSeconds bounds how long a frozen process keeps the application's rows locked.
	idleTimeoutSeconds = 3

	setTimeoutsSQL   = "SET innodb_lock_wait_timeout = ?, lock_wait_timeout = 1, wait_timeout = ?"
	resetTimeoutsSQL = "SET innodb_lock_wait_timeout = DEFAULT, lock_wait_timeout = DEFAULT, wait_timeout = ?"
)

// NoWaitTransaction is a transaction that fails rather than wait for a lock. InnoDB resolves a deadlock by rolling back
// the transaction that has done less, which could be the application's.
type NoWaitTransaction struct {
	Session
	Flavor Flavor
}

// RunWithoutLockWaits commits if work returns nil, and rolls back otherwise. On MariaDB no statement waits for a row
// lock. Other servers have a minimum wait of one second, which ExecUnlessBlocked shortens.
func (db *DB) RunWithoutLockWaits(ctx context.Context, work func(NoWaitTransaction) error) error {
	flavor, err := db.DetectFlavor(ctx)
	if err != nil {
		return err
	}
	conn, err := db.ReserveConn(ctx)
	if err != nil {
		return err
	}
	tx := NoWaitTransaction{Session: conn.Session, Flavor: flavor}
	err = tx.run(ctx, work)
	conn.release(ctx, err)
	if slices.Contains(lockErrors, GetErrorNumber(err)) && !errs.Is[*errs.RowError](err) {
		return fmt.Errorf("%w: %w", ErrBlocked, err)
	}
	return err
}

func (tx NoWaitTransaction) run(ctx context.Context, work func(NoWaitTransaction) error) error {
	waitSeconds := 1
	if tx.Flavor == FlavorMariaDB {
		waitSeconds = 0
	}
	if err := tx.Exec(ctx, setTimeoutsSQL, waitSeconds, idleTimeoutSeconds); err != nil {
		return err
	}
	if err := tx.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Exec(ctx, "COMMIT")
}

// release returns the connection to the pool with its default timeouts and no transaction, or else closes it.
func (c *Conn) release(ctx context.Context, transactionErr error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	var err error
	if transactionErr != nil {
		err = c.Exec(ctx, "ROLLBACK")
	}
	if err == nil {
		err = c.Exec(ctx, resetTimeoutsSQL, waitTimeoutSeconds)
	}
	if err != nil {
		c.Close()
		return
	}
	_ = c.conn.Close()
}

// ExecUnlessBlocked runs a statement. On MySQL, it interrupts one that it sees waiting for a row lock.
func (tx NoWaitTransaction) ExecUnlessBlocked(ctx context.Context, statement string) error {
	if tx.Flavor != FlavorMySQL {
		return tx.Exec(ctx, statement)
	}
	connectionID, err := tx.QueryString(ctx, "SELECT connection_id()")
	if err != nil {
		return err
	}
	done := make(chan struct{})
	wasInterrupted := make(chan bool)
	go func() { wasInterrupted <- tx.db.interruptIfBlocked(ctx, connectionID, done) }()
	err = tx.Exec(ctx, statement)
	close(done)
	// An interruption that came too late would hit the next statement, so the transaction ends either way.
	if <-wasInterrupted {
		return ErrBlocked
	}
	return err
}

// interruptIfBlocked watches a connection until done is closed. If it cannot, the lock wait timeout still applies.
func (db *DB) interruptIfBlocked(ctx context.Context, connectionID string, done <-chan struct{}) (wasInterrupted bool) {
	for interval := lockCheckInterval; ; interval += lockCheckInterval {
		select {
		case <-done:
			return false
		case <-time.After(interval):
		}
		// information_schema.innodb_trx would be stale, as it is not refreshed while it is read this often.
		status, err := db.Session().QueryStrings(ctx, "SHOW ENGINE INNODB STATUS")
		if err != nil {
			return false
		}
		if isWaitingForLock(status[0][2], connectionID) {
			_ = db.Session().Exec(ctx, "KILL QUERY "+connectionID)
			return true
		}
	}
}

var lockWaitPattern = regexp.MustCompile(`\nLOCK WAIT .*\nMySQL thread id (\d+),`)

// isWaitingForLock reads InnoDB's status. The part before its list of transactions describes a past deadlock.
func isWaitingForLock(status, connectionID string) bool {
	_, transactions, _ := strings.Cut(status, "\nLIST OF TRANSACTIONS")
	return slices.ContainsFunc(lockWaitPattern.FindAllStringSubmatch(transactions, -1), func(match []string) bool {
		return match[1] == connectionID
	})
}
