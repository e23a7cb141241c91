package pgswap

import (
	"context"
	"fmt"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// RunWithExclusiveLocks runs work in a durable transaction that holds ACCESS EXCLUSIVE on tables. It waits for the
// tables' users with no lock that would block a worker, and repeats work after a lock timeout.
func RunWithExclusiveLocks(
	ctx context.Context, backend *pgstate.Backend, task string, tables []*schema.Table, work func(postgres.Conn) error,
) error {
	request := lockRequest{task: task, conflictingModes: readWriteLockModes}
	var names []string
	for _, table := range tables {
		request.oids = append(request.oids, table.ID)
		names = append(names, table.SQL)
	}
	options := pgstate.TxOptions{Durable: true, SetupSQL: renderMaintenanceLock(names...), SetupTask: task}
	return retryAttempts(ctx, task, newAttemptTimeouts(time.Second, time.Second), func(timeouts attemptTimeouts) error {
		if err := request.waitForHolders(ctx, backend); err != nil {
			return err
		}
		return backend.RunTx(ctx, options, func(conn postgres.Conn) error {
			lock := renderLockTimeout(timeouts.lock) + ";\n" + templates.Render("lock_exclusive", lockFields{names})
			if _, err := conn.ExecScript(ctx, lock); err != nil {
				return err
			}
			return work(conn)
		})
	})
}

// DropMirrorCopy drops a mirror copy, unless isNeeded says that a stored pipeline refers to it.
// It returns false if the copy is locked, or read by the view of a sync trigger.
func DropMirrorCopy(
	ctx context.Context, backend *pgstate.Backend, copyID string, isNeeded func() (bool, error),
) (isDone bool, err error) {
	const dependentObjectsExist = "2BP01"
	// This lock waits for a swap whose COMMIT is still in progress, and which refers to the copy.
	lockPipelines := "LOCK " + backend.QualifyName(state.PipelinesTable) + " IN SHARE MODE"
	options := pgstate.TxOptions{Durable: true, SetupSQL: renderLockTimeout(initialLockTimeout) + "; " + lockPipelines}
	isDone, err = retryWhileBlocked(ctx, func() error {
		return backend.RunTx(ctx, options, func(conn postgres.Conn) error {
			isKept, err := isNeeded()
			if err != nil || isKept {
				return err
			}
			_, err = conn.ExecScript(ctx, "DROP TABLE IF EXISTS "+backend.QualifyName(copyID))
			return err
		})
	})
	if postgres.GetSQLState(err) == dependentObjectsExist {
		return false, nil
	}
	return isDone, err
}

// ExecWithLockTimeout runs DDL with a lock_timeout of 10 ms. It returns false if no attempt got its locks.
func ExecWithLockTimeout(ctx context.Context, backend *pgstate.Backend, statement string) (isDone bool, err error) {
	return retryWhileBlocked(ctx, func() error {
		return backend.ExecDDL(ctx, renderLockTimeout(initialLockTimeout), statement)
	})
}

// retryWhileBlocked repeats attempt after a lock timeout, for about a second. It returns true if one succeeded.
func retryWhileBlocked(ctx context.Context, attempt func() error) (isDone bool, err error) {
	const maxAttempts = 20
	const retryInterval = 50 * time.Millisecond
	for range maxAttempts {
		err := attempt()
		if !postgres.IsBlocked(err) {
			return err == nil, err
		}
		if err := retry.Sleep(ctx, retryInterval); err != nil {
			return false, err
		}
	}
	return false, nil
}

func renderLockTimeout(timeout time.Duration) string {
	return fmt.Sprintf("SET LOCAL lock_timeout = '%dms'", timeout.Milliseconds())
}
