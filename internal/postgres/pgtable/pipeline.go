package pgtable

import (
	"onesource/internal/rule"
	"onesource/internal/state"
)

var (
	_ rule.Rule    = (*Rule)(nil)
	_ rule.History = History{}
	_ rule.Writers = Pipeline{}
)

// Pipeline holds the parts of one table pipeline.
type Pipeline struct {
	Rule    *Rule
	History History
	// Reversal is set after a cutover.
	Reversal Reversal
	// Identity is the table as the history last saw it.
	Identity state.TableIdentity
	// CanRowsConflict is set if a constraint of the table concerns several rows.
	CanRowsConflict bool
}

// NewCorrector applies the rule.
func (p Pipeline) NewCorrector(originMarker string) rule.Writer {
	return p.newLiveTarget(p.Rule.BuildExpectedRows(), originMarker)
}

// NewRollbackWriter reverts every record since the cutover.
func (p Pipeline) NewRollbackWriter(originMarker string) rule.Writer {
	return p.newLiveTarget(p.Reversal.BuildRollbackRows(p.Rule.Table), originMarker)
}

// NewUndoWriter has no origin marker, so that its writes come back through the change stream.
func (p Pipeline) NewUndoWriter(selection rule.Selection) rule.Writer {
	reversal := p.Reversal
	reversal.Selection = selection
	return p.newLiveTarget(reversal.BuildUndoRows(p.Rule), "")
}

func (p Pipeline) newLiveTarget(expected ExpectedRows, originMarker string) *LiveTarget {
	return &LiveTarget{
		ExpectedRows: expected,
		History:      p.History,
		OriginMarker: originMarker,
		ExpandInput:  p.Rule.ExpandKeys,
		Identity:     p.Identity,
	}
}
