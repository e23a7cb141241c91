package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRebuild_RefusesWorseIndexAndKeepsLiveOneCurrent(t *testing.T) {
	f := newItemFixture(t)
	f.EnableRaceDetector()
	f.MustRun("backfill")
	original := f.listIndexes("")
	assert.Contains(t, f.RequireExit(2, "backfill", "--keep-old").Stderr(), "need --rebuild")

	f.writeJob(numericName, ", fields: {name: name}")
	assert.Contains(t, f.RequireExit(3, "backfill", "--rebuild").Stderr(), "rejected 1 rows, and the live one 0")
	assert.Equal(t, original, f.listIndexes(""))
	assert.Contains(t, f.listRejectedRows()["index 1"], "mapper_parsing_exception")
	stream := f.StartCommand("run").WaitForLog("streaming")
	f.erp.Exec("UPDATE item SET name = 'Ink', price = 11 WHERE id = 1")
	f.waitForDocument("1", `"name":"Ink","price":11`)
	stream.Stop()

	f.writeJob("", "")
	f.MustRun("backfill", "verify")
	assert.Equal(t, original, f.listIndexes("*"))

	f.writeJob(numericName, ", fields: {name: name}")
	f.RequireExit(3, "backfill", "--rebuild")
	f.MustRun("backfill --rebuild --accept-rejected --keep-old")
	f.index.RequireDocuments("2", `{"name": "7"}`)
	assert.Len(t, f.listIndexes("*"), 2)
	assert.Contains(t, f.index.Request(http.MethodGet, "-onesource-0/_doc/1", ""), "Ink")
}

func TestRebuild_KeepsEarlierVersionOfRowRejectedInBothIndexes(t *testing.T) {
	f := newItemFixture(t)
	f.erp.Exec("UPDATE item SET name = id")
	f.writeJob(numericName, ", fields: {name: name, price: price}")
	f.MustRun("backfill")
	original := f.listIndexes("")
	f.erp.Exec("UPDATE item SET name = 'text' WHERE id = 1")
	f.MustRun("backfill --rebuild")
	assert.NotEqual(t, original, f.listIndexes(""))
	f.index.RequireDocuments("1", `{"name": "1", "price": 10}`, "2", `{"name": "2", "price": 20}`)

	// The same number of rows is rejected, but another document would be lost.
	f.erp.Exec("UPDATE item SET price = 1000 WHERE id = 2")
	f.writeJob(", mappings: {properties: {price: {type: byte}}}", ", fields: {name: name, price: price}")
	assert.Contains(t, f.RequireExit(3, "backfill", "--rebuild").Stderr(), "holds documents of 1 rows")
	f.erp.Exec("UPDATE item SET price = 100 WHERE id = 2")
	f.MustRun("backfill", "verify")
	f.index.RequireDocuments("1", `{"name": "text", "price": 10}`, "2", `{"name": "2", "price": 100}`)
}

func TestRebuild_CarriesOverUserSettingsMappingsAndAliases(t *testing.T) {
	f := newItemFixture(t)
	f.index.Request(http.MethodPut, "", `{
		"settings": {"number_of_shards": 3, "refresh_interval": "7s", "max_result_window": 20000,
			"analysis": {"analyzer": {"stems": {"tokenizer": "standard", "filter": ["lowercase", "porter_stem"]}}}},
		"mappings": {"_meta": {"team": "shop"}, "dynamic": "strict", "properties": {
			"id": {"type": "keyword"}, "name": {"type": "text", "analyzer": "stems"}, "price": {"type": "integer"},
			"extra": {"properties": {"color": {"type": "keyword"}}}, "unused": {"type": "long"}}},
		"aliases": {"`+f.index.Name+`-cheap": {"filter": {"range": {"price": {"lt": 15}}}}}}`)
	f.MustRun("backfill")
	f.writeJob(", settings: {index: {refresh_interval: 9s}}, mappings: {properties: {price: {type: double}}}", "")
	for _, command := range []string{"backfill --rebuild --keep-old", "backfill --rebuild"} {
		f.MustRun(command)
		settings := f.index.Request(http.MethodGet, "/_settings", "")
		expectedSettings := []string{`"number_of_shards":"3"`, `"refresh_interval":"9s"`, `"max_result_window":"20000"`}
		for _, expected := range expectedSettings {
			assert.Contains(t, settings, expected)
		}
		assert.NotContains(t, settings, "blocks")
		expectedFragments := []string{
			`"team":"shop"`, `"dynamic":"strict"`, `"id":{"type":"keyword"}`, `"price":{"type":"double"}`,
			`"name":{"type":"text","analyzer":"stems"}`, `"unused":{"type":"long"}`,
		}
		for _, expected := range expectedFragments {
			assert.Contains(t, f.getMappings(), expected, command)
		}
		f.requireHitCount(`{"match": {"name": "pen"}}`, 1)
		f.requireHitCount(`{"term": {"extra.color": "red"}}`, 1)
		assert.Contains(t, f.index.Request(http.MethodGet, "-cheap/_count", ""), `"count":1,`)
	}
	assert.Contains(t, f.index.Request(http.MethodGet, "*-former-*/_count", ""), `"count":2,`)
	assert.Contains(t, f.index.Request(http.MethodGet, "*-former-*/_mapping", ""), `"price":{"type":"integer"}`)
}

