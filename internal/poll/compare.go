package poll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// comparison brings the digest of one table up to one snapshot, and reports the keys that differ.
type comparison struct {
	table    *table
	readRows source.ReadRowsFunc
	store    *state.Store
	writer   *digestWriter

	// stored holds the checksums of the digest's buckets, by number.
	stored map[int]state.Checksum
	// isNew is set if the digest is incomplete. A backfill or a full resync then follows it, so no key is reported.
	isNew bool
	// storageVersion is empty if the table has none. See Database.BuildStorageVersion.
	storageVersion string
}

// compareAll finds every difference. An unchanged table costs one aggregate, whose result is one row.
func (c *comparison) compareAll(ctx context.Context) error {
	t := c.table
	if err := c.readLastUpdate(ctx); err != nil {
		return err
	}
	stored, isComplete, err := c.store.ReadDigestChecksums(ctx, t.digestID)
	if err != nil {
		return err
	}
	c.stored = stored
	c.isNew = !isComplete
	c.storageVersion, err = c.readStorageVersion(ctx)
	if err != nil {
		return err
	}
	if c.storageVersion != "" {
		storedVersion, err := c.store.ReadDigestVersion(ctx, t.digestID)
		if err != nil || storedVersion == c.computeDigestVersion() {
			return err
		}
	}

	numbers, err := c.findChangedBuckets(ctx)
	if err != nil {
		return err
	}
	t.wasChanged = len(numbers) > 0 && !c.isNew
	if err := c.compareBuckets(ctx, numbers); err != nil {
		return err
	}
	if c.isNew || c.storageVersion != "" {
		c.writer.completeDigest(t.digestID, c.computeDigestVersion())
	}
	return nil
}

func (c *comparison) readStorageVersion(ctx context.Context) (version string, err error) {
	t := c.table
	sql, err := t.db.BuildStorageVersion(ctx, t.Table, t.hashedColumns)
	if sql == "" {
		return "", err
	}
	err = c.readRows(ctx, t.newQuery(schema.Column{SQL: sql}), source.Filter{}, func(row schema.Row) error {
		version = string(row[0])
		return nil
	})
	return version, err
}

// computeDigestVersion pairs the storage with the digest, so a poll that has changed only the digest voids the result.
func (c *comparison) computeDigestVersion() string {
	return fmt.Sprint(c.storageVersion, " ", c.table.signature, " ", c.sumChecksums())
}

func (c *comparison) sumChecksums() state.Checksum {
	var total state.Checksum
	for _, checksum := range c.stored {
		total = total.Add(checksum)
	}
	return total
}

// compareNewer finds the rows whose updated_at exceeds that of every row in the last poll.
func (c *comparison) compareNewer(ctx context.Context) error {
	t := c.table
	filter := source.Filter{Columns: []schema.Column{*t.updatedAt}, KeyRange: schema.KeyRange{After: t.lastUpdate}}
	lastUpdate := t.lastUpdate
	if err := c.readLastUpdate(ctx); err != nil {
		return err
	}
	if t.lastUpdate != nil && *t.lastUpdate == *lastUpdate {
		return nil
	}
	return c.visitBuckets(ctx, filter, "", func(number int, newer versions) error {
		stored, err := c.loadBucket(ctx, number)
		if err != nil {
			return err
		}
		current := maps.Clone(stored)
		maps.Copy(current, newer)
		return c.replaceBucket(ctx, number, stored, current)
	})
}

func (c *comparison) readLastUpdate(ctx context.Context) error {
	t := c.table
	if t.updatedAt == nil {
		return nil
	}
	maximum := *t.updatedAt
	maximum.SQL = "max(" + maximum.SQL + ")"
	return c.readRows(ctx, t.newQuery(maximum), source.Filter{}, func(row schema.Row) error {
		t.lastUpdate = nil
		if row[0] != nil {
			t.lastUpdate = new(schema.EncodeKey(row))
		}
		return nil
	})
}

// findChangedBuckets returns the numbers of the buckets that may differ.
func (c *comparison) findChangedBuckets(ctx context.Context) (map[int]bool, error) {
	t := c.table
	isChanged := map[int]bool{}
	if c.isNew {
		for number := range bucketCount {
			isChanged[number] = true
		}
		return isChanged, nil
	}
	// The total is cheaper than the buckets' checksums, but a wasted scan if the table keeps changing.
	if !t.wasChanged && c.storageVersion == "" {
		actual, err := t.readChecksum(ctx, c.readRows, source.Filter{}, "")
		if err != nil || actual == c.sumChecksums() {
			return nil, err
		}
	}

	for number := range c.stored {
		isChanged[number] = true
	}
	query := t.newQuery(append(t.listChecksumColumns(), t.bucket)...)
	query.GroupBy = t.bucket.SQL
	err := c.readRows(ctx, query, source.Filter{}, func(row schema.Row) error {
		number := int(parseHash(row[2]))
		isChanged[number] = true
		if parseChecksum(row) == c.stored[number] {
			delete(isChanged, number)
		}
		return nil
	})
	return isChanged, err
}

