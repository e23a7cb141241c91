package cutover

import (
	"context"
	"slices"

	"onesource/internal/engine"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/state"
)

// mirrorPlan says how a cutover keeps the masters' values constant for its pipelines, from before their sync triggers
// until their history is recorded.
type mirrorPlan struct {
	// paused holds the mirrors that only one pipeline reads.
	paused []*plan.Target
	// copied holds the others, which go on changing.
	copied []*pgtable.Mirror
	// tables has an entry for each mirror of both kinds.
	tables pgtable.MirrorTables
}

func planMirrors(graph *plan.Graph, pipelines []*plan.Pipeline) mirrorPlan {
	mirrors := mirrorPlan{tables: pgtable.MirrorTables{}}
	for _, pipeline := range pipelines {
		for i, mirror := range pipeline.Mirrors {
			switch {
			case mirrors.tables[mirror.ID] != "":
			case mayBeShared(graph, mirror, pipeline):
				mirrors.copied = append(mirrors.copied, pipeline.Postgres.Rule.Masters[i].Mirror)
				mirrors.tables[mirror.ID] = pgtable.NewMirrorCopyID()
			default:
				mirrors.paused = append(mirrors.paused, mirror)
				mirrors.tables[mirror.ID] = mirror.ID
			}
		}
	}
	return mirrors
}

// mayBeShared reports whether a pipeline other than reader reads mirror. A stopped table's mirrors are unknown.
func mayBeShared(graph *plan.Graph, mirror *plan.Target, reader *plan.Pipeline) bool {
	return slices.ContainsFunc(graph.Pipelines, func(other *plan.Pipeline) bool {
		isStoppedTable := other.Err != nil && other.State.Definition.Table != nil
		return other != reader && (isStoppedTable || slices.Contains(other.Mirrors, mirror))
	})
}

// selectTables returns the entries of tables for the pipeline's own mirrors.
func (p mirrorPlan) selectTables(pipeline *plan.Pipeline) pgtable.MirrorTables {
	tables := pgtable.MirrorTables{}
	for _, mirror := range pipeline.Mirrors {
		tables[mirror.ID] = p.tables[mirror.ID]
	}
	return tables
}

// filterCopyReaders returns the pipelines that have a copied mirror.
func (p mirrorPlan) filterCopyReaders(pipelines []*plan.Pipeline) []*plan.Pipeline {
	isCopied := func(mirror *plan.Target) bool { return p.tables[mirror.ID] != mirror.ID }
	return slices.DeleteFunc(slices.Clone(pipelines), func(pipeline *plan.Pipeline) bool {
		return !slices.ContainsFunc(pipeline.Mirrors, isCopied)
	})
}

// freeze makes the pipelines' expected rows independent of later changes to masters, until the runner stops.
func (p mirrorPlan) freeze(ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline) error {
	if _, err := runner.Pause(ctx, p.paused...); err != nil {
		return err
	}
	readers := p.filterCopyReaders(pipelines)
	if len(readers) == 0 {
		return nil
	}
	if err := p.createCopies(ctx, runner, readers); err != nil {
		return err
	}
	// A mirror queues match values with each change, so the queues hold all that the copies have and the rows lack.
	if err := runner.Drain(ctx, listShadowTargets(readers)...); err != nil {
		return err
	}
	// Later match values would change no row, and only lengthen the drain that pauses the application.
	for _, pipeline := range readers {
		pipeline.Postgres.Rule.IgnoreMasterChanges()
	}
	return nil
}

func (p mirrorPlan) createCopies(ctx context.Context, runner *engine.Runner, readers []*plan.Pipeline) error {
	shadows := listShadowTargets(readers)
	// A batch that read a mirror after its copy was made would store newer values than the history gets.
	resume, err := runner.Pause(ctx, shadows...)
	if err != nil {
		return err
	}
	defer resume()
	for _, mirror := range p.copied {
		if err := runner.Scope.Postgres.ExecDDL(ctx, mirror.RenderCopy(p.tables[mirror.ID])...); err != nil {
			return err
		}
	}
	if err := invalidateFingerprints(ctx, runner, shadows); err != nil {
		return err
	}
	for _, pipeline := range readers {
		pipeline.Postgres.Rule.UseMirrorTables(p.tables)
	}
	return nil
}

// invalidateFingerprints makes the next runner schedule a full resync of targets, for the changes that they miss.
func invalidateFingerprints(ctx context.Context, runner *engine.Runner, targets []*plan.Target) error {
	return runner.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, t := range targets {
			invalid := state.Fingerprint{TargetID: t.ID, DB: runner.Scope.Name, Digest: "mirror-copy"}
			if err := runner.Store.SaveFingerprint(ctx, tx, invalid); err != nil {
				return err
			}
		}
		return nil
	})
}
