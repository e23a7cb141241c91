package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"onesource/internal/retry"
)

const (
	firstBlockerLogDelay    = time.Second
	maxBlockerLogInterval   = 30 * time.Second
	transactionLogInterval  = 15 * time.Second
	transactionPollInterval = 100 * time.Millisecond
)

// blockerFilter selects blockers by one parameter, $1.
type blockerFilter struct {
	// sessionCondition applies to pg_stat_activity, and preparedCondition to pg_prepared_xacts.
	sessionCondition  string
	preparedCondition string
}

var (
	// blockersOfBackend takes a process id. The server reports a prepared transaction as pid 0.
	blockersOfBackend = blockerFilter{
		sessionCondition:  "pid = ANY (pg_blocking_pids($1))",
		preparedCondition: "0 = ANY (pg_blocking_pids($1))",
	}
	// ownersOfTransactions takes an array of virtual transaction ids.
	ownersOfTransactions = blockerFilter{
		sessionCondition: "pid IN (SELECT pid FROM pg_locks WHERE virtualtransaction = ANY ($1::text[]))",
		preparedCondition: `transaction::text IN (
			SELECT transactionid::text FROM pg_locks WHERE virtualtransaction = ANY ($1::text[]))`,
	}
)

type conditionFields struct{ Condition string }

// DescribeSessions describes the other sessions that satisfy condition on pg_stat_activity, without their queries.
func (db *DB) DescribeSessions(ctx context.Context, condition string, args ...string) (string, error) {
	return QueryValue(ctx, db, templates.Render("describe_sessions", conditionFields{Condition: condition}), args...)
}

// describeBlockers describes the sessions, and then the prepared transactions, that filter selects.
func (db *DB) describeBlockers(ctx context.Context, filter blockerFilter, arg string) (string, error) {
	sessions, err := db.DescribeSessions(ctx, filter.sessionCondition, arg)
	if err != nil {
		return "", err
	}
	query := templates.Render("describe_prepared_transactions", conditionFields{Condition: filter.preparedCondition})
	transactions, err := QueryValue(ctx, db, query, arg)
	return strings.Trim(sessions+"; "+transactions, "; "), err
}

func (db *DB) logBlocked(ctx context.Context, task, blockers string) {
	slog.WarnContext(ctx, "waiting for other transactions to end", "db", db.Name, "task", task, "blockers", blockers)
}

// LogBlockers logs the sessions that block waiter, at growing intervals, until stop is called.
func (db *DB) LogBlockers(ctx context.Context, waiter Conn, task string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	pid := strconv.FormatUint(uint64(waiter.PID()), 10)
	go func() {
		intervals := retry.NewBackoff(firstBlockerLogDelay, maxBlockerLogInterval)
		for {
			if err := retry.Sleep(ctx, intervals.NextBackOff()); err != nil {
				return
			}
			// The blocked statement itself reports a server failure.
			blockers, _ := db.describeBlockers(ctx, blockersOfBackend, pid)
			if blockers != "" {
				db.logBlocked(ctx, task, blockers)
			}
		}
	}()
	return cancel
}

// WaitForTransactions waits until query no longer returns any of the virtual transaction ids that it returns now.
// It logs their sessions meanwhile, and names them in its error.
func (db *DB) WaitForTransactions(ctx context.Context, task, query string, args ...string) error {
	allIDsQuery := "SELECT array_agg(id) FROM (" + query + ") transactions (id)"
	remainingIDs, err := QueryValue(ctx, db, allIDsQuery, args...)
	if err != nil {
		return err
	}
	if remainingIDs == "" {
		return nil
	}
	remainingIDsQuery := allIDsQuery + " WHERE id = ANY ($" + strconv.Itoa(len(args)+1) + "::text[])"
	var blockers string
	nextLogTime := time.Now().Add(firstBlockerLogDelay)
	err = retry.Poll(ctx, transactionPollInterval, func() (bool, error) {
		var err error
		if time.Now().After(nextLogTime) {
			blockers, err = db.describeBlockers(ctx, ownersOfTransactions, remainingIDs)
			if err != nil {
				return false, err
			}
			db.logBlocked(ctx, task, blockers)
			nextLogTime = time.Now().Add(transactionLogInterval)
		}
		remainingIDs, err = QueryValue(ctx, db, remainingIDsQuery, slices.Concat(args, []string{remainingIDs})...)
		if err != nil {
			return false, err
		}
		return remainingIDs == "", nil
	})
	if err != nil && blockers != "" {
		return fmt.Errorf("%s was still waiting for %s: %w", task, blockers, err)
	}
	return err
}
