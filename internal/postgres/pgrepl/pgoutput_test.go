package pgrepl

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
)

const (
	ordersOID = 7
	// These are partitions of orders.
	firstPartitionOID  = 8
	secondPartitionOID = 9

	testXID = 42
	// nullValue and unchangedValue stand for NULL and an unchanged TOASTed value in encodeTuple.
	nullValue      = "<null>"
	unchangedValue = "<unchanged>"
)

// testCommitTime is one second after PostgreSQL's epoch.
var testCommitTime = time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC)

func encodeUint16(value int) string    { return string(binary.BigEndian.AppendUint16(nil, uint16(value))) }
func encodeUint32(value uint32) string { return string(binary.BigEndian.AppendUint32(nil, value)) }
func encodeUint64(value uint64) string { return string(binary.BigEndian.AppendUint64(nil, value)) }

func encodeXLogData(message string) string { return "w" + strings.Repeat("\x00", 24) + message }

func encodeKeepalive(lsn uint64) string { return "k" + encodeUint64(lsn) + encodeUint64(0) + "\x00" }

func encodeBegin() string {
	return encodeXLogData("B" + encodeUint64(0) + encodeUint64(1_000_000) + encodeUint32(testXID))
}

func encodeCommit(endLSN uint64) string {
	return encodeXLogData("C\x00" + encodeUint64(endLSN-1) + encodeUint64(endLSN) + encodeUint64(1_000_000))
}

// encodeRelation puts each column whose name starts with an asterisk in the replica identity.
func encodeRelation(oid uint32, columns ...string) string {
	message := "R" + encodeUint32(oid) + "public\x00orders\x00d" + encodeUint16(len(columns))
	for _, column := range columns {
		flags := "\x00"
		if strings.HasPrefix(column, "*") {
			flags = "\x01"
		}
		message += flags + strings.TrimPrefix(column, "*") + "\x00" + encodeUint64(0)
	}
	return encodeXLogData(message)
}

func encodeTuple(values ...string) string {
	tuple := encodeUint16(len(values))
	for _, value := range values {
		switch value {
		case nullValue:
			tuple += "n"
		case unchangedValue:
			tuple += "u"
		default:
			tuple += "t" + encodeUint32(uint32(len(value))) + value
		}
	}
	return tuple
}

func encodeInsert(oid uint32, values ...string) string {
	return encodeXLogData("I" + encodeUint32(oid) + "N" + encodeTuple(values...))
}

func encodeUpdate(values ...string) string {
	return encodeXLogData("U" + encodeUint32(ordersOID) + "N" + encodeTuple(values...))
}

func encodeKeyUpdate(oid uint32, oldTuple, newTuple string) string {
	return encodeXLogData("U" + encodeUint32(oid) + "K" + oldTuple + "N" + newTuple)
}

func encodeDelete(oid uint32, values ...string) string {
	return encodeXLogData("D" + encodeUint32(oid) + "K" + encodeTuple(values...))
}

func encodeTruncate(oid uint32) string {
	return encodeXLogData("T" + encodeUint32(1) + "\x00" + encodeUint32(oid))
}

func encodeLogicalMessage(prefix, content string) string {
	return encodeXLogData("M\x01" + encodeUint64(0) + prefix + "\x00" + encodeUint32(uint32(len(content))) + content)
}

// newOrdersWatch watches a table with the columns region, id and note, whose key is the first two.
func newOrdersWatch() source.Watch {
	columns := []schema.Column{{Name: "region"}, {Name: "id"}, {Name: "note"}}
	return source.Watch{Table: &schema.Table{ID: ordersOID, Columns: columns, Key: columns[:2]}}
}

var ordersRelation = encodeRelation(ordersOID, "*region", "*id", "note")

func newTestDecoder(watches ...source.Watch) *decoder {
	partitionRoots := map[uint32]uint32{firstPartitionOID: ordersOID, secondPartitionOID: ordersOID}
	return newDecoder(watches, partitionRoots, source.NewBuffer(len(watches), source.Position{}))
}

func decodeBatch(t *testing.T, d *decoder, messages ...string) *source.Batch {
	t.Helper()
	for _, message := range messages {
		require.NoError(t, d.decodeCopyData(t.Context(), []byte(message)))
	}
	return d.buffer.TakeBatch()
}

