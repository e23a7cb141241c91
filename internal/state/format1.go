package state

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"onesource/internal/xslices"
)

// format1Table describes a table that has another name, and other column names, in format 1.
type format1Table struct {
	name       string
	formerName string
	// selectList gives the former columns their current names, in their current order.
	selectList string
}

// A table whose columns were renamed has a new name too. On MySQL, where the documented privileges lack ALTER,
// both versions must exist while the rows are copied.
var format1Tables = []format1Table{
	{
		name:       PipelinesTable,
		formerName: "entries",
		selectList: "id, entry AS pipeline",
	},
	{
		name:       "checkpoints",
		formerName: "sources",
		selectList: "db, log_offset, token, read_until AS commit_time, trouble AS last_error",
	},
	{
		name:       "target_status",
		formerName: "targets",
		selectList: "id, ready AS is_backfilled, bounds AS chunk_bounds, row_count, trouble AS last_error, " +
			"verified_at, differences AS difference_count",
	},
	{
		name:       "fingerprints",
		formerName: "shapes",
		selectList: "target, db, shape AS fingerprint",
	},
	{
		name:       QueueTable,
		formerName: "queue",
		selectList: "target, bulk, id, cause AS watermark, since AS commit_time, node AS input, " +
			"size AS key_count, row_keys, '' AS reason, 0 AS transaction_id",
	},
	{
		name:       ReverseIndexTable,
		formerName: "ledger",
		selectList: "book AS index_id, sheet AS bucket, digest, facts AS entries",
	},
}

func (t format1Table) buildSelect() string {
	return "SELECT " + t.selectList + " FROM @" + t.formerName
}

func listFormat1TableNames() []string {
	return xslices.Map(format1Tables, func(table format1Table) string { return table.formerName })
}

// queryFormat1 runs a query that is written for the current format on the tables of format 1.
// Commands that never become the leader read this way, as do the others until they have migrated.
func (s *Store) queryFormat1(ctx context.Context, visit func(ScanFunc) error, sql string, args ...any) error {
	format1SQL := sql
	for _, table := range format1Tables {
		format1SQL = strings.ReplaceAll(format1SQL, "@"+table.name, "("+table.buildSelect()+") "+table.name)
	}
	hasVisited := false
	trackVisit := func(scan ScanFunc) error {
		hasVisited = true
		return visit(scan)
	}
	queryErr := s.Query(ctx, trackVisit, s.ExpandTableNames(format1SQL), args...)
	if queryErr == nil || hasVisited {
		return queryErr
	}
	// Another process may have migrated the state since the format was read.
	header, err := s.readHeader(ctx)
	if err != nil || header.format != Format {
		return queryErr
	}
	return s.Query(ctx, visit, s.ExpandTableNames(sql), args...)
}

// decodeFormat1Keys sets the fields of pipeline that encoded has under a JSON key of format 1.
func decodeFormat1Keys(encoded []byte, pipeline *Pipeline) error {
	var former struct {
		Names struct {
			Shadow  string `json:"new"`
			Retired string `json:"old"`
		} `json:"names"`
		ShadowTableID      uint32   `json:"spare_id"`
		CutoverTime        int64    `json:"cut_at"`
		OwnedColumns       []string `json:"owned"`
		NeedsHistory       bool     `json:"unrecorded"`
		PostSwapStatements []string `json:"afterwards"`
		RebuildIndex       string   `json:"rebuild"`
	}
	if err := json.Unmarshal(encoded, &former); err != nil {
		return err
	}
	pipeline.Names.Shadow = cmp.Or(pipeline.Names.Shadow, former.Names.Shadow)
	pipeline.Names.Retired = cmp.Or(pipeline.Names.Retired, former.Names.Retired)
	pipeline.ShadowTableID = cmp.Or(pipeline.ShadowTableID, former.ShadowTableID)
	pipeline.CutoverTime = cmp.Or(pipeline.CutoverTime, former.CutoverTime)
	pipeline.OwnedColumns = append(pipeline.OwnedColumns, former.OwnedColumns...)
	pipeline.NeedsHistory = pipeline.NeedsHistory || former.NeedsHistory
	pipeline.PostSwapStatements = append(pipeline.PostSwapStatements, former.PostSwapStatements...)
	pipeline.RebuildIndex = cmp.Or(pipeline.RebuildIndex, former.RebuildIndex)
	return nil
}

// NewFormat2Migration returns the migration from format 1. It first calls upgradeHistory, which must be idempotent.
//
// The tables of format 1 stay complete and authoritative until the transaction that sets the format number, and
// that transaction is fenced. So the former release works after an interrupted attempt, and cannot write after a
// successful one.
func (s *Store) NewFormat2Migration(upgradeHistory func(context.Context) error) Migration {
	prepare := func(ctx context.Context) error {
		if err := upgradeHistory(ctx); err != nil {
			return err
		}
		if s.hasTransactionalDDL() {
			return nil
		}
		return s.createTables(ctx)
	}
	cleanUp := func(ctx context.Context) error { return s.dropExistingTables(ctx, listFormat1TableNames()) }
	return Migration{Format: 2, Prepare: prepare, Apply: s.applyFormat2, CleanUp: cleanUp}
}

func (s *Store) hasTransactionalDDL() bool {
	_, ok := s.Backend.(TransactionalDDLBackend)
	return ok
}

func (s *Store) applyFormat2(ctx context.Context, tx Querier) error {
	// Reads use another connection, so they must precede the renames, whose locks they would wait for.
	pipelines, err := s.ListPipelines(ctx)
	if err != nil {
		return err
	}
	targets, err := s.ListTargets(ctx)
	if err != nil {
		return err
	}
	for _, statement := range s.listTableConversions() {
		if err := tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	if backend, ok := s.Backend.(TransactionalDDLBackend); ok {
		if err := backend.AddTables(ctx, tx, format2Tables, s.renderScript("create_format2_tables")); err != nil {
			return err
		}
	}
	// Saving a pipeline replaces its former JSON keys.
	for _, pipeline := range pipelines {
		if err := s.SavePipeline(ctx, tx, pipeline); err != nil {
			return err
		}
	}
	return s.resyncWrittenTargets(ctx, tx, targets)
}

// listTableConversions returns the statements that move the rows of format 1 into the current tables.
func (s *Store) listTableConversions() []string {
	if s.hasTransactionalDDL() {
		return s.renderScript("rename_format1_tables")
	}
	var statements []string
	for _, table := range format1Tables {
		// An interrupted teardown may have left rows, if the former release then installed the job again.
		deleteSQL := "DELETE FROM @" + table.name
		copySQL := "INSERT INTO @" + table.name + " " + table.buildSelect()
		statements = append(statements, s.ExpandTableNames(deleteSQL), s.ExpandTableNames(copySQL))
	}
	return statements
}

// resyncWrittenTargets repairs rows that format 1 stored under another encoding of a key or value, or lost because
// of one.
func (s *Store) resyncWrittenTargets(ctx context.Context, tx Querier, targets []Target) error {
	for _, target := range targets {
		if !target.IsBackfilled && target.CompletedChunkCount == 0 {
			continue
		}
		if err := s.ScheduleResync(ctx, tx, target.ID); err != nil {
			return err
		}
	}
	return nil
}
