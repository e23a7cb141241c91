package rule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// UnmatchedCode is a match value that has no master row. Its JSON keys are documented output.
type UnmatchedCode struct {
	Table  string `json:"table"`
	Master string `json:"master"`
	Match  string `json:"match"`
	// Code has the values of the columns that the match reads, as a key does.
	Code     string `json:"code"`
	RowCount int64  `json:"rows"`
	// Fix is the simplest normalization under which exactly one master row would match, or is empty.
	Fix Normalization `json:"fix,omitempty"`
}

// UnmatchedSummary describes the unmatched codes of one master. Its JSON keys are documented output.
type UnmatchedSummary struct {
	Table string `json:"table"`
	state.Coverage
	CodeCount int64 `json:"codes"`
	// FixableCount counts the rows that MatchLine would match. Fix is its normalization.
	FixableCount int64         `json:"fixable"`
	Fix          Normalization `json:"fix,omitempty"`
	MatchLine    string        `json:"match_line,omitempty"`
}

// CodeCounter completes a summary from the unmatched codes of its master.
type CodeCounter struct {
	summary *UnmatchedSummary
	// fixableCounts is indexed like Normalizations.
	fixableCounts []int64
}

// NewCodeCounter updates the counts and Fix of summary with each code.
func NewCodeCounter(summary *UnmatchedSummary) *CodeCounter {
	return &CodeCounter{summary: summary, fixableCounts: make([]int64, len(Normalizations))}
}

// AddCode counts a code. isFixed is empty, or says for each of Normalizations whether one master row would match.
func (c *CodeCounter) AddCode(text string, rowCount int64, isFixed []bool) UnmatchedCode {
	summary := c.summary
	code := UnmatchedCode{
		Table: summary.Table, Master: summary.Master, Match: summary.Match, Code: text, RowCount: rowCount,
	}
	for i := range isFixed {
		if isFixed[i] {
			c.fixableCounts[i] += rowCount
			code.Fix = cmp.Or(code.Fix, Normalizations[i])
		}
	}
	summary.CodeCount++
	summary.FixableCount = slices.Max(c.fixableCounts)
	if summary.FixableCount > 0 {
		summary.Fix = Normalizations[slices.Index(c.fixableCounts, summary.FixableCount)]
	}
	return code
}

// FormatMatchLine returns the line of the job file for match.
func FormatMatchLine(match config.Pairs) string {
	pairs := xslices.Map(match, func(pair config.Pair) string {
		return quoteFlowScalar(pair.Key) + ": " + quoteFlowScalar(pair.Value)
	})
	return "match: {" + strings.Join(pairs, ", ") + "}"
}

// quoteFlowScalar returns text as a YAML scalar that is valid inside braces.
func quoteFlowScalar(text string) string {
	if plainNamePattern.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// CheckCoverage warns of each master that has no row for most of the codes in a sample of the table.
func CheckCoverage(ctx context.Context, r Rule) error {
	var summaries []UnmatchedSummary
	err := r.WithPreview(ctx, nil, func(s PreviewSession) (err error) {
		s.UseSample()
		summaries, err = s.VisitUnmatched(ctx, func(UnmatchedCode) error { return nil })
		return err
	})
	warnings := []error{err}
	for _, summary := range summaries {
		if summary.UnmatchedCount <= summary.MatchedCount {
			continue
		}
		hint := "Those rows would keep their values. List the codes with onesource unmatched."
		if summary.MatchLine != "" {
			hint += " This matches more of them: " + summary.MatchLine
		}
		warning := errs.NewProblem(r.GetTable().DB, hint, "table %s: %s matches no row of %s in %d of %d sampled rows",
			r.GetTable().Name, summary.Match, summary.Master, summary.UnmatchedCount, summary.CountRows())
		warnings = append(warnings, warning.AsWarning())
	}
	return errors.Join(warnings...)
}
