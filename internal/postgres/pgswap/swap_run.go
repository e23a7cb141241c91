package pgswap

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// ErrStale means that nothing was swapped, and that the procedure must start again with InstallSyncTrigger.
var ErrStale = errors.New("the swap script is stale")

const (
	swapTask = "table swap"
	// staleSQLState is the SQLSTATE with which the script aborts itself.
	staleSQLState = "OS001"
)

// Run swaps every pair in one transaction, which saveState writes to first. It retries on lock timeouts.
// After a connection error the transaction may have committed, so the caller must read the saved state.
func (s *Script) Run(ctx context.Context, budget *PauseBudget, saveState func(state.Querier) error) error {
	request := lockRequest{task: swapTask, oids: listOIDs(s.relations), conflictingModes: readWriteLockModes}
	err := budget.retryOnLockTimeout(ctx, s.backend, request, func(timeouts attemptTimeouts) error {
		// The application may take its locks in any order, so each attempt tries another.
		lockOrder := slices.Clone(s.relations)
		rand.Shuffle(len(lockOrder), func(i, k int) { lockOrder[i], lockOrder[k] = lockOrder[k], lockOrder[i] })
		attempt := s.newAttempt(lockOrder, timeouts)
		return attempt.run(ctx, s.backend, budget, func(conn postgres.Conn) error { return saveState(conn) })
	})
	if postgres.GetSQLState(err) == staleSQLState {
		// Wrapping err would keep its class, and callers would then treat it as a rejected row.
		return fmt.Errorf("%w: %s", ErrStale, err.Error())
	}
	return err
}

// lockedAttempt holds the statements of one attempt, in order. All are rendered before the transaction begins.
type lockedAttempt struct {
	task       string
	setupSQL   string
	prepareSQL string
	// lockedSQL includes the COMMIT, so that a frozen client cannot keep the locks.
	lockedSQL string
}

// run calls beforePause in the attempt's transaction, before the application is blocked.
func (a lockedAttempt) run(
	ctx context.Context, backend *pgstate.Backend, budget *PauseBudget, beforePause func(postgres.Conn) error,
) error {
	options := pgstate.TxOptions{Durable: true, SetupSQL: a.setupSQL, SetupTask: a.task}
	return backend.RunTx(ctx, options, func(conn postgres.Conn) error {
		if err := beforePause(conn); err != nil {
			return err
		}
		if _, err := conn.ExecScript(ctx, a.prepareSQL); err != nil {
			return err
		}
		return budget.measurePause(func() error {
			_, err := conn.ExecScript(ctx, a.lockedSQL)
			return err
		})
	})
}

type swapFields struct {
	Views            []string
	Tables           []string
	StatusTables     []string
	FingerprintQuery string
	Fingerprint      string
	StaleSQLState    string
	Sections         []section
}

func (s *Script) newAttempt(lockOrder []relation, timeouts attemptTimeouts) lockedAttempt {
	var shadowTables, statusTables []string
	for _, pair := range s.pairs {
		shadowTables = append(shadowTables, pair.ShadowTarget.QuoteName())
		statusTables = append(statusTables, newSyncObjects(s.backend, pair.TargetID).StatusTable)
	}
	fingerprintQuery := s.renderFingerprintQuery()
	prepareSQL := templates.Render("swap_prepare", struct{ FingerprintQuery, Timeouts string }{
		FingerprintQuery: fingerprintQuery,
		Timeouts:         timeouts.renderSettings(),
	})
	views := slices.DeleteFunc(slices.Clone(lockOrder), relation.isTable)
	swapSQL := renderDoBlock("swap", swapFields{
		Views:            xslices.Map(views, relation.renderViewLock),
		Tables:           slices.Concat(listTableNames(lockOrder), shadowTables),
		StatusTables:     statusTables,
		FingerprintQuery: fingerprintQuery,
		Fingerprint:      postgres.QuoteLiteral(s.fingerprint),
		StaleSQLState:    staleSQLState,
		Sections:         groupSteps(s.steps),
	})
	return lockedAttempt{
		task:       swapTask,
		setupSQL:   renderMaintenanceLock(slices.Concat(shadowTables, listTableNames(s.relations))...),
		prepareSQL: prepareSQL,
		lockedSQL:  swapSQL + ";\nCOMMIT",
	}
}

// listTableNames skips the views.
func listTableNames(relations []relation) []string {
	var names []string
	for _, relation := range relations {
		if relation.isTable() {
			names = append(names, relation.Name)
		}
	}
	return names
}

// RunPostSwapStatement runs one of Script.PostSwapStatements. It succeeds if the table or constraint no longer exists.
func RunPostSwapStatement(ctx context.Context, backend *pgstate.Backend, statement string) error {
	const undefinedTable = "42P01"
	const undefinedObject = "42704"
	err := backend.ExecDDL(ctx, statement)
	sqlState := postgres.GetSQLState(err)
	if sqlState == undefinedTable || sqlState == undefinedObject {
		return nil
	}
	if errs.Is[*errs.RowError](err) && isRefreshStatement(statement) {
		return errs.NewProblem(backend.DB.Name, "Fix the rows that it reads, and run the command again.",
			"cannot refresh a materialized view after the swap: %v", err)
	}
	if errs.Is[*errs.RowError](err) {
		return errs.NewProblem(backend.DB.Name, "Fix the rows that violate the constraint, and run the command again.",
			"%s: %v", statement, err)
	}
	return err
}
