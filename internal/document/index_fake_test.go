package document

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/search"
)

// unmappableValue makes memoryIndex reject any source that contains it.
const unmappableValue = "unmappable"

// memoryIndex is an HTTP server that holds one index, whatever name a request gives it.
type memoryIndex struct {
	t     *testing.T
	mutex sync.Mutex
	// physicalName is empty while the index does not exist.
	physicalName string
	mappings     search.Object
	settings     search.Object
	documents    map[string]search.Hit
}

func startMemoryIndex(t *testing.T, name string) (*memoryIndex, search.Index) {
	index := &memoryIndex{t: t, documents: map[string]search.Hit{}}
	server := httptest.NewServer(index)
	t.Cleanup(server.Close)
	parsedURL, err := url.Parse(server.URL)
	require.NoError(t, err)
	client, err := search.NewClient(&config.Database{Name: "search", ParsedURL: parsedURL})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return index, search.Index{Client: client, Name: name}
}

func (m *memoryIndex) putDocument(id string, version int64, source string) {
	m.documents[id] = search.Hit{ID: id, Version: version, Source: []byte(source)}
}

func (m *memoryIndex) listIDs() []string { return slices.Sorted(maps.Keys(m.documents)) }

func (m *memoryIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	body, err := io.ReadAll(r.Body)
	assert.NoError(m.t, err)
	name, endpoint, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if m.physicalName == "" && endpoint != "" {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	assert.NoError(m.t, json.NewEncoder(w).Encode(m.handleRequest(r.Method+" "+endpoint, name, body)))
}

func (m *memoryIndex) handleRequest(route, name string, body []byte) search.Object {
	switch route {
	case "PUT ":
		var definition struct{ Mappings, Settings search.Object }
		assert.NoError(m.t, json.Unmarshal(body, &definition))
		m.physicalName = name
		m.mappings = definition.Mappings
		m.settings = definition.Settings
	case "PUT _mapping":
		m.mappings = search.MergeMappings(m.mappings, parseObject(m.t, string(body)))
	case "GET _mapping", "GET _settings", "GET _alias":
		return search.Object{m.physicalName: search.Object{"mappings": m.mappings, "settings": m.settings}}
	case "POST _search":
		return search.Object{"hits": search.Object{"hits": slices.Collect(maps.Values(m.documents))}}
	case "POST _mget":
		return m.handleMultiGet(body)
	case "POST _bulk":
		return m.handleBulk(body)
	case "GET ", "POST _refresh", "POST scroll", "DELETE scroll":
	default:
		m.t.Errorf("unexpected request %q for index %s", route, name)
	}
	return search.Object{}
}

func (m *memoryIndex) handleMultiGet(body []byte) search.Object {
	var request struct{ IDs []string }
	assert.NoError(m.t, json.Unmarshal(body, &request))
	var results []search.Object
	for _, id := range request.IDs {
		hit, found := m.documents[id]
		result := search.Object{"_id": id, "_version": hit.Version, "_source": hit.Source, "found": found}
		results = append(results, result)
	}
	return search.Object{"docs": results}
}

func (m *memoryIndex) handleBulk(body []byte) search.Object {
	var results []search.Object
	lines := slices.Collect(bytes.Lines(body))
	for i := 0; i < len(lines); i++ {
		var actions map[string]struct {
			ID      string `json:"_id"`
			Version int64
		}
		assert.NoError(m.t, json.Unmarshal(lines[i], &actions))
		for name, action := range actions {
			var source string
			if name == "index" {
				i++
				source = strings.TrimSuffix(string(lines[i]), "\n")
			}
			status := m.writeDocument(action.ID, action.Version, source)
			results = append(results, search.Object{name: search.Object{"status": status}})
		}
	}
	return search.Object{"items": results}
}

// writeDocument deletes the document if source is empty. It returns the HTTP status.
func (m *memoryIndex) writeDocument(id string, version int64, source string) int {
	switch {
	case version < m.documents[id].Version:
		return http.StatusConflict
	case strings.Contains(source, unmappableValue):
		return http.StatusBadRequest
	case source == "":
		delete(m.documents, id)
	default:
		m.putDocument(id, version, source)
	}
	return http.StatusOK
}
