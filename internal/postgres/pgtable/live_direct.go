package pgtable

import (
	"context"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
	"onesource/internal/state"
)

type directSetupFields struct {
	Table         *schema.Table
	TimeoutMillis int64
	HasIdentity   string
}

type directFields struct {
	liveFields
	// StaleKey holds the key columns under their names in the query stale, and HasSameKey joins that to the table.
	StaleKey   []schema.Column
	HasSameKey string
	// OriginMarker is a placeholder, which keeps the marker out of the statement's text.
	OriginMarker string
}

// correctDirectly corrects the rows with keys and records their history in one statement, unless an update would run
// a trigger or a rule. If isComplete is false, some rows may still be stale or have a problem.
func (t *LiveTarget) correctDirectly(
	ctx context.Context, keys []schema.Key, defaultReason state.Reason,
) (correctedCount int, isComplete bool, err error) {
	var args postgres.Args
	statement := t.buildDirectCorrection(&args, keys, defaultReason)
	setup := t.buildDirectSetup()
	var writtenCount, staleCount int64
	err = t.backend.WithConn(ctx, func(conn postgres.Conn) error {
		checks, err := t.backend.BeginTx(ctx, conn, pgstate.TxOptions{SetupSQL: setup})
		if err != nil {
			return err
		}
		hasTriggers := isTrue(checks[0][0])
		if hasTriggers {
			return nil
		}
		hasIdentity := isTrue(checks[0][1])
		if !hasIdentity {
			return errs.ErrReplan
		}
		// COMMIT goes in the same message, so a stall of this process holds no row lock.
		counts, err := conn.ExecBatch(ctx,
			postgres.Statement{SQL: statement, Args: args, KeepPrepared: true},
			postgres.Statement{SQL: "COMMIT"})
		if err != nil {
			return err
		}
		if err := parseIntegers(counts[0], &writtenCount, &staleCount); err != nil {
			return err
		}
		isComplete = writtenCount == staleCount
		return nil
	})
	if postgres.IsBlocked(err) || errs.Is[*errs.RowError](err) {
		return 0, false, nil
	}
	return int(writtenCount), isComplete, err
}

func (t *LiveTarget) buildDirectSetup() string {
	return templates.Render("live_correct_setup", directSetupFields{
		Table:         t.Table,
		TimeoutMillis: writeTimeout.Milliseconds(),
		HasIdentity:   buildIdentityCheck(t.Table, t.Identity),
	})
}

func (t *LiveTarget) buildDirectCorrection(args *postgres.Args, keys []schema.Key, defaultReason state.Reason) string {
	staleKey := aliasKeyColumns(t.Table.Key)
	return templates.Render("live_correct", directFields{
		liveFields:   t.buildLiveFields(args, keys, defaultReason),
		StaleKey:     staleKey,
		HasSameKey:   postgres.BuildEquality("b.", t.Table.Key, "s.", staleKey),
		OriginMarker: args.Add(t.OriginMarker, "text"),
	})
}
