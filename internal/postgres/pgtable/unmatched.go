package pgtable

import (
	"context"
	"strconv"
	"strings"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// VisitUnmatched visits the unmatched codes of each master, those with the most rows first, and then returns one
// summary for each master.
func (s *PreviewSession) VisitUnmatched(
	ctx context.Context, visit func(rule.UnmatchedCode) error,
) ([]rule.UnmatchedSummary, error) {
	fields := s.expected.buildCoverageFields(matchAllRows)
	if s.usesSample {
		fields.From.Table = s.rule.buildSampleQuery(samplePageCount)
	}
	coverages, err := s.expected.countMatches(ctx, s.conn, fields)
	if err != nil {
		return nil, err
	}
	var summaries []rule.UnmatchedSummary
	for i, master := range s.rule.Masters {
		summary := rule.UnmatchedSummary{Table: s.rule.Table.String(), Coverage: coverages[i]}
		if summary.UnmatchedCount > 0 {
			if err := s.visitCodes(ctx, fields, master, &summary, visit); err != nil {
				return nil, err
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

// unmatchedFields are the fields of sql/unmatched_codes.sql.
type unmatchedFields struct {
	From fromFields
	coverageFields
	Code   string
	Mirror string
	// Sides has the parent's side of each pair. It is empty if there are no Variants.
	Sides    []string
	Variants []variantFields
}

// variantFields are both sides of a match under one normalization.
type variantFields struct{ Parent, Master string }

func (s *PreviewSession) visitCodes(
	ctx context.Context, expected expectedFields, master *Master, summary *rule.UnmatchedSummary,
	visit func(rule.UnmatchedCode) error,
) error {
	counter := rule.NewCodeCounter(summary)
	err := s.conn.QueryRows(ctx, master.buildUnmatchedQuery(expected.From), nil, func(row schema.Row) error {
		var rowCount int64
		if err := parseIntegers(row, &rowCount); err != nil {
			return err
		}
		return visit(counter.AddCode(string(row[1]), rowCount, xslices.Map(row[2:], isTrue)))
	})
	if err != nil || summary.FixableCount == 0 {
		return err
	}
	summary.MatchLine, err = s.formatMatchLine(ctx, master, summary.Fix)
	return err
}

// isNormalizable reports whether both sides of the pair at index are text.
func (m *Master) isNormalizable(index int) bool {
	isText := func(column schema.Column) bool { return column.IsText() || rule.IsCaseInsensitive(column) }
	return isText(m.parentColumns[index].column) && isText(m.Mirror.match[index].column)
}

// adjustNormalization keeps the pair at index case-insensitive if it is now. Trimming a citext returns a text.
func (m *Master) adjustNormalization(index int, normalization rule.Normalization) rule.Normalization {
	side := m.parentColumns[index]
	if normalization == rule.Trim && (side.ignoresCase || rule.IsCaseInsensitive(side.column)) {
		return rule.TrimAndFoldCase
	}
	return normalization
}

func (m *Master) buildUnmatchedQuery(from fromFields) string {
	prefix := m.getParentPrefix()
	inputs := listInputColumns(m.parentColumns)
	from.Constraints = nil
	fields := unmatchedFields{
		From:           from,
		coverageFields: m.buildCoverageFields(),
		Code:           postgres.BuildKeyText(prefix, inputs),
		Mirror:         qualifyTemporary(m.Mirror.ID),
	}
	if len(inputs) == 1 {
		fields.Code = postgres.BuildValueText(inputs[0], prefix+inputs[0].SQL)
	}
	hasText := false
	for i := range m.parentColumns {
		hasText = hasText || m.isNormalizable(i)
	}
	if !hasText {
		return templates.Render("unmatched_codes", fields)
	}
	for i := range m.parentColumns {
		fields.Sides = append(fields.Sides, joinMatchOperands(prefix, m.parentColumns[i:i+1]))
	}
	for _, normalization := range rule.Normalizations {
		var parentSides, masterSides []string
		for i := range m.parentColumns {
			parentSide := "side" + strconv.Itoa(i)
			masterSide := joinMatchOperands("", m.Mirror.match[i:i+1])
			if m.isNormalizable(i) {
				adjusted := m.adjustNormalization(i, normalization)
				parentSide = adjusted.BuildSQL(parentSide)
				masterSide = adjusted.BuildSQL(masterSide)
			}
			parentSides = append(parentSides, parentSide)
			masterSides = append(masterSides, masterSide)
		}
		variant := variantFields{Parent: strings.Join(parentSides, ", "), Master: strings.Join(masterSides, ", ")}
		fields.Variants = append(fields.Variants, variant)
	}
	return templates.Render("unmatched_codes", fields)
}

// formatMatchLine returns the line of the job file that applies fix. It leaves a master's side that fix would not
// change, as a match on the master's key is faster.
func (s *PreviewSession) formatMatchLine(ctx context.Context, master *Master, fix rule.Normalization) (string, error) {
	mirror := master.Mirror
	var pairs config.Pairs
	for i, parent := range master.parentColumns {
		masterColumn := mirror.query.Columns[mirror.matchIndexes[i]]
		parentText, masterText := parent.text, masterColumn.Name
		if master.isNormalizable(i) {
			fix := master.adjustNormalization(i, fix)
			parentText = fix.BuildSQL(master.formatParentOperand(i))
			stored := mirror.match[i].column.SQL
			query := "SELECT true FROM " + qualifyTemporary(mirror.ID) +
				" WHERE " + fix.BuildSQL(stored) + ` COLLATE "C" <> ` + stored + "::text LIMIT 1"
			isChanged, err := postgres.QueryValue(ctx, s.conn, query)
			if err != nil {
				return "", err
			}
			if isTrue(isChanged) {
				masterText = fix.BuildSQL(rule.FormatOperand(masterColumn))
			}
		}
		pairs = append(pairs, config.Pair{Key: parentText, Value: masterText})
	}
	return rule.FormatMatchLine(pairs), nil
}

func (m *Master) formatParentOperand(index int) string {
	column := m.parentColumns[index].column
	if m.parentColumns[index].expression != nil {
		return column.Name
	}
	if m.parent != nil {
		parent := m.parent.Mirror
		column = parent.query.Columns[schema.FindColumnIndexes([]schema.Column{column}, parent.columns)[0]]
	}
	return rule.FormatOperand(column)
}

const samplePageCount = 100

// UseSample limits VisitUnmatched to samplePageCount pages.
func (s *PreviewSession) UseSample() { s.usesSample = true }

type sampleFields struct {
	Table     *schema.Table
	PageCount int
}

// buildSampleQuery returns a FROM item with about pageCount pages from all parts of the table.
func (r *Rule) buildSampleQuery(pageCount int) string {
	return templates.RenderFragment("unmatched_sample", sampleFields{Table: r.Table, PageCount: pageCount})
}
