// Package scaffold infers a table's match and owned columns from names, types and sampled values,
// and renders them as a job file.
package scaffold

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

const (
	maxSampleRows = 2000
	// A column is owned if at least minMatchRatio of its values equal a master column's. Unless the names are
	// similar, those must include minDistinctValues different values, as two constant columns agree by chance.
	minMatchRatio     = 0.5
	minDistinctValues = 3
)

// Reader is the subset of source.Reader that inference needs.
type Reader interface {
	ReadRows(ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error) error
	CheckIndex(ctx context.Context, table *schema.Table, columns []schema.Column) error
}

// Table is a business or master table, with the reader of its database.
type Table struct {
	Reader Reader
	Schema *schema.Table
}

// ColumnPair pairs a business column with a master column.
type ColumnPair struct {
	Business schema.Column
	Master   schema.Column
	// MatchRatio is the fraction of sampled rows that join to a master row (in Rule.Match),
	// or that equal the master's non-NULL value (in Rule.Set).
	MatchRatio float64
	// Normalization is empty unless a match needs one. PlainMatchRatio is then the fraction that would join without it.
	Normalization   rule.Normalization
	PlainMatchRatio float64

	// isMasterNormalized is set if Normalization changes none of the master's values.
	isMasterNormalized bool
}

// FormatBusinessSide returns the left side of the pair in a match.
func (p ColumnPair) FormatBusinessSide() string {
	if p.Normalization == "" {
		return p.Business.Name
	}
	return p.Normalization.BuildSQL(rule.FormatOperand(p.Business))
}

// FormatMasterSide returns the right side of the pair in a match.
func (p ColumnPair) FormatMasterSide() string {
	if p.isUUIDAsText() {
		return p.Normalization.BuildSQL("cast(" + rule.FormatOperand(p.Master) + " as char(36))")
	}
	if p.Normalization == "" || p.isMasterNormalized {
		return p.Master.Name
	}
	return p.Normalization.BuildSQL(rule.FormatOperand(p.Master))
}

// Rule is an inferred match and its owned columns, for the user to review.
type Rule struct {
	Match      []ColumnPair
	Set        []ColumnPair
	SampleSize int

	score float64
}

// joinedRow is a sampled business row with its master row.
type joinedRow struct {
	business schema.Row
	master   schema.Row
}

// InferRule evaluates each candidate match on a sample of the business table, and returns the best-scoring one.
// The rule is empty if there is no plausible candidate.
func InferRule(ctx context.Context, business, master Table) (Rule, error) {
	sample, err := readSample(ctx, business)
	if err != nil {
		return Rule{}, err
	}
	candidates := xslices.Map(listMatchCandidates(ctx, business.Schema, master), func(match []ColumnPair) *candidate {
		return newCandidate(match, business.Schema, master.Schema, sample)
	})
	if err := readMasterRows(ctx, master, candidates); err != nil {
		return Rule{}, err
	}
	best := Rule{SampleSize: len(sample)}
	for _, c := range candidates {
		if inferred := c.evaluate(business.Schema, master.Schema, sample); inferred.score > best.score {
			best = inferred
		}
	}
	return best, nil
}

func readSample(ctx context.Context, table Table) ([]schema.Row, error) {
	var rows []schema.Row
	query := source.Query{Table: table.Schema, Columns: table.Schema.Columns}
	err := table.Reader.ReadRows(ctx, query, source.Filter{}, func(row schema.Row) error {
		rows = append(rows, row.Clone())
		if len(rows) == maxSampleRows {
			return errs.ErrStopIteration
		}
		return nil
	})
	if err != nil && !errors.Is(err, errs.ErrStopIteration) {
		return nil, err
	}
	return rows, nil
}

// evaluate returns an empty rule if a sampled row joins to several master rows, or if nothing supports the match.
func (c *candidate) evaluate(business, master *schema.Table, sample []schema.Row) Rule {
	joined, normalization, plainCount := c.chooseJoin(sample)
	inferred := Rule{Match: slices.Clone(c.match), SampleSize: len(sample)}
	computeRatio := func(count int) float64 { return float64(count) / float64(max(len(sample), 1)) }
	joinRatio := computeRatio(len(joined))
	nameScore := 0.0
	for i := range inferred.Match {
		pair := &inferred.Match[i]
		pair.MatchRatio = joinRatio
		pair.PlainMatchRatio = computeRatio(plainCount)
		if pair.isNormalizable() {
			pair.Normalization = normalization
			pair.isMasterNormalized = !c.changesMaster[normalization]
		}
		nameScore += scoreMatchNames(*pair, master.Name) / float64(len(c.match))
	}
	if len(joined) == 0 && c.hasCodes {
		return Rule{}
	}
	businessColumns := xslices.Map(c.match, func(pair ColumnPair) schema.Column { return pair.Business })
	inferred.addOwnedColumns(business, master, slices.Concat(businessColumns, business.Key), joined)
	// Small numbers match any master's ids by chance, and so does the table's own key.
	isOwnKey := slices.Equal(businessColumns, business.Key)
	if len(inferred.Set) == 0 && (nameScore == 0 || (isOwnKey && nameScore < codeNameScore)) {
		return Rule{}
	}
	inferred.score += 2*nameScore + joinRatio
	if slices.Equal(xslices.Map(c.match, func(pair ColumnPair) schema.Column { return pair.Master }), master.Key) {
		inferred.score += joinRatio / 2
	}
	return inferred
}

// addOwnedColumns pairs each business column, other than excluded ones, with the master column that it copies.
func (r *Rule) addOwnedColumns(business, master *schema.Table, excluded []schema.Column, rows []joinedRow) {
	for businessIndex, businessColumn := range business.Columns {
		if slices.Contains(excluded, businessColumn) || businessColumn.GenerationExpression != "" ||
			auditNamePattern.MatchString(normalizeName(businessColumn.Name)) {
			continue
		}
		var best ColumnPair
		var bestScore float64
		for masterIndex, masterColumn := range master.Columns {
			isNumberAsText := businessColumn.IsText() && masterColumn.IsInteger()
			if !haveCompatibleTypes(businessColumn, masterColumn) && !isNumberAsText {
				continue
			}
			ratio, distinctCount := compareColumns(rows, businessIndex, masterIndex)
			pair := ColumnPair{Business: businessColumn, Master: masterColumn, MatchRatio: ratio}
			nameScore := scoreNames(pair, master.Name)
			valuesAgree := ratio >= minMatchRatio && (distinctCount >= minDistinctValues || nameScore > 0)
			score := ratio + nameScore/10
			if (valuesAgree || nameScore == prefixedNameScore) && score > bestScore {
				best = pair
				bestScore = score
			}
		}
		if bestScore > 0 {
			r.Set = append(r.Set, best)
			r.score += best.MatchRatio
		}
	}
}

// compareColumns returns the fraction of non-NULL master values that the business column equals, but for case and
// padding, and the number of distinct values among the equal ones.
func compareColumns(rows []joinedRow, businessIndex, masterIndex int) (ratio float64, distinctCount int) {
	var comparedCount, equalCount int
	distinct := map[string]bool{}
	for _, row := range rows {
		masterValue := row.master[masterIndex]
		if masterValue == nil {
			continue
		}
		comparedCount++
		businessValue := row.business[businessIndex]
		if businessValue != nil && bytes.EqualFold(bytes.Trim(businessValue, " "), bytes.Trim(masterValue, " ")) {
			equalCount++
			distinct[string(masterValue)] = true
		}
	}
	return float64(equalCount) / float64(max(comparedCount, 1)), len(distinct)
}
