//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// writeTimestamps writes the current time into random orders, perSecond times a second for the duration of -seconds.
// It returns the number of writes.
func writeTimestamps(t *testing.T, db *testenv.DB, perSecond, count int) int {
	const writers = 8
	db.Pool.SetMaxIdleConns(writers)
	total := perSecond * *loadSeconds
	started := time.Now()
	var writing sync.WaitGroup
	for first := range writers {
		writing.Go(func() {
			for n := first; n < total; n += writers {
				time.Sleep(time.Until(started.Add(time.Duration(n) * time.Second / time.Duration(perSecond))))
				statement := fmt.Sprintf("UPDATE orders SET note = 'at %d' WHERE id = %d",
					time.Now().UnixMicro(), 1+rand.IntN(count))
				assert.NoError(t, db.TryExec(statement))
			}
		})
	}
	writing.Wait()
	return total
}

var timestampPattern = regexp.MustCompile(`"at (\d+)"`)

// latencyRecorder is a reverse proxy that records when the cluster first acknowledged each timestamp.
type latencyRecorder struct {
	cluster   http.Handler
	mutex     sync.Mutex
	latencies map[int64]float64
}

func (recorder *latencyRecorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	recorder.cluster.ServeHTTP(w, r)
	recorder.mutex.Lock()
	defer recorder.mutex.Unlock()
	for _, match := range timestampPattern.FindAllSubmatch(body, -1) {
		timestamp, _ := strconv.ParseInt(string(match[1]), 10, 64)
		if recorder.latencies[timestamp] == 0 {
			recorder.latencies[timestamp] = time.Since(time.UnixMicro(timestamp)).Seconds() * 1000
		}
	}
}

// drainLatencies returns and clears the recorded latencies, in milliseconds.
func (recorder *latencyRecorder) drainLatencies() []float64 {
	recorder.mutex.Lock()
	defer recorder.mutex.Unlock()
	defer clear(recorder.latencies)
	return slices.Collect(maps.Values(recorder.latencies))
}

// measureStream times every change, from before its statement is sent until the index acknowledges it.
func measureStream(
	t *testing.T, report *results, r *testenv.Workspace, erp *testenv.DB, index *testenv.Index,
	pipeline string, count int,
) {
	address, err := url.Parse(index.URL)
	require.NoError(t, err)
	recorder := &latencyRecorder{cluster: httputil.NewSingleHostReverseProxy(address), latencies: map[int64]float64{}}
	proxy := httptest.NewServer(recorder)
	t.Cleanup(proxy.Close)
	r.Databases["search"] = proxy.URL
	r.WriteJob(pipeline)
	r.CatchUp()
	stream := r.StartStream()
	// A real-time GET sees a write as soon as the index has acknowledged it.
	probe := func(name string) {
		write := func(marker string) { erp.Exec("UPDATE orders SET status = '" + marker + "' WHERE id = 1") }
		isVisible := func(marker string) bool {
			return strings.Contains(index.Request(http.MethodGet, "/_doc/1", ""), marker)
		}
		report.measureLatency(name, probeOnce, write, isVisible)
	}
	for range *runCount {
		written := writeTimestamps(t, erp, 1000, count)
		probe("one change after the load")
		latencies := recorder.drainLatencies()
		// Two timestamps may share a microsecond, or an order.
		require.Greater(t, len(latencies), written*95/100)
		report.addLatencies("commit to index", latencies)
	}
	report.addSample("stream, MB", readPeakRSS(stream))
	measureTakeover(r, stream, probe).Stop()
	r.Databases["search"] = index.URL
	r.WriteJob(pipeline)
}
