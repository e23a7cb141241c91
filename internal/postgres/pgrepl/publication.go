package pgrepl

import (
	"context"
	"log/slog"
	"strconv"

	"onesource/internal/postgres"
	"onesource/internal/schema"
)

var (
	planPublicationSQL    = renderFixed("plan_publication")
	planRepublishSQL      = renderFixed("plan_republish")
	planUnblockWritersSQL = renderFixed("plan_unblock_writers")
	listWritersSQL        = renderFixed("list_writers")
)

// Publish adds tables to the publication, which it creates if necessary. It runs no DDL if nothing is missing.
// It only checks a publication that the tables' owner has made.
func (s *Source) Publish(ctx context.Context, tables []*schema.Table, removeOthers bool) error {
	if err := s.detectPublication(ctx); err != nil {
		return err
	}
	if err := s.UnblockWriters(ctx); err != nil {
		return err
	}
	if err := s.checkTables(ctx, tables); err != nil {
		return err
	}
	if !s.ownsPublication() {
		return nil
	}
	version, err := s.db.ReadVersion(ctx)
	if err != nil {
		return err
	}
	options := "publish = 'insert, update, delete, truncate'"
	if version >= publishGeneratedColumnVersion {
		options += ", publish_generated_columns = stored"
	}
	statements, err := postgres.QueryStatements(ctx, s.db, planPublicationSQL,
		postgres.FormatOIDArray(tables...), s.getPublication(), options, strconv.FormatBool(removeOthers))
	if err != nil {
		return err
	}
	if err := s.alterPublication(ctx, statements); err != nil {
		return err
	}
	return s.republishNewTables(ctx)
}

// UnblockWriters repairs the job's own publication if it makes the application's UPDATE or DELETE fail, as it does
// after a server upgrade, or after DDL that removes a table's replica identity.
// A table that it removes is published again, with a full resync, once CheckPublishable accepts it.
func (s *Source) UnblockWriters(ctx context.Context) error {
	if !s.ownsPublication() {
		return nil
	}
	statements, err := postgres.QueryStatements(ctx, s.db, planUnblockWritersSQL, s.getPublication())
	// That query may have been the first to show that the server is a replica.
	if err != nil || !s.ownsPublication() {
		return err
	}
	for _, statement := range statements {
		slog.Warn("altering a publication that would make the application's writes fail",
			"db", s.db.Name, "statement", statement)
	}
	return s.execDDL(ctx, statements, skipFence)
}

// newMember is a row of sql/plan_republish.sql.
type newMember struct {
	ID  uint32 `json:"id"`
	SQL string `json:"sql"`
}

// republishNewTables adds each new table a second time, after the transactions that were writing to it have ended.
// On minor releases before May 2025, such a transaction makes the slot cache the table as unpublished, and skip all
// its later changes. The publication's comment lists the members that were added again.
func (s *Source) republishNewTables(ctx context.Context) error {
	members, err := postgres.QueryCatalog[newMember](ctx, s.db, planRepublishSQL, s.getPublication())
	if err != nil || len(members) == 0 {
		return err
	}
	var tables []*schema.Table
	var statements []string
	for _, member := range members {
		if member.SQL != "" {
			tables = append(tables, &schema.Table{ID: member.ID})
			statements = append(statements, member.SQL)
		}
	}
	if err := s.WaitForWriters(ctx, tables); err != nil {
		return err
	}
	fields := struct{ PublicationLiteral string }{PublicationLiteral: postgres.QuoteLiteral(s.getPublication())}
	statements = append(statements, postgres.BuildDoBlock(templates.Render("record_republished", fields)))
	return s.alterPublication(ctx, statements)
}

// WaitForWriters waits for the transactions that now hold a RowExclusiveLock on tables.
// The slot omits what such a transaction wrote before the table was published.
func (s *Source) WaitForWriters(ctx context.Context, tables []*schema.Table) error {
	identity, err := s.db.Identify(ctx)
	if err != nil {
		return err
	}
	if identity.IsReplica {
		return s.waitForPrimaryWriters(ctx)
	}
	return s.db.WaitForTransactions(ctx, "change capture setup", listWritersSQL, postgres.FormatOIDArray(tables...))
}
