package status

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"onesource/internal/plan"
)

// DefaultMaxLag is the default of HandlerOptions.MaxLag.
const DefaultMaxLag = 30 * time.Second

// HandlerOptions configures NewHandler.
type HandlerOptions struct {
	// Runtime has the counters of this process.
	Runtime *plan.Runtime
	// MaxLag is the lag above which a database is not ready.
	MaxLag time.Duration
}

// NewHandler serves the status page, /metrics, /healthz and /readyz until ctx ends. It calls listScopes for each
// request, so the databases may change. It only reads the scopes.
func NewHandler(ctx context.Context, listScopes func() []*plan.Scope, options HandlerOptions) http.Handler {
	cache := newStatusCache(ctx, listScopes, cmp.Or(options.MaxLag, DefaultMaxLag))
	page := &statusPage{getDatabases: cache.getDatabases, maxLag: cache.maxLag}
	go page.sampleLag(ctx)
	mux := newHandler(cache, options.Runtime)
	mux.Handle("GET /{$}", page)
	return mux
}

func newHandler(cache *statusCache, runtime *plan.Runtime) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(newRegistry(cache, runtime), promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if slices.ContainsFunc(cache.getDatabases(), func(database Database) bool { return !database.IsReady }) {
			http.Error(w, "not ready; run onesource status", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	return mux
}