func TestDecoder_ExtractsKeys(t *testing.T) {
	cases := map[string]struct {
		messages       []string
		expectedKeys   []schema.Key
		expectedResync bool
	}{
		"insert, update and delete": {
			messages: []string{
				encodeInsert(ordersOID, "a,b", "1", "x"),
				encodeUpdate("", "2", unchangedValue),
				encodeDelete(ordersOID, "eu", "3", nullValue),
			},
			expectedKeys: []schema.Key{`a\,b,1`, ",2", "eu,3"},
		},
		"key change with an unchanged TOASTed key column": {
			messages: []string{
				encodeKeyUpdate(ordersOID, encodeTuple("eu", "1", nullValue), encodeTuple(unchangedValue, "2", "x")),
			},
			expectedKeys: []schema.Key{"eu,1", "eu,2"},
		},
		"partition with another column order": {
			messages: []string{
				encodeRelation(firstPartitionOID, "note", "*id", "*region"),
				encodeInsert(firstPartitionOID, "x", "1", "eu"),
			},
			expectedKeys: []schema.Key{"eu,1"},
		},
		"unwatched table": {messages: []string{encodeRelation(99, "*id"), encodeInsert(99, "1"), encodeTruncate(99)}},
		"truncate":        {messages: []string{encodeTruncate(ordersOID)}, expectedResync: true},
		"key outside the replica identity": {
			messages: []string{
				encodeRelation(ordersOID, "region", "*id", "note"),
				encodeUpdate("eu", "1", "x"),
			},
			expectedResync: true,
		},
	}
	for name, testCase := range cases {
		t.Run(name, func(t *testing.T) {
			messages := append([]string{encodeBegin(), ordersRelation}, testCase.messages...)
			batch := decodeBatch(t, newTestDecoder(newOrdersWatch()), messages...)
			assert.Equal(t, testCase.expectedKeys, batch.Keys[0])
			assert.Equal(t, testCase.expectedResync, batch.NeedsResync[0])
		})
	}
}

func TestDecoder_AdvancesOnlyBetweenTransactions(t *testing.T) {
	d := newTestDecoder(newOrdersWatch())
	d.setToken(positionToken{timeline: timeline{systemID: "123", id: 1}, startTime: 9})
	batch := decodeBatch(t, d,
		encodeKeepalive(100), encodeBegin(), ordersRelation, encodeInsert(ordersOID, "eu", "1", "x"),
		encodeKeepalive(200))
	assert.Equal(t, source.Position{Offset: 100, Token: "123 1 9 0 0"}, batch.End)
	assert.Equal(t, []uint64{testXID}, batch.TransactionIDs)
	assert.Equal(t, testCommitTime, batch.OldestCommit.UTC())

	committed := decodeBatch(t, d, encodeCommit(300)).End
	assert.Equal(t, uint64(300), committed.Offset)
	assert.Equal(t, uint64(300), decodeToken(committed).lastCommit.endLSN)
	// Whether the server sends a transaction without rows depends on its version and the plugin's options.
	assert.Equal(t, committed.Token, decodeBatch(t, d, encodeBegin(), encodeCommit(350)).End.Token)
	assert.Equal(t, uint64(400), decodeBatch(t, d, encodeKeepalive(400)).End.Offset)
}

func TestDecoder_SkipsOnlyTransactionsWithOwnOriginMarker(t *testing.T) {
	markedWatch := newOrdersWatch()
	markedWatch.OriginMarker = "secret"
	batch := decodeBatch(t, newTestDecoder(markedWatch, newOrdersWatch()),
		ordersRelation,
		encodeBegin(), encodeLogicalMessage("onesource", "secret"), encodeUpdate("eu", "1", "x"),
		encodeBegin(), encodeUpdate("eu", "2", "x"),
		encodeBegin(), encodeLogicalMessage("onesource", "other"), encodeUpdate("eu", "3", "x"),
		encodeBegin(), encodeLogicalMessage("other", "secret"), encodeUpdate("eu", "4", "x"))
	assert.Equal(t, []schema.Key{"eu,2", "eu,3", "eu,4"}, batch.Keys[0])
	assert.Equal(t, []schema.Key{"eu,1", "eu,2", "eu,3", "eu,4"}, batch.Keys[1])
}

