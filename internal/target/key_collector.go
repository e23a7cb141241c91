package target

import (
	"onesource/internal/schema"
	"onesource/internal/state"
)

// keysPerPage is the number of keys in one call of KeyCollector.Emit.
const keysPerPage = 5000

// KeyCollector buffers the keys that a query returns, and emits them in pages after the query has ended.
//
// An open query holds a lock on its table. Emitting meanwhile could wait behind DDL that waits for that lock,
// which is a deadlock that the server cannot detect.
type KeyCollector struct {
	Emit EmitFunc
	// HighPriorityLimit is the number of keys beyond which pages get bulk priority.
	HighPriorityLimit int

	currentPage []schema.Key
	// packedPages keeps a million keys in a few megabytes.
	packedPages [][]byte
}

// Add buffers key until Flush.
func (c *KeyCollector) Add(key schema.Key) {
	c.currentPage = append(c.currentPage, key)
	if len(c.currentPage) == keysPerPage {
		c.packCurrentPage()
	}
}

func (c *KeyCollector) packCurrentPage() {
	c.packedPages = append(c.packedPages, schema.PackKeys(c.currentPage))
	c.currentPage = c.currentPage[:0]
}

// AddRow is Add as the visitor of a query that selects the key columns.
func (c *KeyCollector) AddRow(row schema.Row) error {
	c.Add(schema.EncodeKey(row))
	return nil
}

// Flush emits the buffered keys in order. It must be called only once.
func (c *KeyCollector) Flush() error {
	if len(c.currentPage) > 0 {
		c.packCurrentPage()
	}
	keyCount := 0
	for _, page := range c.packedPages {
		keys, err := schema.UnpackKeys(page)
		if err != nil {
			return err
		}
		keyCount += len(keys)
		priority := state.HighPriority
		if keyCount > c.HighPriorityLimit {
			priority = state.BulkPriority
		}
		if err := c.Emit(keys, priority); err != nil {
			return err
		}
	}
	return nil
}
