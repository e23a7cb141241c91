package pgrepl

import (
	"context"
	"fmt"

	"github.com/jackc/pglogrepl"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// decoder adds the keys in pgoutput's messages to a buffer. It allocates nothing for other columns.
type decoder struct {
	watches []source.Watch
	// partitionRoots maps a partition's OID to that of its watched table.
	partitionRoots map[uint32]uint32
	buffer         *source.Buffer
	// token belongs to each position, and encodedToken is its text.
	token        positionToken
	encodedToken string
	// transcoder is nil while the server sends text that needs no conversion.
	transcoder *transcoder

	// routes is keyed by relation id.
	routes map[uint32][]route
	// row is the latest row message.
	row rowMessage

	isInTransaction bool
	transaction     source.Transaction
	// hasRowMessage is set once the transaction has changed or truncated a published table.
	hasRowMessage bool
	// originMarker is the content of the transaction's latest logical message with onesource's prefix.
	originMarker string
	// eventStates is indexed like watches, and is reset for each transaction.
	eventStates []eventState
}

func newDecoder(watches []source.Watch, partitionRoots map[uint32]uint32, buffer *source.Buffer) *decoder {
	return &decoder{
		watches:        watches,
		partitionRoots: partitionRoots,
		buffer:         buffer,
		routes:         map[uint32][]route{},
		eventStates:    make([]eventState, len(watches)),
	}
}

// advancePosition records that every transaction that committed before lsn is in the buffer.
func (d *decoder) advancePosition(lsn uint64) {
	d.buffer.AdvancePosition(source.Position{Offset: lsn, Token: d.encodedToken})
}

func (d *decoder) setToken(token positionToken) {
	d.token = token
	d.encodedToken = token.encode()
}

// decodeCopyData handles one message of the streaming replication protocol. It blocks while the buffer is full.
func (d *decoder) decodeCopyData(ctx context.Context, data []byte) error {
	if len(data) == 0 {
		return fmt.Errorf("%w: CopyData is empty", errMalformed)
	}
	switch data[0] {
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return fmt.Errorf("%w: %w", errMalformed, err)
		}
		// Resuming from inside a transaction could skip the rest of it.
		if !d.isInTransaction {
			d.advancePosition(uint64(keepalive.ServerWALEnd))
		}
	case pglogrepl.XLogDataByteID:
		xlogData, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return fmt.Errorf("%w: %w", errMalformed, err)
		}
		return d.decodeMessage(ctx, xlogData.WALData)
	}
	return nil
}

// decodeMessage handles one pgoutput message, and ignores the types that carry no change.
func (d *decoder) decodeMessage(ctx context.Context, message []byte) error {
	if len(message) == 0 {
		return fmt.Errorf("%w: the pgoutput message is empty", errMalformed)
	}
	messageType := pglogrepl.MessageType(message[0])
	body := message[1:]
	switch messageType {
	case pglogrepl.MessageTypeBegin:
		return d.decodeBegin(body)
	case pglogrepl.MessageTypeCommit:
		return d.decodeCommit(body)
	case pglogrepl.MessageTypeMessage:
		return d.decodeLogicalMessage(body)
	case pglogrepl.MessageTypeRelation:
		return d.decodeRelation(body)
	case pglogrepl.MessageTypeTruncate:
		d.hasRowMessage = true
		return d.decodeTruncate(body)
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		d.hasRowMessage = true
		return d.decodeRow(ctx, messageType, body)
	default:
		return nil
	}
}

func (d *decoder) decodeBegin(body []byte) error {
	var begin pglogrepl.BeginMessage
	if err := begin.Decode(body); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	d.isInTransaction = true
	d.hasRowMessage = false
	d.transaction = source.Transaction{ID: uint64(begin.Xid), CommitTime: begin.CommitTime}
	d.originMarker = ""
	clear(d.eventStates)
	return nil
}

func (d *decoder) decodeCommit(body []byte) error {
	var commit pglogrepl.CommitMessage
	if err := commit.Decode(body); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	d.isInTransaction = false
	endLSN := uint64(commit.TransactionEndLSN)
	// A catch-up may repeat transactions from before the saved position.
	if d.hasRowMessage && endLSN > d.token.lastCommit.endLSN {
		token := d.token
		token.lastCommit = commitRecord{endLSN: endLSN, time: commit.CommitTime.UnixMicro()}
		d.setToken(token)
	}
	d.advancePosition(endLSN)
	return nil
}

func (d *decoder) decodeLogicalMessage(body []byte) error {
	message, err := parseLogicalMessage(body)
	if err != nil {
		return err
	}
	if message.prefix == state.Schema {
		d.originMarker = string(message.content)
	}
	return nil
}

func (d *decoder) decodeRelation(body []byte) error {
	relation, err := parseRelationMessage(body)
	if err != nil {
		return err
	}
	d.routes[relation.relationID] = d.buildRoutes(relation)
	return nil
}

func (d *decoder) decodeTruncate(body []byte) error {
	relationIDs, err := parseTruncateMessage(body)
	if err != nil {
		return err
	}
	for _, relationID := range relationIDs {
		for _, route := range d.routes[relationID] {
			if !d.watches[route.watchIndex].RowEvents {
				d.buffer.AddResync(d.transaction, route.watchIndex)
			}
		}
	}
	return nil
}

func (d *decoder) decodeRow(ctx context.Context, messageType pglogrepl.MessageType, body []byte) error {
	if err := d.row.parse(messageType, body); err != nil {
		return err
	}
	for _, route := range d.routes[d.row.relationID] {
		if err := d.routeRow(ctx, route); err != nil {
			return err
		}
	}
	return nil
}

// routeRow reports the latest row message to one watch, unless that watch's own target wrote the transaction.
func (d *decoder) routeRow(ctx context.Context, route route) error {
	watch := &d.watches[route.watchIndex]
	if d.originMarker != "" && d.originMarker == watch.OriginMarker {
		return nil
	}
	if watch.RowEvents {
		return d.routeRowEvent(ctx, route)
	}
	if err := d.addKey(ctx, route, d.row.oldRow); err != nil {
		return err
	}
	return d.addKey(ctx, route, d.row.newRow)
}

// addKey adds row's key to the buffer. It requests a resync if the key is not in row, or has no UTF-8 form.
func (d *decoder) addKey(ctx context.Context, route route, row schema.Row) error {
	if len(row) == 0 {
		return nil
	}
	streamKey, hasKey := route.extractKey(row)
	if !hasKey {
		d.buffer.AddResync(d.transaction, route.watchIndex)
		return nil
	}
	key, isConvertible, err := d.transcoder.decodeKey(ctx, streamKey)
	if err != nil {
		return err
	}
	if !isConvertible {
		d.buffer.AddResync(d.transaction, route.watchIndex)
		return nil
	}
	return d.buffer.AddKey(ctx, d.transaction, route.watchIndex, key)
}
