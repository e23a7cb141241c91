package plan

import (
	"context"
	"log/slog"

	"onesource/internal/state"
)

// MarkChanged sets Runtime.HasChanges, and records the command in the scope's state. A failure to record it is logged,
// as the change may have been made already.
func (s *Scope) MarkChanged(ctx context.Context) {
	s.Runtime.HasChanges.Store(true)
	if s.isCommandRecorded.Load() {
		return
	}
	command, err := s.DescribeCommand(ctx)
	if err == nil {
		err = s.Store.AddCommand(ctx, command)
	}
	if err != nil {
		slog.WarnContext(ctx, "could not record the command", "db", s.Name, "command", command.Line, "error", err)
		return
	}
	s.isCommandRecorded.Store(true)
}

// DescribeCommand returns Runtime.Command with its role in the scope's business database.
func (s *Scope) DescribeCommand(ctx context.Context) (command state.Command, err error) {
	command = s.Runtime.Command
	if command.Role == "" {
		command.Role, err = s.Store.ReadRole(ctx)
	}
	return command, err
}
