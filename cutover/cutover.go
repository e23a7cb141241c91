// Package cutover changes the phase of a job's tables: cutover, rollback and finish. It also has undo and approve.
// phase.go has the transition table. Every command is idempotent, so it can be run again after a failure.
package cutover

import (
	"context"
	"time"

	"onesource/internal/engine"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/verify"
)

// Options configures a cutover or a rollback.
type Options struct {
	// MaxPause bounds each time that the application is blocked.
	MaxPause time.Duration
	// Deadline bounds the wait for locks and old snapshots. It starts once the tables are verified.
	Deadline       time.Duration
	AcceptRejected bool
	// Independent lets the tables swap in several transactions. Otherwise they share one.
	Independent bool
}

// Result is the outcome of a command in one business database.
type Result struct {
	DB     string        `json:"db"`
	Tables []TableResult `json:"tables"`
	// PauseMilliseconds is the longest that the application can have been blocked.
	PauseMilliseconds float64 `json:"pause_ms"`
	// Verified holds the results of the verification that preceded the phase change.
	Verified []verify.Result `json:"verified"`
}

// TableResult describes one table after a command.
type TableResult struct {
	Table string      `json:"table"`
	Phase state.Phase `json:"phase"`
	// InUse names the table that the application must use now.
	InUse string `json:"in_use"`
	// AddedIndexes names the indexes that only the shadow table had.
	AddedIndexes []string `json:"added_indexes,omitempty"`
}

var (
	cutoverCommand  = engine.Command[Options, Result]{Name: string(commandCutover), Run: commandCutover.runSwap}
	rollbackCommand = engine.Command[Options, Result]{Name: string(commandRollback), Run: commandRollback.runSwap}
	finishCommand   = engine.Command[FinishOptions, Result]{Name: string(commandFinish), Run: finishTables}
	undoCommand     = engine.Command[UndoOptions, []UndoResult]{Name: string(commandUndo), Run: undoTables}
)

// Commands holds the commands of this package, for the service to handle.
var Commands = []engine.Handler{cutoverCommand, rollbackCommand, finishCommand, undoCommand, approveCommand}

// preflightOptions tolerates outages, as a staging or search server that is down blocks no cutover.
var preflightOptions = lifecycle.PreflightOptions{Level: lifecycle.CheckCutover, ToleratesOutages: true}

// Run checks and verifies the selected tables, and cuts them over. The result is zero if the checks refuse them.
func Run(ctx context.Context, scope *plan.Scope, options Options) (Result, error) {
	if err := lifecycle.RunPreflight(ctx, scope, preflightOptions); err != nil {
		return Result{}, err
	}
	return cutoverCommand.Execute(ctx, scope, options)
}

// RollBack reverts the cutover of the selected tables, and keeps every write of the application.
func RollBack(ctx context.Context, scope *plan.Scope, options Options) (Result, error) {
	return rollbackCommand.Execute(ctx, scope, options)
}
