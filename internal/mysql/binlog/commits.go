package binlog

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/mysql"
	"onesource/internal/retry"
)

// hasProcessPrivilege reads innodb_trx, which fails without PROCESS. The process list would only hide other sessions.
func (s *Source) hasProcessPrivilege(ctx context.Context) (bool, error) {
	_, err := s.db.Session().QueryStrings(ctx, "SELECT count(*) FROM information_schema.innodb_trx")
	if mysql.IsAccessDenied(err) {
		return false, nil
	}
	return err == nil, err
}

// checkCommitsAreVisible requires PROCESS on MySQL without GTIDs, where only the process list shows a commit in
// progress.
func (s *Source) checkCommitsAreVisible(ctx context.Context, variables serverVariables) error {
	// MariaDB has no gtid_mode.
	if mode := variables["gtid_mode"]; mode == "ON" || mode == "" {
		return nil
	}
	canSeeSessions, err := s.hasProcessPrivilege(ctx)
	if canSeeSessions || err != nil {
		return err
	}
	grant := mysql.Grant{Privileges: "PROCESS", Object: "*.*", Purpose: "wait for other sessions' commits"}
	return s.db.Session().NewGrantProblem(ctx, grant)
}

// waitForLoggedCommits is waitForCommits for an account without PROCESS.
func (s *Source) waitForLoggedCommits(ctx context.Context) error {
	variables, err := readVariables(ctx, s.db)
	if err != nil {
		return err
	}
	if err := s.checkCommitsAreVisible(ctx, variables); err != nil {
		return err
	}
	if variables["gtid_mode"] == "ON" {
		return s.waitForOwnedGTIDs(ctx)
	}
	end, err := s.ReadCurrentOffset(ctx)
	if err != nil {
		return err
	}
	return s.waitForSnapshot(ctx, end)
}

// waitForOwnedGTIDs waits until each GTID that a session owns now is released. A session owns one from before the
// binlog write until after the storage engine's commit.
func (s *Source) waitForOwnedGTIDs(ctx context.Context) error {
	var remaining []string
	return retry.Poll(ctx, maxVisibilityPollInterval, func() (bool, error) {
		text, err := s.db.Session().QueryString(ctx, "SELECT @@global.gtid_owned")
		owned := parseOwnedGTIDs(text)
		if remaining != nil {
			owned = slices.DeleteFunc(owned, func(gtid string) bool { return !slices.Contains(remaining, gtid) })
		}
		remaining = owned
		return len(remaining) == 0, err
	})
}

// parseOwnedGTIDs splits gtid_owned, whose form is UUID:NUMBER#THREAD:NUMBER#THREAD,UUID:NUMBER#THREAD, into its
// NUMBER#THREAD parts. Equal parts of two servers would only prolong a wait.
func parseOwnedGTIDs(text string) []string {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == ',' })
	return slices.DeleteFunc(parts, func(part string) bool { return !strings.Contains(part, "#") })
}
