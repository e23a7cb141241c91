package state

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// usageBucketCount is the number of parts into which a window is divided.
const usageBucketCount = 60

// Approval is the limit on master changes that the leader enforces, with what has been used of it.
type Approval struct {
	// Window is zero if there is no limit.
	Window  time.Duration `json:"window"`
	MaxRows int64         `json:"max_rows"`
	// Usage is in the order of time.
	Usage []UsageBucket `json:"usage"`
	// LastHoldID keeps the id of a hold that has ended from identifying another.
	LastHoldID int64 `json:"last_hold_id"`
}

// UsageBucket counts the live rows that master changes altered between two times, in Unix microseconds.
type UsageBucket struct {
	FirstTime int64 `json:"first"`
	LastTime  int64 `json:"last"`
	RowCount  int64 `json:"rows"`
}

// IsEnabled reports whether master changes are limited.
func (a *Approval) IsEnabled() bool { return a.Window > 0 }

// CountRemainingRows returns how many more live rows master changes may alter at now. It drops expired usage.
// A bucket expires with its last change, so no window ever has more than MaxRows.
func (a *Approval) CountRemainingRows(now time.Time) int64 {
	windowStart := now.Add(-a.Window).UnixMicro()
	a.Usage = slices.DeleteFunc(a.Usage, func(bucket UsageBucket) bool { return bucket.LastTime <= windowStart })
	remaining := a.MaxRows
	for _, bucket := range a.Usage {
		remaining -= bucket.RowCount
	}
	return max(remaining, 0)
}

// AddUsage counts rowCount live rows as altered at now.
func (a *Approval) AddUsage(now time.Time, rowCount int64) {
	if rowCount == 0 {
		return
	}
	bucketStart := now.Add(-a.Window / usageBucketCount).UnixMicro()
	if len(a.Usage) == 0 || a.Usage[len(a.Usage)-1].FirstTime < bucketStart {
		a.Usage = append(a.Usage, UsageBucket{FirstTime: now.UnixMicro()})
	}
	bucket := &a.Usage[len(a.Usage)-1]
	bucket.LastTime = max(bucket.LastTime, now.UnixMicro())
	bucket.RowCount += rowCount
}

// ReadApproval returns the zero value if no limit was ever stored.
func (s *Store) ReadApproval(ctx context.Context) (Approval, error) {
	if s.NeedsMigration() {
		return Approval{}, nil
	}
	return s.queryApproval(ctx, s.Backend, `SELECT state FROM @approval WHERE id = 1`)
}

// ModifyApproval applies change to the stored value, and locks that until tx ends. It stores nothing if change fails.
func (s *Store) ModifyApproval(ctx context.Context, tx Querier, change func(*Approval) error) error {
	approval, err := s.queryApproval(ctx, tx, `SELECT state FROM @approval WHERE id = 1 FOR UPDATE`)
	if err != nil {
		return err
	}
	if err := change(&approval); err != nil {
		return err
	}
	encoded, err := json.Marshal(approval)
	if err != nil {
		return err
	}
	return s.exec(ctx, tx, `UPDATE @approval SET state = ? WHERE id = 1`, string(encoded))
}

// SaveApprovalLimit replaces the limit, and keeps its usage. A zero window removes it.
func (s *Store) SaveApprovalLimit(ctx context.Context, maxRows int64, window time.Duration) error {
	return s.RunFenced(ctx, Durable, func(tx Querier) error {
		if err := s.exec(ctx, tx, s.IgnoreDuplicates(`INSERT INTO @approval VALUES (1, '{}')`)); err != nil {
			return err
		}
		return s.ModifyApproval(ctx, tx, func(approval *Approval) error {
			approval.MaxRows = maxRows
			approval.Window = window
			return nil
		})
	})
}

func (s *Store) queryApproval(ctx context.Context, querier Querier, sql string) (Approval, error) {
	var approval Approval
	visit := func(scan ScanFunc) error { return scanJSON(scan, &approval) }
	err := querier.Query(ctx, visit, s.ExpandTableNames(sql))
	return approval, err
}

// scanJSON is the scanRow of a query whose only column holds JSON.
func scanJSON[T any](scan ScanFunc, value *T) error {
	var encoded []byte
	if err := scan(&encoded); err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}
