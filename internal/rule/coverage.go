package rule

import (
	"sync/atomic"

	"onesource/internal/state"
)

// The characters of a coverage code, which has one for each master.
const (
	CodeMatched   = 'm'
	CodeUnmatched = 'u'
	CodeNull      = 'n'
	// CodeSkipped is for a row that the pipeline's where excludes, or that has no row of the master's parent.
	CodeSkipped = '-'
)

type codeCounts struct{ unmatched, null, skipped atomic.Int64 }

// CoverageCounter counts the rows that have a coverage code. It is safe for concurrent use.
type CoverageCounter struct {
	masters []state.Coverage
	// counts is indexed like masters.
	counts []codeCounts
}

// NewCoverageCounter takes the Master and Match of each master.
func NewCoverageCounter(masters []state.Coverage) *CoverageCounter {
	return &CoverageCounter{masters: masters, counts: make([]codeCounts, len(masters))}
}

// AddRows counts rowCount rows with one code, which may be nil if every master matches.
func (c *CoverageCounter) AddRows(code []byte, rowCount int64) {
	for i, character := range code {
		switch character {
		case CodeUnmatched:
			c.counts[i].unmatched.Add(rowCount)
		case CodeNull:
			c.counts[i].null.Add(rowCount)
		case CodeSkipped:
			c.counts[i].skipped.Add(rowCount)
		}
	}
}

// BuildCoverage counts each of the table's rowCount rows that has no code as matched.
func (c *CoverageCounter) BuildCoverage(rowCount int64) []state.Coverage {
	var coverages []state.Coverage
	for i, coverage := range c.masters {
		coverage.UnmatchedCount = c.counts[i].unmatched.Load()
		coverage.NullCodeCount = c.counts[i].null.Load()
		// Rows that are inserted during a scan are not in rowCount.
		coverage.MatchedCount = max(rowCount-coverage.CountRows()-c.counts[i].skipped.Load(), 0)
		coverages = append(coverages, coverage)
	}
	return coverages
}
