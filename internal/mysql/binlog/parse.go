package binlog

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"onesource/internal/errs"
)

func (d *decoder) newParser() *replication.BinlogParser {
	parser := replication.NewBinlogParser()
	parser.SetFlavor(string(d.flavor))
	parser.SetTimestampStringLocation(time.UTC)
	parser.SetIgnoreJSONDecodeError(true)
	// The catalog gives all that the optional metadata would.
	parser.SetTableMapOptionalMetaDecodeFunc(func([]byte) error { return nil })
	parser.SetRowsEventDecodeFunc(d.decodeRows)
	return parser
}

// decodeRows decodes the rows of routed tables only. If that fails, it leaves the event with no rows, for which its
// routes schedule a resync.
func (d *decoder) decodeRows(event *replication.RowsEvent, data []byte) error {
	offset, err := event.DecodeHeader(data)
	if err != nil {
		return err
	}
	needsRows := func(r route) bool { return r.needsRows() && !d.isOwnWrite(r) }
	if !slices.ContainsFunc(d.routes.findRoutes(event), needsRows) {
		return nil
	}
	if err := event.DecodeData(offset, data); err != nil {
		table := fmt.Sprintf("%s.%s", event.Table.Schema, event.Table.Table)
		d.logFailureOnce(decodeFailure{attribute: "table", value: table}, err)
		event.Rows = nil
	}
	return nil
}

// parseEvent reports a panic in go-mysql as an error.
func (d *decoder) parseEvent(data []byte) (event *replication.BinlogEvent, err error) {
	defer func() {
		recovered := recover()
		if recovered != nil {
			err = fmt.Errorf("parser panic: %v", recovered)
		}
	}()
	event, err = d.parser.Parse(data)
	if err != nil {
		return nil, err
	}
	switch body := event.Event.(type) {
	case *replication.TableMapEvent:
		if replaceCompressedTypes(body.ColumnType) {
			return d.parser.Parse(data)
		}
	case *replication.GenericEvent:
		if isUnknownEvent(event.Header) {
			return nil, fmt.Errorf("unknown event type %d", event.Header.EventType)
		}
	}
	return event, nil
}

// replaceCompressedTypes gives MariaDB's COMPRESSED columns, which go-mysql does not know, the types that are logged
// with the same framing. No such column can be in a key. types points into the event's data, which must be parsed
// again.
func replaceCompressedTypes(types []byte) (replaced bool) {
	const (
		compressedBlob    = 140
		compressedVarchar = 141
	)
	for i, columnType := range types {
		switch columnType {
		case compressedBlob:
			types[i] = gomysql.MYSQL_TYPE_BLOB
		case compressedVarchar:
			types[i] = gomysql.MYSQL_TYPE_VARCHAR
		default:
			continue
		}
		replaced = true
	}
	return replaced
}

// isUnknownEvent reports whether an event is of a type newer than go-mysql, and so may hold changes.
func isUnknownEvent(header *replication.EventHeader) bool {
	if header.Flags&replication.LOG_EVENT_IGNORABLE_F != 0 {
		return false
	}
	eventType := header.EventType
	if eventType < replication.MARIADB_ANNOTATE_ROWS_EVENT {
		return eventType > replication.GTID_TAGGED_LOG_EVENT
	}
	return eventType > replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1
}

// skipEvent replaces an event that cannot be parsed by a full resync, so that the reader never stops at it.
func (d *decoder) skipEvent(header *replication.EventHeader, parseErr error) error {
	switch header.EventType {
	case replication.FORMAT_DESCRIPTION_EVENT, replication.ROTATE_EVENT, replication.GTID_EVENT,
		replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT,
		replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT:
		// Without one of these, the position or the end of the transaction is unknown.
		return fmt.Errorf("%w: cannot parse the %s before %s", errs.ErrStreamGap, header.EventType, d.position)
	default:
		d.logFailureOnce(decodeFailure{attribute: "event_type", value: strconv.Itoa(int(header.EventType))}, parseErr)
		d.resyncAll()
		return nil
	}
}

// decodeFailure is the log attribute that names the table or the event type that could not be decoded.
type decodeFailure struct {
	attribute string
	value     string
}

func (d *decoder) logFailureOnce(failure decodeFailure, err error) {
	if d.loggedFailures[failure] {
		return
	}
	d.loggedFailures[failure] = true
	// An EventError prints the event's data, which holds the user's values.
	if eventErr, ok := errors.AsType[*replication.EventError](err); ok {
		err = errors.New(eventErr.Err)
	}
	slog.Warn("cannot decode binlog event; scheduling a full resync", failure.attribute, failure.value,
		"db", d.source.db.Name, "file", d.position.file, "offset", d.position.offset, "error", err)
}