// compareBuckets fetches the key and hash of each row in the buckets of isChanged, which it empties.
func (c *comparison) compareBuckets(ctx context.Context, isChanged map[int]bool) error {
	t := c.table
	if len(isChanged) == 0 {
		return nil
	}
	// visitBuckets finds only the duplicates that have the same text.
	hasSeveralTexts := func(column schema.Column) bool { return !column.HasCanonicalText() }
	if t.IsKeyConfigured && slices.ContainsFunc(t.Key, hasSeveralTexts) {
		if err := t.checkKeys(ctx, c.readRows); err != nil {
			return err
		}
	}
	compareBucket := func(number int, current versions) error {
		if !isChanged[number] {
			return nil
		}
		delete(isChanged, number)
		stored := versions{}
		if _, isStored := c.stored[number]; isStored {
			var err error
			if stored, err = c.loadBucket(ctx, number); err != nil {
				return err
			}
		}
		c.stored[number] = current.computeChecksum()
		return c.replaceBucket(ctx, number, stored, current)
	}

	where := ""
	if len(isChanged) < bucketCount/2 {
		numbers := xslices.Map(slices.Sorted(maps.Keys(isChanged)), strconv.Itoa)
		where = t.bucket.SQL + " IN (" + strings.Join(numbers, ", ") + ")"
	}
	if err := c.visitBuckets(ctx, source.Filter{}, where, compareBucket); err != nil {
		return err
	}
	for number := range isChanged {
		if err := compareBucket(number, nil); err != nil {
			return err
		}
	}
	return nil
}

// visitBuckets calls visit with the selected rows of each bucket. It holds one bucket in memory.
func (c *comparison) visitBuckets(
	ctx context.Context, filter source.Filter, where string, visit func(number int, rows versions) error,
) error {
	t := c.table
	keyCount := len(t.Key)
	query := t.newQuery(append(slices.Clip(t.Key), t.hash, t.bucket)...)
	query.Where = where
	query.OrderBy = strconv.Itoa(len(query.Columns))
	keyIndexes := schema.FindColumnIndexes(t.Key, query.Columns)

	rows := versions{}
	currentNumber := 0
	err := c.readRows(ctx, query, filter, func(row schema.Row) error {
		number := int(parseHash(row[keyCount+1]))
		if number != currentNumber && len(rows) > 0 {
			if err := visit(currentNumber, rows); err != nil {
				return err
			}
			clear(rows)
		}
		currentNumber = number
		key, isComplete := row.EncodeKeyAt(keyIndexes)
		if _, isDuplicate := rows[key]; isDuplicate || !isComplete {
			return t.newKeyProblem(row[:keyCount])
		}
		rows[key] = parseHash(row[keyCount])
		return nil
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	return visit(currentNumber, rows)
}

func (c *comparison) loadBucket(ctx context.Context, number int) (versions, error) {
	entries, err := c.store.ReadDigestEntries(ctx, c.table.digestID, number)
	if err != nil {
		return nil, err
	}
	return decodeVersions(entries)
}

// replaceBucket reports the keys that differ, and then lets the writer store current.
func (c *comparison) replaceBucket(ctx context.Context, number int, stored, current versions) error {
	keys := stored.listDifferences(current)
	if len(keys) == 0 {
		return nil
	}
	if !c.isNew {
		if err := c.reportKeys(ctx, keys, stored, current); err != nil {
			return err
		}
	}
	bucket := state.DigestBucket{Number: number, Checksum: current.computeChecksum(), Entries: current.encode()}
	return c.writer.addBucket(ctx, c.table.digestID, bucket)
}

func (c *comparison) reportKeys(ctx context.Context, keys []schema.Key, stored, current versions) error {
	c.table.reported.recordReported(keys, current)
	for _, key := range keys {
		report := c.writer.out.addKey
		if _, isStored := stored[key]; !isStored {
			report = c.writer.out.addInsert
		}
		if err := report(ctx, c.table, key); err != nil {
			return err
		}
	}
	return nil
}
