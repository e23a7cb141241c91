package pgswap

import (
	"context"
	"errors"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

// postgres15 is the first server_version_num with row filters and schemas in publications.
const postgres15 = 150000

// CheckSwap joins every problem and warning that concerns a swap of pair. It changes nothing.
// It starts from pg_depend and accepts only the known kinds of dependant, so an unknown kind is refused, not lost.
func CheckSwap(ctx context.Context, backend *pgstate.Backend, pair Pair, ownedColumns []schema.Column) error {
	return errors.Join(
		checkSchemaPublications(ctx, backend, pair),
		checkSubscribers(ctx, backend, pair, ownedColumns),
		checkDependants(ctx, backend, pair, ownedColumns),
	)
}

// checkSchemaPublications reports a FOR TABLES IN SCHEMA publication, which would include the shadow table.
func checkSchemaPublications(ctx context.Context, backend *pgstate.Backend, pair Pair) error {
	version, err := backend.DB.ReadVersion(ctx)
	if err != nil {
		return err
	}
	if version < postgres15 {
		return nil
	}
	return backend.DB.QueryProblems(ctx, renderStatic("check_schema_publications"),
		postgres.FormatOID(pair.LiveTable().ID), pair.ShadowTarget.Name, backend.Prefix+"_")
}

// checkSubscribers reports what would keep a logical subscriber of the table from converging after the swap.
func checkSubscribers(ctx context.Context, backend *pgstate.Backend, pair Pair, ownedColumns []schema.Column) error {
	return backend.DB.QueryProblems(ctx, renderStatic("check_subscribers"), postgres.FormatOID(pair.LiveTable().ID),
		backend.Prefix+"_", strconv.FormatBool(pair.IsRedirect), postgres.FormatNameArray(ownedColumns))
}

// checkDependants reports the objects that the swap cannot move, and the privileges that it lacks to move the others.
func checkDependants(ctx context.Context, backend *pgstate.Backend, pair Pair, ownedColumns []schema.Column) error {
	mode := config.CutoverSwap
	if pair.IsRedirect {
		mode = config.CutoverRedirect
	}
	return backend.DB.QueryProblems(ctx, renderStatic("check_swap"), postgres.FormatOID(pair.LiveTable().ID),
		postgres.FormatNameArray(ownedColumns), pair.RetiredName, string(mode))
}