func TestRebuild_ReplacesSharedIndexOnlyWithoutOtherWriters(t *testing.T) {
	f := newItemFixture(t)
	f.erp.Exec("CREATE TABLE stock (id int PRIMARY KEY, amount int); INSERT INTO stock VALUES (1, 5)")
	f.index.Request(http.MethodPut, "", `{"mappings": {"properties": {"name": {"type": "text"}}}}`)
	f.index.Request(http.MethodPut, "/_doc/foreign", "{}")
	f.WriteJob(fmt.Sprintf(`documents:
  - {db: erp, table: item, id: "{id}$item",
     index: {db: search, name: %s, mappings: {properties: {name: {type: keyword}}}}}
  - {db: erp, table: stock, id: "{id}$stock", index: {db: search, name: %[1]s}}
`, f.index.Name))
	f.RequireExit(2, "backfill")
	assert.Contains(t, f.RequireExit(1, "backfill", "--rebuild").Stderr(), "has other writers")
	f.index.RequireDocuments("foreign", "{}")

	f.index.Request(http.MethodDelete, "/_doc/foreign", "")
	f.MustRun("backfill --rebuild")
	f.requireHitCount(`{"term": {"name": "Red Pens"}}`, 1)
	f.erp.Exec("ALTER TABLE stock ALTER amount TYPE float8 USING 5.5")
	f.MustRun("backfill --rebuild", "verify")
	f.requireHitCount(`{"range": {"amount": {"gt": 5.2}}}`, 1)
	assert.Len(t, f.index.ReadDocuments(), 3)
}

func TestRebuild_AppliesEditWhenOldDefinitionIsInvalid(t *testing.T) {
	f := newItemFixture(t)
	f.writeJob("", ", fields: {name: name}")
	f.MustRun("backfill")
	f.erp.Exec("ALTER TABLE item RENAME name TO title")
	f.writeJob(numericName, ", fields: {name: title}")
	f.RequireExit(3, "backfill", "--rebuild")
	f.erp.Exec("UPDATE item SET title = 'Ink' WHERE id = 1")
	f.CatchUp()
	f.index.RequireDocuments("1", `{"name": "Ink"}`, "2", `{"name": "7"}`)

	f.index.Request(http.MethodPut, "/_doc/foreign", "{}")
	assert.Contains(t, f.RequireExit(3, "backfill", "--rebuild", "--accept-rejected").Stderr(), "another writer")
	assert.Len(t, f.index.ReadDocuments(), 3)
}

func TestRebuild_ResumesAroundAliasMove(t *testing.T) {
	f := newDocumentFixture(t)
	var dropRequest, dropReply atomic.Bool
	f.useProxy(newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		if r.URL.Path != "/_aliases" || (!dropRequest.Load() && !dropReply.Load()) {
			return false
		}
		if dropReply.Load() {
			cluster := *f.index
			cluster.Name = "_aliases"
			_, _, _ = cluster.TryRequest(http.MethodPost, "", string(body)) // the documents show whether it worked
		}
		w.WriteHeader(http.StatusBadGateway)
		return true
	}))
	setVersion := func(version int) {
		f.writeProcessor(fmt.Sprintf("out = [{'id': id, 'doc': {'version': %d}}]", version))
	}
	setVersion(1)
	f.MustRun("backfill")
	setVersion(2)
	dropRequest.Store(true)
	f.RequireExit(1, "backfill", "--rebuild")
	f.index.RequireDocuments("1$orders", `{"version": 1}`, "2$orders", `{"version": 1}`)

	setVersion(3)
	dropReply.Store(true)
	f.RequireExit(1, "backfill", "--rebuild")
	f.index.RequireDocuments("1$orders", `{"version": 3}`, "2$orders", `{"version": 3}`)

	// The edit discards the unfinished rebuild, whose index is the live one by now.
	f.WriteJob(f.formatPipeline(""))
	f.MustRun("backfill", "verify")
	f.index.RequireDocuments("1$orders", firstOrder, "2$orders", emptyOrder)
}

func TestRebuild_MovesAliasAtomically(t *testing.T) {
	f := newDocumentFixture(t)
	f.MustRun("backfill")
	f.StartStream()
	stop := startBackgroundLoad(t, func(int) error {
		_, reply, err := f.index.TryRequest(http.MethodGet, "/_count", "")
		if err != nil {
			return err
		}
		if !strings.Contains(reply, `"count":2`) {
			return fmt.Errorf("expected a count of 2, got %s", reply)
		}
		return nil
	})
	name := "name: " + f.index.Name
	f.WriteJob(strings.Replace(f.formatPipeline(""), name,
		name+", settings: {number_of_replicas: 0}, mappings: {properties: {total: {type: keyword}}}", 1))
	f.MustRun("backfill --rebuild")
	assert.Contains(t, f.index.Request(http.MethodGet, "/_mapping", ""), `"total":{"type":"keyword"}`)
	oldIndexSuffix := regexp.MustCompile(`-onesource-\d+`).FindString(f.index.Request(http.MethodGet, "/_alias", ""))
	stopWatching := startBackgroundLoad(t, func(int) error {
		_, reply, err := f.index.TryRequest(http.MethodGet, oldIndexSuffix+"/_doc/1%23order", "")
		if strings.Contains(reply, `"found":true`) {
			return fmt.Errorf("the live index was rewritten: %s", reply)
		}
		return err
	})
	f.WriteJob(strings.Replace(f.formatPipeline(""), "$orders", "#order", 1))
	f.MustRun("backfill --rebuild")
	stop()
	stopWatching()
	f.erp.Exec("DELETE FROM line")
	f.MustRun("verify")
	assert.Contains(t, f.index.ReadDocuments()["1#order"], `"lines":[]`)
	assert.Equal(t, 1, strings.Count(f.index.Request(http.MethodGet, "*/_alias", ""), "aliases"))
}
