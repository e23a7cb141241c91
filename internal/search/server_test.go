package search

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

// exchange is one expected request and its response.
type exchange struct {
	// request is the method and the path, without the query.
	request string
	// status defaults to 200, and response to an empty object.
	status   int
	response string
}

// scriptedServer fails the test unless it receives exactly the requests of its script, in order.
type scriptedServer struct {
	t      *testing.T
	mutex  sync.Mutex
	script []exchange
	// requests and bodies hold what was received.
	requests []*http.Request
	bodies   []string
}

func newScriptedServer(t *testing.T, script ...exchange) *scriptedServer {
	server := &scriptedServer{t: t, script: script}
	t.Cleanup(func() { assert.Len(t, server.bodies, len(script), "request count") })
	return server
}

func (s *scriptedServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	body, err := io.ReadAll(r.Body)
	assert.NoError(s.t, err)
	position := len(s.bodies)
	s.requests = append(s.requests, r)
	s.bodies = append(s.bodies, string(body))
	if position >= len(s.script) {
		w.WriteHeader(http.StatusTeapot)
		return
	}
	expected := s.script[position]
	assert.Equal(s.t, expected.request, r.Method+" "+r.URL.Path)
	if expected.status != 0 {
		w.WriteHeader(expected.status)
	}
	if expected.response == "" {
		expected.response = "{}"
	}
	_, _ = io.WriteString(w, expected.response)
}

// startServer returns a database whose URL is that of a new HTTP server. handler gets no request for its identity.
func startServer(t *testing.T, handler http.Handler) *config.Database {
	return startRawServer(t, answerIdentity(handler))
}

func answerIdentity(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/") {
			handler.ServeHTTP(w, r)
		}
	})
}

func startRawServer(t *testing.T, handler http.Handler) *config.Database {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	parsedURL, err := url.Parse(server.URL)
	require.NoError(t, err)
	return &config.Database{Name: "search", ParsedURL: parsedURL}
}

func openIndex(t *testing.T, database *config.Database) Index {
	client, err := NewClient(database)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return Index{Client: client, Name: "orders"}
}

// newScriptedIndex returns the index "orders" on a scriptedServer.
func newScriptedIndex(t *testing.T, script ...exchange) (Index, *scriptedServer) {
	server := newScriptedServer(t, script...)
	return openIndex(t, startServer(t, server)), server
}

// handlerTransport calls a handler without a socket, so that it works inside a synctest bubble.
type handlerTransport struct{ handler http.Handler }

func (h handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.handler.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func newInMemoryIndex(t *testing.T, handler http.Handler) Index {
	index := openIndex(t, &config.Database{Name: "search", ParsedURL: &url.URL{Scheme: "http", Host: "search.test"}})
	index.Client.httpClient.Transport = handlerTransport{handler: handler}
	return index
}

func formatError(errorType, reason string) string {
	return string(encodeJSON(Object{"error": Object{"type": errorType, "reason": reason}}))
}

// parseObject returns nil for the empty string.
func parseObject(t *testing.T, text string) Object {
	if text == "" {
		return nil
	}
	object, err := DecodeObject([]byte(text))
	require.NoError(t, err)
	return object
}
