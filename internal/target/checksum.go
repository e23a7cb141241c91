package target

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"onesource/internal/schema"
)

// HashScanner calls visit with the key and hash of every row on one side of a comparison, from any number of
// goroutines. It may skip rows for which isSelected is false.
type HashScanner func(
	ctx context.Context, isFirstPass bool, isSelected func(schema.Key) bool, visit func(schema.Key, uint64),
) error

const (
	bucketCount = 1 << 18
	// maxRowsPerPass bounds the keys that one pass holds in memory.
	maxRowsPerPass = 400_000
)

func computeBucket(key schema.Key) uint64 { return xxh3.HashString(string(key)) % bucketCount }

// HashRow returns a hash that distinguishes NULL from the empty value, and depends on column boundaries and order.
func HashRow(row schema.Row) uint64 {
	var hash uint64
	for _, value := range row {
		if value == nil {
			hash = xxh3.HashSeed([]byte{0}, ^hash)
		} else {
			hash = xxh3.HashSeed(value, hash+1)
		}
	}
	return hash
}

// CompareChecksums emits the keys whose rows differ between two servers, which can order keys differently.
// The first pass sums row hashes into buckets by key. Later passes compare the rows of the buckets that differ.
func CompareChecksums(ctx context.Context, expected, actual HashScanner, emit EmitFunc) error {
	sides := comparison{expected: expected, actual: actual}
	sums := make([]atomic.Uint64, bucketCount)
	rowCounts := make([]atomic.Uint32, bucketCount)
	err := sides.scanBothSides(ctx, scanPass{
		isFirst:    true,
		isSelected: func(schema.Key) bool { return true },
		addHash: func(key schema.Key, hash uint64) {
			bucket := computeBucket(key)
			sums[bucket].Add(hash)
			rowCounts[bucket].Add(1)
		},
	})
	if err != nil {
		return err
	}
	for bucket := 0; bucket < bucketCount; {
		selectedBuckets := make([]bool, bucketCount)
		var rowCount uint32
		for ; bucket < bucketCount && rowCount < maxRowsPerPass; bucket++ {
			if sums[bucket].Load() != 0 {
				selectedBuckets[bucket] = true
				rowCount += rowCounts[bucket].Load()
			}
		}
		if rowCount == 0 {
			break
		}
		if err := sides.emitDifferingKeys(ctx, selectedBuckets, emit); err != nil {
			return err
		}
	}
	return nil
}

type comparison struct{ expected, actual HashScanner }

type scanPass struct {
	isFirst    bool
	isSelected func(schema.Key) bool
	addHash    func(schema.Key, uint64)
}

// scanBothSides reads both sides concurrently. It negates the hashes of the actual side, so equal rows sum to zero.
func (c comparison) scanBothSides(ctx context.Context, pass scanPass) error {
	subtractHash := func(key schema.Key, hash uint64) { pass.addHash(key, -hash) }
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.expected(ctx, pass.isFirst, pass.isSelected, pass.addHash) })
	group.Go(func() error { return c.actual(ctx, pass.isFirst, pass.isSelected, subtractHash) })
	return group.Wait()
}

func (c comparison) emitDifferingKeys(ctx context.Context, selectedBuckets []bool, emit EmitFunc) error {
	var mutex sync.Mutex
	sums := map[schema.Key]uint64{}
	isSelected := func(key schema.Key) bool { return selectedBuckets[computeBucket(key)] }
	addHash := func(key schema.Key, hash uint64) {
		if !isSelected(key) {
			return
		}
		mutex.Lock()
		defer mutex.Unlock()
		sums[key] += hash
		if sums[key] == 0 {
			delete(sums, key)
		}
	}
	if err := c.scanBothSides(ctx, scanPass{isSelected: isSelected, addHash: addHash}); err != nil {
		return err
	}
	collector := KeyCollector{Emit: emit}
	for key := range sums {
		collector.Add(key)
	}
	return collector.Flush()
}
