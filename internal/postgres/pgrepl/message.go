package pgrepl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"

	"onesource/internal/schema"
)

var errMalformed = errors.New("the server sent a malformed replication message")

// messageReader parses the variable-length messages of pgoutput without copying them.
// pglogrepl's parsers for these allocate twice for each column, take seven times as long for a row of ten columns, and
// panic on a truncated message.
//
// After a read beyond the end, every read returns a zero value, and checkComplete fails.
type messageReader struct {
	remaining   []byte
	isTruncated bool
}

// checkComplete fails if any read went beyond the end of the message.
func (r *messageReader) checkComplete(messageType pglogrepl.MessageType) error {
	if r.isTruncated {
		return fmt.Errorf("%w: %s message is truncated", errMalformed, messageType)
	}
	return nil
}

// readBytes returns a slice of the message, or nil if fewer than count bytes remain.
func (r *messageReader) readBytes(count int) []byte {
	if count < 0 || count > len(r.remaining) {
		r.isTruncated = true
		r.remaining = nil
		return nil
	}
	field := r.remaining[:count:count]
	r.remaining = r.remaining[count:]
	return field
}

func (r *messageReader) readUint8() uint8 {
	field := r.readBytes(1)
	if r.isTruncated {
		return 0
	}
	return field[0]
}

func (r *messageReader) readUint16() uint16 {
	field := r.readBytes(2)
	if r.isTruncated {
		return 0
	}
	return binary.BigEndian.Uint16(field)
}

func (r *messageReader) readUint32() uint32 {
	field := r.readBytes(4)
	if r.isTruncated {
		return 0
	}
	return binary.BigEndian.Uint32(field)
}

// readString reads a null-terminated string.
func (r *messageReader) readString() string {
	text := r.readBytes(bytes.IndexByte(r.remaining, 0))
	r.readUint8()
	return string(text)
}

// readSizedBytes reads a 32-bit length, and then that many bytes.
func (r *messageReader) readSizedBytes() []byte {
	return r.readBytes(int(r.readUint32()))
}

// appendTuple appends the values of a TupleData to row, with nil for NULL and for an unchanged TOASTed value.
func (r *messageReader) appendTuple(row schema.Row) schema.Row {
	for range r.readUint16() {
		var value []byte
		if r.readUint8() == pglogrepl.TupleDataTypeText {
			value = r.readSizedBytes()
		}
		if r.isTruncated {
			break
		}
		row = append(row, value)
	}
	return row
}

// rowMessage is an Insert, Update or Delete message. An absent row is empty. Values point into the message.
type rowMessage struct {
	messageType pglogrepl.MessageType
	relationID  uint32
	oldRow      schema.Row
	newRow      schema.Row
}

// parse replaces the contents of m, and reuses its slices.
func (m *rowMessage) parse(messageType pglogrepl.MessageType, body []byte) error {
	reader := messageReader{remaining: body}
	m.messageType = messageType
	m.relationID = reader.readUint32()
	m.oldRow = m.oldRow[:0]
	m.newRow = m.newRow[:0]
	if reader.readUint8() != pglogrepl.UpdateMessageTupleTypeNew {
		m.oldRow = reader.appendTuple(m.oldRow)
		if messageType == pglogrepl.MessageTypeUpdate {
			reader.readUint8() // the new tuple's type
		}
	}
	if messageType != pglogrepl.MessageTypeDelete {
		m.newRow = reader.appendTuple(m.newRow)
	}
	for i := range min(len(m.oldRow), len(m.newRow)) {
		// An unchanged TOASTed key column is only in the old row.
		if m.newRow[i] == nil {
			m.newRow[i] = m.oldRow[i]
		}
	}
	return reader.checkComplete(messageType)
}

// relationMessage describes the columns of a relation's later row messages, in their order.
type relationMessage struct {
	relationID uint32
	columns    []relationColumn
}

type relationColumn struct {
	// name is in the stream's encoding.
	name string
	// isInIdentity is set for a column of the replica identity, which an old row carries.
	isInIdentity bool
}

func parseRelationMessage(body []byte) (relationMessage, error) {
	const identityFlag = 1
	const typeAndModifierSize = 8
	reader := messageReader{remaining: body}
	message := relationMessage{relationID: reader.readUint32()}
	reader.readString() // the schema
	reader.readString() // the relation's name
	reader.readUint8()  // relreplident
	for range reader.readUint16() {
		flags := reader.readUint8()
		name := reader.readString()
		reader.readBytes(typeAndModifierSize)
		if reader.isTruncated {
			break
		}
		message.columns = append(message.columns, relationColumn{name: name, isInIdentity: flags&identityFlag != 0})
	}
	return message, reader.checkComplete(pglogrepl.MessageTypeRelation)
}

// parseTruncateMessage returns the ids of the truncated relations.
func parseTruncateMessage(body []byte) ([]uint32, error) {
	reader := messageReader{remaining: body}
	relationCount := reader.readUint32()
	reader.readUint8() // the options CASCADE and RESTART IDENTITY
	var relationIDs []uint32
	for range relationCount {
		relationID := reader.readUint32()
		if reader.isTruncated {
			break
		}
		relationIDs = append(relationIDs, relationID)
	}
	return relationIDs, reader.checkComplete(pglogrepl.MessageTypeTruncate)
}

// logicalMessage is the output of pg_logical_emit_message. Its content points into the message.
type logicalMessage struct {
	prefix  string
	content []byte
}

func parseLogicalMessage(body []byte) (logicalMessage, error) {
	const flagsAndLSNSize = 9
	reader := messageReader{remaining: body}
	reader.readBytes(flagsAndLSNSize)
	prefix := reader.readString()
	content := reader.readSizedBytes()
	return logicalMessage{prefix: prefix, content: content}, reader.checkComplete(pglogrepl.MessageTypeMessage)
}
