package pipe

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
)

const (
	// flushBytes is the memory at which buffered rows are written. Each value counts valueOverheadBytes for its slice
	// header.
	flushBytes         = 3 << 20
	valueOverheadBytes = 24
)

// TransferRows converts the selected rows, and passes them to write in groups of about flushBytes. It returns the rows
// that could not be read, converted or written. A failed write must leave no effect, as it is repeated by halves.
// The rows are valid only until write returns.
func (p *Pipe) TransferRows(
	ctx context.Context, filter source.Filter, write func([]schema.Row) error,
) ([]schema.RejectedRow, error) {
	t := &transfer{pipe: p, write: write}
	err := t.copyRows(ctx, filter)
	return t.rejected, err
}

// transfer is the state of one pass from the source to the sink.
type transfer struct {
	pipe     *Pipe
	write    func([]schema.Row) error
	deadline target.Deadline

	buffered  []schema.Row
	byteCount int
	rejected  []schema.RejectedRow
	// hasWritten is set once rows have been written or refused. The deadline interrupts no read before that.
	hasWritten bool
	// isInterrupted is set if the deadline left selected rows neither written nor rejected.
	isInterrupted bool
}

func (t *transfer) copyRows(ctx context.Context, filter source.Filter) error {
	readCtx, cancelRead := context.WithCancelCause(ctx)
	defer cancelRead(nil)
	visit := func(row schema.Row) error {
		if err := t.addRow(row); err != nil {
			return err
		}
		if t.hasWritten && t.deadline.IsExpired() {
			cancelRead(errs.ErrStopIteration)
			return errs.ErrStopIteration
		}
		return nil
	}
	reject := func(key schema.Key, rowErr *errs.RowError) {
		t.rejectKey(key, rowErr)
		if t.deadline.IsExpired() {
			cancelRead(errs.ErrStopIteration)
		}
	}
	err := t.pipe.Source.ReadRows(readCtx, filter, visit, reject)
	if err != nil {
		if !errors.Is(context.Cause(readCtx), errs.ErrStopIteration) {
			return err
		}
		t.isInterrupted = true
	}
	return t.flushRows()
}

// addRow buffers a copy of a row. The row that fills the buffer is written from the reader's memory instead, so a
// large row is never copied.
func (t *transfer) addRow(sourceRow schema.Row) error {
	byteCount := t.byteCount + sourceRow.Size() + valueOverheadBytes*len(sourceRow)
	var row schema.Row
	if byteCount < flushBytes {
		row = sourceRow.Clone()
	} else {
		row = slices.Clone(sourceRow)
	}
	if err := t.pipe.Sink.ConvertRow(row); err != nil {
		t.rejectKey(t.pipe.encodeKey(sourceRow), err)
		return nil
	}
	t.buffered = append(t.buffered, row)
	t.byteCount = byteCount
	if byteCount < flushBytes {
		return nil
	}
	return t.flushRows()
}

func (t *transfer) flushRows() error {
	rows := t.buffered
	t.buffered = nil
	t.byteCount = 0
	t.hasWritten = true
	deferred, err := t.deadline.IsolateRowErrors(rows, t.write, func(row schema.Row, rowErr *errs.RowError) {
		t.rejectKey(t.pipe.Sink.RestoreKey(t.pipe.encodeKey(row)), rowErr)
	})
	if len(deferred) > 0 {
		t.isInterrupted = true
	}
	return err
}

func (t *transfer) rejectKey(sourceKey schema.Key, rowErr *errs.RowError) {
	t.rejected = append(t.rejected, schema.NewMissingRow(sourceKey, rowErr))
}
