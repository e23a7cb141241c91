package binlog

import (
	"context"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"onesource/internal/mysql"
	"onesource/internal/source"
)

// maxPayloadBytes bounds the compressed transactions that are unpacked, which takes memory for all their rows at once.
// A larger one causes a full resync.
const maxPayloadBytes = 128 << 10

// decoder extracts the keys of changed rows from binlog events, and tracks the position. One goroutine uses it.
type decoder struct {
	source     *Source
	flavor     mysql.Flavor
	parser     *replication.BinlogParser
	buffer     *source.Buffer
	routes     routeTable
	watchCount int
	// loggedFailures holds the decoding failures that have been logged.
	loggedFailures map[decodeFailure]bool

	position position
	gtidSet  gomysql.GTIDSet

	transaction source.Transaction
	orderer     eventOrderer
	// savepoint is the name of the transaction's latest one, which may be a watch's origin marker.
	savepoint     string
	inTransaction bool
	// hasEndEvent is set if an XID or COMMIT event will end the transaction. DDL ends with its only statement.
	hasEndEvent bool
}

// gtidEvent starts a transaction, on any flavor.
type gtidEvent interface {
	GTIDNext() (gomysql.GTIDSet, error)
}

func (s *Source) newDecoder(
	ctx context.Context, start position, watches []source.Watch, buffer *source.Buffer,
) (*decoder, error) {
	flavor, err := s.db.DetectFlavor(ctx)
	if err != nil {
		return nil, err
	}
	routes, err := buildRoutes(ctx, s.db, watches)
	if err != nil {
		return nil, err
	}
	s.startedGTIDs.Store(nil)
	gtidSet, err := gomysql.ParseGTIDSet(string(flavor), start.gtidSet)
	if err != nil {
		return nil, err
	}
	d := &decoder{
		source:         s,
		flavor:         flavor,
		buffer:         buffer,
		routes:         routes,
		watchCount:     len(watches),
		loggedFailures: map[decodeFailure]bool{},
		position:       start,
		gtidSet:        gtidSet,
	}
	d.parser = d.newParser()
	return d, nil
}

// decodeEvent takes an event of which only the header is parsed. It advances the buffer's position only between
// transactions, so that reading never resumes inside one.
func (d *decoder) decodeEvent(ctx context.Context, raw *replication.BinlogEvent) error {
	header := raw.Header
	if header.LogPos > 0 && header.EventType != replication.FORMAT_DESCRIPTION_EVENT {
		d.position.offset = header.LogPos
	}
	if err := d.dispatchEvent(ctx, raw); err != nil {
		return err
	}
	// The position after a rotation lacks the new file's time, which the next event gives.
	if !d.inTransaction && header.EventType != replication.ROTATE_EVENT {
		d.buffer.AdvancePosition(d.position.encode())
	}
	return nil
}

// dispatchEvent parses an event's body only if its header does not suffice.
func (d *decoder) dispatchEvent(ctx context.Context, raw *replication.BinlogEvent) error {
	switch raw.Header.EventType {
	case replication.XID_EVENT, replication.XA_PREPARE_LOG_EVENT:
		d.inTransaction = false
		return nil
	case replication.INCIDENT_EVENT:
		d.resyncAll()
		return nil
	case replication.TRANSACTION_PAYLOAD_EVENT:
		d.inTransaction = false
		if raw.Header.EventSize > maxPayloadBytes {
			d.resyncAll()
			return nil
		}
	default:
	}
	event, err := d.parseEvent(raw.RawData)
	if err != nil {
		return d.skipEvent(raw.Header, err)
	}
	return d.handleEvent(ctx, event)
}

func (d *decoder) handleEvent(ctx context.Context, event *replication.BinlogEvent) error {
	switch body := event.Event.(type) {
	case *replication.RotateEvent:
		if d.position.file != string(body.NextLogName) {
			d.position.fileTime = 0
		}
		d.position.file = string(body.NextLogName)
		d.position.offset = uint32(body.Position)
	case *replication.FormatDescriptionEvent:
		return d.recordFileTime(int64(event.Header.Timestamp))
	case *replication.MariadbGTIDEvent:
		// MariaDB logs no BEGIN. It flags the statements that are not in a transaction instead.
		d.hasEndEvent = !body.IsStandalone()
		return d.beginTransaction(event.Header, body)
	case *replication.GTIDEvent:
		d.hasEndEvent = false
		return d.beginTransaction(event.Header, body)
	case *replication.GtidTaggedLogEvent:
		d.hasEndEvent = false
		return d.beginTransaction(event.Header, body)
	case *replication.QueryEvent:
		d.handleStatement(body.Query, strings.ToLower(string(body.Schema)))
	case *replication.ExecuteLoadQueryEvent:
		d.resyncAll()
	case *replication.RowsEvent:
		for _, route := range d.routes.findRoutes(body) {
			if err := d.handleRows(ctx, route, body); err != nil {
				return err
			}
		}
	case *replication.TransactionPayloadEvent:
		for _, inner := range body.Events {
			if err := d.handleEvent(ctx, inner); err != nil {
				return err
			}
		}
		d.inTransaction = false
	}
	return nil
}

// isOwnWrite reports whether the route's own target has written the current transaction.
func (d *decoder) isOwnWrite(r route) bool {
	return r.originMarker != "" && r.originMarker == d.savepoint
}

func (d *decoder) handleRows(ctx context.Context, r route, event *replication.RowsEvent) error {
	if d.isOwnWrite(r) {
		return nil
	}
	if r.reportsRowEvents {
		return d.handleRowEvents(ctx, r, event)
	}
	return r.handleRows(ctx, event, d.transaction, d.buffer)
}

// beginTransaction identifies the transaction by the offset after its GTID event, which waitForSnapshot relies on.
func (d *decoder) beginTransaction(header *replication.EventHeader, event gtidEvent) error {
	d.inTransaction = true
	d.savepoint = ""
	d.transaction = source.Transaction{
		ID:         d.position.encodeOffset(),
		CommitTime: time.Unix(int64(header.Timestamp), 0),
	}
	d.orderer.beginTransaction(d.transaction)
	if !d.position.usesGTIDs {
		return nil
	}
	gtid, err := event.GTIDNext()
	if err != nil {
		return err
	}
	if err := d.gtidSet.Update(gtid.String()); err != nil {
		return err
	}
	d.position.gtidSet = d.gtidSet.String()
	d.source.startedGTIDs.Store(new(d.position.gtidSet))
	return nil
}

func (d *decoder) resyncAll() {
	for watchIndex := range d.watchCount {
		d.buffer.AddResync(d.transaction, watchIndex)
	}
}
