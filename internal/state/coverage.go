package state

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Coverage counts the rows of a table by whether one master has a row for them. It leaves out a row that the
// pipeline's where excludes, and for a nested master one that has no parent. Its JSON keys are documented output.
type Coverage struct {
	Master string `json:"master"`
	// Match is the parent's side of the match, as the job file has it.
	Match          string `json:"match"`
	MatchedCount   int64  `json:"matched"`
	UnmatchedCount int64  `json:"unmatched"`
	NullCodeCount  int64  `json:"null_code"`
}

// CountRows returns the sum of the three counts.
func (c Coverage) CountRows() int64 { return c.MatchedCount + c.UnmatchedCount + c.NullCodeCount }

// FormatMatchRate returns the matched rows as a percentage. It is rounded down, so only full coverage is 100%.
func (c Coverage) FormatMatchRate() string {
	if c.MatchedCount == c.CountRows() {
		return "100%"
	}
	perMille := c.MatchedCount * 1000 / c.CountRows()
	return fmt.Sprintf("%d.%d%%", perMille/10, perMille%10)
}

// CoverageReport is the latest measurement of a pipeline's coverage.
type CoverageReport struct {
	PipelineID string        `json:"pipeline"`
	MeasuredAt time.Time     `json:"measured_at"`
	Duration   time.Duration `json:"duration"`
	Masters    []Coverage    `json:"masters"`
}

// SaveCoverage stores a measurement that began at startTime and has just ended.
func (s *Store) SaveCoverage(ctx context.Context, pipelineID string, startTime time.Time, masters []Coverage) error {
	encoded, err := json.Marshal(CoverageReport{
		PipelineID: pipelineID,
		MeasuredAt: startTime.UTC(),
		Duration:   time.Since(startTime),
		Masters:    masters,
	})
	if err != nil {
		return err
	}
	return s.RunFenced(ctx, Asynchronous, func(tx Querier) error {
		if err := s.DeleteCoverage(ctx, tx, pipelineID); err != nil {
			return err
		}
		return s.exec(ctx, tx, s.IgnoreDuplicates(`INSERT INTO @coverage VALUES (?, ?)`), pipelineID, encoded)
	})
}

// DeleteCoverage discards the measurement of a pipeline.
func (s *Store) DeleteCoverage(ctx context.Context, tx Querier, pipelineID string) error {
	return s.exec(ctx, tx, `DELETE FROM @coverage WHERE pipeline = ?`, pipelineID)
}

// ListCoverage returns the measurements by pipeline id. State of format 1 has none.
func (s *Store) ListCoverage(ctx context.Context) (map[string]CoverageReport, error) {
	reports := map[string]CoverageReport{}
	if s.NeedsMigration() {
		return reports, nil
	}
	addReport := func(report CoverageReport) error {
		reports[report.PipelineID] = report
		return nil
	}
	err := s.visitAll(ctx, scanJSON[CoverageReport], addReport, `SELECT report FROM @coverage`)
	return reports, err
}
