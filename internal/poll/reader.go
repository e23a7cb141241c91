package poll

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// A worker reads the current rows, so it can apply a version that no poll sees. If the row then returns to the version
// in the digest, no checksum differs. So each read is recorded with the versions that it returned, and the next full
// comparison repeats it in its snapshot. A row that differs between the two counts as changed, also if one lacks it.

// maxRecordBytes bounds the memory that the rows of one record take.
const maxRecordBytes = 16 << 20

// readRecord is a read that no poll has confirmed yet. It is stored as JSON.
type readRecord struct {
	// Signature is that of the table at the time.
	Signature string `json:"signature"`
	// Columns, Values and KeyRange are the read's filter. Keys are packed, as they need not be UTF-8.
	Columns []string `json:"columns,omitempty"`
	Values  []byte   `json:"values"`
	After   []byte   `json:"after"`
	Until   []byte   `json:"until"`
	Where   string   `json:"where,omitempty"`

	Checksum state.Checksum `json:"checksum"`
	// Rows holds the encoded versions. It is nil if they exceeded maxRecordBytes.
	Rows []byte `json:"rows"`
}

func (t *table) newRecord(filter source.Filter, where string) *readRecord {
	record := &readRecord{Signature: t.signature, Columns: schema.ListColumnNames(filter.Columns), Where: where}
	if filter.Values != nil {
		record.Values = schema.PackKeys(filter.Values)
	}
	if after := filter.KeyRange.After; after != nil {
		record.After = []byte(*after)
	}
	if until := filter.KeyRange.Until; until != nil {
		record.Until = []byte(*until)
	}
	return record
}

// decodeFilter reverses newRecord, for a table that has the record's signature.
func (r *readRecord) decodeFilter(table *schema.Table) (filter source.Filter, err error) {
	for _, name := range r.Columns {
		column, err := table.FindColumn(name)
		if err != nil {
			return filter, err
		}
		filter.Columns = append(filter.Columns, column)
	}
	if r.After != nil {
		filter.KeyRange.After = new(schema.Key(r.After))
	}
	if r.Until != nil {
		filter.KeyRange.Until = new(schema.Key(r.Until))
	}
	filter.Values, err = schema.UnpackKeys(r.Values)
	return filter, err
}

// observation collects the versions that one read returns.
type observation struct {
	// rows is nil once they have exceeded maxRecordBytes.
	rows      versions
	byteCount int
	checksum  state.Checksum
}

func newObservation() *observation { return &observation{rows: versions{}} }

// addRow reports whether key is new, as far as that is known.
func (o *observation) addRow(key schema.Key, hash uint64) (isNew bool) {
	const entryOverheadBytes = 48
	if _, isKnown := o.rows[key]; isKnown {
		return false
	}
	o.checksum = o.checksum.Add(state.Checksum{RowCount: 1, Sum: hash})
	o.byteCount += len(key) + entryOverheadBytes
	if o.byteCount > maxRecordBytes {
		o.rows = nil
	} else {
		o.rows[key] = hash
	}
	return true
}

// observeRows is readRows, and also returns the version of each row that it has visited. It fails for a key that is
// NULL, or that two different rows have.
func (t *table) observeRows(
	ctx context.Context, readRows source.ReadRowsFunc, query source.Query, filter source.Filter,
	visit func(schema.Row) error,
) (*observation, error) {
	columnCount := len(query.Columns)
	query.Columns = slices.Clone(query.Columns)
	for i, index := range schema.FindColumnIndexes(t.Key, query.Columns) {
		if index < 0 {
			query.Columns = append(query.Columns, t.Key[i])
		}
	}
	keyIndexes := schema.FindColumnIndexes(t.Key, query.Columns)
	hashIndex := len(query.Columns)
	query.Columns = append(query.Columns, t.hash)

	observed := newObservation()
	var visited schema.Row
	err := readRows(ctx, query, filter, func(row schema.Row) error {
		hash := parseHash(row[hashIndex])
		key, isComplete := row.EncodeKeyAt(keyIndexes)
		// A repeated row with the same hash may be one row that matches several of the filter's values.
		isRepeated := isComplete && !observed.addRow(key, hash) && t.IsKeyConfigured
		if !isComplete || (isRepeated && observed.rows[key] != hash) {
			return t.newKeyProblem(xslices.Map(keyIndexes, func(index int) []byte { return row[index] }))
		}
		if isRepeated && !filter.WithValueIndex {
			return nil
		}
		visited = append(append(visited[:0], row[:columnCount]...), row[hashIndex+1:]...)
		return visit(visited)
	})
	return observed, err
}

// reader is the Database of a Source, and records the reads of its tables.
type reader struct {
	Database
	source *Source
}

// NewReader returns the reader through which targets must read the source's tables.
func (s *Source) NewReader() source.Reader { return reader{Database: s.db, source: s} }

