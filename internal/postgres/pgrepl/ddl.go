package pgrepl

import (
	"context"
	"fmt"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/state"
)

// alterPublication runs statements in one transaction, which commits only if this process is still the leader.
func (s *Source) alterPublication(ctx context.Context, statements []string) error {
	return s.execDDL(ctx, statements, s.CheckFence)
}

// execDDL calls checkFence once the statements have their locks, for which they may wait indefinitely. If the process
// then freezes, the server ends the transaction by the time that another can become the leader.
func (s *Source) execDDL(ctx context.Context, statements []string, checkFence func(context.Context) error) error {
	if len(statements) == 0 {
		return nil
	}
	return s.db.WithConn(ctx, func(conn postgres.Conn) error {
		stopLogging := s.db.LogBlockers(ctx, conn, "publication change")
		defer stopLogging()
		const beginFormat = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = %d;\n"
		begin := fmt.Sprintf(beginFormat, state.FrozenTimeout.Milliseconds())
		if _, err := conn.ExecScript(ctx, begin+strings.Join(statements, ";\n")); err != nil {
			return err
		}
		if err := checkFence(ctx); err != nil {
			return err
		}
		_, err := conn.ExecScript(ctx, "COMMIT")
		return err
	})
}
