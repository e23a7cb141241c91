package document

import (
	"bytes"
	"slices"
	"sync"

	"onesource/internal/schema"
)

const (
	maxCacheBytes           = 16 << 20
	cacheEntryOverheadBytes = 160
)

// lookupCache holds rendered lookup rows during one backfill or scan, so that each is read once.
// It needs no invalidation: it is no older than that pass, and the change stream queues every later change.
// It is safe for concurrent use. A nil cache holds nothing.
type lookupCache struct {
	mutex sync.Mutex
	// groups has a key for each cacheable node. Only the inner maps change after construction.
	groups    map[*Node]recordGroups
	byteCount int
}

func newLookupCache(root *Node) *lookupCache {
	cache := &lookupCache{groups: map[*Node]recordGroups{}}
	for _, n := range root.ListNodes()[1:] {
		if !slices.ContainsFunc(n.ListNodes(), (*Node).preventsCaching) {
			cache.groups[n] = recordGroups{}
		}
	}
	return cache
}

// preventsCaching is true for an array, and for a node whose reverse index entries a cache hit would skip.
func (n *Node) preventsCaching() bool { return n.isArray || n.indexesParents || !n.isMatchInKey() }

func (c *lookupCache) isCacheable(n *Node) bool { return c != nil && c.groups[n] != nil }

// loadGroups copies the cached groups of the parent values into groups, and returns the uncached values.
// It reuses the storage of values.
func (c *lookupCache) loadGroups(n *Node, values []schema.Key, groups recordGroups) []schema.Key {
	if !c.isCacheable(n) {
		return values
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	uncachedValues := values[:0]
	for _, value := range values {
		if group, ok := c.groups[n][value]; ok {
			groups[value] = group
		} else {
			uncachedValues = append(uncachedValues, value)
		}
	}
	return uncachedValues
}

// storeGroups caches the group of each parent value, even an empty one, until maxCacheBytes is reached.
func (c *lookupCache) storeGroups(n *Node, values []schema.Key, groups recordGroups) {
	if !c.isCacheable(n) {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, value := range values {
		byteCount := len(value) + cacheEntryOverheadBytes
		for _, r := range groups[value] {
			byteCount += len(r.members)
		}
		if c.byteCount+byteCount > maxCacheBytes {
			return
		}
		c.byteCount += byteCount
		var group []*record
		for _, r := range groups[value] {
			// The clone keeps the page's shared buffer collectable.
			group = append(group, &record{members: bytes.Clone(r.members), rejectReason: r.rejectReason})
		}
		c.groups[n][value] = group
	}
}