func TestDecoder_ReportsRowEvents(t *testing.T) {
	encodeEvent := func(ordinal int64, key schema.Key, formerKey *schema.Key) schema.Key {
		order := source.EventOrder{CommitTime: testCommitTime.UnixMicro(), Ordinal: ordinal}
		return source.RowEvent{Order: order, TransactionID: testXID, Key: key, FormerKey: formerKey}.Encode()
	}
	keyChange := encodeKeyUpdate(ordersOID, encodeTuple("eu", "1", nullValue), encodeTuple("eu", "2", "x"))
	cases := map[string]struct {
		messages []string
		expected []schema.Key
	}{
		"insert and key change": {
			messages: []string{encodeInsert(ordersOID, "eu", "1", "x"), keyChange},
			expected: []schema.Key{encodeEvent(1, "eu,1", nil), encodeEvent(2, "eu,2", new(schema.Key("eu,1")))},
		},
		"update, delete and truncate": {
			messages: []string{
				encodeUpdate("eu", "1", "x"),
				encodeDelete(ordersOID, "eu", "1", nullValue),
				encodeTruncate(ordersOID),
			},
		},
		"move to another partition": {
			messages: []string{
				encodeDelete(firstPartitionOID, "eu", "1", nullValue),
				encodeInsert(secondPartitionOID, "us", "1", "x"),
			},
			expected: []schema.Key{encodeEvent(1, "us,1", new(schema.Key("eu,1")))},
		},
		"unrelated rows in two partitions": {
			messages: []string{
				encodeDelete(firstPartitionOID, "eu", "1", nullValue),
				encodeInsert(secondPartitionOID, "us", "2", "x"),
			},
			expected: []schema.Key{encodeEvent(1, "us,2", nil)},
		},
		"delete in an earlier transaction": {
			messages: []string{
				encodeDelete(firstPartitionOID, "eu", "1", nullValue),
				encodeBegin(),
				encodeInsert(secondPartitionOID, "us", "1", "x"),
			},
			expected: []schema.Key{encodeEvent(1, "us,1", nil)},
		},
		"key column renamed since": {
			messages: []string{encodeRelation(ordersOID, "*region", "*number", "note"), keyChange},
			expected: []schema.Key{encodeEvent(1, "eu,2", new(schema.Key("eu,1")))},
		},
	}
	for name, testCase := range cases {
		t.Run(name, func(t *testing.T) {
			watch := newOrdersWatch()
			watch.RowEvents = true
			d := newTestDecoder(watch)
			decodeBatch(t, d, encodeBegin(), ordersRelation,
				encodeRelation(firstPartitionOID, "*region", "*id", "note"),
				encodeRelation(secondPartitionOID, "*region", "*id", "note"))
			batch := decodeBatch(t, d, testCase.messages...)
			assert.Equal(t, testCase.expected, batch.BulkKeys[0])
			assert.False(t, batch.NeedsResync[0])
		})
	}
}

func TestDecoder_ConvertsKeysToUTF8(t *testing.T) {
	d := newTestDecoder(newOrdersWatch())
	d.transcoder = &transcoder{
		encoding:          "EUC_JP",
		decodedCharacters: map[string]string{"\xc6\xfc": "日", "\x8f\xa2\xb7": "~", "\xfe\xfe": ""},
	}
	batch := decodeBatch(t, d, ordersRelation, encodeInsert(ordersOID, "a\xc6\xfc\x8f\xa2\xb7", "1", "\xff"))
	assert.Equal(t, []schema.Key{"a日~,1"}, batch.Keys[0])
	assert.False(t, batch.NeedsResync[0])

	batch = decodeBatch(t, d, encodeInsert(ordersOID, "\xfe\xfe", "1", "x"))
	assert.Empty(t, batch.Keys[0])
	assert.True(t, batch.NeedsResync[0])
}

func TestDecoder_RejectsEveryTruncatedMessage(t *testing.T) {
	messages := []string{
		encodeKeepalive(1), encodeBegin(), encodeCommit(2), ordersRelation, encodeTruncate(ordersOID),
		encodeLogicalMessage("onesource", "secret"), encodeInsert(ordersOID, "eu", "1", "x"),
		encodeKeyUpdate(ordersOID, encodeTuple("eu", "1", nullValue), encodeTuple("eu", "2", "x")),
	}
	d := newTestDecoder(newOrdersWatch())
	decodeBatch(t, d, ordersRelation)
	for _, message := range messages {
		for length := range len(message) {
			prefix := []byte(message[:length])
			assert.ErrorIs(t, d.decodeCopyData(t.Context(), prefix), errMalformed, "%q", prefix)
		}
	}
	assert.Empty(t, d.buffer.TakeBatch().Keys[0])
}

func FuzzDecoder_SurvivesMalformedMessage(f *testing.F) {
	insert := encodeInsert(ordersOID, "eu", "42", "x")
	f.Add([]byte(insert[:30]))
	f.Add([]byte(ordersRelation))
	f.Add([]byte(encodeXLogData("T\xff\xff\xff\xff")))
	f.Fuzz(func(t *testing.T, message []byte) {
		d := newTestDecoder(newOrdersWatch())
		decodeBatch(t, d, ordersRelation)
		if err := d.decodeCopyData(t.Context(), message); err != nil {
			require.ErrorIs(t, err, errMalformed)
		}
		d.buffer.TakeBatch()
		require.Equal(t, []schema.Key{"eu,42"}, decodeBatch(t, d, ordersRelation, insert).Keys[0])
	})
}
