package search

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

const (
	bulkRequest = "POST /orders/_bulk"
	created     = `{"index":{"status":201}}`
)

var testVersion = Version{Number: 42, CheckLease: func(context.Context) error { return nil }}

func newBulkExchange(results ...string) exchange {
	return exchange{request: bulkRequest, response: `{"items":[` + strings.Join(results, ",") + `]}`}
}

func newItems(ids ...string) []*BulkItem {
	var items []*BulkItem
	for _, id := range ids {
		items = append(items, &BulkItem{ID: id, Source: []byte("{}")})
	}
	return items
}

func TestWriteBulk_SendsSourcesByteForByte(t *testing.T) {
	index, server := newScriptedIndex(t, newBulkExchange(created, `{"delete":{"status":404}}`))
	items := []*BulkItem{{ID: `a"<é`, Source: []byte(`{"n": 1.10, "s": "\u00e9"}`)}, {ID: "b"}}
	require.NoError(t, index.WriteBulk(t.Context(), items, testVersion))
	expected := `{"index":{"_id":"a\"<é","version_type":"external_gte","version":42}}
{"n": 1.10, "s": "\u00e9"}
{"delete":{"_id":"b","version_type":"external_gte","version":42}}
`
	assert.Equal(t, expected, server.bodies[0])
}

func TestWriteBulk_ClassifiesItemResults(t *testing.T) {
	tests := []struct {
		name             string
		result           string
		expectedReason   string
		expectedConflict bool
		expectedErr      string
	}{
		{name: "created", result: `{"status":201}`},
		{name: "version conflict", result: `{"status":409}`, expectedConflict: true},
		{
			name:           "mapping error",
			result:         `{"status":400,"error":{"type":"mapper_parsing_exception","reason":"bad [n]"}}`,
			expectedReason: "HTTP 400 mapper_parsing_exception: bad [n]",
		},
		{
			name:           "mapping error that quotes an index error",
			result:         `{"status":400,"error":{"type":"parse","reason":"index_closed_exception"}}`,
			expectedReason: "HTTP 400 parse: index_closed_exception",
		},
		{name: "bad request without a cause", result: `{"status":400}`, expectedReason: "HTTP 400"},
		{
			name:           "ingest processor",
			result:         `{"status":500,"error":{"type":"x","reason":"y","header":{"processor_type":"grok"}}}`,
			expectedReason: "HTTP 500 x: y",
		},
		{
			name:        "closed index",
			result:      `{"status":400,"error":{"type":"index_closed_exception","reason":"closed"}}`,
			expectedErr: "HTTP 400 index_closed_exception: closed; changes to index orders wait in the queue",
		},
		{
			name:        "missing ingest pipeline",
			result:      `{"status":400,"error":{"type":"illegal_argument_exception","reason":"pipeline with id [p]"}}`,
			expectedErr: "pipeline with id [p]",
		},
		{
			name:        "disk watermark is not retried",
			result:      `{"status":429,"error":{"type":"cluster_block_exception","reason":"disk"}}`,
			expectedErr: "HTTP 429 cluster_block_exception: disk",
		},
		{
			name:        "missing index",
			result:      `{"status":404,"error":{"type":"index_not_found_exception","reason":"orders"}}`,
			expectedErr: "HTTP 404 index_not_found_exception",
		},
		{name: "no result", result: `null`, expectedErr: `has no result for document "1"`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			index, _ := newScriptedIndex(t, newBulkExchange(`{"index":`+test.result+`}`))
			items := newItems("1")
			err := index.WriteBulk(t.Context(), items, testVersion)
			if test.expectedErr == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.expectedErr)
			}
			assert.Equal(t, test.expectedReason, items[0].RejectReason)
			assert.Equal(t, test.expectedConflict, items[0].HasVersionConflict)
		})
	}
}

func TestWriteBulk_NeverRejectsDelete(t *testing.T) {
	index, _ := newScriptedIndex(t, newBulkExchange(`{"delete":{"status":400}}`))
	require.ErrorContains(t, index.WriteBulk(t.Context(), []*BulkItem{{ID: "1"}}, testVersion), "HTTP 400")
}

