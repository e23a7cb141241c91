package status

import (
	"context"
	"fmt"
	"sync"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
)

const (
	cacheTTL = time.Second
	// A request waits for a database for maxShortWait if it has a result from the last maxRecentAge,
	// and otherwise for maxLongWait. It then gets the last result.
	maxRecentAge = 3 * time.Second
	maxShortWait = 500 * time.Millisecond
	maxLongWait  = 4 * time.Second
)

// statusCache limits the load on each database to one read in each cacheTTL, however many requests arrive.
// A database that is slow or down keeps its last series, whose lag grows, and hides no other.
type statusCache struct {
	listScopes func() []*plan.Scope
	read       func(*plan.Scope) (Database, error)
	maxLag     time.Duration

	// mutex guards entries, and their fields.
	mutex   sync.Mutex
	entries map[string]*cacheEntry
}

// cacheEntry holds the last result for one database.
type cacheEntry struct {
	database Database
	readAt   time.Time
	// pending is closed when the read that began at pendingSince ends. It is nil if none is running.
	pending      chan struct{}
	pendingSince time.Time
}

func newStatusCache(ctx context.Context, listScopes func() []*plan.Scope, maxLag time.Duration) *statusCache {
	// Requests share a read, so none of them may cancel it.
	read := func(scope *plan.Scope) (Database, error) { return readDatabase(ctx, scope) }
	return &statusCache{listScopes: listScopes, read: read, maxLag: maxLag}
}

// getDatabases returns within maxLongWait. The caller may keep the result.
func (c *statusCache) getDatabases() []Database {
	entries := c.startReads()
	for _, entry := range entries {
		c.waitForRead(entry)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	databases := make([]Database, len(entries))
	for i, entry := range entries {
		databases[i] = entry.getCurrent()
		databases[i].IsReady = databases[i].isReady(c.maxLag)
	}
	return databases
}

// startReads returns an entry for each current scope, and forgets the others.
func (c *statusCache) startReads() []*cacheEntry {
	scopes := c.listScopes()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var entries []*cacheEntry
	entriesByName := map[string]*cacheEntry{}
	for _, scope := range scopes {
		entry := c.entries[scope.Name]
		if entry == nil {
			entry = &cacheEntry{database: Database{DB: scope.Name}}
		}
		if entry.pending == nil && time.Since(entry.readAt) >= cacheTTL {
			entry.pending = make(chan struct{})
			entry.pendingSince = time.Now()
			go c.refresh(entry, scope)
		}
		entries = append(entries, entry)
		entriesByName[scope.Name] = entry
	}
	c.entries = entriesByName
	return entries
}

func (c *statusCache) refresh(entry *cacheEntry, scope *plan.Scope) {
	database, err := c.read(scope)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	earlier := entry.database.age(time.Since(entry.readAt))
	if database.Error == "" {
		database.retain(earlier)
		entry.database = database
	} else {
		entry.database = earlier.withError(err)
	}
	entry.readAt = time.Now()
	close(entry.pending)
	entry.pending = nil
}

// waitForRead counts its timeout from the start of the read, so the waits for several databases do not add up.
func (c *statusCache) waitForRead(entry *cacheEntry) {
	c.mutex.Lock()
	pending := entry.pending
	deadline := entry.pendingSince.Add(maxLongWait)
	if entry.pendingSince.Sub(entry.readAt) < maxRecentAge {
		deadline = entry.pendingSince.Add(maxShortWait)
	}
	c.mutex.Unlock()
	if pending == nil {
		return
	}
	select {
	case <-pending:
	case <-time.After(time.Until(deadline)):
	}
}

// getCurrent returns the last result. If a newer one is late, it adds the time since to each lag.
func (e *cacheEntry) getCurrent() Database {
	if e.pending == nil || time.Since(e.pendingSince) < maxShortWait {
		return e.database.age(0)
	}
	database := e.database.age(time.Since(e.readAt))
	elapsed := time.Since(e.pendingSince)
	if elapsed > health.StallThreshold || e.readAt.IsZero() {
		return database.withError(fmt.Errorf("%s: no answer after %s", database.DB, elapsed.Round(time.Second)))
	}
	return database
}
