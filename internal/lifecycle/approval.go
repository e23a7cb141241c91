package lifecycle

import (
	"context"
	"log/slog"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// SyncApproval stores the job file's approval, unless the stored limit is stricter. Only a backfill raises or removes
// that, so no other command can pass it with an older file.
func SyncApproval(ctx context.Context, scope *plan.Scope) error {
	configured := scope.Job.Approval
	if configured == nil {
		return nil
	}
	instanceID, err := scope.Store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" {
		return err
	}
	stored, err := scope.Store.ReadApproval(ctx)
	if err != nil {
		return err
	}
	if stored.IsEnabled() && (*configured.MaxRows > stored.MaxRows || configured.GetWindow() < stored.Window) {
		slog.WarnContext(ctx, "the stored approval is stricter than the job file's, and applies until backfill is run",
			"db", scope.Name, "max_rows", stored.MaxRows, "window", stored.Window)
		return nil
	}
	return saveApproval(ctx, scope, stored)
}

// applyApproval makes the stored limit equal the job file's.
func applyApproval(ctx context.Context, scope *plan.Scope) error {
	stored, err := scope.Store.ReadApproval(ctx)
	if err != nil {
		return err
	}
	if scope.Job.Approval != nil {
		return saveApproval(ctx, scope, stored)
	}
	if !stored.IsEnabled() {
		return nil
	}
	slog.WarnContext(ctx, "the job file has no approval, so master changes are no longer limited", "db", scope.Name)
	return scope.Store.SaveApprovalLimit(ctx, 0, 0)
}

func saveApproval(ctx context.Context, scope *plan.Scope, stored state.Approval) error {
	configured := scope.Job.Approval
	if stored.MaxRows == *configured.MaxRows && stored.Window == configured.GetWindow() {
		return nil
	}
	slog.InfoContext(ctx, "limiting master changes",
		"db", scope.Name, "max_rows", *configured.MaxRows, "window", configured.Window)
	return scope.Store.SaveApprovalLimit(ctx, *configured.MaxRows, configured.GetWindow())
}

// DescribeApprovalBypass says how applying the job file would let held values reach a live table, or returns "".
func DescribeApprovalBypass(ctx context.Context, scope *plan.Scope) (string, error) {
	instanceID, err := scope.Store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" {
		return "", err
	}
	stored, err := scope.Store.ReadApproval(ctx)
	if err != nil || !stored.IsEnabled() {
		return "", err
	}
	if scope.Job.Approval == nil {
		return "removing approval from the job", nil
	}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return "", err
	}
	defer graph.Close()
	for _, pipeline := range graph.ListSelected() {
		if pipeline.AwaitsMirrorBackfill() {
			return "loading a new mirror for " + pipeline.String(), nil
		}
	}
	return "", nil
}

// CheckNoHolds returns a Problem that refuses action if a master change is held.
func CheckNoHolds(ctx context.Context, scope *plan.Scope, action string) error {
	counts, err := scope.Store.CountHolds(ctx)
	if err != nil || counts.Total == 0 {
		return err
	}
	const hint = "See them with onesource pending. Approve them, or restore the master's rows."
	return errs.NewProblem(scope.Name, hint, "%s is refused while master changes are held: %d", action, counts.Total)
}

// isNeededForHolds reports a mirror that DDL has replaced in a live pipeline. Its holds must outlive it, as they
// keep a backfill from loading their values into its successor.
func isNeededForHolds(ctx context.Context, graph *plan.Graph, mirrorID string) (bool, error) {
	if !slices.ContainsFunc(graph.Pipelines, (*plan.Pipeline).AwaitsMirrorBackfill) {
		return false, nil
	}
	return graph.Scope.Store.HasHeldRows(ctx, mirrorID)
}
