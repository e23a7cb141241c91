package document

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"onesource/internal/document/processor"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// size measures the rows that documents are assembled from.
type size struct {
	rowCount  int
	byteCount int
}

var (
	// maxDocumentSize limits one document. A larger one is rejected.
	maxDocumentSize = size{rowCount: 500_000, byteCount: processor.MaxDocumentBytes}
	// maxPageSize limits a page of several documents. A larger one is divided.
	maxPageSize = size{rowCount: 100_000, byteCount: 16 << 20}
)

// budget bounds the memory that the assembly of one page takes.
type budget struct {
	limit size
	used  size
}

// sizeError means that a page has exceeded its budget. Its text is the reason for rejecting a single document.
type sizeError struct{ reason string }

func (e *sizeError) Error() string { return e.reason }

// addRow counts a row that was read for node n.
func (b *budget) addRow(n *Node, row schema.Row) error {
	b.used.rowCount++
	b.used.byteCount += n.estimateBytes(row)
	if b.used.rowCount > b.limit.rowCount {
		return b.newRowCountError(n)
	}
	return b.checkBytes(n, b.used.byteCount)
}

// checkBytes fails if byteCount, which the rows of node n have reached, exceeds the limit.
func (b *budget) checkBytes(n *Node, byteCount int) error {
	if byteCount <= b.limit.byteCount {
		return nil
	}
	const format = "the document is larger than %d MiB, with the rows of table %s"
	return &sizeError{reason: fmt.Sprintf(format, b.limit.byteCount>>20, n.Table.Name)}
}

func (b *budget) newRowCountError(n *Node) error {
	const format = "the document has more than %d rows, with those of table %s; select fewer by a where"
	return &sizeError{reason: fmt.Sprintf(format, b.limit.rowCount, n.Table.Name)}
}

// estimateBytes returns about what a row adds to a document, without its descendants.
func (n *Node) estimateBytes(row schema.Row) int {
	byteCount := row.Size()
	for i := range n.fields {
		f := &n.fields[i]
		byteCount += len(f.label)
		if n.query.Columns[f.columnIndex].BaseType == "bytea" {
			// It is read in hex, and written in base64.
			byteCount -= len(row[f.columnIndex]) / 3
		}
	}
	return byteCount
}

// startRowCount counts the rows of filter without sorting them, if their query has not set hasRows after a delay.
// It calls cancelQuery if they exceed the budget: a server would sort millions of rows before it sent the first.
// stop must be called after the query, and returns once the count has ended.
func (b *budget) startRowCount(
	ctx context.Context, n *Node, filter source.Filter, hasRows *atomic.Bool, cancelQuery context.CancelCauseFunc,
) (stop func()) {
	const delay = 150 * time.Millisecond
	remainingCount := b.limit.rowCount - b.used.rowCount
	tooManyRows := b.newRowCountError(n)
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		if hasRows.Load() {
			return
		}
		query := source.Query{Table: n.Table, Columns: n.Table.Key, Where: n.query.Where}
		// The sorted query reports any other error.
		_ = n.reader.ReadRows(ctx, query, filter, func(schema.Row) error {
			remainingCount--
			if remainingCount >= 0 {
				return nil
			}
			cancelQuery(tooManyRows)
			return errs.ErrStopIteration
		})
	})
	return func() {
		if !timer.Stop() {
			cancelQuery(nil)
			<-done
		}
	}
}

// getSizeError returns the sizeError that canceled ctx, or else err.
func getSizeError(ctx context.Context, err error) error {
	if sizeErr, ok := errors.AsType[*sizeError](context.Cause(ctx)); ok {
		return sizeErr
	}
	return err
}
