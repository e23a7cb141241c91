package pgtable

import (
	"context"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// previewFields are the fields of sql/preview_rows.sql, and of the queries that include it.
type previewFields struct {
	expectedFields
	// UniqueViolations holds one expression for each unique index on an owned column: a reason, or NULL.
	UniqueViolations []string
	Details          string
	Limit            int64
}

// PreviewSession evaluates a rule against its masters' current rows, which it has read into temporary tables.
type PreviewSession struct {
	rule       *Rule
	conn       postgres.Conn
	expected   ExpectedRows
	fields     previewFields
	args       postgres.Args
	usesSample bool
}

func qualifyTemporary(name string) string { return "pg_temp." + name }

// WithPreview calls use with a session for the rows with keys, or for all rows if keys is nil.
// Its transaction is rolled back.
func (r *Rule) WithPreview(ctx context.Context, keys []schema.Key, use func(rule.PreviewSession) error) error {
	s := &PreviewSession{rule: r, expected: r.buildExpectedRows(qualifyTemporary)}
	var err error
	s.fields, err = r.readPreviewFields(ctx, s.expected, s.args.MatchFilter(r.Table.Key, source.Filter{Values: keys}))
	if err != nil {
		return err
	}
	return r.backend.WithConn(ctx, func(conn postgres.Conn) error {
		s.conn = conn
		if err := r.loadTemporaryMirrors(ctx, conn); err != nil {
			return err
		}
		return use(s)
	})
}

// Summarize counts the rows, and returns up to sampleCount samples of each kind.
func (s *PreviewSession) Summarize(ctx context.Context, sampleCount int) (*rule.Preview, error) {
	preview, err := s.expected.countPreview(ctx, s.conn, s.fields, s.args)
	if err != nil {
		return nil, err
	}
	if preview.Rejected > 0 && sampleCount > 0 {
		preview.Rejects, err = s.ListRejected(ctx, sampleCount)
		if err != nil {
			return nil, err
		}
	}
	fields := s.fields
	fields.Limit = int64(sampleCount)
	return preview, readChangedSamples(ctx, s.conn, preview, fields, s.args)
}

func (r *Rule) readPreviewFields(
	ctx context.Context, expected ExpectedRows, filter postgres.Predicate,
) (previewFields, error) {
	uniqueViolations, err := postgres.QueryStatements(ctx, r.backend, renderQuery("preview_unique_violations"),
		postgres.FormatOIDArray(r.Table), postgres.FormatNameArray(r.ListOwnedColumns()))
	if err != nil {
		return previewFields{}, err
	}
	return previewFields{
		expectedFields:   expected.buildFields(filter),
		UniqueViolations: uniqueViolations,
		Details:          expected.details,
	}, nil
}

// loadTemporaryMirrors begins a transaction on conn, and creates the rule's mirrors and functions in it.
func (r *Rule) loadTemporaryMirrors(ctx context.Context, conn postgres.Conn) error {
	statements := append([]string{"BEGIN"}, r.buildFunctions(qualifyTemporary)...)
	if _, err := conn.ExecScript(ctx, strings.Join(statements, ";\n")); err != nil {
		return err
	}
	isLoaded := map[string]bool{}
	for _, master := range r.Masters {
		table := qualifyTemporary(master.Mirror.ID)
		if isLoaded[table] {
			continue
		}
		isLoaded[table] = true
		if err := master.Mirror.loadTemporaryTable(ctx, conn, table); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) loadTemporaryTable(ctx context.Context, conn postgres.Conn, table string) error {
	if _, err := conn.ExecScript(ctx, m.buildCreateTable(table)); err != nil {
		return err
	}
	_, err := m.NewPipe().TransferRows(ctx, source.Filter{}, func(rows []schema.Row) error {
		return conn.WithSavepoint(ctx, func() error { return m.copyRows(ctx, conn, table, rows, nil) })
	})
	if err != nil {
		return err
	}
	_, err = conn.ExecScript(ctx, strings.Join(m.buildIndexesAndAnalyze(table), ";\n"))
	return err
}

// countPreview returns a preview that has no samples.
func (e ExpectedRows) countPreview(
	ctx context.Context, executor postgres.Executor, fields previewFields, args postgres.Args,
) (*rule.Preview, error) {
	p := &rule.Preview{Samples: []target.Difference{}, Rejects: []rule.RejectedSample{}}
	totals := []*int64{&p.Rows, &p.Rejected, &p.Changed}
	p.Columns = make([]rule.ColumnCount, len(fields.Values))
	for i, value := range fields.Values {
		p.Columns[i].Column = value.Column.Name
		totals = append(totals, &p.Columns[i].Values)
	}
	counter := e.coverage.newCounter()
	fields.Coverage = e.coverage.buildSQL()
	err := executor.QueryRows(ctx, templates.Render("preview_count", fields), args, func(row schema.Row) error {
		for i, total := range totals {
			var count int64
			if err := parseIntegers(row[1+i:], &count); err != nil {
				return err
			}
			*total += count
			if total == &p.Rows {
				counter.AddRows(row[0], count)
			}
		}
		return nil
	})
	p.Coverage = counter.BuildCoverage(p.Rows)
	return p, err
}

// ListRejected returns up to limit rows that would be rejected.
func (s *PreviewSession) ListRejected(ctx context.Context, limit int) ([]rule.RejectedSample, error) {
	fields := s.fields
	fields.Limit = int64(limit)
	var samples []rule.RejectedSample
	query := templates.Render("preview_sample_rejected", fields)
	err := s.conn.QueryRows(ctx, query, s.args, func(row schema.Row) error {
		samples = append(samples, rule.RejectedSample{Key: schema.Key(row[0]), Cause: string(row[1])})
		return nil
	})
	return samples, err
}

func readChangedSamples(
	ctx context.Context, conn postgres.Conn, p *rule.Preview, fields previewFields, args postgres.Args,
) error {
	// The exact limit lets the scan stop at the last changed row.
	fields.Limit = min(fields.Limit, p.Changed)
	names := xslices.Map(fields.Values, func(value expectedValue) string { return value.Column.Name })
	return conn.QueryRows(ctx, templates.Render("preview_sample_changed", fields), args, func(row schema.Row) error {
		expected := row[1 : 1+len(names)]
		actual := row[1+len(names):]
		sample, _ := target.DiffRows(schema.Key(row[0]), names, expected, actual)
		p.Samples = append(p.Samples, sample)
		return nil
	})
}

// CountRows is a preview under the job's own mirrors, with no samples.
func (r *Rule) CountRows(ctx context.Context) (*rule.Preview, error) {
	expected := r.BuildExpectedRows()
	fields, err := r.readPreviewFields(ctx, expected, matchAllRows)
	if err != nil {
		return nil, err
	}
	return expected.countPreview(ctx, r.backend, fields, nil)
}

// CountRejected is the Rejected of CountRows.
func (r *Rule) CountRejected(ctx context.Context) (int64, error) {
	preview, err := r.CountRows(ctx)
	if err != nil {
		return 0, err
	}
	return preview.Rejected, nil
}

// VisitRejected visits the rows that CountRows counts as rejected, in key order.
func (r *Rule) VisitRejected(ctx context.Context, visit func(key schema.Key, reason string) error) error {
	fields, err := r.readPreviewFields(ctx, r.BuildExpectedRows(), matchAllRows)
	if err != nil {
		return err
	}
	return r.backend.QueryRows(ctx, templates.Render("preview_list_rejected", fields), nil, func(row schema.Row) error {
		return visit(schema.EncodeKey(row[1:]), string(row[0]))
	})
}
