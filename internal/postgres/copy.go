package postgres

import (
	"context"
	"io"

	"onesource/internal/schema"
)

// CopyFrom inserts rows into table with COPY. It encodes them while they are sent, so it copies no large value.
func (c Conn) CopyFrom(ctx context.Context, table string, rows []schema.Row) error {
	_, err := c.PgConn().CopyFrom(ctx, &copyReader{rows: rows}, "COPY "+table+" FROM STDIN")
	return c.ClassifyError(err)
}

// copyPieceBytes is how much of the rows a copyReader encodes at a time.
const copyPieceBytes = 64 << 10

// copyReader gives rows in the text format of COPY.
type copyReader struct {
	rows []schema.Row
	// columnIndex and valueOffset locate the next byte to encode in rows[0].
	columnIndex int
	valueOffset int
	buffer      []byte
	unread      []byte
}

func (r *copyReader) Read(destination []byte) (int, error) {
	if len(r.unread) == 0 {
		r.buffer = r.buffer[:0]
		for len(r.rows) > 0 && len(r.buffer) < copyPieceBytes {
			r.encodePiece()
		}
		r.unread = r.buffer
	}
	if len(r.unread) == 0 {
		return 0, io.EOF
	}
	byteCount := copy(destination, r.unread)
	r.unread = r.unread[byteCount:]
	return byteCount, nil
}

// encodePiece encodes at most copyPieceBytes of one value, and the delimiter if that ends the value.
func (r *copyReader) encodePiece() {
	row := r.rows[0]
	value := row[r.columnIndex]
	end := min(r.valueOffset+copyPieceBytes, len(value))
	r.buffer = schema.AppendCopyValue(r.buffer, value[r.valueOffset:end])
	r.valueOffset = end
	if end < len(value) {
		return
	}
	r.valueOffset = 0
	r.columnIndex++
	if r.columnIndex < len(row) {
		r.buffer = append(r.buffer, '\t')
		return
	}
	r.buffer = append(r.buffer, '\n')
	r.columnIndex = 0
	r.rows = r.rows[1:]
}
