package search

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

const refreshRequest = "POST /orders/_refresh"

func TestClient_ErrorNamesRequestStatusTypeAndReason(t *testing.T) {
	tests := []struct {
		name        string
		status      int
		response    string
		expected    string
		isTransient bool
	}{
		{
			name:     "bad request with a nested cause",
			status:   400,
			response: `{"error":{"type":"outer","reason":"a","caused_by":{"type":"inner","reason":"b"}}}`,
			expected: "search: POST /orders/_refresh: HTTP 400 outer: a: inner: b\n  Check the index's name",
		},
		{
			name:     "closed index",
			status:   400,
			response: formatError("index_closed_exception", "closed"),
			expected: "HTTP 400 index_closed_exception: closed\n  Open the index.",
		},
		{
			name:     "write block",
			status:   403,
			response: formatError("cluster_block_exception", "blocked"),
			expected: "HTTP 403 cluster_block_exception: blocked\n  Remove the block.",
		},
		{
			name:     "missing privilege",
			status:   403,
			response: formatError("security_exception", "no permissions"),
			expected: "HTTP 403 security_exception: no permissions\n  Grant the user",
		},
		{
			name:     "invalid credentials",
			status:   401,
			response: formatError("security_exception", "unable to authenticate"),
			expected: "HTTP 401 security_exception: unable to authenticate",
		},
		{
			name:        "error as a string",
			status:      503,
			response:    `{"error":"not initialized"}`,
			expected:    "search: POST /orders/_refresh: HTTP 503 not initialized",
			isTransient: true,
		},
		{
			name:        "HTML from a proxy",
			status:      502,
			response:    "<html>",
			expected:    "search: POST /orders/_refresh: HTTP 502",
			isTransient: true,
		},
		{
			name:     "another kind of server",
			response: "<html>",
			expected: "the response to POST /orders/_refresh is not that of Elasticsearch or OpenSearch",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			index, _ := newScriptedIndex(t,
				exchange{request: refreshRequest, status: test.status, response: test.response})
			err := index.Refresh(t.Context())
			require.ErrorContains(t, err, test.expected)
			assert.NotContains(t, err.Error(), "<html>")
			assert.Equal(t, test.isTransient, errs.IsTransient(err))
		})
	}
}

func TestClient_SendsInvalidCredentialsOnce(t *testing.T) {
	server := newScriptedServer(t, exchange{request: refreshRequest, status: 401})
	database := startServer(t, server)
	database.ParsedURL.User = url.UserPassword("writer", "hunter2")
	index := openIndex(t, database)

	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			err := index.Refresh(t.Context())
			if assert.True(t, errs.Is[*errs.AuthError](err)) {
				assert.NotContains(t, err.Error(), "hunter2")
			}
		})
	}
	group.Wait()
	user, password, _ := server.requests[0].BasicAuth()
	assert.Equal(t, "writer:hunter2", user+":"+password)
}

func TestClient_StopsAfterCredentialsAreRevoked(t *testing.T) {
	index, _ := newScriptedIndex(t, exchange{request: refreshRequest}, exchange{request: refreshRequest, status: 401})
	require.NoError(t, index.Refresh(t.Context()))
	for range 3 {
		assert.True(t, errs.Is[*errs.AuthError](index.Refresh(t.Context())))
	}
}

func TestClient_RereadsAPIKeyFile(t *testing.T) {
	server := newScriptedServer(t, exchange{request: refreshRequest}, exchange{request: refreshRequest})
	database := startServer(t, server)
	database.APIKeyFile = filepath.Join(t.TempDir(), "api_key")
	index := openIndex(t, database)
	for i, apiKey := range []string{"first", "second"} {
		require.NoError(t, os.WriteFile(database.APIKeyFile, []byte(apiKey+"\n"), 0o600))
		require.NoError(t, index.Refresh(t.Context()))
		assert.Equal(t, "ApiKey "+apiKey, server.requests[i].Header.Get("Authorization"))
	}
}

func TestClient_KeepsPathPrefixOfURL(t *testing.T) {
	database := startServer(t, newScriptedServer(t, exchange{request: "POST /proxy/orders/_refresh"}))
	database.ParsedURL.Path = "/proxy/"
	require.NoError(t, openIndex(t, database).Refresh(t.Context()))
}

func TestClient_DoesNotFollowRedirects(t *testing.T) {
	var requestCount atomic.Int32
	database := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	require.ErrorContains(t, openIndex(t, database).Refresh(t.Context()), "HTTP 307")
	assert.EqualValues(t, 1, requestCount.Load())
}

func TestClient_ReportsDroppedConnectionAsUnreachable(t *testing.T) {
	database := startServer(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	err := openIndex(t, database).Refresh(t.Context())
	assert.True(t, errs.Is[*errs.UnreachableError](err), err)
}
