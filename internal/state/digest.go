package state

import (
	"context"
	"math/rand/v2"
	"slices"

	"onesource/internal/xslices"
)

// DigestID identifies the digest of one polled table: the key and hash of each row, in buckets.
type DigestID struct{ DB, Table string }

// Checksum summarizes a set of rows. Sum is the sum of their hashes, modulo 2^64.
type Checksum struct {
	RowCount int64
	Sum      uint64
}

// Add returns the checksum of both sets.
func (c Checksum) Add(other Checksum) Checksum {
	return Checksum{RowCount: c.RowCount + other.RowCount, Sum: c.Sum + other.Sum}
}

// DigestBucket is the rows of a digest whose keys hash to Number.
type DigestBucket struct {
	Number   int
	Checksum Checksum
	Entries  []byte
}

// completionBucket is the number of the empty bucket that marks a digest as complete.
const completionBucket = -1

// ListDigests returns the Table of each digest of db, and whether that digest has had all its table's rows.
func (s *Store) ListDigests(ctx context.Context, db string) (map[string]bool, error) {
	const sql = `SELECT source_table, min(bucket) FROM @digests WHERE db = ? GROUP BY source_table`
	isComplete := map[string]bool{}
	err := s.queryRows(ctx, func(scan ScanFunc) error {
		var table string
		var firstBucket int
		err := scan(&table, &firstBucket)
		isComplete[table] = firstBucket == completionBucket
		return err
	}, sql, db)
	return isComplete, err
}

// ReadDigestChecksums returns the checksum of each bucket that has rows, by number, and whether the digest is complete.
func (s *Store) ReadDigestChecksums(ctx context.Context, id DigestID) (map[int]Checksum, bool, error) {
	const sql = `SELECT bucket, row_count, checksum FROM @digests WHERE db = ? AND source_table = ?`
	checksums := map[int]Checksum{}
	err := s.queryRows(ctx, func(scan ScanFunc) error {
		var number int
		var rowCount, sum int64
		err := scan(&number, &rowCount, &sum)
		checksums[number] = Checksum{RowCount: rowCount, Sum: uint64(sum)}
		return err
	}, sql, id.DB, id.Table)
	_, isComplete := checksums[completionBucket]
	delete(checksums, completionBucket)
	return checksums, isComplete, err
}

// ReadDigestEntries returns nil for a bucket that has no rows.
func (s *Store) ReadDigestEntries(ctx context.Context, id DigestID, number int) ([]byte, error) {
	const sql = `SELECT entries FROM @digests WHERE db = ? AND source_table = ? AND bucket = ?`
	var entries []byte
	err := s.queryRows(ctx, func(scan ScanFunc) error { return scan(&entries) }, sql, id.DB, id.Table, number)
	return entries, err
}

// SaveDigestBuckets replaces buckets, and deletes those that have no rows.
func (s *Store) SaveDigestBuckets(ctx context.Context, tx Querier, id DigestID, buckets []DigestBucket) error {
	numbers := xslices.Map(buckets, func(bucket DigestBucket) int { return bucket.Number })
	err := forEachInList(id.DB, numbers, func(list string, args []any) error {
		sql := s.DeleteByPrimaryKey(
			`DELETE FROM @digests WHERE db = ? AND bucket IN ` + list + ` AND source_table = ?`)
		return s.exec(ctx, tx, sql, append(args, id.Table)...)
	})
	if err != nil {
		return err
	}
	isEmpty := func(bucket DigestBucket) bool { return bucket.Checksum.RowCount == 0 }
	return s.insertDigestBuckets(ctx, tx, id, slices.DeleteFunc(slices.Clone(buckets), isEmpty))
}

// CompleteDigest records that a digest has had all its table's rows. It replaces the digest's version.
func (s *Store) CompleteDigest(ctx context.Context, tx Querier, id DigestID, version string) error {
	marker := []DigestBucket{{Number: completionBucket, Entries: append([]byte{}, version...)}}
	// This only deletes it, as it has no rows.
	if err := s.SaveDigestBuckets(ctx, tx, id, marker); err != nil {
		return err
	}
	return s.insertDigestBuckets(ctx, tx, id, marker)
}

