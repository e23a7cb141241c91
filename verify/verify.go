// Package verify compares every target with its expected rows, while the application keeps writing.
package verify

import (
	"context"
	"errors"
	"time"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Options configures a verification.
type Options struct {
	// Repair retries rejected rows, applies the rows that differ again, and then verifies once more.
	Repair bool
	// MaxSamples limits Result.Samples.
	MaxSamples int
}

// Result is the verification of one target.
type Result struct {
	Target   string    `json:"target"`
	Kind     plan.Kind `json:"kind"`
	RowCount int64     `json:"rows"`
	// DifferenceCount counts the rows that still differ after any repair.
	DifferenceCount int64 `json:"differences"`
	RepairedCount   int64 `json:"repaired"`
	// RejectedCount leaves out the rejected rows that AcknowledgedCount counts.
	RejectedCount     int64 `json:"rejected"`
	AcknowledgedCount int64 `json:"acknowledged"`
	// HeldCount counts the rows of a mirror whose change awaits an approval, and HeldLiveCount the live rows that
	// those would alter.
	HeldCount     int64 `json:"held"`
	HeldLiveCount int64 `json:"held_live_rows"`
	// MissingCount counts the rejected rows that are missing from the target.
	MissingCount int64 `json:"absent"`
	// Samples has the differences with the lowest keys. After a complete repair, it has the repaired ones.
	Samples []target.Difference `json:"samples"`
	// Coverage is set for a shadow table or a live table.
	Coverage []state.Coverage `json:"coverage,omitempty"`
}

// SumResults returns the totals of the counts, and the coverage of all tables.
func SumResults(results []Result) Result {
	var total Result
	for _, result := range results {
		total.RowCount += result.RowCount
		total.DifferenceCount += result.DifferenceCount
		total.RepairedCount += result.RepairedCount
		total.RejectedCount += result.RejectedCount
		total.AcknowledgedCount += result.AcknowledgedCount
		total.HeldCount += result.HeldCount
		total.HeldLiveCount += result.HeldLiveCount
		total.Coverage = append(total.Coverage, result.Coverage...)
	}
	return total
}

// Command is Run, for the service to handle.
var Command = engine.Command[Options, []Result]{Name: "verify", Run: runAsLeader}

// Run verifies the selected pipelines of scope. A target that fails has no result, and stops no other.
func Run(ctx context.Context, scope *plan.Scope, options Options) ([]Result, error) {
	return Command.Execute(ctx, scope, options)
}

func runAsLeader(ctx context.Context, leader *engine.Leader, options Options) (results []Result, err error) {
	err = leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		results, err = checkPipelines(ctx, runner, runner.Graph.ListSelected(), options)
		return engine.Done, err
	})
	return results, err
}

// checkPipelines verifies each target after its dependencies.
func checkPipelines(
	ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline, options Options,
) ([]Result, error) {
	runner.Start()
	targets, failures := runner.ListTargets(pipelines...)
	var results []Result
	for _, t := range targets {
		// A rollback verifies such a target itself.
		if t.Capabilities.IsRollbackOnly {
			continue
		}
		result, err := CheckTarget(ctx, runner, t, options)
		if err == nil {
			results = append(results, result)
			continue
		}
		failures = errors.Join(failures, err)
		if errs.IsFatal(err) || ctx.Err() != nil {
			break
		}
	}
	if failures != nil {
		return results, failures
	}
	for _, pipeline := range pipelines {
		if !pipeline.AwaitsCorrection() {
			continue
		}
		result, err := countUncorrectable(ctx, runner, pipeline)
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

// countUncorrectable counts the rows that an in_place cutover would reject. Before it, the table has no differences.
func countUncorrectable(ctx context.Context, runner *engine.Runner, pipeline *plan.Pipeline) (Result, error) {
	startTime := time.Now()
	counts, err := pipeline.Rule.CountRows(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{
		Target:   pipeline.Table().String(),
		Kind:     plan.KindLiveTable,
		RowCount: counts.Rows,
		Samples:  []target.Difference{},
		Coverage: counts.Coverage,
	}
	err = runner.Store.SaveCoverage(ctx, pipeline.State.ID, startTime, counts.Coverage)
	if err != nil || counts.Rejected == 0 {
		return result, err
	}
	err = runner.Graph.VisitUncorrectable(ctx, pipeline, func(row plan.RejectedRow) error {
		if row.IsAcknowledged {
			result.AcknowledgedCount++
		} else {
			result.RejectedCount++
		}
		return nil
	})
	return result, err
}

// CheckTarget verifies one target of a started runner, and saves the result for onesource status.
func CheckTarget(ctx context.Context, runner *engine.Runner, t *plan.Target, options Options) (Result, error) {
	if err := runner.SyncSchema(ctx, t); err != nil {
		return Result{}, err
	}
	v := &verifier{
		target:      t,
		runner:      runner,
		store:       runner.Store,
		newLimits:   runner.Scope.NewLimits,
		markChanged: runner.Scope.MarkChanged,
	}
	return v.run(ctx, options)
}
