package plan

import (
	"context"
	"slices"

	"onesource/internal/approval"
	"onesource/internal/config"
	"onesource/internal/schema"
)

// Review is how the changes of a mirror are measured against the approval limit.
type Review struct {
	Dependants []approval.Dependant
	// StoppedPipeline, unless it is nil, may read the mirror for a live table whose rows cannot be counted now.
	StoppedPipeline *Pipeline
}

// addReviews puts each mirror under approval that a live table is corrected from, or that has held rows.
func (b *builder) addReviews(ctx context.Context) error {
	for _, t := range b.graph.Targets {
		if t.Mirror == nil || !b.hasApproval {
			continue
		}
		review := b.newReview(t)
		needsReview := len(review.Dependants) > 0 || review.StoppedPipeline != nil
		if !needsReview {
			var err error
			needsReview, err = b.scope.Store.HasHeldRows(ctx, t.ID)
			if err != nil {
				return err
			}
		}
		if needsReview {
			t.Review = review
		}
	}
	return nil
}

func (b *builder) newReview(mirror *Target) *Review {
	review := &Review{}
	for _, pipeline := range b.graph.Pipelines {
		if !pipeline.State.IsLive() {
			continue
		}
		if pipeline.Err != nil && mayReadMaster(pipeline.State.Definition.Table, mirror.Mirror.GetMasterTable()) {
			review.StoppedPipeline = pipeline
		}
		for i, used := range pipeline.Mirrors {
			if used == mirror {
				review.Dependants = append(review.Dependants, pipeline.Rule.ListMasters()[i].Dependant)
			}
		}
	}
	return review
}

func mayReadMaster(definition *config.Table, table *schema.Table) bool {
	mayRead := false
	config.WalkMasters(definition.Masters, func(master *config.Master) {
		mayRead = mayRead || MayNameTable(master.DB, master.Table, table)
	})
	return mayRead
}

// ListReviewedMirrors returns the mirrors that are under approval.
func (g *Graph) ListReviewedMirrors() []*Target {
	return slices.DeleteFunc(slices.Clone(g.Targets), func(t *Target) bool { return t.Review == nil })
}

// AwaitsMirrorBackfill reports a live table that is to be corrected from a mirror which has yet to be filled.
func (p *Pipeline) AwaitsMirrorBackfill() bool {
	return p.State.IsLive() && p.HasIncompleteMirror()
}
