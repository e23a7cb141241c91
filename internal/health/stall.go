// Package health defines the report in which a leader says when each target was last shown to be current, and why a
// target is stalled.
package health

import (
	"fmt"
	"time"
)

// StallThreshold is the lag from which a target or a source has a Stall.
const StallThreshold = 5 * time.Second

// Code classifies a stall. Its values are documented output, and never hold row data or error text.
type Code string

// The causes in the leader or its state.
const (
	NoLeader         Code = "no_leader"
	LeaderFrozen     Code = "leader_frozen"
	LeaderStarting   Code = "leader_starting"
	LeaderFailing    Code = "leader_failing"
	StateUnavailable Code = "state_unavailable"
)

// The causes in a source.
const (
	SourceFailing    Code = "source_failing"
	SlotInUse        Code = "slot_in_use"
	StandbySlotDown  Code = "standby_slot_down"
	CommitNotVisible Code = "commit_not_visible"
	ReaderBehind     Code = "reader_behind"
)

// The causes in a target. BlockedByLock also applies to a source and to the leader.
const (
	TargetFailing      Code = "target_failing"
	TargetUnresponsive Code = "target_unresponsive"
	BlockedByLock      Code = "blocked_by_lock"
	RowsLocked         Code = "rows_locked"
	MirrorStale        Code = "mirror_stale"
	HeldByCommand      Code = "held_by_command"
	ResyncRunning      Code = "resync_running"
	QueueBacklog       Code = "queue_backlog"
	BackfillIncomplete Code = "backfill_incomplete"
	PipelineStopped    Code = "pipeline_stopped"
	Paused             Code = "paused"
)

var descriptions = map[Code]string{
	NoLeader:           "no process is the leader",
	LeaderFrozen:       "the leader is frozen",
	LeaderStarting:     "the leader is starting",
	LeaderFailing:      "the leader cannot start streaming",
	StateUnavailable:   "the state cannot be read",
	SourceFailing:      "a source is failing or unreachable",
	SlotInUse:          "another client holds the replication slot",
	StandbySlotDown:    "replication waits for a physical replica",
	CommitNotVisible:   "a commit is not visible yet",
	ReaderBehind:       "the reader is behind its source",
	TargetFailing:      "writes are failing",
	TargetUnresponsive: "a write has not returned",
	BlockedByLock:      "blocked by a lock",
	RowsLocked:         "rows are locked by the application",
	MirrorStale:        "a mirror is behind its master",
	HeldByCommand:      "held by a command",
	ResyncRunning:      "a full resync is running",
	QueueBacklog:       "the queue has a backlog",
	BackfillIncomplete: "the backfill is incomplete",
	PipelineStopped:    "the pipeline is stopped",
	Paused:             "the pipeline is paused",
}

// Describe returns a fixed phrase, which is safe to show without authentication. It is empty for an unknown code.
func (c Code) Describe() string { return descriptions[c] }

// Stall is why a target or a source is not current. The zero Stall means that there is none.
// Its JSON keys are documented output.
type Stall struct {
	Code Code `json:"code"`
	// Detail names the objects and sessions involved. It may quote an error, and so row data.
	Detail string `json:"detail"`
}

// NewStall returns a Stall whose detail is formatted from format and args.
func NewStall(code Code, format string, args ...any) Stall {
	return Stall{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// IsZero reports whether there is no stall.
func (s Stall) IsZero() bool { return s.Code == "" }

// StallError ends a wait that has reached its timeout, and keeps the cause of that wait. It is transient.
type StallError struct{ Stall Stall }

func (e *StallError) Error() string { return e.Stall.Detail }
