package binlog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// ReadFingerprints returns a hash of each table's columns, key and cascades, and of the server's replication role. It
// is the same in every process while those are unchanged.
func (s *Source) ReadFingerprints(ctx context.Context, tables []*schema.Table) ([]string, error) {
	cached := s.fingerprints.get(tables)
	if cached != nil {
		return cached, nil
	}
	readTime := time.Now()
	fingerprints, err := s.queryFingerprints(ctx, tables)
	if err != nil {
		return nil, err
	}
	s.fingerprints.put(tables, fingerprints, readTime)
	return fingerprints, nil
}

func (s *Source) queryFingerprints(ctx context.Context, tables []*schema.Table) ([]string, error) {
	db := s.db
	cascades, err := readCascades(ctx, db)
	if err != nil {
		return nil, err
	}
	variables, err := readVariables(ctx, db)
	if err != nil {
		return nil, err
	}
	// A server that becomes a replica stops the reader, and what it missed is resynced once that is corrected.
	unloggedWriter, err := findUnloggedWriter(ctx, db, variables)
	if err != nil {
		return nil, err
	}
	if unloggedWriter != "" && s.fingerprints.isEnabled() {
		return nil, newUnloggedWriterProblem(db.Name, unloggedWriter)
	}
	fingerprints := map[tableName]string{}
	for _, table := range tables {
		name := getTableName(table)
		if fingerprints[name] != "" {
			continue
		}
		current, layout, err := db.ReadTable(ctx, table.Schema, table.Name)
		if err != nil {
			return nil, err
		}
		fingerprints[name] = config.HashStrings(formatDefinition(current, layout, cascades), unloggedWriter)
	}
	return xslices.Map(tables, func(table *schema.Table) string { return fingerprints[getTableName(table)] }), nil
}

// formatDefinition returns the text that a stored fingerprint hashes. Any change of its format, such as a new field in
// schema.Column, causes a full resync of every table on upgrade. A pointer field would cause one on each restart.
func formatDefinition(table *schema.Table, layout mysql.RowLayout, cascades []cascade) string {
	reaching := findReachingCascades(cascades, source.Watch{Table: table})
	return fmt.Sprint(table.Columns, table.Key, layout, reaching)
}

// fingerprintCache avoids slow catalog queries while the reader is running, and so would see any logged DDL.
type fingerprintCache struct {
	mutex           sync.Mutex
	isReaderRunning bool
	// lastStatementTime is when the reader last saw a statement that may be DDL.
	lastStatementTime time.Time
	entries           map[*schema.Table]cachedFingerprint
}

type cachedFingerprint struct {
	value string
	// readTime is when the catalog queries began.
	readTime time.Time
	// expiryTime bounds the delay in detecting DDL that was not logged.
	expiryTime time.Time
}

func (c *fingerprintCache) enable() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.isReaderRunning = true
}

func (c *fingerprintCache) disable() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.isReaderRunning = false
}

func (c *fingerprintCache) isEnabled() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.isReaderRunning
}

func (c *fingerprintCache) invalidate() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lastStatementTime = time.Now()
}

// get returns nil unless every table has an unexpired entry that was read over a second after the last statement. DDL
// reaches the binlog before the catalog shows it.
func (c *fingerprintCache) get(tables []*schema.Table) []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isReaderRunning {
		return nil
	}
	minReadTime := c.lastStatementTime.Add(time.Second)
	var fingerprints []string
	for _, table := range tables {
		entry := c.entries[table]
		if !entry.readTime.After(minReadTime) || time.Now().After(entry.expiryTime) {
			return nil
		}
		fingerprints = append(fingerprints, entry.value)
	}
	return fingerprints
}

// put keeps fingerprints for a multiple of the time that they took to read, so those of a small job expire at once.
func (c *fingerprintCache) put(tables []*schema.Table, fingerprints []string, readTime time.Time) {
	const (
		lifetimeFactor = 10
		maxLifetime    = 30 * time.Second
	)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		c.entries = map[*schema.Table]cachedFingerprint{}
	}
	lifetime := min(lifetimeFactor*time.Since(readTime), maxLifetime)
	expiryTime := time.Now().Add(lifetime)
	for i, table := range tables {
		c.entries[table] = cachedFingerprint{value: fingerprints[i], readTime: readTime, expiryTime: expiryTime}
	}
}
