package state

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// ReverseIndexID identifies one of a target's reverse indexes. A reverse index is a multimap of keys to values that
// the change stream does not provide, such as the parent that a deleted child row had.
type ReverseIndexID int64

const (
	// inputBits is the width of the low part of a ReverseIndexID. The high part is the target's hash.
	inputBits = 24
	inputMask = 1<<inputBits - 1
)

// HashReverseIndexID returns a non-negative id. The ids of one target are contiguous, and they are stored.
func HashReverseIndexID(targetID string, input InputID) ReverseIndexID {
	targetHash := xxh3.HashString(targetID) >> (inputBits + 1)
	return ReverseIndexID(targetHash<<inputBits | uint64(input)&inputMask)
}

// ReverseIndexEntry associates a value with a key. A key may have several entries.
type ReverseIndexEntry struct {
	IndexID    ReverseIndexID
	Key, Value schema.Key
}

// ReverseIndexRow is the stored form of some entries of one bucket. A bucket may have several rows.
type ReverseIndexRow struct {
	IndexID ReverseIndexID
	Bucket  int64
	// Digest is the hash of Entries, which makes a repeated insert a duplicate.
	Digest int64
	// Entries holds alternating keys and values, as schema.PackKeys serializes them.
	Entries []byte
}

type entrySet map[ReverseIndexEntry]bool

// computeBucket groups adjacent integers, so that a table with serial keys needs few rows. It hashes any other key,
// because a database index cannot hold keys of every length. Buckets are stored.
func computeBucket(key schema.Key) int64 {
	const maxDigits = 18
	const keysPerBucket = 32
	var number int64
	for _, digit := range []byte(key) {
		if digit < '0' || digit > '9' || len(key) > maxDigits {
			return int64(xxh3.HashString(string(key)))
		}
		number = number*10 + int64(digit-'0')
	}
	return number / keysPerBucket
}

// forEachBucketList calls run with IN lists of the distinct buckets of entries. The first argument is the index id.
func forEachBucketList(
	entries []ReverseIndexEntry, run func(indexID ReverseIndexID, list string, args []any) error,
) error {
	bucketsByIndex := map[ReverseIndexID][]int64{}
	for _, entry := range entries {
		bucketsByIndex[entry.IndexID] = append(bucketsByIndex[entry.IndexID], computeBucket(entry.Key))
	}
	for indexID, buckets := range bucketsByIndex {
		slices.Sort(buckets)
		err := forEachInList(int64(indexID), slices.Compact(buckets), func(list string, args []any) error {
			return run(indexID, list, args)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readBuckets returns every stored entry that shares a bucket with one of entries.
func (s *Store) readBuckets(ctx context.Context, entries []ReverseIndexEntry) (entrySet, error) {
	const sql = `SELECT entries FROM @reverse_index WHERE index_id = ? AND bucket IN `
	stored := entrySet{}
	err := forEachBucketList(entries, func(indexID ReverseIndexID, list string, args []any) error {
		visit := func(scan ScanFunc) error { return stored.scanRow(scan, indexID) }
		return s.queryRows(ctx, visit, sql+list, args...)
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}

func (set entrySet) scanRow(scan ScanFunc, indexID ReverseIndexID) error {
	var packed []byte
	if err := scan(&packed); err != nil {
		return err
	}
	fields, err := schema.UnpackKeys(packed)
	if err != nil {
		return err
	}
	for i := 0; i+1 < len(fields); i += 2 {
		set[ReverseIndexEntry{IndexID: indexID, Key: fields[i], Value: fields[i+1]}] = true
	}
	return nil
}

// packEntries returns one row for each bucket, in primary key order so that concurrent inserts cannot deadlock.
func packEntries(entries []ReverseIndexEntry) []ReverseIndexRow {
	type bucketID struct {
		indexID ReverseIndexID
		bucket  int64
	}
	fieldsByBucket := map[bucketID][]schema.Key{}
	for _, entry := range entries {
		id := bucketID{indexID: entry.IndexID, bucket: computeBucket(entry.Key)}
		fieldsByBucket[id] = append(fieldsByBucket[id], entry.Key, entry.Value)
	}
	sortedIDs := slices.SortedFunc(maps.Keys(fieldsByBucket), func(a, b bucketID) int {
		return cmp.Or(cmp.Compare(a.indexID, b.indexID), cmp.Compare(a.bucket, b.bucket))
	})
	return xslices.Map(sortedIDs, func(id bucketID) ReverseIndexRow {
		packed := schema.PackKeys(fieldsByBucket[id])
		digest := int64(xxh3.Hash(packed))
		return ReverseIndexRow{IndexID: id.indexID, Bucket: id.bucket, Digest: digest, Entries: packed}
	})
}

// AddReverseIndexEntries returns once entries are durable. It writes nothing if they are all stored already.
func (s *Store) AddReverseIndexEntries(ctx context.Context, entries []ReverseIndexEntry) error {
	s.reverseIndexMutex.RLock()
	defer s.reverseIndexMutex.RUnlock()
	stored, err := s.readBuckets(ctx, entries)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(entries), func(entry ReverseIndexEntry) bool { return stored[entry] })
	if len(missing) == 0 {
		return nil
	}
	return s.RunFenced(ctx, Durable, func(tx Querier) error {
		return s.InsertReverseIndexRows(ctx, tx, packEntries(missing))
	})
}

// LookupReverseIndex returns the entries of keys in one index, in no particular order.
func (s *Store) LookupReverseIndex(
	ctx context.Context, indexID ReverseIndexID, keys []schema.Key,
) ([]ReverseIndexEntry, error) {
	isRequested := make(map[schema.Key]bool, len(keys))
	probes := make([]ReverseIndexEntry, len(keys))
	for i, key := range keys {
		isRequested[key] = true
		probes[i] = ReverseIndexEntry{IndexID: indexID, Key: key}
	}
	stored, err := s.readBuckets(ctx, probes)
	if err != nil {
		return nil, err
	}
	var matches []ReverseIndexEntry
	for entry := range stored {
		if isRequested[entry.Key] {
			matches = append(matches, entry)
		}
	}
	return matches, nil
}

// DeleteReverseIndexEntries rewrites the buckets of entries without them, and enqueues followUps in the same
// transaction.
func (s *Store) DeleteReverseIndexEntries(
	ctx context.Context, entries []ReverseIndexEntry, followUps ...QueueEntry,
) error {
	const sql = `DELETE FROM @reverse_index WHERE index_id = ? AND bucket IN `
	s.reverseIndexMutex.Lock()
	defer s.reverseIndexMutex.Unlock()
	remaining, err := s.readBuckets(ctx, entries)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		delete(remaining, entry)
	}
	return s.RunFenced(ctx, Asynchronous, func(tx Querier) error {
		err := forEachBucketList(entries, func(_ ReverseIndexID, list string, args []any) error {
			return s.exec(ctx, tx, sql+list, args...)
		})
		if err != nil {
			return err
		}
		if err := s.InsertReverseIndexRows(ctx, tx, packEntries(slices.Collect(maps.Keys(remaining)))); err != nil {
			return err
		}
		return s.Enqueue(ctx, tx, followUps...)
	})
}

func (s *Store) deleteReverseIndexes(ctx context.Context, tx Querier, targetID string) error {
	const sql = `DELETE FROM @reverse_index WHERE index_id BETWEEN ? AND ?`
	firstID := HashReverseIndexID(targetID, 0)
	lastID := HashReverseIndexID(targetID, inputMask)
	return s.exec(ctx, tx, sql, int64(firstID), int64(lastID))
}
