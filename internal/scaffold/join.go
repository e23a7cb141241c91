package scaffold

import (
	"bytes"
	"context"
	"slices"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// maxRowsPerCode bounds the master rows that are kept for one code of the sample. A column with more is no code.
const maxRowsPerCode = 8

// candidate is a possible match, with the master rows that the sample could join to under any normalization.
type candidate struct {
	match                          []ColumnPair
	businessIndexes, masterIndexes []int
	// masterRows has an element for each code of the sample, under rule.TrimAndFoldCase.
	masterRows map[schema.Key][]schema.Row
	// hasCodes is set if a sampled row has no NULL at businessIndexes, even if its code converts to no master value.
	hasCodes bool
	// changesMaster holds the normalizations that change a value of the master.
	changesMaster map[rule.Normalization]bool
}

func newCandidate(match []ColumnPair, business, master *schema.Table, sample []schema.Row) *candidate {
	c := &candidate{
		match:         match,
		masterRows:    map[schema.Key][]schema.Row{},
		changesMaster: map[rule.Normalization]bool{},
	}
	for _, pair := range match {
		c.businessIndexes = append(c.businessIndexes, slices.Index(business.Columns, pair.Business))
		c.masterIndexes = append(c.masterIndexes, slices.Index(master.Columns, pair.Master))
	}
	for _, row := range sample {
		if !slices.ContainsFunc(c.businessIndexes, func(index int) bool { return row[index] == nil }) {
			c.hasCodes = true
		}
		if code, ok := c.encodeCode(row, c.businessIndexes, rule.TrimAndFoldCase); ok {
			c.masterRows[code] = nil
		}
	}
	return c
}

func (p ColumnPair) isUUIDAsText() bool { return p.Business.IsText() && p.Master.BaseType == "uuid" }

func (p ColumnPair) isNormalizable() bool {
	return (p.Business.IsText() && p.Master.IsText()) || p.isUUIDAsText()
}

// normalizeValue returns one text for the values that the pair's match finds equal, or nil if value matches nothing.
func (p ColumnPair) normalizeValue(value []byte, normalization rule.Normalization) []byte {
	switch {
	case value == nil:
		return nil
	case p.Business.IsInteger() || p.Master.IsInteger():
		return rule.ConvertToInteger(value)
	case !p.isNormalizable():
		return value
	}
	if p.Business.BaseType == "bpchar" || p.Master.BaseType == "bpchar" {
		value = bytes.TrimRight(value, " ")
	}
	// The result of trimming a value to nothing is nil, which would mean NULL.
	return append([]byte{}, normalization.Apply(value)...)
}

// encodeCode returns false if the row's values at indexes match nothing.
func (c *candidate) encodeCode(row schema.Row, indexes []int, normalization rule.Normalization) (schema.Key, bool) {
	values := make(schema.Row, len(indexes))
	for i, index := range indexes {
		values[i] = c.match[i].normalizeValue(row[index], normalization)
		if values[i] == nil {
			return "", false
		}
	}
	return schema.EncodeKey(values), true
}

// readMasterRows reads the master once for all candidates, as no index would serve a normalized lookup.
func readMasterRows(ctx context.Context, master Table, candidates []*candidate) error {
	query := source.Query{Table: master.Schema, Columns: master.Schema.Columns}
	return master.Reader.ReadRows(ctx, query, source.Filter{}, func(row schema.Row) error {
		for _, c := range candidates {
			c.addMasterRow(row)
		}
		return nil
	})
}

func (c *candidate) addMasterRow(row schema.Row) {
	code, ok := c.encodeCode(row, c.masterIndexes, rule.TrimAndFoldCase)
	if !ok {
		return
	}
	if rows, isSampled := c.masterRows[code]; isSampled && len(rows) < maxRowsPerCode {
		c.masterRows[code] = append(rows, row.Clone())
	}
	if !slices.ContainsFunc(c.match, ColumnPair.isNormalizable) {
		return
	}
	plainCode, _ := c.encodeCode(row, c.masterIndexes, "")
	if plainCode == code {
		return
	}
	for _, normalization := range rule.Normalizations {
		if normalized, _ := c.encodeCode(row, c.masterIndexes, normalization); normalized != plainCode {
			c.changesMaster[normalization] = true
		}
	}
}

// chooseJoin returns the largest join in which no row has several master rows, under the simplest normalization that
// gives it. plainCount is the size of the join with none.
func (c *candidate) chooseJoin(sample []schema.Row) (best []joinedRow, chosen rule.Normalization, plainCount int) {
	best = c.joinSample(sample, "")
	plainCount = len(best)
	for _, normalization := range rule.Normalizations {
		if joined := c.joinSample(sample, normalization); len(joined) > len(best) {
			best = joined
			chosen = normalization
		}
	}
	return best, chosen, plainCount
}

// joinSample returns nil if a row joins to several master rows.
func (c *candidate) joinSample(sample []schema.Row, normalization rule.Normalization) []joinedRow {
	var joined []joinedRow
	for _, row := range sample {
		code, ok := c.encodeCode(row, c.businessIndexes, normalization)
		if !ok {
			continue
		}
		foldedCode, _ := c.encodeCode(row, c.businessIndexes, rule.TrimAndFoldCase)
		matchCount := 0
		for _, masterRow := range c.masterRows[foldedCode] {
			if masterCode, _ := c.encodeCode(masterRow, c.masterIndexes, normalization); masterCode == code {
				matchCount++
				joined = append(joined, joinedRow{business: row, master: masterRow})
			}
		}
		if matchCount > 1 {
			return nil
		}
	}
	return joined
}
