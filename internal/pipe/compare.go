package pipe

import (
	"context"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// comparePageKeys bounds the rows that Compare holds in memory, and cloneAbbreviated their size.
const comparePageKeys = 500

// Scan compares the checksums of the source and the sink, and emits the keys that differ.
func (p *Pipe) Scan(ctx context.Context, limits target.Limits, emit target.EmitFunc) error {
	plan, err := p.Source.PlanChunks(ctx, limits)
	if err != nil {
		return err
	}
	return target.CompareChecksums(ctx, p.newSourceScanner(plan, limits), p.scanSink, emit)
}

// newSourceScanner hashes the source's rows in the sink's encoding. Only its first pass reports progress.
func (p *Pipe) newSourceScanner(plan *state.ChunkPlan, limits target.Limits) target.HashScanner {
	return func(
		ctx context.Context, isFirstPass bool, isIncluded func(schema.Key) bool, visit func(schema.Key, uint64),
	) error {
		passLimits := limits
		if !isFirstPass {
			passLimits.Progress = nil
		}
		hashRow := func(row schema.Row) error {
			key := p.encodeKey(row)
			if !isIncluded(key) {
				return nil
			}
			// A row that cannot be converted differs anyway, and Compare classifies it.
			_ = p.Sink.ConvertRow(row)
			visit(key, target.HashRow(row))
			return nil
		}
		return passLimits.RunChunks(ctx, plan, func(ctx context.Context, _ int, keyRange schema.KeyRange) error {
			return p.Source.ReadRows(ctx, source.Filter{KeyRange: keyRange}, hashRow, schema.SkipRow)
		})
	}
}

func (p *Pipe) scanSink(ctx context.Context, _ bool, _ func(schema.Key) bool, visit func(schema.Key, uint64)) error {
	return p.Sink.ReadRows(ctx, nil, func(row schema.Row) error {
		visit(p.Sink.RestoreKey(p.encodeKey(row)), target.HashRow(row))
		return nil
	})
}

// Compare reads the batch's rows from both sides. A row that is listed as missing must be absent from the sink.
func (p *Pipe) Compare(ctx context.Context, batch target.Batch) ([]target.Difference, error) {
	var differences []target.Difference
	for keys := range slices.Chunk(batch.Keys, comparePageKeys) {
		expectedRows, err := p.readExpectedRows(ctx, keys, batch.Rejected)
		if err != nil {
			return nil, err
		}
		actualRows, err := p.readActualRows(ctx, keys)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			expected := expectedRows[p.normalizeKey(key)]
			var actual schema.Row
			if sinkKey, ok := p.Sink.ConvertKey(key); ok {
				actual = actualRows[sinkKey]
			}
			if difference, ok := target.DiffRows(key, p.Columns, expected, actual); ok {
				differences = append(differences, difference)
			}
		}
	}
	return differences, nil
}

// normalizeKey returns one text for all the source's keys that the sink stores as one, such as -0 and 0.
func (p *Pipe) normalizeKey(key schema.Key) schema.Key {
	sinkKey, ok := p.Sink.ConvertKey(key)
	if !ok {
		return key
	}
	return p.Sink.RestoreKey(sinkKey)
}

// readExpectedRows returns the rows that the sink must hold, in its encoding, by normalized key.
func (p *Pipe) readExpectedRows(
	ctx context.Context, keys []schema.Key, rejected state.RejectedRows,
) (map[schema.Key]schema.Row, error) {
	rows := map[schema.Key]schema.Row{}
	addRow := func(sourceRow schema.Row) error {
		key := p.encodeKey(sourceRow)
		if rejected[key].IsMissing {
			return nil
		}
		row := slices.Clone(sourceRow)
		_ = p.Sink.ConvertRow(row) // a row that cannot be converted differs
		rows[p.normalizeKey(key)] = cloneAbbreviated(row)
		return nil
	}
	err := p.Source.ReadRows(ctx, source.Filter{Values: keys}, addRow, schema.SkipRow)
	return rows, err
}

// readActualRows returns the rows that the sink holds, by the sink's key.
func (p *Pipe) readActualRows(ctx context.Context, keys []schema.Key) (map[schema.Key]schema.Row, error) {
	rows := map[schema.Key]schema.Row{}
	err := p.Sink.ReadRows(ctx, p.convertKeys(keys), func(row schema.Row) error {
		rows[p.encodeKey(row)] = cloneAbbreviated(row)
		return nil
	})
	return rows, err
}

func cloneAbbreviated(row schema.Row) schema.Row {
	return schema.Row(xslices.Map(row, target.AbbreviateValue)).Clone()
}
