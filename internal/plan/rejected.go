package plan

import (
	"context"
	"errors"

	"onesource/internal/schema"
)

// RejectedRow is a row that a target could not correct or store.
type RejectedRow struct {
	Target string     `json:"target"`
	Kind   Kind       `json:"kind"`
	Key    schema.Key `json:"key"`
	Reason string     `json:"cause"`
	// IsMissing is set if the target does not hold the row at all.
	IsMissing      bool `json:"absent"`
	IsAcknowledged bool `json:"acknowledged,omitempty"`
	// TargetID is that under which the row is acknowledged.
	TargetID string `json:"-"`
}

// VisitRejected calls visit for each rejected row of the selected pipelines.
func (g *Graph) VisitRejected(ctx context.Context, visit func(RejectedRow) error) error {
	selected := g.ListSelected()
	targets, pipelineErr := g.ListTargets(selected...)
	for _, t := range targets {
		visitRow, err := g.newRejectedVisitor(ctx, t, visit)
		if err != nil {
			return err
		}
		if err := g.Scope.Store.VisitRejectedRows(ctx, t.ID, visitRow); err != nil {
			return err
		}
	}
	failures := []error{pipelineErr}
	for _, pipeline := range selected {
		failures = append(failures, g.VisitUncorrectable(ctx, pipeline, visit))
	}
	return errors.Join(failures...)
}

func (g *Graph) newRejectedVisitor(
	ctx context.Context, t *Target, visit func(RejectedRow) error,
) (func(schema.RejectedRow) error, error) {
	acknowledged, err := g.Scope.Store.ReadAcknowledgements(ctx, t.ID)
	return func(row schema.RejectedRow) error {
		return visit(RejectedRow{
			Target:         t.Name,
			Kind:           t.Kind,
			Key:            row.Key,
			Reason:         row.Reason,
			IsMissing:      row.IsMissing,
			IsAcknowledged: acknowledged.Contains(row.Key, row.Reason),
			TargetID:       t.ID,
		})
	}, err
}

// VisitUncorrectable computes the rows that an in_place cutover would reject, as no target lists them before it.
func (g *Graph) VisitUncorrectable(ctx context.Context, p *Pipeline, visit func(RejectedRow) error) error {
	if !p.AwaitsCorrection() || p.HasIncompleteMirror() {
		return nil
	}
	liveTable := &Target{ID: p.State.ID, Name: p.Table().String(), Kind: KindLiveTable}
	visitRow, err := g.newRejectedVisitor(ctx, liveTable, visit)
	if err != nil {
		return err
	}
	return p.Rule.VisitRejected(ctx, func(key schema.Key, reason string) error {
		return visitRow(schema.RejectedRow{Key: key, Reason: reason})
	})
}

// AcknowledgeRejected is VisitRejected, and marks each row as known. It needs no lease.
func (g *Graph) AcknowledgeRejected(ctx context.Context, visit func(RejectedRow) error) error {
	const pageRowCount = 500
	var page []schema.RejectedRow
	var targetID string
	savePage := func() error {
		if len(page) == 0 {
			return nil
		}
		g.Scope.MarkChanged(ctx)
		err := g.Scope.Store.AcknowledgeRows(ctx, targetID, page)
		page = nil
		return err
	}
	err := g.VisitRejected(ctx, func(row RejectedRow) error {
		if row.TargetID != targetID || len(page) == pageRowCount {
			if err := savePage(); err != nil {
				return err
			}
			targetID = row.TargetID
		}
		if !row.IsAcknowledged {
			page = append(page, schema.RejectedRow{Key: row.Key, Reason: row.Reason})
		}
		row.IsAcknowledged = true
		return visit(row)
	})
	return errors.Join(err, savePage())
}
