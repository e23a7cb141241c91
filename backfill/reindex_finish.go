package backfill

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/engine"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// searchGracePeriod lets searches that began before the aliases moved finish on the former index.
const searchGracePeriod = 2 * time.Second

// rebuildOutcome summarizes the rebuilds of one scope.
type rebuildOutcome struct {
	// hasReplacedIndex means that the graph is out of date, and that some of its workers are paused permanently.
	hasReplacedIndex bool
	// refusals joins errors that wrap ErrRebuildRefused.
	refusals error
}

// finishRebuilds moves the aliases to each successor that has caught up. It is idempotent.
// A refused successor remains, and is kept current beside the live index.
func finishRebuilds(ctx context.Context, runner *engine.Runner, options Options) (rebuildOutcome, error) {
	var outcome rebuildOutcome
	for _, group := range groupByIndex(runner.Graph) {
		successorName := group.pipelines[0].State.RebuildIndex
		isUnselectedWriter := func(p *plan.Pipeline) bool {
			return p.State.RebuildIndex == successorName && !runner.Graph.IsSelected(p)
		}
		if successorName == "" || slices.ContainsFunc(runner.Graph.Pipelines, isUnselectedWriter) {
			continue
		}
		err := group.finishRebuild(ctx, runner, options)
		switch {
		case err == nil:
			outcome.hasReplacedIndex = true
		case errors.Is(err, ErrRebuildRefused):
			outcome.refusals = errors.Join(outcome.refusals, err)
		default:
			return rebuildOutcome{}, err
		}
	}
	return outcome, nil
}

func (g *indexGroup) finishRebuild(ctx context.Context, runner *engine.Runner, options Options) error {
	runner.Start()
	isLive, err := getMainWriter(g.pipelines[0]).IsLive(ctx)
	if err != nil {
		return err
	}
	if isLive {
		// An interrupted command has moved the aliases already, so the successor can no longer be refused.
		return g.replaceIndex(ctx, runner, options)
	}
	err = g.checkSuccessor(ctx, runner, options)
	if errors.Is(err, ErrRebuildRefused) {
		if err := savePipelines(ctx, runner.Store, xslices.Map(g.copyStates(), markRefused)); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return g.replaceIndex(ctx, runner, options)
}

func (g *indexGroup) replaceIndex(ctx context.Context, runner *engine.Runner, options Options) error {
	// These workers write through the alias. If they resumed, the former definition would reach the successor.
	if _, err := runner.Pause(ctx, g.listLiveTargets()...); err != nil {
		return err
	}
	first := g.pipelines[0]
	liveIndex := getMainWriter(first).Predecessor.Index
	keepOld := options.KeepOld || first.State.KeepOld
	formerName, err := liveIndex.MoveAliases(ctx, first.State.RebuildIndex, keepOld, runner.Store.CheckFence)
	if err != nil {
		return err
	}
	if err := savePipelines(ctx, runner.Store, xslices.Map(g.copyStates(), markRebuilt)); err != nil {
		return err
	}
	if formerName == "" {
		return nil
	}
	if keepOld {
		slog.InfoContext(ctx, "kept the former index, which gets no more changes",
			"db", g.index.DB, "index", formerName)
		return nil
	}
	// Cancellation only shortens the wait, because no later command would delete the former index.
	_ = retry.Sleep(ctx, searchGracePeriod)
	formerIndex := search.Index{Client: liveIndex.Client, Name: formerName}
	return formerIndex.Delete(context.WithoutCancel(ctx))
}

func markRefused(pipeline state.Pipeline) state.Pipeline {
	pipeline.RebuildRefused = true
	return pipeline
}

func markRebuilt(pipeline state.Pipeline) state.Pipeline {
	pipeline.DocumentState = state.DocumentState{Generation: pipeline.Generation + 1}
	return pipeline
}
