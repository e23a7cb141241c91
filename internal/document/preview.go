package document

import (
	"context"
	"errors"

	"onesource/internal/document/processor"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// Sample holds the documents of one row, or the reason why it would be rejected.
type Sample struct {
	Key       schema.Key           `json:"key"`
	Documents []processor.Document `json:"documents"`
	Rejected  string               `json:"rejected,omitempty"`
}

// Preview builds the documents of the rows with these keys or, if keys is nil, of the first sampleCount rows.
// It stores nothing. It takes no more of those first rows once their documents have MaxDocumentBytes in all.
func (t *Target) Preview(ctx context.Context, keys []schema.Key, sampleCount int) ([]Sample, error) {
	isSample := keys == nil
	if isSample {
		var err error
		keys, err = t.readFirstKeys(ctx, sampleCount)
		if err != nil {
			return nil, err
		}
	}
	samples := []Sample{}
	byteCount := 0
	err := t.visitPages(ctx, keys, nil, func(built page) error {
		for _, row := range built.rows {
			// A row without documents is printed with [], not null.
			documents := append([]processor.Document{}, row.documents...)
			samples = append(samples, Sample{Key: row.key, Documents: documents, Rejected: row.rejectReason})
			for _, document := range documents {
				byteCount += len(document.Source)
			}
		}
		if isSample && byteCount >= processor.MaxDocumentBytes {
			return errs.ErrStopIteration
		}
		return nil
	})
	if err != nil && !errors.Is(err, errs.ErrStopIteration) {
		return nil, err
	}
	return samples, nil
}

// readFirstKeys returns the keys of at most limit root rows that satisfy the root's where.
func (t *Target) readFirstKeys(ctx context.Context, limit int) ([]schema.Key, error) {
	var keys []schema.Key
	query := source.Query{Table: t.Root.Table, Columns: t.Root.Table.Key, Where: t.Root.query.Where}
	err := t.Root.reader.ReadRows(ctx, query, source.Filter{}, func(row schema.Row) error {
		if len(keys) == limit {
			return errs.ErrStopIteration
		}
		keys = append(keys, schema.EncodeKey(row))
		return nil
	})
	if err != nil && !errors.Is(err, errs.ErrStopIteration) {
		return nil, err
	}
	return keys, nil
}
