package binlog

import (
	"encoding/binary"
	"testing"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/source"
)

// newTestDecoder watches shop.orders and shop.客户, in that order.
func newTestDecoder() *decoder {
	const watchCount = 2
	d := &decoder{
		source: &Source{db: &mysql.DB{}},
		buffer: source.NewBuffer(watchCount, source.Position{}),
		routes: routeTable{
			{schema: "shop", table: "orders"}: {{watchIndex: 0}},
			{schema: "shop", table: "客户"}:     {{watchIndex: 1}},
		},
		watchCount:     watchCount,
		loggedFailures: map[decodeFailure]bool{},
		position:       position{file: "bin.000001"},
	}
	d.parser = d.newParser()
	return d
}

// newRawEvent returns an event that ends at endOffset, with a body of one byte.
func newRawEvent(t *testing.T, eventType replication.EventType, endOffset uint32) *replication.BinlogEvent {
	t.Helper()
	data := make([]byte, replication.EventHeaderSize+1)
	data[4] = byte(eventType)
	binary.LittleEndian.PutUint32(data[9:], uint32(len(data)))
	binary.LittleEndian.PutUint32(data[13:], endOffset)
	header := &replication.EventHeader{}
	require.NoError(t, header.Decode(data))
	return &replication.BinlogEvent{Header: header, RawData: data}
}

func TestDecodeEvent_SurvivesMalformedEvents(t *testing.T) {
	const unknownType = 200
	for eventType, expected := range map[replication.EventType]error{
		replication.TABLE_MAP_EVENT:           nil,
		replication.WRITE_ROWS_EVENTv2:        nil,
		replication.TRANSACTION_PAYLOAD_EVENT: nil,
		replication.INCIDENT_EVENT:            nil,
		unknownType:                           nil,
		replication.QUERY_EVENT:               errs.ErrStreamGap,
	} {
		d := newTestDecoder()
		err := d.decodeEvent(t.Context(), newRawEvent(t, eventType, 0))
		require.ErrorIs(t, err, expected, eventType)
		assert.Equal(t, expected == nil, d.buffer.TakeBatch().NeedsResync[0], eventType)
	}
}

func TestDecodeEvent_AdvancesOnlyBetweenTransactions(t *testing.T) {
	d := newTestDecoder()
	d.position.usesGTIDs = true
	var err error
	d.gtidSet, err = gomysql.ParseGTIDSet("mariadb", "0-1-6")
	require.NoError(t, err)
	gtid := &replication.MariadbGTIDEvent{GTID: gomysql.MariadbGTID{ServerID: 1, SequenceNumber: 7}}
	begin := &replication.BinlogEvent{Header: &replication.EventHeader{}, Event: gtid}
	require.NoError(t, d.handleEvent(t.Context(), begin))
	assert.Equal(t, "0-1-7", *d.source.startedGTIDs.Load())

	d.handleStatement([]byte("SAVEPOINT a"), "shop")
	require.NoError(t, d.decodeEvent(t.Context(), newRawEvent(t, replication.MARIADB_ANNOTATE_ROWS_EVENT, 100)))
	assert.Zero(t, d.buffer.TakeBatch().End)

	require.NoError(t, d.decodeEvent(t.Context(), newRawEvent(t, replication.XID_EVENT, 200)))
	assert.Equal(t, source.Position{Offset: 1<<32 + 200, Token: "\t0\t0\nbin.000001\n0-1-7"}, d.buffer.TakeBatch().End)
}

func TestHandleStatement_TracksTransactions(t *testing.T) {
	d := newTestDecoder()
	for _, step := range []struct {
		sql           string
		inTransaction bool
	}{
		{sql: "BEGIN", inTransaction: true},
		{sql: "ROLLBACK TO a", inTransaction: true},
		{sql: "ROLLBACK"},
		{sql: "CREATE TABLE t (a int)"},
		{sql: "XA START X'61'", inTransaction: true},
		{sql: "COMMIT"},
	} {
		d.handleStatement([]byte(step.sql), "shop")
		assert.Equal(t, step.inTransaction, d.inTransaction, step.sql)
	}
}

func TestHandleStatement_ResyncsMentionedTables(t *testing.T) {
	for _, test := range []struct {
		sql           string
		defaultSchema string
		expected      []bool
	}{
		{sql: "TRUNCATE Orders", defaultSchema: "shop", expected: []bool{true, false}},
		{sql: "ALTER TABLE `shop`.`orders` FORCE", defaultSchema: "crm", expected: []bool{true, false}},
		{sql: "TRUNCATE orders", defaultSchema: "crm", expected: []bool{false, false}},
		{sql: "TRUNCATE orders_old", defaultSchema: "shop", expected: []bool{false, false}},
		{sql: "INSERT INTO log VALUES ('orders')", defaultSchema: "shop", expected: []bool{false, false}},
		{sql: "TRUNCATE \xbf\xcd\xbb\xa7", defaultSchema: "shop", expected: []bool{false, true}},
		{sql: "XA COMMIT X'61'", expected: []bool{true, true}},
	} {
		d := newTestDecoder()
		d.handleStatement([]byte(test.sql), test.defaultSchema)
		assert.Equal(t, test.expected, d.buffer.TakeBatch().NeedsResync, test.sql)
	}
}

func TestReplaceCompressedTypes(t *testing.T) {
	types := []byte{gomysql.MYSQL_TYPE_LONG, 140, 141}
	assert.True(t, replaceCompressedTypes(types))
	assert.Equal(t, []byte{gomysql.MYSQL_TYPE_LONG, gomysql.MYSQL_TYPE_BLOB, gomysql.MYSQL_TYPE_VARCHAR}, types)
	assert.False(t, replaceCompressedTypes(types))
}
