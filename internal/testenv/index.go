package testenv

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// Index is an index name that one test owns on a cluster.
type Index struct {
	URL, Name string
	t         TestingT
}

// NewIndex generates a unique name without creating the index. After the test, it deletes every index with that prefix.
func NewIndex(t TestingT, server string) *Index {
	index := &Index{URL: strings.TrimSuffix(server, "/"), Name: generateName(), t: t}
	t.Cleanup(func() { _, _, _ = index.TryRequest(http.MethodDelete, "*", "") })
	return index
}

// TryRequest sends a request to the index's name followed by path, and returns the status code and response body.
func (index *Index) TryRequest(method, path, body string) (status int, reply string, err error) {
	request, err := http.NewRequest(method, index.URL+"/"+index.Name+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Request is TryRequest for a request that must succeed. It returns the response body.
func (index *Index) Request(method, path, body string) string {
	index.t.Helper()
	status, reply, err := index.TryRequest(method, path, body)
	require.NoError(index.t, err)
	require.Less(index.t, status, http.StatusMultipleChoices, reply)
	return reply
}

// CanonicalizeJSON returns text with sorted keys and no spaces. Numbers keep their digits.
func CanonicalizeJSON(t TestingT, text string) string {
	t.Helper()
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), text)
	var out bytes.Buffer
	require.NoError(t, json.NewEncoder(&out).Encode(value))
	return strings.TrimSpace(out.String())
}

// ReadDocuments returns the first 10,000 documents by id, each in its canonical form.
func (index *Index) ReadDocuments() map[string]string {
	index.t.Helper()
	index.Request(http.MethodPost, "/_refresh", "")
	var reply struct {
		Hits struct {
			Hits []struct {
				ID     string          `json:"_id"`
				Source json.RawMessage `json:"_source"`
			}
		}
	}
	body := index.Request(http.MethodPost, "/_search", `{"size": 10000}`)
	require.NoError(index.t, json.Unmarshal([]byte(body), &reply))
	docs := map[string]string{}
	for _, hit := range reply.Hits.Hits {
		docs[hit.ID] = CanonicalizeJSON(index.t, string(hit.Source))
	}
	return docs
}

// RequireDocuments requires exactly these documents, given as alternating ids and JSON texts.
func (index *Index) RequireDocuments(idsAndDocs ...string) {
	index.t.Helper()
	expected := map[string]string{}
	for i := 0; i < len(idsAndDocs); i += 2 {
		expected[idsAndDocs[i]] = CanonicalizeJSON(index.t, idsAndDocs[i+1])
	}
	require.Equal(index.t, expected, index.ReadDocuments())
}
