package mysqltable

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// sampleRows is the number of rows that UseSample leaves.
const sampleRows = 5000

// UseSample limits VisitUnmatched to the rows with the lowest keys.
func (s *previewSession) UseSample() { s.usesSample = true }

func (s *previewSession) VisitUnmatched(
	ctx context.Context, visit func(rule.UnmatchedCode) error,
) ([]rule.UnmatchedSummary, error) {
	r := s.rule
	var keyRange schema.KeyRange
	if s.usesSample {
		lastKey, err := r.backend.DB.FindNthKey(ctx, r.table, keyRange, sampleRows)
		if err != nil {
			return nil, err
		}
		keyRange.Until = lastKey
	}
	from := s.query.buildFrom(mysql.BuildKeyConditions(r.table.Key, source.Filter{KeyRange: keyRange})[0])
	coverages, err := s.countMatches(ctx, from)
	if err != nil {
		return nil, err
	}
	var summaries []rule.UnmatchedSummary
	for i, m := range r.masters {
		summary := rule.UnmatchedSummary{Table: r.table.String(), Coverage: coverages[i]}
		if summary.UnmatchedCount > 0 {
			if err := s.visitCodes(ctx, from, m, &summary, visit); err != nil {
				return nil, err
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

type coverageCountFields struct {
	Codes []string
	From  fromFields
}

func (s *previewSession) countMatches(ctx context.Context, from fromFields) ([]state.Coverage, error) {
	counter := s.rule.newCoverageCounter()
	fields := coverageCountFields{Codes: xslices.Map(s.rule.masters, s.rule.buildCoverageCode), From: from}
	var total int64
	err := s.conn.VisitRows(ctx, templates.Render("count_coverage", fields), func(row schema.Row) error {
		rowCount := parseInteger(row[1])
		counter.AddRows(row[0], rowCount)
		total += rowCount
		return nil
	})
	return counter.BuildCoverage(total), err
}

// unmatchedFields are the fields of sql/select_unmatched.sql.
type unmatchedFields struct {
	From         fromFields
	CoverageCode string
	// Codes has the text of each column that the match reads, and Sides the parent's side of each pair.
	Codes, Sides []string
	// Variants has the match under each normalization. It is empty if no side is text.
	Variants []variantFields
}

type variantFields struct{ Table, Condition string }

// normalizeText applies normalization to sql if that has the type of column and is text.
func normalizeText(column schema.Column, sql string, normalization rule.Normalization) string {
	if column.Collation == "" {
		return sql
	}
	return normalization.BuildSQL(sql)
}

func (s *previewSession) visitCodes(
	ctx context.Context, from fromFields, m *master, summary *rule.UnmatchedSummary,
	visit func(rule.UnmatchedCode) error,
) error {
	fields := unmatchedFields{From: from, CoverageCode: s.rule.buildCoverageCode(m)}
	for _, input := range listSideInputs(m.sides) {
		fields.Codes = append(fields.Codes, "coalesce("+buildOwnText(input, input)+", '')")
	}
	fields.Sides = xslices.Map(m.sides, func(side matchSide) string { return side.column.SQL })
	var err error
	fields.Variants, err = s.createVariants(ctx, m)
	if err != nil {
		return err
	}
	counter := rule.NewCodeCounter(summary)
	err = s.conn.VisitRows(ctx, templates.Render("select_unmatched", fields), func(row schema.Row) error {
		codes, isFixed := row[1:1+len(fields.Codes)], row[1+len(fields.Codes):]
		text := string(schema.EncodeKey(codes))
		if len(codes) == 1 {
			text = string(codes[0])
		}
		return visit(counter.AddCode(text, parseInteger(row[0]), xslices.Map(isFixed, isTrue)))
	})
	if err != nil || summary.FixableCount == 0 {
		return err
	}
	summary.MatchLine, err = s.formatMatchLine(ctx, m, summary.Fix)
	return err
}

func (s *previewSession) createVariants(ctx context.Context, m *master) ([]variantFields, error) {
	if !slices.ContainsFunc(m.sides, func(side matchSide) bool { return side.column.Collation != "" }) {
		return nil, nil
	}
	var variants []variantFields
	for _, normalization := range rule.Normalizations {
		table, err := s.copyMatchValues(ctx, m.mirror, s.query.getMirrorTables(m).rows, normalization)
		if err != nil {
			return nil, err
		}
		var equalities []string
		for i, typed := range m.mirror.match {
			side := normalizeText(typed.column, "onesource_side"+strconv.Itoa(i), normalization)
			equalities = append(equalities, typed.column.SQL+" = "+side)
		}
		variants = append(variants, variantFields{Table: table, Condition: strings.Join(equalities, " AND ")})
	}
	return variants, nil
}

// formatMatchLine returns the line of the job file that applies fix. It leaves a master's side that fix would not
// change.
func (s *previewSession) formatMatchLine(ctx context.Context, m *master, fix rule.Normalization) (string, error) {
	var pairs config.Pairs
	for i, side := range m.sides {
		typed := m.mirror.match[i]
		masterColumn := m.mirror.master.Query.Columns[typed.valueIndex]
		pair := config.Pair{Key: side.text, Value: masterColumn.Name}
		if side.column.Collation != "" {
			pair.Key = fix.BuildSQL(side.operand)
			stored := typed.column.SQL
			query := "SELECT 1 FROM " + s.query.getMirrorTables(m).rows +
				" WHERE " + fix.BuildSQL(stored) + " <> " + stored + " LIMIT 1"
			isChanged, err := s.conn.QueryString(ctx, query)
			if err != nil {
				return "", err
			}
			if isChanged != "" {
				pair.Value = fix.BuildSQL(rule.FormatOperand(masterColumn))
			}
		}
		pairs = append(pairs, pair)
	}
	return rule.FormatMatchLine(pairs), nil
}