// ReadDigestVersion returns the version that CompleteDigest last stored.
func (s *Store) ReadDigestVersion(ctx context.Context, id DigestID) (string, error) {
	version, err := s.ReadDigestEntries(ctx, id, completionBucket)
	return string(version), err
}

func (s *Store) insertDigestBuckets(ctx context.Context, tx Querier, id DigestID, buckets []DigestBucket) error {
	listValues := func(b DigestBucket) []any {
		return []any{id.DB, id.Table, b.Number, b.Checksum.RowCount, int64(b.Checksum.Sum), b.Entries}
	}
	return forEachValuesList(buckets, listValues, func(list string, args []any) error {
		return s.exec(ctx, tx, `INSERT INTO @digests VALUES `+list, args...)
	})
}

var pollTables = []string{"digests", "unconfirmed_reads"}

// DeleteDigest deletes a digest with the unconfirmed reads of its table.
func (s *Store) DeleteDigest(ctx context.Context, id DigestID) error {
	return s.RunFenced(ctx, Durable, func(tx Querier) error {
		return s.deletePollRows(ctx, tx, `db = ? AND source_table = ?`, id.DB, id.Table)
	})
}

// DeleteDigests is DeleteDigest for every table of db.
func (s *Store) DeleteDigests(ctx context.Context, tx Querier, db string) error {
	return s.deletePollRows(ctx, tx, `db = ?`, db)
}

func (s *Store) deletePollRows(ctx context.Context, tx Querier, condition string, args ...any) error {
	for _, table := range pollTables {
		if err := s.exec(ctx, tx, `DELETE FROM @`+table+` WHERE `+condition, args...); err != nil {
			return err
		}
	}
	return nil
}

// AddUnconfirmedRead stores the record of one read of a polled table. A crash that loses it also loses every later
// commit, and so the record that the reader's work is done.
func (s *Store) AddUnconfirmedRead(ctx context.Context, id DigestID, record []byte) error {
	// TiDB stores at most 6 MiB in a row.
	const maxPartBytes = 1 << 20
	const sql = `INSERT INTO @unconfirmed_reads VALUES (?, ?, ?, ?, ?)`
	readID := rand.Int64()
	return s.RunFenced(ctx, Asynchronous, func(tx Querier) error {
		for number, part := range slices.Collect(slices.Chunk(record, maxPartBytes)) {
			if err := s.exec(ctx, tx, sql, id.DB, id.Table, readID, number, part); err != nil {
				return err
			}
		}
		return nil
	})
}

// ListUnconfirmedReads returns the ids of the records of one table.
func (s *Store) ListUnconfirmedReads(ctx context.Context, id DigestID) ([]int64, error) {
	const sql = `SELECT id FROM @unconfirmed_reads WHERE db = ? AND source_table = ? AND part = 0`
	return s.queryAll(ctx, scanValue[int64], sql, id.DB, id.Table)
}

// LoadUnconfirmedRead returns no bytes for a record that has been deleted.
func (s *Store) LoadUnconfirmedRead(ctx context.Context, id DigestID, readID int64) ([]byte, error) {
	const sql = `SELECT record FROM @unconfirmed_reads WHERE db = ? AND source_table = ? AND id = ? ORDER BY part`
	parts, err := s.queryAll(ctx, scanValue[[]byte], sql, id.DB, id.Table, readID)
	return slices.Concat(parts...), err
}

// DeleteUnconfirmedReads deletes the records with readIDs.
func (s *Store) DeleteUnconfirmedReads(ctx context.Context, tx Querier, id DigestID, readIDs []int64) error {
	return forEachInList(id.DB, readIDs, func(list string, args []any) error {
		sql := s.DeleteByPrimaryKey(
			`DELETE FROM @unconfirmed_reads WHERE db = ? AND id IN ` + list + ` AND source_table = ?`)
		return s.exec(ctx, tx, sql, append(args, id.Table)...)
	})
}
