package plan

import (
	"errors"
	"slices"

	"onesource/internal/config"
	"onesource/internal/document"
	"onesource/internal/errs"
	"onesource/internal/mysql/staging"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// Pipeline is one table or document of the job.
type Pipeline struct {
	State      state.Pipeline
	IsSelected bool
	// IsPaused is set if the pipeline's targets are fed, but not written to. Its mirrors are.
	IsPaused bool
	// IsAbsent is set for a stored pipeline that the job file lacks. It is never selected.
	IsAbsent bool
	// Err is why the pipeline is stopped. It then has no targets.
	Err error
	// Targets holds the targets that only this pipeline writes.
	Targets []*Target
	// Main is the shadow table, the live table or the index. It is nil for an in_place table before its cutover.
	Main *Target

	// The following are for a table.

	Rule rule.Rule
	// Mirrors is indexed like Rule.ListMasters. Pipelines share mirrors.
	Mirrors []*Target
	History rule.History
	Writers rule.Writers
	// Postgres is zero for a table on another engine, which has no shadow table or trigger.
	Postgres pgtable.Pipeline
	// Shadow maintains the table that the application does not use: the new one, and after a cutover the old one.
	Shadow *Target
	// ShadowWriter is Shadow.Writer.
	ShadowWriter *pgtable.ShadowTarget
	Staging      *staging.Table

	// Documents has Main's writer first. During a rebuild, that of the live index follows.
	Documents []*document.Target
}

func (p *Pipeline) String() string {
	return p.State.Definition.Ref().String()
}

// Table returns the table that a running pipeline corrects, or builds documents from.
func (p *Pipeline) Table() *schema.Table {
	if p.Rule != nil {
		return p.Rule.GetTable()
	}
	return p.Documents[0].Root.Table
}

// AwaitsCorrection reports a running in_place pipeline that has not been cut over.
func (p *Pipeline) AwaitsCorrection() bool {
	return p.Err == nil && p.Rule != nil && p.Main == nil
}

// HasIncompleteMirror reports whether a mirror had not been backfilled when the graph was built.
func (p *Pipeline) HasIncompleteMirror() bool {
	return slices.ContainsFunc(p.Mirrors, func(mirror *Target) bool { return !mirror.State.IsBackfilled })
}

// NewSwapPair describes the next swap of a pipeline that has a Shadow: its cutover, or after that its rollback.
func (p *Pipeline) NewSwapPair() pgswap.Pair {
	pair := pgswap.Pair{ShadowTarget: p.ShadowWriter, TargetID: p.Shadow.ID}
	isCutOver := p.State.Phase != state.BeforeCutover
	switch {
	case p.State.Definition.Table.Cutover == config.CutoverRedirect:
		pair.IsRedirect = true
	case isCutOver:
		pair.RetiredName = p.State.Names.Shadow
	default:
		pair.RetiredName = p.State.Names.Retired
	}
	if isCutOver {
		pair.Reversal = &p.Postgres.Reversal
	}
	return pair
}

// NewRepublisher returns the writer that sends the owned columns of the live table to its logical subscribers again.
func (p *Pipeline) NewRepublisher() *pgtable.Republisher {
	return &pgtable.Republisher{
		Backend: p.Postgres.History.Backend,
		Table:   p.Table(),
		Columns: rule.FindStoredColumns(p.Table(), p.State.OwnedColumns),
	}
}

// CheckResumed returns a Problem for each of pipelines that is paused.
func CheckResumed(pipelines []*Pipeline) error {
	var problems []error
	for _, pipeline := range pipelines {
		if pipeline.IsPaused {
			const hint = "Run onesource resume, or leave it out with --only."
			ref := pipeline.State.Definition.Ref()
			problems = append(problems, errs.NewProblem(ref.DB, hint, "the pipeline for %s is paused", ref.Table))
		}
	}
	return errors.Join(problems...)
}
