package pgrepl

import (
	"context"

	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// ReadFingerprints hashes each table's name, columns, types, indexes, constraints, storage, partitions and
// publication membership. It takes no lock on the tables.
func (s *Source) ReadFingerprints(ctx context.Context, tables []*schema.Table) ([]string, error) {
	if err := s.detectPublication(ctx); err != nil {
		return nil, err
	}
	version, err := s.db.ReadVersion(ctx)
	if err != nil {
		return nil, err
	}
	fields := struct{ HasSchemaPublications bool }{HasSchemaPublications: version >= schemaPublicationsVersion}
	query := templates.Render("fingerprints", fields)
	type resultRow struct{ Fingerprint string }
	rows, err := postgres.QueryCatalog[resultRow](ctx, s.db, query,
		postgres.FormatOIDArray(tables...), s.getPublication())
	return xslices.Map(rows, func(row resultRow) string { return row.Fingerprint }), err
}