func TestWriteBulk_FailsOnWrongItemCount(t *testing.T) {
	index, _ := newScriptedIndex(t, newBulkExchange(created))
	require.ErrorContains(t, index.WriteBulk(t.Context(), newItems("1", "2"), testVersion), "has 1 items, expected 2")
}

func TestWriteBulk_RetriesOnlyFailedItemsWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newScriptedServer(t,
			exchange{request: bulkRequest, status: 503},
			newBulkExchange(created, `{"index":{"status":429}}`),
			newBulkExchange(created))
		items := newItems("1", "2")
		startTime := time.Now()
		require.NoError(t, newInMemoryIndex(t, server).WriteBulk(t.Context(), items, testVersion))
		assert.Equal(t, 150*time.Millisecond, time.Since(startTime))
		assert.Equal(t, server.bodies[0], server.bodies[1])
		assert.Equal(t, string(encodeBulkBody(items[1:], 42)), server.bodies[2])
	})
}

func TestWriteBulk_ReturnsLastErrorAfterRetryTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		index := newInMemoryIndex(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		startTime := time.Now()
		err := index.WriteBulk(t.Context(), newItems("1"), testVersion)
		require.EqualError(t, err, "search: POST /orders/_bulk: HTTP 429")
		assert.Equal(t, 21150*time.Millisecond, time.Since(startTime))
	})
}

func TestWriteBulk_ChecksLeaseBeforeRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newScriptedServer(t, exchange{request: bulkRequest, status: 503})
		version := Version{Number: 1, CheckLease: func(context.Context) error {
			if len(server.bodies) > 0 {
				return errs.ErrFenced
			}
			return nil
		}}
		require.ErrorIs(t, newInMemoryIndex(t, server).WriteBulk(t.Context(), newItems("1"), version), errs.ErrFenced)
	})
}

func TestWriteBulk_HalvesOversizedRequest(t *testing.T) {
	tooLarge := exchange{request: bulkRequest, status: 413}
	index, _ := newScriptedIndex(t, tooLarge, newBulkExchange(created), tooLarge, tooLarge, newBulkExchange(created))
	items := newItems("1", "2", "3")
	require.NoError(t, index.WriteBulk(t.Context(), items, testVersion))
	assert.Empty(t, items[0].RejectReason)
	assert.Contains(t, items[1].RejectReason, "HTTP 413")
	assert.Empty(t, items[2].RejectReason)
}

func TestCountRequestItems_LimitsSourceBytes(t *testing.T) {
	small := &BulkItem{Source: make([]byte, maxBulkBytes/4)}
	large := &BulkItem{Source: make([]byte, maxBulkBytes+1)}
	assert.Equal(t, 2, countRequestItems([]*BulkItem{small, small}))
	assert.Equal(t, 3, countRequestItems([]*BulkItem{small, small, small, small}))
	assert.Equal(t, 1, countRequestItems([]*BulkItem{large, small}))
	assert.Equal(t, 1, countRequestItems([]*BulkItem{small, large}))
}

func TestCheckID_RejectsEmptyLongAndInvalidIDs(t *testing.T) {
	assert.Nil(t, CheckID(strings.Repeat("é", 256)))
	assert.ErrorContains(t, CheckID(""), "has 0 bytes")
	assert.ErrorContains(t, CheckID(strings.Repeat("a", 513)), "has 513 bytes")
	assert.ErrorContains(t, CheckID("\xff"), "invalid UTF-8")
}

func TestWriteBulk_FailsIfDeletionIsTooLarge(t *testing.T) {
	index, _ := newScriptedIndex(t, exchange{request: "POST /orders/_bulk", status: 413})
	version := Version{CheckLease: func(context.Context) error { return nil }}
	err := index.WriteBulk(t.Context(), []*BulkItem{{ID: "7"}}, version)
	assert.ErrorContains(t, err, `HTTP 413 for the deletion of document "7"`)
}
