package binlog

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// foreignKeyRows is a result of list_foreign_keys: line references orders, which references customer, which references
// itself. The key to product has no referential action.
var foreignKeyRows = [][]string{
	{"referrer", "shop", "customer", "shop", "customer", "referrer_id", "id", "1", "0"},
	{"of_order", "shop", "line", "shop", "orders", "region", "region", "1", "1"},
	{"of_order", "shop", "line", "shop", "orders", "order_id", "id", "1", "1"},
	{"of_product", "shop", "line", "shop", "product", "product_id", "id", "0", "0"},
	{"of_customer", "shop", "orders", "shop", "customer", "customer_id", "id", "0", "1"},
}

func TestFindReachingCascades(t *testing.T) {
	findNames := func(watch source.Watch) []string {
		reaching := findReachingCascades(parseCascades(foreignKeyRows), watch)
		return xslices.Map(reaching, func(c cascade) string { return c.name })
	}
	watch := source.Watch{Table: &schema.Table{Schema: "shop", Name: "line"}}
	assert.Equal(t, []string{"of_order", "of_customer", "referrer"}, findNames(watch))

	watch.Parent = &schema.Table{Schema: "shop", Name: "orders"}
	watch.ParentMatch = []schema.Column{{Name: "region"}}
	assert.Len(t, findNames(watch), 3)

	watch.ParentMatch = append(watch.ParentMatch, schema.Column{Name: "order_id"})
	assert.Empty(t, findNames(watch))
}

func TestFormatDefinition_KeepsStoredFormat(t *testing.T) {
	columns := []schema.Column{
		{Name: "id", SQL: "`id`", DeclaredType: "int", BaseType: "integer", Length: 10, NotNull: true},
	}
	table := &schema.Table{Schema: "shop", Name: "customer", Columns: columns, Key: columns}
	const columnsText = "[{id `id` int integer false false false  false 10 0 true   false}]"
	const cascadesText = "[{referrer [shop customer] [shop customer] [referrer_id] [id] true false}]"
	actual := formatDefinition(table, mysql.RowLayout{MinColumnCount: 1}, parseCascades(foreignKeyRows))
	assert.Equal(t, columnsText+" "+columnsText+" {map[] 1 } "+cascadesText, actual)
}

var (
	cachedTables       = []*schema.Table{{Name: "orders"}}
	cachedFingerprints = []string{"fingerprint"}
)

func fillCache(cache *fingerprintCache, queryDuration time.Duration) {
	readTime := time.Now()
	time.Sleep(queryDuration)
	cache.put(cachedTables, cachedFingerprints, readTime)
}

func TestFingerprintCache_Expires(t *testing.T) {
	for queryDuration, lifetime := range map[time.Duration]time.Duration{
		100 * time.Millisecond: time.Second,
		time.Minute:            30 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			cache := &fingerprintCache{}
			cache.enable()
			fillCache(cache, queryDuration)
			time.Sleep(lifetime)
			assert.Equal(t, cachedFingerprints, cache.get(cachedTables))
			time.Sleep(time.Millisecond)
			assert.Nil(t, cache.get(cachedTables))
		})
	}
}

func TestFingerprintCache_NeedsRunningReaderAndEveryTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fingerprintCache{}
		cache.enable()
		fillCache(cache, time.Second)
		assert.Equal(t, cachedFingerprints, cache.get(cachedTables))
		assert.Nil(t, cache.get([]*schema.Table{cachedTables[0], {Name: "customer"}}))
		cache.disable()
		assert.Nil(t, cache.get(cachedTables))
	})
}

func TestFingerprintCache_IgnoresReadsWithinSecondOfStatement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fingerprintCache{}
		cache.enable()
		fillCache(cache, time.Second)
		cache.invalidate()
		assert.Nil(t, cache.get(cachedTables))

		fillCache(cache, 2*time.Second)
		assert.Nil(t, cache.get(cachedTables))

		fillCache(cache, time.Second)
		assert.Equal(t, cachedFingerprints, cache.get(cachedTables))
	})
}
