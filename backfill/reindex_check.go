package backfill

import (
	"context"
	"errors"
	"fmt"

	"onesource/internal/document"
	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// ErrRebuildRefused means that a rebuilt index lacks documents of the live index, which therefore stays in use.
var ErrRebuildRefused = errors.New("the rebuilt index was refused")

// checkSuccessor catches the successor up, and returns ErrRebuildRefused if it must not replace the live index.
func (g *indexGroup) checkSuccessor(ctx context.Context, runner *engine.Runner, options Options) error {
	// Another writer may have started since the rebuild began.
	isExclusive, err := document.OwnsAllDocuments(ctx, g.listWriters())
	if err != nil {
		return err
	}
	if !isExclusive {
		const hint = "Remove them and run onesource backfill, or run onesource backfill --rebuild to rebuild in place."
		return g.newRefusal(hint, "it has gained documents from another writer")
	}
	if g.pipelines[0].State.RebuildRefused {
		if err := runner.RetryRejectedRows(ctx, g.listSuccessors()...); err != nil {
			return err
		}
	}
	if err := runner.Converge(ctx, g.listSuccessors()); err != nil {
		return err
	}
	return g.checkRejectedRows(ctx, runner, options)
}

func (g *indexGroup) checkRejectedRows(ctx context.Context, runner *engine.Runner, options Options) error {
	const hint = "See the causes with onesource rejected. Correct them and run onesource backfill --rebuild, " +
		"add --accept-rejected to move the alias anyway, or undo the edit and run onesource backfill."
	successorCount, err := countRejectedRows(ctx, runner.Store, g.listSuccessors())
	if successorCount == 0 || err != nil {
		return err
	}
	if err := g.catchUpLiveTargets(ctx, runner); err != nil {
		return err
	}
	liveCount, err := countRejectedRows(ctx, runner.Store, g.listLiveTargets())
	if err != nil {
		return err
	}
	if successorCount > liveCount && !options.AcceptRejected {
		const format = "the rebuilt index rejected %d rows, and the live one %d"
		return g.newRefusal(hint, fmt.Sprintf(format, successorCount, liveCount))
	}
	lostCount, err := g.inheritEarlierVersions(ctx, runner)
	if err != nil {
		return err
	}
	if lostCount > 0 && !options.AcceptRejected {
		const format = "it holds documents of %d rows that the rebuilt index rejected"
		return g.newRefusal(hint, fmt.Sprintf(format, lostCount))
	}
	return nil
}

// catchUpLiveTargets makes a row that both indexes reject count for the live one too.
// It returns only a fatal error, because the live index may be unable to catch up.
func (g *indexGroup) catchUpLiveTargets(ctx context.Context, runner *engine.Runner) error {
	for _, pipeline := range g.pipelines {
		live := getLiveTarget(pipeline)
		if !live.State.IsBackfilled || followsNewDefinition(pipeline) || pipeline.State.RebuildRefused {
			continue
		}
		if err := runner.CatchUp(ctx, []*plan.Target{live}); errs.IsFatal(err) {
			return err
		}
	}
	return nil
}

// inheritEarlierVersions copies the live documents of the successor's rejected rows to the successor.
// It returns the number of rows for which that failed.
func (g *indexGroup) inheritEarlierVersions(ctx context.Context, runner *engine.Runner) (lostCount int, err error) {
	resume, err := runner.Pause(ctx, g.listSuccessors()...)
	if err != nil {
		return 0, err
	}
	defer resume()
	writers := g.listWriters()
	for _, writer := range writers {
		count, err := writer.InheritEarlierVersions(ctx)
		if err != nil {
			return 0, err
		}
		lostCount += count
	}
	return lostCount, writers[0].Refresh(ctx)
}

func countRejectedRows(ctx context.Context, store *state.Store, targets []*plan.Target) (int64, error) {
	var total int64
	for _, t := range targets {
		counts, err := store.CountRejectedRows(ctx, t.ID)
		if err != nil {
			return 0, err
		}
		total += counts.Total
	}
	return total, nil
}

func (g *indexGroup) newRefusal(hint, reason string) error {
	message := fmt.Sprintf("index %s stays in use: %s", g.index.Table, reason)
	return &errs.Problem{DB: g.index.DB, Message: message, Hint: hint, Err: ErrRebuildRefused}
}
