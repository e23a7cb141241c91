package pgtable

import (
	"context"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

// IndexesQuery lists the valid indexes of table $1. Its column twin is the index's name on the shadow table.
var IndexesQuery = templates.RenderFragment("table_indexes", struct{}{})

// ddlStep is a row of sql/shadow_plan_steps.sql.
type ddlStep struct {
	Stage int    `json:"stage"`
	SQL   string `json:"sql"`
	// DeleteViolations deletes the rows that make SQL fail. It is empty if no row can.
	DeleteViolations string `json:"delete_violations"`
}

// createIndexStage is the stage whose steps do not block each other.
const createIndexStage = 3

// planSteps returns the DDL that gives the shadow table the live table's indexes and check constraints, by stage.
func (s *ShadowTable) planSteps(ctx context.Context) ([]ddlStep, error) {
	steps, err := postgres.QueryCatalog[ddlStep](ctx, s.Backend, renderQuery("shadow_plan_steps"), s.formatOIDs()...)
	if err != nil || s.IsBackfilled {
		return steps, err
	}
	return slices.DeleteFunc(steps, func(step ddlStep) bool { return step.Stage >= createIndexStage }), nil
}

func (s *ShadowTable) syncIndexesAndConstraints(ctx context.Context, indexWorkers int) error {
	steps, err := s.planSteps(ctx)
	if err != nil {
		return err
	}
	var earlierSteps, indexSteps, laterSteps []ddlStep
	for _, step := range steps {
		switch {
		case step.Stage < createIndexStage:
			earlierSteps = append(earlierSteps, step)
		case step.Stage == createIndexStage:
			indexSteps = append(indexSteps, step)
		default:
			laterSteps = append(laterSteps, step)
		}
	}
	if err := s.forceSteps(ctx, earlierSteps); err != nil {
		return err
	}
	violatedSteps, err := s.createIndexes(ctx, indexSteps, indexWorkers)
	if err != nil {
		return err
	}
	return s.forceSteps(ctx, slices.Concat(violatedSteps, laterSteps))
}

// createIndexes runs up to workers steps at once, and returns those that a row made fail.
func (s *ShadowTable) createIndexes(ctx context.Context, steps []ddlStep, workers int) ([]ddlStep, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	isViolated := make([]bool, len(steps))
	for i, step := range steps {
		group.Go(func() error {
			err := s.Backend.ExecDDL(groupCtx, step.SQL)
			if errs.Is[*errs.RowError](err) {
				isViolated[i] = true
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var violatedSteps []ddlStep
	for i, step := range steps {
		if isViolated[i] {
			violatedSteps = append(violatedSteps, step)
		}
	}
	return violatedSteps, nil
}

func (s *ShadowTable) forceSteps(ctx context.Context, steps []ddlStep) error {
	for _, step := range steps {
		if err := s.forceStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// forceStep deletes the rows that make step fail or, failing that, all rows. The resync that it queues inserts them
// again, and rejects those that do violate the constraint.
func (s *ShadowTable) forceStep(ctx context.Context, step ddlStep) error {
	err := s.Backend.ExecDDL(ctx, step.SQL)
	if step.DeleteViolations == "" {
		return err
	}
	for _, deletion := range []string{step.DeleteViolations, "DELETE FROM " + s.QuoteName()} {
		if !errs.Is[*errs.RowError](err) {
			return err
		}
		slog.Info("shadow table rows violate a constraint; deleting them and scheduling a full resync",
			"table", s.Name, "error", err, "sqlstate", postgres.GetSQLState(err))
		err = s.deleteAndResync(ctx, deletion)
		if err != nil {
			continue
		}
		err = s.Backend.ExecDDL(ctx, step.SQL)
	}
	return err
}

func (s *ShadowTable) deleteAndResync(ctx context.Context, deletion string) error {
	return s.Backend.RunTx(ctx, pgstate.TxOptions{SetupSQL: shadowSetupSQL}, func(conn postgres.Conn) error {
		if _, err := conn.ExecScript(ctx, deletion); err != nil {
			return err
		}
		return s.ScheduleResync(ctx, conn)
	})
}

// CanRowsConflict reports whether writes of two keys of table can conflict, so that one writer must apply both.
func CanRowsConflict(ctx context.Context, backend *pgstate.Backend, table *schema.Table) (bool, error) {
	const query = `
		SELECT count(*) > 1 OR bool_or(indisexclusion)
		FROM pg_index WHERE indrelid = ANY ($1::oid[]) AND (indisunique OR indisexclusion)`
	hasOtherConstraint, err := postgres.QueryValue(ctx, backend, query, postgres.FormatOIDArray(table))
	if err != nil {
		return false, err
	}
	// Under some collations and types, two texts are the same key.
	hasAmbiguousKey := slices.ContainsFunc(table.Key, func(c schema.Column) bool { return !c.HasCanonicalText() })
	return isTrue(hasOtherConstraint) || hasAmbiguousKey, nil
}
