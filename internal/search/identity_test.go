package search

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/connect"
)

func TestPin_SendsNoRequestToAnotherCluster(t *testing.T) {
	for name, test := range map[string]struct {
		status   int
		response string
		expected error
	}{
		"same cluster":  {status: http.StatusOK, response: `{"cluster_uuid": "a"}`},
		"no privilege":  {status: http.StatusForbidden, response: `{}`},
		"other cluster": {status: http.StatusOK, response: `{"cluster_uuid": "b"}`, expected: connect.ErrWrongDatabase},
	} {
		var isRequested atomic.Bool
		mux := http.NewServeMux()
		mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.response)
		})
		mux.HandleFunc("/orders", func(w http.ResponseWriter, _ *http.Request) {
			isRequested.Store(true)
			_, _ = io.WriteString(w, "{}")
		})
		index := openIndex(t, startRawServer(t, mux))
		index.Client.Pin().Expect("erp", connect.Expectation{Identity: connect.Identity{ServerID: "a"}})

		require.ErrorIs(t, index.Delete(t.Context()), test.expected, name)
		assert.Equal(t, test.expected == nil, isRequested.Load(), name)
	}
}
