package state

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"onesource/internal/errs"
)

// Format is the version of the state that this release writes.
const Format = 2

// Migration upgrades the state from the format before Format to Format.
type Migration struct {
	Format int
	// Prepare runs before Apply's transaction, and must be idempotent. MySQL cannot roll back DDL, so DDL goes here.
	Prepare func(ctx context.Context) error
	// Apply commits together with the new format number.
	Apply func(ctx context.Context, tx Querier) error
	// CleanUp drops what the commit made obsolete. Every new leader runs it, in case an earlier one was interrupted.
	CleanUp func(ctx context.Context) error
}

// Migrate runs each of migrations that the state lacks, in order. Only the leader may call it, before any other
// write. If it is interrupted, the state keeps the last format that was committed.
func (s *Store) Migrate(ctx context.Context, migrations []Migration) error {
	header, err := s.readHeader(ctx)
	if err != nil || header.instanceID == "" {
		return err
	}
	for _, migration := range migrations {
		if migration.Format > header.format {
			if err := s.runMigration(ctx, migration); err != nil {
				return fmt.Errorf("migrating the state in %s to format %d: %w", s.DB, migration.Format, err)
			}
			slog.Info("migrated the saved state", "db", s.DB, "format", migration.Format)
		}
		if err := migration.CleanUp(ctx); err != nil {
			return fmt.Errorf("dropping obsolete state in %s for format %d: %w", s.DB, migration.Format, err)
		}
	}
	return nil
}

// NeedsMigration reports whether the state had an earlier format when ReadInstanceID or Migrate last read it.
func (s *Store) NeedsMigration() bool { return s.isFormat1.Load() && !s.hasMigrated.Load() }

func (s *Store) runMigration(ctx context.Context, migration Migration) error {
	if err := migration.Prepare(ctx); err != nil {
		return err
	}
	if err := s.OpenQueue(ctx); err != nil {
		return err
	}
	err := s.RunFenced(ctx, Durable, func(tx Querier) error {
		if err := migration.Apply(ctx, tx); err != nil {
			return err
		}
		return s.exec(ctx, tx, `UPDATE @format SET version = ?`, migration.Format)
	})
	if err != nil {
		return err
	}
	s.hasMigrated.Store(true)
	return nil
}

// stateHeader is the only row of the format table. It is zero if the job has no state.
type stateHeader struct {
	format     int
	instanceID string
}

// readHeader selects the format for later reads. It returns a Problem for state that a later release wrote.
func (s *Store) readHeader(ctx context.Context) (stateHeader, error) {
	var header stateHeader
	tables, err := s.ListTables(ctx)
	if err != nil {
		return stateHeader{}, err
	}
	if slices.Contains(tables, s.Prefix+"_"+formatTable) {
		scanHeader := func(scan ScanFunc) error { return scan(&header.format, &header.instanceID) }
		if err := s.Query(ctx, scanHeader, s.ExpandTableNames(`SELECT version, instance FROM @format`)); err != nil {
			return stateHeader{}, err
		}
	}
	s.isFormat1.Store(header.format == 1)
	if header.format > Format {
		return stateHeader{}, errs.NewProblem(s.DB, "Use the release of onesource that wrote it, or a later one.",
			"the job's saved state has format %d, and this onesource reads only up to format %d", header.format, Format)
	}
	return header, nil
}
