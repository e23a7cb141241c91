package state

import (
	"context"
	"slices"
	"time"
)

// Reason is why a value was replaced.
type Reason string

// The values of the history's reason column.
const (
	ReasonMasterChange     Reason = "master_change"
	ReasonApplicationWrite Reason = "application_write"
	ReasonJobEdit          Reason = "job_edit"
	ReasonCutover          Reason = "cutover"
	ReasonUndo             Reason = "undo"
	ReasonRollback         Reason = "rollback"
	// ReasonRetry is for a row that was rejected, and could be corrected later with no change of its master.
	ReasonRetry Reason = "retry"
	// ReasonUnknown is for a correction that a release of format 1 recorded.
	ReasonUnknown Reason = "unknown"
)

// CorrectionCount counts the values of one column that were replaced for one reason. Its JSON keys are documented
// output.
type CorrectionCount struct {
	PipelineID string    `json:"-"`
	Column     string    `json:"column"`
	Reason     Reason    `json:"reason"`
	ValueCount int64     `json:"values"`
	LastTime   time.Time `json:"last_at"`
}

// ListCorrectionCounts reads no history record, and also counts those that have expired.
func (s *Store) ListCorrectionCounts(ctx context.Context) ([]CorrectionCount, error) {
	const sql = `
		SELECT pipeline, column_name, reason, sum(value_count), max(last_time)
		FROM @correction_counts
		GROUP BY pipeline, column_name, reason
		ORDER BY pipeline, column_name, reason`
	if s.NeedsMigration() {
		return nil, nil
	}
	scanCount := func(scan ScanFunc, count *CorrectionCount) error {
		var reason string
		var lastTime int64
		err := scan(&count.PipelineID, &count.Column, &reason, &count.ValueCount, &lastTime)
		count.Reason = Reason(reason)
		count.LastTime = time.UnixMicro(lastTime).UTC()
		return err
	}
	return s.queryAll(ctx, scanCount, sql)
}

// DeleteStatistics deletes the correction counts and the coverage of a pipeline.
func (s *Store) DeleteStatistics(ctx context.Context, tx Querier, pipelineID string) error {
	if err := s.exec(ctx, tx, `DELETE FROM @correction_counts WHERE pipeline = ?`, pipelineID); err != nil {
		return err
	}
	return s.DeleteCoverage(ctx, tx, pipelineID)
}

// Command is one run of a command that changed something. Its JSON keys are documented output.
type Command struct {
	Time time.Time `json:"time"`
	// DB is the business database.
	DB   string `json:"db"`
	Line string `json:"command"`
	// Role is the database role that the command logged in as.
	Role string `json:"role"`
	// User is the operating system's user on Host.
	User string `json:"user"`
	Host string `json:"host"`
}

// ReadRole returns the role that this process is logged in as.
func (s *Store) ReadRole(ctx context.Context) (string, error) {
	var role string
	err := s.Query(ctx, func(scan ScanFunc) error { return scan(&role) }, `SELECT current_user`)
	return role, err
}

// AddCommand is idempotent, and is not fenced.
func (s *Store) AddCommand(ctx context.Context, command Command) error {
	return s.exec(ctx, s.Backend, s.IgnoreDuplicates(`INSERT INTO @commands VALUES (?, ?, ?, ?, ?)`),
		command.Time.UnixMicro(), command.Host, []byte(command.User), []byte(command.Role), []byte(command.Line))
}

// VisitCommands visits the commands that began at or after since, oldest first. It works after a teardown.
func (s *Store) VisitCommands(ctx context.Context, since time.Time, visit func(Command) error) error {
	const sql = `
		SELECT start_time, host, os_user, db_role, command_line FROM @commands
		WHERE start_time >= ? ORDER BY start_time`
	tables, err := s.ListTables(ctx)
	if err != nil || !slices.Contains(tables, s.Prefix+"_"+commandsTable) {
		return err
	}
	scanCommand := func(scan ScanFunc, command *Command) error {
		var startTime int64
		var user, role, line []byte
		err := scan(&startTime, &command.Host, &user, &role, &line)
		command.Time = time.UnixMicro(startTime).UTC()
		command.DB = s.DB
		command.User = string(user)
		command.Role = string(role)
		command.Line = string(line)
		return err
	}
	return s.visitAll(ctx, scanCommand, visit, sql, since.UnixMicro())
}

// DropCommands drops the record of commands, which DropTables keeps.
func (s *Store) DropCommands(ctx context.Context) error {
	return s.dropExistingTables(ctx, []string{commandsTable})
}
