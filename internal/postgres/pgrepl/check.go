package pgrepl

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
)

var (
	checkSettingsSQL            = renderFixed("check_settings")
	checkReadPrivilegesSQL      = renderFixed("check_read_privileges")
	checkPublishPrivilegesSQL   = renderFixed("check_publish_privileges")
	checkPublishableSQL         = renderFixed("check_publishable")
	checkGeneratedPublishedSQL  = renderFixed("check_generated_published")
	checkExternalPublicationSQL = renderFixed("check_external_publication")
	checkUpgradeTo18SQL         = renderFixed("check_upgrade_to_18")
	reportMissingReplicationSQL = renderFixed("report_missing_replication")
)

// Check reports every setting and table that prevents logical replication of tables, and a role that may not replicate.
// It changes nothing.
func (s *Source) Check(ctx context.Context, tables []*schema.Table) error {
	version, err := s.db.ReadVersion(ctx)
	if err != nil {
		return err
	}
	if version < minVersion {
		const format = "server_version_num is %d, and onesource needs PostgreSQL 12 or later"
		return errs.NewProblem(s.db.Name, "Upgrade the server.", format, version)
	}
	if err := cmp.Or(s.db.CheckCapacity(ctx), s.detectPublication(ctx)); err != nil {
		return err
	}
	return errors.Join(
		s.db.QueryProblems(ctx, checkSettingsSQL, s.slot),
		s.checkReplica(ctx),
		s.checkSynchronousStandbys(ctx),
		s.checkTables(ctx, tables),
		s.checkUpgradeTo18(ctx, tables),
		s.db.CheckTypeSchemas(ctx, tables),

		s.checkReplicationConnection(ctx),
	)
}

// checkSynchronousStandbys rejects a server on which the application's commits could wait for onesource.
func (s *Source) checkSynchronousStandbys(ctx context.Context) error {
	// A replica has no commits, although it may have the primary's settings.
	const query = "SELECT current_setting('synchronous_standby_names') WHERE NOT pg_is_in_recovery()"
	names, err := postgres.QueryValue(ctx, s.db, query)
	if err != nil {
		return err
	}
	if !strings.Contains(names, "*") {
		return nil
	}
	return errs.NewProblem(s.db.Name,
		"List the standbys by name in synchronous_standby_names, and reload the server.",
		"synchronous_standby_names is '%s', so onesource would count as a standby and commits would wait for it", names)
}

// CheckPublishable rejects tables whose publication would make the application's writes fail, or would miss changes.
func (s *Source) CheckPublishable(ctx context.Context, tables ...*schema.Table) error {
	return s.db.QueryProblems(ctx, checkPublishableSQL, postgres.FormatOIDArray(tables...))
}

// checkTables must pass before publishing: UPDATE and DELETE fail on a published table without a replica identity.
func (s *Source) checkTables(ctx context.Context, tables []*schema.Table) error {
	publishableErr := s.CheckPublishable(ctx, tables...)
	if s.ownsPublication() {
		return publishableErr
	}
	// check --sql keeps this order: the replica identity and the options are correct before a table is added.
	oids := postgres.FormatOIDArray(tables...)
	return s.directFixesToPrimary(errors.Join(
		publishableErr,
		s.db.QueryProblems(ctx, checkGeneratedPublishedSQL, oids, s.getPublication()),
		s.db.QueryProblems(ctx, checkExternalPublicationSQL, oids, s.getPublication()),
	))
}

// checkUpgradeTo18 warns of tables whose writes would fail between an upgrade to version 18 and the next stream.
func (s *Source) checkUpgradeTo18(ctx context.Context, tables []*schema.Table) error {
	return s.db.QueryProblems(ctx, checkUpgradeTo18SQL, postgres.FormatOIDArray(tables...))
}

// CheckPrivileges asks for SELECT on only the columns that are read. It asks for membership of a table's owner only if
// a swap needs that anyway, or if the source's own publication exists.
func (s *Source) CheckPrivileges(ctx context.Context, accesses []source.TableAccess) error {
	if err := s.detectPublication(ctx); err != nil {
		return err
	}
	var tables []*schema.Table
	var columns []string
	needsOwner := false
	for _, access := range accesses {
		tables = append(tables, access.Table)
		needsOwner = needsOwner || access.NeedsOwner
		for _, column := range access.Columns {
			columns = append(columns, postgres.FormatOID(access.Table.ID)+" "+column.Name)
		}
	}
	oids := postgres.FormatOIDArray(tables...)
	readErr := s.db.QueryProblems(ctx, checkReadPrivilegesSQL, oids, postgres.FormatTextArray(columns))
	if !s.ownsPublication() {
		return s.directFixesToPrimary(readErr)
	}
	alternative := s.OwnersPublication
	if needsOwner || s.detectedPublication.Load() != nil {
		alternative = ""
	}
	return errors.Join(readErr, s.db.QueryProblems(ctx, checkPublishPrivilegesSQL, oids, s.slot, alternative))
}

// checkReplicationConnection opens one, because a managed service may not show the privilege in pg_roles.
func (s *Source) checkReplicationConnection(ctx context.Context) error {
	conn, err := s.connectWALSender(ctx)
	if postgres.GetSQLState(err) == postgres.InsufficientPrivilege {
		return s.reportMissingReplication(ctx)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	replicationIdentity, err := s.db.IdentifyConn(ctx, conn)
	if err != nil {
		return err
	}
	identity, err := s.db.Identify(ctx)
	if err != nil {
		return err
	}
	if !identity.IsSameProcess(replicationIdentity) {
		const message = "url and replication_url lead to different databases"
		return errs.NewProblem(s.db.Name, "Point both at the same database.", message)
	}
	return nil
}

func (s *Source) reportMissingReplication(ctx context.Context) error {
	connConfig, err := s.db.BuildConnConfig(s.db.Config.ParsedReplicationURL)
	if err != nil {
		return err
	}
	return s.directFixesToPrimary(s.db.QueryProblems(ctx, reportMissingReplicationSQL, connConfig.User))
}
