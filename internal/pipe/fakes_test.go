package pipe

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Each of these values makes one step fail for its row.
const (
	unreadableValue    = "unreadable"
	unconvertibleValue = "unconvertible"
	unwritableValue    = "unwritable"
	undeletableValue   = "undeletable"
)

// table maps a key to the row's only other value.
type table map[schema.Key]string

// visitRows visits the rows with these keys, or all if keys is nil. It reuses one buffer, as a driver does.
func (t table) visitRows(keys []schema.Key, visit func(schema.Row) error) error {
	row := schema.Row{nil, nil}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if keys != nil && !slices.Contains(keys, key) {
			continue
		}
		row[0] = append(row[0][:0], key...)
		row[1] = append(row[1][:0], t[key]...)
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

type fakeReader struct {
	rows table
}

func (fakeReader) PlanChunks(context.Context, target.Limits) (*state.ChunkPlan, error) {
	return &state.ChunkPlan{}, nil
}

func (r fakeReader) ReadRows(
	ctx context.Context, filter source.Filter, visit func(schema.Row) error, reject func(schema.Key, *errs.RowError),
) error {
	return r.rows.visitRows(filter.Values, func(row schema.Row) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if string(row[1]) == unreadableValue {
			reject(schema.Key(row[0]), &errs.RowError{Reason: "read failed"})
			return nil
		}
		return visit(row)
	})
}

// fakeSink stores keys in upper case, and cannot hold the key "invalid".
type fakeSink struct {
	rows table
	// writeErr fails every write.
	writeErr error
	// writeSizes holds the row count of each successful write.
	writeSizes []int
}

func (*fakeSink) SyncSchema(context.Context) error     { return nil }
func (*fakeSink) FinishBackfill(context.Context) error { return nil }

func (*fakeSink) ConvertRow(row schema.Row) *errs.RowError {
	row[0] = bytes.ToUpper(row[0])
	if string(row[1]) == unconvertibleValue {
		return &errs.RowError{Reason: "conversion failed"}
	}
	return nil
}

func (*fakeSink) ConvertKey(key schema.Key) (schema.Key, bool) {
	return schema.Key(strings.ToUpper(string(key))), key != "invalid"
}

func (*fakeSink) RestoreKey(key schema.Key) schema.Key {
	return schema.Key(strings.ToLower(string(key)))
}

func (s *fakeSink) LoadRows(ctx context.Context, rows []schema.Row) error {
	return s.ReplaceRows(ctx, rows, nil, target.Batch{})
}

func (s *fakeSink) ReplaceRows(_ context.Context, rows []schema.Row, deletedKeys []schema.Key, _ target.Batch) error {
	if s.writeErr != nil {
		return s.writeErr
	}
	updated := maps.Clone(s.rows)
	for _, key := range deletedKeys {
		if updated[key] == undeletableValue {
			return &errs.RowError{Reason: "delete failed"}
		}
		delete(updated, key)
	}
	for _, row := range rows {
		if string(row[1]) == unwritableValue {
			return &errs.RowError{Reason: "write failed"}
		}
		updated[schema.Key(row[0])] = string(row[1])
	}
	s.rows = updated
	s.writeSizes = append(s.writeSizes, len(rows))
	return nil
}

func (s *fakeSink) ReadRows(_ context.Context, keys []schema.Key, visit func(schema.Row) error) error {
	return s.rows.visitRows(keys, visit)
}

type fakeFencer struct {
	isFenced bool
}

func (f fakeFencer) RunFenced(_ context.Context, _ state.Durability, work func(state.Querier) error) error {
	if f.isFenced {
		return errs.ErrFenced
	}
	return work(nil)
}

func newTestPipe(sourceRows table, sink *fakeSink) *Pipe {
	return &Pipe{
		Source:     fakeReader{rows: sourceRows},
		Sink:       sink,
		Columns:    []string{"id", "value"},
		KeyIndexes: []int{0},
		Backend:    fakeFencer{},
	}
}
