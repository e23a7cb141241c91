package status

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"onesource/internal/display"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"stylesheet":     func() template.CSS { return template.CSS(pageCSS) }, //nolint:gosec // an embedded file
		"escapeName":     display.EscapeLine,
		"formatCount":    humanize.Comma,
		"formatBytes":    formatBytes,
		"formatDuration": formatShortDuration,
	}).Parse(pageHTML))

	// pagePolicy allows the page's own stylesheet, and nothing else.
	pagePolicy = "default-src 'none'; style-src 'sha256-" + hashStylesheet() +
		"'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

func hashStylesheet() string {
	hash := sha256.Sum256([]byte(pageCSS))
	return base64.StdEncoding.EncodeToString(hash[:])
}

// statusPage serves the read-only HTML page. The query parameter db limits it to one database, in full detail.
type statusPage struct {
	getDatabases func() []Database
	// maxLag is the lag at which a database stops being ready.
	maxLag  time.Duration
	history lagHistory
}

func (p *statusPage) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	databases := p.getDatabases()
	selected := request.URL.Query().Get("db")
	isKnown := slices.ContainsFunc(databases, func(database Database) bool { return database.DB == selected })
	if selected != "" && !isKnown {
		http.Error(w, "the job has no business database with the name in the parameter db", http.StatusNotFound)
		return
	}
	builder := viewBuilder{now: time.Now(), maxLag: p.maxLag, samples: p.history.listSamples()}
	var body bytes.Buffer
	if err := pageTemplate.Execute(&body, builder.buildPage(databases, selected)); err != nil {
		slog.Error("cannot render the status page", "error", err)
		http.Error(w, "cannot render the status page; see the log", http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", pagePolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	_, _ = body.WriteTo(w) // it fails only if the client has disconnected
}
