package plan

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/rule"
)

// CountLiveChanges sets LiveChanges in each of edits that IsLive. It reads those tables and their masters in full,
// and changes nothing.
func (s *Scope) CountLiveChanges(ctx context.Context, edits []Edit) error {
	if !slices.ContainsFunc(edits, Edit.IsLive) {
		return nil
	}
	graph, err := s.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	for i, edit := range edits {
		if !edit.IsLive() {
			continue
		}
		index := slices.IndexFunc(graph.Pipelines, func(p *Pipeline) bool { return p.State.ID == edit.applied.ID })
		if index < 0 {
			return fmt.Errorf("another command has removed pipeline %s", edit.Table)
		}
		proposed := graph.Pipelines[index]
		if proposed.Err != nil {
			return proposed.Err
		}
		changes, err := graph.countLiveChanges(ctx, edit, proposed)
		if err != nil {
			return fmt.Errorf("counting the live values that the edit of %s would change: %w", edit.Table, err)
		}
		edits[i].LiveChanges = &changes
	}
	return nil
}

func (g *Graph) countLiveChanges(ctx context.Context, edit Edit, proposed *Pipeline) (rule.EditChanges, error) {
	// The applied definition is resolved against the proposed table, which may have been renamed since.
	applied := &Pipeline{State: edit.applied, History: proposed.History}
	b := &builder{
		scope:      g.Scope,
		graph:      &Graph{Scope: g.Scope, InstanceID: g.InstanceID, Pipelines: g.Pipelines},
		isProposal: true,
		tables:     map[config.TableRef]*describedTable{},
	}
	err := b.compileRule(ctx, applied, &describedTable{table: proposed.Table()})
	if errs.Is[*errs.AuthError](err) || ctx.Err() != nil {
		return rule.EditChanges{}, errors.Join(err, context.Cause(ctx))
	}
	if err != nil {
		slog.Info("the applied definition no longer resolves, so every value that differs counts towards the edit",
			"pipeline", edit.Table, "error", err)

	}
	return proposed.Rule.CountEditChanges(ctx, applied.Rule)
}
