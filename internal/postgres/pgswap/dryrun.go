package pgswap

import (
	"context"
	"fmt"
	"strings"

	"onesource/internal/postgres/pgstate"
)

// Statement is one step of a dry run.
type Statement struct {
	Comment string `json:"comment"`
	// SQL has no final semicolon, and may hold several statements. It is empty for a step that has no fixed SQL.
	SQL string `json:"sql"`
}

// DescribeAnalyze returns the statement of AnalyzeShadowTable.
func DescribeAnalyze(pair Pair) Statement {
	return Statement{Comment: "Collect planner statistics for the table that becomes live.", SQL: renderAnalyze(pair)}
}

// Describe returns the statements of Create's first attempt, and of Load. It changes nothing.
func (s *Successors) Describe(ctx context.Context, budget *PauseBudget) ([]Statement, error) {
	if s.IsEmpty() {
		return nil, nil
	}
	timeouts, err := budget.readInitialTimeouts(ctx, s.backend)
	if err != nil {
		return nil, err
	}
	attempt := s.newAttempt(timeouts)
	statements := []Statement{{
		Comment: "Wait for the open transactions on the tables and their materialized views.",
		SQL:     "BEGIN;\n" + attempt.setupSQL + ";\n" + attempt.prepareSQL,
	}, {
		Comment: fmt.Sprintf("A pause of at most %v: create empty successors of the materialized views,\n"+
			"and of the routines that use a row type.", timeouts.total),
		SQL: attempt.lockedSQL,
	}}
	for _, step := range s.buildLoadSteps() {
		statements = append(statements, Statement{
			Comment: fmt.Sprintf("Build the successor of %s. The application is not blocked.", step.object),
			SQL:     "BEGIN;\n" + step.sql + ";\nCOMMIT",
		})
	}
	return statements, nil
}

// DescribeSyncTrigger returns the statements of InstallSyncTrigger's first attempt. It changes nothing.
func DescribeSyncTrigger(ctx context.Context, pair Pair, budget *PauseBudget) ([]Statement, error) {
	trigger := newSyncTrigger(pair)
	timeouts, err := budget.readInitialTimeouts(ctx, trigger.backend)
	if err != nil {
		return nil, err
	}
	return trigger.describeInstallation(newMarker(), timeouts), nil
}

func (t syncTrigger) describeInstallation(marker string, timeouts attemptTimeouts) []Statement {
	attempt := t.newAttempt(marker, timeouts)
	liveTable := t.pair.LiveTable().SQL
	return []Statement{{
		Comment: fmt.Sprintf("Wait for the open transactions on %s, then create the objects of its sync trigger.\n"+
			"The view selects the rows that %s must hold.", liveTable, t.pair.ShadowTarget.QuoteName()),
		SQL: strings.Join(t.renderObjects(), ";\n"),
	}, {
		Comment: "Define the sync trigger's function, and block autovacuum and DDL. The application is not blocked.",
		SQL:     "BEGIN;\n" + attempt.setupSQL,
	}, {
		Comment: fmt.Sprintf("First pause, of at most %v: block the writers of %s, and drain the queue.\n"+
			"An attempt that times out is rolled back and repeated with a higher lock_timeout.",
			timeouts.total, liveTable),
		SQL: attempt.lockSQL,
	}, {
		Comment: "On a second connection, commit a row that identifies this attempt by its time.",
		SQL:     attempt.markerSQL,
	}, {
		Comment: "Attach the sync trigger. The commit ends the pause.",
		SQL:     attempt.attachSQL,
	}}
}

// DescribeSnapshotWait returns the statements of WaitForOldSnapshots that write.
func DescribeSnapshotWait(backend *pgstate.Backend) []Statement {
	table := newHorizonTable(backend)
	return []Statement{{
		Comment: "Wait for the snapshots that predate the sync triggers, with no lock. First create a marker row.",
		SQL:     table.renderStatement("horizon_create"),
	}, {
		Comment: "Delete the row, then wait for the transactions whose snapshot still sees it.",
		SQL:     table.renderStatement("horizon_delete"),
	}, {
		Comment: "Vacuum the row. This is repeated while a physical replica's feedback keeps it.",
		SQL:     table.renderStatement("horizon_vacuum"),
	}, {
		Comment: "No older snapshot remains.",
		SQL:     table.renderStatement("horizon_drop"),
	}}
}

// DescribeSwap returns the statements of Run's first attempt, with the locks in catalog order. It changes nothing.
func (s *Script) DescribeSwap(ctx context.Context, budget *PauseBudget) ([]Statement, error) {
	timeouts, err := budget.readInitialTimeouts(ctx, s.backend)
	if err != nil {
		return nil, err
	}
	return s.describeAttempt(timeouts), nil
}

func (s *Script) describeAttempt(timeouts attemptTimeouts) []Statement {
	attempt := s.newAttempt(s.relations, timeouts)
	var outcomes []string
	for _, pair := range s.pairs {
		outcomes = append(outcomes, pair.describeOutcome())
	}
	return []Statement{{
		Comment: "Wait for the open transactions on the tables and their views, then block autovacuum and DDL.\n" +
			"This transaction also saves the new phase in the job's state.",
		SQL: "BEGIN;\n" + attempt.setupSQL,
	}, {
		Comment: "Warm the catalog caches, and set the timeouts.",
		SQL:     attempt.prepareSQL,
	}, {
		Comment: fmt.Sprintf("Second pause, of at most %v. Each attempt takes the locks in a random order.\n%s",
			timeouts.total, strings.Join(outcomes, "\n")),
		SQL: attempt.lockedSQL,
	}}
}

func (p Pair) describeOutcome() string {
	retiredName, successorName := p.GetFinalNames()
	if p.IsRedirect {
		return fmt.Sprintf("Both %s and %s keep their names. The dependent objects move to %[2]s, "+
			"and %[1]s rejects writes: repoint the application.", retiredName, successorName)
	}
	return fmt.Sprintf("%s becomes %s, and %s becomes %[1]s.", successorName, retiredName, p.ShadowTarget.Name)
}

// DescribePostSwapStatements comments each of Script.PostSwapStatements.
func DescribePostSwapStatements(postSwapStatements []string) []Statement {
	var statements []Statement
	for _, sql := range postSwapStatements {
		comment := "After the swap, in a transaction of its own that blocks no read or write."
		if isRefreshStatement(sql) {
			comment = "After the swap, refresh a marked materialized view. Unless CONCURRENTLY, its readers wait."
		}
		statements = append(statements, Statement{Comment: comment, SQL: strings.TrimSpace(sql)})
	}
	return statements
}
