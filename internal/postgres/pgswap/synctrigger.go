package pgswap

import (
	"context"
	"errors"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

const installTask = "sync trigger installation"

// DrainFunc applies every committed change to the shadow table. On success the table's worker is paused until resume.
type DrainFunc func(ctx context.Context) (resume func(), err error)

// InstallSyncTrigger blocks the live table's writers, drains the queue, and attaches the sync trigger.
// On success the shadow table's worker stays paused, as the trigger now writes that table.
func InstallSyncTrigger(ctx context.Context, pair Pair, budget *PauseBudget, drain DrainFunc) error {
	trigger := newSyncTrigger(pair)
	backend := trigger.backend
	request := lockRequest{task: installTask, oids: []uint32{pair.LiveTable().ID}, conflictingModes: readWriteLockModes}
	// A long reader would block the swap, and also the removal of the trigger if the command then gave up.
	if err := request.waitForHolders(ctx, backend); err != nil {
		return err
	}
	if err := backend.ExecDDL(ctx, trigger.renderObjects()...); err != nil {
		return err
	}
	request.conflictingModes = writeLockModes
	return budget.retryOnLockTimeout(ctx, backend, request, func(timeouts attemptTimeouts) error {
		return trigger.tryAttach(ctx, budget, trigger.newAttempt(newMarker(), timeouts), drain)
	})
}

// newMarker returns a value that no earlier attempt has inserted.
func newMarker() string { return time.Now().Format(time.RFC3339Nano) }

// attachAttempt holds the statements of one attempt, in order. All are rendered before the pause.
type attachAttempt struct {
	setupSQL  string
	lockSQL   string
	markerSQL string
	attachSQL string
	// drainTimeout leaves time for the last two statements before idle_in_transaction_session_timeout.
	drainTimeout time.Duration
}

func (t syncTrigger) newAttempt(marker string, timeouts attemptTimeouts) attachAttempt {
	return attachAttempt{
		setupSQL:     t.renderSetup(marker),
		lockSQL:      renderWriterLock(t.pair.LiveTable().SQL, timeouts),
		markerSQL:    t.renderMarkerInsert(marker),
		attachSQL:    t.renderAttach(),
		drainTimeout: timeouts.getHoldTimeout() * 4 / 5,
	}
}

func (t syncTrigger) tryAttach(ctx context.Context, budget *PauseBudget, attempt attachAttempt, drain DrainFunc) error {
	// Draining before the lock leaves little to drain under it.
	resume, err := drain(ctx)
	if err != nil {
		return err
	}
	resume()
	options := pgstate.TxOptions{Durable: true, SetupSQL: attempt.setupSQL, SetupTask: installTask}
	return t.backend.RunTx(ctx, options, func(conn postgres.Conn) error {
		return budget.measurePause(func() error {
			if _, err := conn.ExecScript(ctx, attempt.lockSQL); err != nil {
				return err
			}
			return t.attachUnderLock(ctx, conn, attempt, drain)
		})
	})
}

// attachUnderLock runs while lockConn blocks the application's writers.
func (t syncTrigger) attachUnderLock(
	ctx context.Context, lockConn postgres.Conn, attempt attachAttempt, drain DrainFunc,
) error {
	drainCtx, cancel := context.WithTimeoutCause(ctx, attempt.drainTimeout, errDrainTimeout)
	defer cancel()
	resume, err := drain(drainCtx)
	if err != nil {
		if errors.Is(context.Cause(drainCtx), errDrainTimeout) {
			return errDrainTimeout
		}
		return err
	}
	err = t.commitAttempt(ctx, lockConn, attempt)
	// After any other error the trigger may have been committed, so the worker must stay paused.
	if isAbortedAttempt(err) {
		resume()
	}
	return err
}

// commitAttempt commits the marker after the drain and before the trigger.
// A snapshot that sees the marker therefore also sees every drained row.
func (t syncTrigger) commitAttempt(ctx context.Context, lockConn postgres.Conn, attempt attachAttempt) error {
	err := t.backend.RunTx(ctx, pgstate.TxOptions{}, func(conn postgres.Conn) error {
		return conn.QueryRows(ctx, attempt.markerSQL, nil, nil)
	})
	if err != nil {
		return err
	}
	_, err = lockConn.ExecScript(ctx, attempt.attachSQL)
	return err
}

// DropSyncTrigger removes a pipeline's sync trigger and its objects, under their present and legacy names.
// It is idempotent. It returns false if the table was too busy; the trigger then remains, but does nothing.
func DropSyncTrigger(ctx context.Context, backend *pgstate.Backend, pipelineID string) (isDropped bool, err error) {
	installed, err := findSyncObjects(ctx, backend, pipelineID)
	if err != nil {
		return false, err
	}
	isDropped = true
	for _, objects := range installed {
		isSetDropped, err := objects.dropAll(ctx, backend)
		if err != nil {
			return false, err
		}
		isDropped = isDropped && isSetDropped
	}
	return isDropped, nil
}

// findSyncObjects looks only for the functions, as each is created and dropped together with its tables.
func findSyncObjects(ctx context.Context, backend *pgstate.Backend, pipelineID string) ([]syncObjects, error) {
	candidates := []syncObjects{newSyncObjects(backend, pipelineID), newLegacySyncObjects(backend, pipelineID)}
	args := postgres.Args{candidates[0].Function, candidates[1].Function}
	var installed []syncObjects
	err := backend.DB.QueryRows(ctx, "SELECT to_regproc($1), to_regproc($2)", args, func(row schema.Row) error {
		for i, function := range row {
			if function != nil {
				installed = append(installed, candidates[i])
			}
		}
		return nil
	})
	return installed, err
}

// dropAll first disables the function and drops the view, which needs no lock on the table.
// What remains if the last step times out blocks none of the user's DDL.
func (o syncObjects) dropAll(ctx context.Context, backend *pgstate.Backend) (isDropped bool, err error) {
	if err := backend.ExecDDL(ctx, o.renderDisable(backend)...); err != nil {
		return false, err
	}
	isViewDropped, err := ExecWithLockTimeout(ctx, backend, o.renderDropView())
	if !isViewDropped {
		return false, err
	}
	return ExecWithLockTimeout(ctx, backend, o.renderDrop())
}
