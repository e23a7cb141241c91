package mysqltable

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// previewSession evaluates a rule against its masters' current rows, which it has read into temporary tables.
type previewSession struct {
	rule  *Rule
	conn  *mysql.Conn
	query rowQuery
	// keys is nil to read the whole table.
	keys       []schema.Key
	usesSample bool
	tableCount int
}

// WithPreview calls use with a session for the rows with keys, or for all rows if keys is nil.
// Its temporary tables end with its connection.
func (r *Rule) WithPreview(ctx context.Context, keys []schema.Key, use func(rule.PreviewSession) error) error {
	return r.withSession(ctx, func(s *previewSession) error {
		s.keys = keys
		return use(s)
	})
}

func (r *Rule) withSession(ctx context.Context, use func(*previewSession) error) error {
	conn, err := r.backend.DB.ReserveConn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The session holds no lock, and is idle while a master's query starts.
	if err := conn.Exec(ctx, "SET wait_timeout = 3600"); err != nil {
		return err
	}
	s := &previewSession{rule: r, conn: conn}
	s.query, err = s.loadMirrors(ctx, r)
	if err != nil {
		return explainFullTable(r.table.DB, err)
	}
	return explainFullTable(r.table.DB, use(s))
}

// createTable returns the name of a new temporary table in the URL's database.
func (s *previewSession) createTable(ctx context.Context, definitions []string) (string, error) {
	s.tableCount++
	table := "onesource_preview" + strconv.Itoa(s.tableCount)
	fields := createTableFields{IsTemporary: true, Table: table, Definitions: definitions, Options: tableOptions}
	err := s.conn.Exec(ctx, templates.Render("create_table", fields))
	if mysql.IsAccessDenied(err) {
		return "", s.conn.NewGrantProblem(ctx, s.rule.describeTemporaryTablesGrant())
	}
	return table, err
}

// loadMirrors returns the query of r over temporary mirrors, in key order.
func (s *previewSession) loadMirrors(ctx context.Context, r *Rule) (rowQuery, error) {
	query := r.newQuery()
	query.session = s.conn.Session
	query.isOrdered = true
	query.temporaryMirrors = map[*master]mirrorTables{}
	for _, m := range r.masters {
		tables, err := s.loadMirror(ctx, m.mirror)
		if err != nil {
			return query, err
		}
		query.temporaryMirrors[m] = tables
	}
	return query, nil
}

func (s *previewSession) loadMirror(ctx context.Context, mirror *Mirror) (tables mirrorTables, err error) {
	tables.rows, err = s.createTable(ctx, mirror.listDefinitions())
	if err != nil {
		return tables, err
	}
	storeRows := func(rows []schema.Row) error { return mirror.storeRows(ctx, s.conn, tables.rows, rows, 0) }
	_, err = mirror.NewPipe().TransferRows(ctx, source.Filter{}, storeRows)
	if err != nil || mirror.isMatchUnique() {
		return tables, err
	}
	for _, name := range []*string{&tables.earlierMatches, &tables.laterMatches, &tables.laterMatchesAgain} {
		*name, err = s.copyMatchValues(ctx, mirror, tables.rows, "")
		if err != nil {
			return tables, err
		}
	}
	return tables, nil
}

// copyMatchValues returns a new table with the keys and the match values of table, those of text under normalization.
func (s *previewSession) copyMatchValues(
	ctx context.Context, mirror *Mirror, table string, normalization rule.Normalization,
) (string, error) {
	definitions := []string{mirror.defineKeyColumn()}
	values := []string{keyColumn}
	for _, typed := range mirror.match {
		if typed.column.SQL != keyColumn {
			definitions = append(definitions, defineColumn(typed))
			values = append(values, normalizeText(typed.column, typed.column.SQL, normalization))
		}
	}
	copied, err := s.createTable(ctx, append(definitions, defineIndex(matchIndex, mirror.match)))
	if err != nil {
		return "", err
	}
	return copied, s.conn.Exec(ctx, "INSERT INTO "+copied+" SELECT "+strings.Join(values, ", ")+" FROM "+table)
}

// scanRows is a rowScanner for the session's rows, in key order.
func (s *previewSession) scanRows(ctx context.Context, query rowQuery, visit visitFunc) (int64, error) {
	if s.keys == nil {
		return newTableScanner(s.rule.backend.getSerialLimits())(ctx, query, visit)
	}
	query.selection = selectAll
	var rowCount int64
	err := query.visitRows(ctx, source.Filter{Values: s.keys}, func(row *expectedRow) error {
		rowCount++
		return visit(row)
	})
	return rowCount, err
}

func (s *previewSession) Summarize(ctx context.Context, sampleCount int) (*rule.Preview, error) {
	samples := []target.Difference{}
	rejects := []rule.RejectedSample{}
	preview, err := s.query.summarize(ctx, s.scanRows, func(row *expectedRow) {
		if row.problem != "" && len(rejects) < sampleCount {
			rejects = append(rejects, rule.RejectedSample{Key: row.key, Cause: row.problem})
		}
		if len(row.changes) > 0 && len(samples) < sampleCount {
			samples = append(samples, row.describeDifference(s.query.columns))
		}
	})
	preview.Samples = samples
	preview.Rejects = rejects
	return preview, err
}

func (s *previewSession) ListRejected(ctx context.Context, limit int) ([]rule.RejectedSample, error) {
	preview, err := s.Summarize(ctx, limit)
	return preview.Rejects, err
}

func (s *previewSession) VisitChanges(ctx context.Context, visit func(rule.ValueChange) error) error {
	_, err := s.scanRows(ctx, s.query, func(row *expectedRow) error {
		if row.problem != "" {
			return visit(rule.ValueChange{Key: row.key, Rejection: row.problem})
		}
		for _, change := range row.changes {
			err := visit(rule.ValueChange{
				Key:    row.key,
				Column: s.query.columns[change.columnIndex].Name,
				Old:    target.ToNullableString(row.image[change.columnIndex]),
				New:    target.ToNullableString(change.newValue),
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// visitChangedChunks passes the rows that would change to visit, a chunk at a time. Their values are abbreviated.
// No query is open meanwhile, so visit may use the session.
func (s *previewSession) visitChangedChunks(ctx context.Context, visit func([]*expectedRow) error) error {
	var rows []*expectedRow
	addRow, err := s.query.rejectViolations(ctx, func(row *expectedRow) error {
		if len(row.changes) > 0 {
			rows = append(rows, row.abbreviate())
		}
		return nil
	})
	if err != nil {
		return err
	}
	readChunk := func(ctx context.Context, filter source.Filter) error {
		rows = nil
		err := s.query.visitRows(ctx, filter, addRow)
		if err != nil || len(rows) == 0 {
			return err
		}
		return visit(rows)
	}
	if s.keys != nil {
		return readChunk(ctx, source.Filter{Values: s.keys})
	}
	_, err = s.rule.runChunks(ctx, s.rule.backend.getSerialLimits(), readChunk)
	return err
}

// abbreviate returns a copy with the key, the image and the new values, which shares no memory with row.
func (row *expectedRow) abbreviate() *expectedRow {
	abbreviated := &expectedRow{key: row.key, image: schema.Row(xslices.Map(row.image, target.AbbreviateValue)).Clone()}
	for _, c := range row.changes {
		newValue := bytes.Clone(target.AbbreviateValue(c.newValue))
		abbreviated.changes = append(abbreviated.changes, change{columnIndex: c.columnIndex, newValue: newValue})
	}
	return abbreviated
}