// TrackReads makes the readers store their records.
func (s *Source) TrackReads() { s.isTracking.Store(true) }

func (r reader) Unwrap() source.Reader { return r.Database }

// CheckIndex returns no warning for a view, which can have no index.
func (r reader) CheckIndex(ctx context.Context, table *schema.Table, columns []schema.Column) error {
	if table.IsView {
		return nil
	}
	return r.Database.CheckIndex(ctx, table, columns)
}

// ReadRows stores its record before it returns, and so before the caller's work can count as done.
func (r reader) ReadRows(
	ctx context.Context, query source.Query, filter source.Filter, visit func(schema.Row) error,
) error {
	s := r.source
	t := s.findTable(query.Table)
	selectsNothing := filter.Values != nil && len(filter.Values) == 0
	if t == nil || selectsNothing || !s.isTracking.Load() || source.IsUntracked(ctx) {
		return r.Database.ReadRows(ctx, query, filter, visit)
	}
	observed, readErr := t.observeRows(ctx, r.Database.ReadRows, query, filter, visit)
	t.reported.recordRead(filter, observed.rows)
	record := t.newRecord(filter, query.Where)
	if readErr != nil {
		// The caller may keep the rows that it got, but concludes nothing about the others.
		if len(observed.rows) == 0 {
			return readErr
		}
		record = t.newRecord(source.Filter{Values: slices.Collect(maps.Keys(observed.rows))}, "")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), connect.Timeout)
		defer cancel()
	}
	return cmp.Or(s.saveRecord(ctx, t, record, observed), readErr)
}

func (s *Source) saveRecord(ctx context.Context, t *table, record *readRecord, observed *observation) error {
	record.Checksum = observed.checksum
	if observed.rows != nil {
		record.Rows = observed.rows.encode()
	}
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.store.AddUnconfirmedRead(ctx, t.digestID, encoded)
}

// TrackWrite records the rows as they are before apply and after it. A corrected row counts as changed whatever it
// holds, as the application may write the value that the digest has again at any time.
func (s *Source) TrackWrite(
	ctx context.Context, table *schema.Table, keys []schema.Key, apply func() (isCorrected bool, err error),
) error {
	if len(keys) == 0 {
		_, err := apply()
		return err
	}
	t := s.findTable(table)
	filter := source.Filter{Values: keys}
	readVersions := func() error { return s.NewReader().ReadRows(ctx, t.newQuery(), filter, discardRow) }
	if err := readVersions(); err != nil {
		return err
	}
	isCorrected, err := apply()
	if err != nil {
		return err
	}
	if isCorrected {
		// No row that exists matches a record without rows.
		return s.saveRecord(ctx, t, t.newRecord(filter, ""), newObservation())
	}
	return readVersions()
}

func discardRow(schema.Row) error { return nil }

// confirmReads repeats the reads with readIDs in the snapshot, which the digest must equal.
func (c *comparison) confirmReads(ctx context.Context, readIDs []int64) error {
	for _, readID := range readIDs {
		encoded, err := c.store.LoadUnconfirmedRead(ctx, c.table.digestID, readID)
		if err != nil {
			return err
		}
		if len(encoded) == 0 {
			continue
		}
		var record readRecord
		if err := json.Unmarshal(encoded, &record); err != nil {
			return fmt.Errorf("decoding a recorded read of %s: %w", c.table, err)
		}
		keys, isKnown, err := c.findUnconfirmedKeys(ctx, &record)
		if err != nil {
			return err
		}
		if !isKnown {
			c.writer.out.addResync(c.table)
		}
		for _, key := range keys {
			if err := c.writer.out.addKey(ctx, c.table, key); err != nil {
				return err
			}
		}
		c.writer.addConfirmedRead(c.table.digestID, readID)
	}
	return nil
}

// findUnconfirmedKeys returns the rows that differ between record and the snapshot, unless they are too many to know.
func (c *comparison) findUnconfirmedKeys(
	ctx context.Context, record *readRecord,
) (keys []schema.Key, isKnown bool, err error) {
	t := c.table
	if record.Signature != t.signature {
		return nil, false, nil
	}
	filter, err := record.decodeFilter(t.Table)
	if err != nil {
		return nil, false, err
	}
	query := t.newQuery()
	query.Where = record.Where
	checksum, err := t.readChecksum(ctx, c.readRows, filter, record.Where)
	switch {
	case errs.Is[*errs.RowError](err):
		// The condition fails for a row that has changed since.
		query.Where = ""
	case err != nil || checksum == record.Checksum:
		return nil, true, err
	}

	actual, err := t.observeRows(ctx, c.readRows, query, filter, discardRow)
	if errs.Is[*errs.RowError](err) {
		return nil, false, nil
	}
	if err != nil || record.Rows == nil || actual.rows == nil {
		return nil, false, err
	}
	recorded, err := decodeVersions(record.Rows)
	return recorded.listDifferences(actual.rows), true, err
}
