package document

import (
	"context"
	"errors"
	"sync/atomic"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// pageRowCount is the most root rows that are assembled together.
const pageRowCount = 1000

// page holds the current documents of some root rows.
type page struct {
	// keys is a prefix of the requested keys, and has at least one.
	keys []schema.Key
	// rows has an element for each of keys whose row exists.
	rows []*builtRow
	// entries must be stored in the reverse index before the documents are.
	entries []state.ReverseIndexEntry
}

// pageOptions configures the assembly of a page. The zero value has no cache and no deadline.
type pageOptions struct {
	cache *lookupCache
	// deadline ends the search for rows that make a query fail.
	deadline target.Deadline
}

// pageSizer adapts the number of root rows in a page to the size of their documents. It is safe for concurrent use.
// The zero value allows pageRowCount rows.
type pageSizer struct{ keyLimit atomic.Int64 }

// resizeFactor is how much a page shrinks after it was too large, and how much it may grow at once.
const resizeFactor = 8

func (s *pageSizer) getKeyLimit() int {
	if keyLimit := s.keyLimit.Load(); keyLimit > 0 {
		return int(keyLimit)
	}
	return pageRowCount
}

func (s *pageSizer) setKeyLimit(keyLimit int) {
	s.keyLimit.Store(int64(min(max(keyLimit, 1), pageRowCount)))
}

// recordPage aims the next page at half of maxPageSize, given what keyCount root rows used.
func (s *pageSizer) recordPage(keyCount int, used size) {
	s.setKeyLimit(min(
		resizeFactor*s.getKeyLimit(),
		keyCount*maxPageSize.rowCount/2/max(used.rowCount, 1),
		keyCount*maxPageSize.byteCount/2/max(used.byteCount, 1)))
}

// assemblePage assembles as many of the first keys as fit in maxPageSize. It rejects a row that exceeds
// maxDocumentSize by itself.
func (t *Target) assemblePage(ctx context.Context, keys []schema.Key, options pageOptions) (page, error) {
	keys = keys[:min(len(keys), t.pageSizer.getKeyLimit())]
	for {
		result, err := t.assembleRows(ctx, keys, options)
		sizeErr, isTooLarge := errors.AsType[*sizeError](err)
		if !isTooLarge {
			return result, err
		}
		if len(keys) == 1 {
			return page{keys: keys, rows: []*builtRow{{key: keys[0], rejectReason: sizeErr.reason}}}, nil
		}
		keys = keys[:max(len(keys)/resizeFactor, 1)]
		t.pageSizer.setKeyLimit(len(keys))
	}
}

// assembleRows rejects each row whose values make a query fail, and assembles the others.
func (t *Target) assembleRows(ctx context.Context, keys []schema.Key, options pageOptions) (page, error) {
	var rows []*builtRow
	pageAssembler := assembler{targetID: t.ID, cache: options.cache, budget: budget{limit: maxPageSize}}
	if len(keys) == 1 {
		pageAssembler.budget.limit = maxDocumentSize
	}
	documentBytes := 0
	assembleBatch := func(batch []schema.Key) error {
		usedBefore := pageAssembler.budget.used
		records, err := pageAssembler.readRecords(ctx, t.Root, buildFilter(t.Root.Table.Key, batch))
		if err != nil {
			pageAssembler.budget.used = usedBefore
			return err
		}
		for i := range records {
			documentBytes += len(records[i].members)
			rows = append(rows, t.newBuiltRow(&records[i]))
		}
		return pageAssembler.budget.checkBytes(t.Root, documentBytes)
	}
	rejectKey := func(key schema.Key, rowErr *errs.RowError) {
		rows = append(rows, &builtRow{key: key, rejectReason: rowErr.Reason})
	}
	deferredKeys, err := options.deadline.IsolateRowErrors(keys, assembleBatch, rejectKey)
	if err != nil {
		return page{}, err
	}
	keys = keys[:len(keys)-len(deferredKeys)]
	used := pageAssembler.budget.used
	used.byteCount = max(used.byteCount, documentBytes)
	t.pageSizer.recordPage(len(keys), used)
	return page{keys: keys, rows: rows, entries: pageAssembler.entries}, nil
}

// visitPages builds the documents of keys, and visits them page by page.
func (t *Target) visitPages(ctx context.Context, keys []schema.Key, cache *lookupCache, visit func(page) error) error {
	for len(keys) > 0 {
		built, err := t.buildPage(ctx, keys, pageOptions{cache: cache})
		if err != nil {
			return err
		}
		keys = keys[len(built.keys):]
		if err := visit(built); err != nil {
			return err
		}
	}
	return nil
}
