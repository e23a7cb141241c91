package verify

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"time"

	"onesource/internal/display"
	"onesource/internal/plan"
	"onesource/internal/state"
)

const maxReportedRejectedRows = 200

//go:embed report.html
var reportTemplate string

// report is a self-contained HTML page for a change ticket. It has no scripts and no external resources.
type report struct {
	JobName   string
	CreatedAt time.Time
	Results   []Result
	// Error is why the report is incomplete.
	Error        string
	Corrections  []correction
	RejectedRows []plan.RejectedRow
}

// correction counts the values of one column that were replaced or, if IsPending, that a cutover will replace.
type correction struct {
	Table      string
	Column     string
	ValueCount int64
	IsPending  bool
}

// WriteReport writes results to path as HTML, with the scopes' rejected rows and corrections by column.
// If verifyErr is not nil, or reading those fails, the page says that it is incomplete.
// The returned error does not include verifyErr.
func WriteReport(ctx context.Context, path string, scopes []*plan.Scope, results []Result, verifyErr error) error {
	r := &report{JobName: scopes[0].Job.Name, CreatedAt: time.Now(), Results: results}
	var readErr error
	for _, scope := range scopes {
		readErr = errors.Join(readErr, r.addScope(ctx, scope))
	}
	if err := errors.Join(verifyErr, readErr); err != nil {
		r.Error = err.Error()
	}
	return errors.Join(readErr, display.WriteReportFile(path, r.writeHTML))
}

func (r *report) addScope(ctx context.Context, scope *plan.Scope) error {
	graph, err := scope.BuildGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	err = graph.VisitRejected(ctx, func(row plan.RejectedRow) error {
		if len(r.RejectedRows) < maxReportedRejectedRows {
			r.RejectedRows = append(r.RejectedRows, row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, pipeline := range graph.ListSelected() {
		if pipeline.Rule == nil {
			continue
		}
		addCorrections := r.addRecordedCorrections
		if pipeline.State.Phase == state.BeforeCutover {
			addCorrections = r.addPendingCorrections
		}
		if err := addCorrections(ctx, pipeline); err != nil {
			return err
		}
	}
	return nil
}

func (r *report) addPendingCorrections(ctx context.Context, pipeline *plan.Pipeline) error {
	preview, err := pipeline.Rule.CountRows(ctx)
	if err != nil {
		return err
	}
	for _, count := range preview.Columns {
		pending := correction{Table: pipeline.String(), Column: count.Column, ValueCount: count.Values, IsPending: true}
		r.Corrections = append(r.Corrections, pending)
	}
	return nil
}

func (r *report) addRecordedCorrections(ctx context.Context, pipeline *plan.Pipeline) error {
	counts, err := pipeline.History.CountCorrections(ctx)
	if err != nil {
		return err
	}
	for _, count := range counts {
		recorded := correction{Table: pipeline.String(), Column: count.Column, ValueCount: count.Values}
		r.Corrections = append(r.Corrections, recorded)
	}
	return nil
}

func (r *report) writeHTML(writer io.Writer) error {
	maxValueCount := int64(1)
	for _, correction := range r.Corrections {
		maxValueCount = max(maxValueCount, correction.ValueCount)
	}
	funcs := template.FuncMap{
		"sumResults": SumResults,
		"barPercent": func(valueCount int64) float64 { return float64(valueCount) * 100 / float64(maxValueCount) },
	}
	return display.RenderReport(writer, reportTemplate, funcs, r)
}

// CountUnmatchedRows sums the unmatched rows of every master.
func (r *report) CountUnmatchedRows() int64 {
	var rowCount int64
	for _, coverage := range SumResults(r.Results).Coverage {
		rowCount += coverage.UnmatchedCount
	}
	return rowCount
}
