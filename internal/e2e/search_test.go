package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestBulkRequest_IsRetriedWhenThrottledOrTooLarge(t *testing.T) {
	f := newDocumentFixture(t)
	var requests atomic.Int32
	f.useProxy(newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		actionCount := bytes.Count(body, []byte(`"_id"`))
		switch {
		case !strings.HasSuffix(r.URL.Path, "_bulk"):
			return false
		case len(body) > 1500:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case requests.Add(1) == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case requests.Load() == 2:
			fmt.Fprintf(w, `{"items": [%s]}`, strings.Repeat(`,{"index": {"status": 429}}`, actionCount)[1:])
		default:
			return false
		}
		return true
	}))
	f.erp.Exec(`INSERT INTO orders SELECT n, NULL, 0, 'open' FROM generate_series(10, 60) n;
		INSERT INTO line SELECT n, 60, n, 1 FROM generate_series(10, 100) n`)
	f.MustRun("backfill")
	assert.Len(t, f.index.ReadDocuments(), 52)
	const reason = "HTTP 413: the document exceeds the server's request size limit"
	assert.Equal(t, map[string]string{"index 60": reason}, f.listRejectedRows())
}

func TestBackfill_ResetsRefreshIntervalOfFirstRelease(t *testing.T) {
	f := newDocumentFixture(t)
	getRefreshInterval := func() string {
		_, reply, _ := f.index.TryRequest(http.MethodGet,
			"/_settings?filter_path=*.settings.index.refresh_interval", "")
		return regexp.MustCompile(`\d+m?s"`).FindString(reply)
	}
	var intervalDuringBulk atomic.Value
	var down atomic.Bool
	f.useProxy(newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		if !strings.HasSuffix(r.URL.Path, "/_bulk") {
			return false
		}
		intervalDuringBulk.Store(getRefreshInterval())
		if down.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
		return down.Load()
	}))
	down.Store(true)
	f.RequireExit(1, "backfill")
	assert.Empty(t, intervalDuringBulk.Load())
	f.index.Request(http.MethodPut, "/_settings", `{"index.refresh_interval": "61001ms"}`)
	down.Store(false)
	f.MustRun("backfill")
	assert.Empty(t, getRefreshInterval())

	name := "name: " + f.index.Name
	f.WriteJob(strings.Replace(f.formatPipeline(""), name, name+", settings: {refresh_interval: 5s}", 1))
	f.MustRun("backfill --rebuild")
	assert.Equal(t, `5s"`, getRefreshInterval())
}

func TestBackfill_NeedsNoIndexSettingsPrivilege(t *testing.T) {
	f := newDocumentFixture(t)
	f.useProxy(newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		refused := strings.HasSuffix(r.URL.Path, "/_settings")
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	}))
	f.MustRun("backfill")
	assert.Equal(t, buildExpectedDocuments(f.erp), f.index.ReadDocuments())
	assert.NotContains(t, f.index.Request(http.MethodGet, "/_settings", ""), "refresh_interval")
}

func TestDocumentVersion_RejectsStaleWrite(t *testing.T) {
	f := newDocumentFixture(t)
	var first atomic.Pointer[[]byte]
	f.useProxy(newInterceptingProxy(t, f.index.URL, func(_ http.ResponseWriter, r *http.Request, body []byte) bool {
		if strings.HasSuffix(r.URL.Path, "_bulk") {
			first.CompareAndSwap(nil, &body)
		}
		return false
	}))
	f.MustRun("backfill")
	f.erp.Exec("DELETE FROM orders WHERE id = 1; UPDATE orders SET total = 5")
	f.CatchUp()
	f.index.Request(http.MethodPost, "/_bulk", string(*first.Load()))
	f.index.RequireDocuments("2$orders", strings.Replace(emptyOrder, "0.00", "5.00", 1))
}

func TestSearch_AuthenticatesWithPrivateCA(t *testing.T) {
	f := newDocumentFixture(t)
	ca := newCertificate(t)
	var authFailures atomic.Int32
	server := newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		_, actualPassword, _ := r.BasicAuth()
		if actualPassword == password || r.Header.Get("Authorization") == "ApiKey a2V5" {
			return false
		}
		authFailures.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	server.TLS = ca.newTLSConfig(t)
	server.StartTLS()
	f.WriteFile("ca.pem", ca.cert)
	f.WriteFile("key", "a2V5\n")
	credentials := []struct {
		settings string
		exitCode int
	}{
		{settings: withUser("job", server.URL) + "'", exitCode: 2},
		{
			settings: strings.Replace(withUser("job", server.URL), password, "wrong", 1) + "', ca_file: ca.pem",
			exitCode: 4,
		},
		{settings: withUser("job", server.URL) + "', ca_file: ca.pem", exitCode: 0},
		{settings: server.URL + "', ca_file: ca.pem, api_key_file: key", exitCode: 0},
	}
	for _, credential := range credentials {
		f.Databases["search"] = "{url: '" + credential.settings + "}"
		f.WriteJob(f.formatPipeline(""))
		assert.NotContains(t, f.RequireExit(credential.exitCode, "run", "--until-caught-up").CombinedOutput(), password)
	}
	assert.EqualValues(t, 1, authFailures.Load())
}

func TestSearchOutage_BlocksNoCorrectionAndRetainsNoWAL(t *testing.T) {
	f := newFixture(t)
	index := f.addIndex()
	proxy := testenv.NewProxy(t, index.URL)
	f.Databases["search"] = proxy.URL
	f.WriteJob(ordersPipeline + "documents: [{db: erp, table: orders, where: id = 1, fields: {name: customer_name}, " +
		"index: {db: search, name: " + index.Name + "}}]\n")
	f.MustRun("backfill", "cutover")
	proxy.Down.Store(true)
	f.StartStream()
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
	before := f.erp.QueryValue("SELECT pg_current_wal_insert_lsn()")
	f.erp.Exec("UPDATE orders SET amount = 1")
	f.erp.WaitForRows("SELECT confirmed_flush_lsn > '"+before+`' FROM pg_replication_slots
		WHERE database = current_database()`, "true")
	proxy.Down.Store(false)
	f.CatchUp()
	index.RequireDocuments("1", `{"name": "Al"}`)
}
