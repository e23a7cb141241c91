package search

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

const (
	searchRequest      = "POST /orders/_search"
	clearScrollRequest = "DELETE /_search/scroll"
)

func TestScrollDocuments_VisitsEachPageAndClearsScroll(t *testing.T) {
	index, server := newScriptedIndex(t,
		exchange{request: refreshRequest},
		exchange{
			request:  searchRequest,
			response: `{"_scroll_id":"a","hits":{"hits":[{"_id":"1","_version":7,"_source":{"n": 1.10}}]}}`,
		},
		exchange{request: "POST /_search/scroll", response: `{"_scroll_id":"b","hits":{"hits":[{"_id":"2"}]}}`},
		exchange{request: "POST /_search/scroll", response: `{"_scroll_id":"c"}`},
		exchange{request: clearScrollRequest, status: 500})
	var pages [][]Hit
	err := index.ScrollDocuments(t.Context(), WithSource, func(hits []Hit) error {
		pages = append(pages, hits)
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, [][]Hit{{{ID: "1", Version: 7, Source: []byte(`{"n": 1.10}`)}}, {{ID: "2"}}}, pages)
	assert.JSONEq(t, `{"size":1000,"sort":["_doc"],"version":true,"_source":true}`, server.bodies[1])
	assert.JSONEq(t, `{"scroll":"5m","scroll_id":"b"}`, server.bodies[3])
	assert.JSONEq(t, `{"scroll_id":"c"}`, server.bodies[4])
}

func TestScrollDocuments_StopsOnPartialPageOrVisitorError(t *testing.T) {
	for members, expected := range map[string]string{
		`"timed_out":true`:                     "timed_out=true",
		`"_shards":{"total":2,"successful":1}`: "1 of 2 shards answered",
		`"_shards":{"failed":1,"failures":[{"reason":{"type":"x","reason":"y"}}]}`: "1 failed, timed_out=false: x: y",
		`"timed_out":false`: errs.ErrStopIteration.Error(),
	} {
		index, _ := newScriptedIndex(t,
			exchange{request: refreshRequest},
			exchange{request: searchRequest, response: `{` + members + `,"hits":{"hits":[{"_id":"1"}]}}`},
			exchange{request: clearScrollRequest})
		err := index.ScrollDocuments(t.Context(), WithoutSource, func([]Hit) error { return errs.ErrStopIteration })
		assert.ErrorContains(t, err, expected)
	}
}

func TestGetDocuments_SkipsInvalidAndMissingIDs(t *testing.T) {
	index, server := newScriptedIndex(t, exchange{
		request:  "POST /orders/_mget",
		response: `{"docs":[{"_id":"1","_version":3,"found":true},{"_id":"2","found":false}]}`,
	})
	hits, err := index.GetDocuments(t.Context(), []string{""})
	require.NoError(t, err)
	assert.Empty(t, hits)

	hits, err = index.GetDocuments(t.Context(), []string{"1", "", "2"})
	require.NoError(t, err)
	assert.Equal(t, []Hit{{ID: "1", Version: 3}}, hits)
	assert.JSONEq(t, `{"ids":["1","2"]}`, server.bodies[0])
	assert.Equal(t, "_source=false", server.requests[0].URL.RawQuery)
}

func TestGetDocuments_FailsOnShardError(t *testing.T) {
	index, _ := newScriptedIndex(t, exchange{
		request:  "POST /orders/_mget",
		response: `{"docs":[{"_id":"1","error":{"type":"no_shard_available_action_exception","reason":"down"}}]}`,
	})
	_, err := index.GetDocuments(t.Context(), []string{"1"})
	require.EqualError(t, err,
		`search: cannot get document "1" from index orders: no_shard_available_action_exception: down`)
}

func TestScrollDocuments_VisitsLargeSourcesInGroups(t *testing.T) {
	source := `{"text":"` + strings.Repeat("x", maxGroupBytes/2) + `"}`
	hit := `{"_id":"1","_source":` + source + `}`
	index, _ := newScriptedIndex(t,
		exchange{request: refreshRequest},
		exchange{request: searchRequest, response: `{"hits":{"hits":[` + strings.Repeat(hit+",", 4) + hit + `]}}`},
		exchange{request: "POST /_search/scroll", response: `{"hits":{"hits":[]}}`},
		exchange{request: clearScrollRequest})
	var groupSizes []int
	err := index.ScrollDocuments(t.Context(), WithSource, func(hits []Hit) error {
		groupSizes = append(groupSizes, len(hits))
		assert.True(t, source == string(hits[0].Source))
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []int{2, 2, 1}, groupSizes)
}

func TestGetDocuments_FailsOnMalformedResponse(t *testing.T) {
	for _, response := range []string{`<html>`, `{"docs":{}}`, `{"docs":[{"_id":"1","found":true},`} {
		index, _ := newScriptedIndex(t, exchange{request: "POST /orders/_mget", response: response})
		_, err := index.GetDocuments(t.Context(), []string{"1"})
		assert.ErrorContains(t, err, "is not that of Elasticsearch or OpenSearch", response)
	}
}
