package pgstate

import (
	"context"

	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
)

var (
	findOwnersSQL       = renderFixed("find_owners")
	planGrantSelectSQL  = renderFixed("plan_grant_select")
	planRevokeSelectSQL = renderFixed("plan_revoke_select")
)

// BuildResetGrants returns a statement that revokes what default privileges granted on a new table, view or sequence.
// It then grants SELECT to the roles that may read the epoch sequence, so that their backups continue to work.
func (b *Backend) BuildResetGrants(relation string) string {
	fields := struct{ RelationLiteral, EpochSequence string }{
		RelationLiteral: postgres.QuoteLiteral(relation),
		EpochSequence:   b.QualifyName(epochSequence),
	}
	return postgres.BuildDoBlock(templates.Render("reset_grants", fields))
}

// Owner is a role that owns the database, or some of the job's tables.
type Owner struct {
	// ID is the role's OID.
	ID uint32
	// Role is the role's quoted name.
	Role string
	// ReadsAll is set if the role may read every row of all the job's tables, as a role that runs pg_dump must.
	ReadsAll bool
	// Tables holds the OIDs of the job's tables that the role owns.
	Tables []uint32
}

// FindOwners returns the owners of the database and of tables, except superusers and the current role.
// Those need no grant.
func (b *Backend) FindOwners(ctx context.Context, tables []*schema.Table) ([]Owner, error) {
	return postgres.QueryCatalog[Owner](ctx, b, findOwnersSQL, postgres.FormatOIDArray(tables...))
}

// GrantSelect lets owner read those of relations that exist. It runs no DDL if owner has the privileges.
func (b *Backend) GrantSelect(ctx context.Context, owner Owner, relations []string) error {
	statements, err := postgres.QueryStatements(ctx, b, planGrantSelectSQL,
		postgres.FormatOID(owner.ID), postgres.FormatTextArray(relations), state.Schema)
	if err != nil {
		return err
	}
	return b.ExecDDL(ctx, statements...)
}

// RevokeSelect reverses GrantSelect, except for USAGE on the schema.
func (b *Backend) RevokeSelect(ctx context.Context, owner Owner, relations []string) error {
	statements, err := postgres.QueryStatements(ctx, b, planRevokeSelectSQL,
		postgres.FormatOID(owner.ID), postgres.FormatTextArray(relations))
	if err != nil {
		return err
	}
	return b.ExecDDL(ctx, statements...)
}
