package preview

import (
	"context"
	_ "embed"
	"io"
	"time"

	"onesource/internal/display"
	"onesource/internal/rule"
)

// maxReportedRows bounds each list of a report.
const maxReportedRows = 200

//go:embed report.html
var reportTemplate string

// Review is what a report shows of a table, besides its counts.
type Review struct {
	// Columns has the groups of changes of each column that has any.
	Columns   [][]rule.ChangeGroup
	Rejected  []rule.RejectedSample
	Masters   []rule.UnmatchedSummary
	Unmatched []rule.UnmatchedCode
}

func readReview(ctx context.Context, session rule.PreviewSession) (*Review, error) {
	review := &Review{}
	groups, err := session.ListChangeGroups(ctx, maxReportedRows)
	if err != nil {
		return nil, err
	}
	for i, group := range groups {
		if i == 0 || group.Column != groups[i-1].Column {
			review.Columns = append(review.Columns, nil)
		}
		last := len(review.Columns) - 1
		review.Columns[last] = append(review.Columns[last], group)
	}
	review.Rejected, err = session.ListRejected(ctx, maxReportedRows)
	if err != nil {
		return nil, err
	}
	codeCounts := map[string]int{}
	review.Masters, err = session.VisitUnmatched(ctx, func(code rule.UnmatchedCode) error {
		codeCounts[code.Master+code.Match]++
		if codeCounts[code.Master+code.Match] <= maxReportedRows {
			review.Unmatched = append(review.Unmatched, code)
		}
		return nil
	})
	return review, err
}

type report struct {
	JobName   string
	CreatedAt time.Time
	Results   []Result
	// Error is why the report is incomplete.
	Error string
}

// WriteReport writes the tables of results to path as HTML. If previewErr is not nil, the page says that it is
// incomplete.
func WriteReport(path, jobName string, results []Result, previewErr error) error {
	r := report{JobName: jobName, CreatedAt: time.Now(), Results: results}
	if previewErr != nil {
		r.Error = previewErr.Error()
	}
	return display.WriteReportFile(path, func(writer io.Writer) error {
		return display.RenderReport(writer, reportTemplate, nil, r)
	})
}
