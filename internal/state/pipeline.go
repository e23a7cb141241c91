package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"onesource/internal/config"
	"onesource/internal/errs"
)

// Phase is a table pipeline's stage in the cutover lifecycle.
type Phase string

// The phases. A document pipeline stays in BeforeCutover.
const (
	BeforeCutover Phase = "before_cutover"
	AfterCutover  Phase = "after_cutover"
	Finished      Phase = "finished"
	RollingBack   Phase = "rolling_back"
)

// Definition is a pipeline's configuration from the job file. Exactly one of its fields is set.
type Definition struct {
	Table    *config.Table    `json:"table,omitempty"`
	Document *config.Document `json:"document,omitempty"`
}

// Ref names the pipeline's business table, or the root table of its documents.
func (d Definition) Ref() config.TableRef {
	if d.Table != nil {
		return config.TableRef{DB: d.Table.DB, Table: d.Table.Table}
	}
	return config.TableRef{DB: d.Document.DB, Table: d.Document.Table}
}

// Encode returns the canonical JSON by which definitions are stored and compared. It must not change between releases.
func (d Definition) Encode() string { return encodeJSON(d) }

// TableNames holds the unquoted catalog names of a pipeline's tables.
type TableNames struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	// Shadow is the name of the shadow table before the cutover.
	Shadow string `json:"shadow,omitempty"`
	// Retired is the name of the original table after the cutover.
	Retired string `json:"retired,omitempty"`
}

// Pipeline is the stored state of one table or document of the job file.
type Pipeline struct {
	ID         string     `json:"id"`
	Definition Definition `json:"definition"`
	Phase      Phase      `json:"phase"`

	Names TableNames `json:"names,omitzero"`
	// ShadowTableID is the OID of the table that the application does not use: the shadow table, and after the
	// cutover the retired one.
	ShadowTableID uint32 `json:"shadow_table_id,omitempty"`
	// CutoverTime is in Unix microseconds, by the database's clock.
	CutoverTime int64 `json:"cutover_time,omitempty"`
	// OwnedColumns lists every column that a master has owned under any definition.
	OwnedColumns []string `json:"owned_columns,omitempty"`
	// Identity is zero until a leader has seen the table.
	Identity TableIdentity `json:"identity,omitzero"`
	// HistoryLoss describes DDL since the cutover that has orphaned earlier history records.
	HistoryLoss string `json:"history_loss,omitempty"`
	// NeedsRepublish is set until the rows that a swap changed are enqueued for the table's logical subscribers.
	NeedsRepublish bool `json:"needs_republish,omitempty"`
	// NeedsHistory is set until the values that a swap replaced are in the history.
	NeedsHistory bool `json:"needs_history,omitempty"`
	// HistoryMirrors is set with NeedsHistory, except by format 1. It maps the ID of each of the pipeline's mirrors to
	// that of the table which holds its rows as they were at the swap: a copy, or else the mirror itself.
	HistoryMirrors map[string]string `json:"history_mirrors,omitempty"`
	// PostSwapStatements holds the statements that remain to run after a swap has released its locks.
	PostSwapStatements []string `json:"post_swap_statements,omitempty"`

	DocumentState
}

// IsLive reports whether the pipeline corrects a table that the application uses.
func (p *Pipeline) IsLive() bool { return p.Phase == AfterCutover || p.Phase == Finished }

// MarkHistoryRecorded clears NeedsHistory and HistoryMirrors.
func (p *Pipeline) MarkHistoryRecorded() {
	p.NeedsHistory = false
	p.HistoryMirrors = nil
}

func encodeJSON[T Definition | Pipeline](value T) string {
	encoded, _ := json.Marshal(value) // cannot fail: these types hold only strings, integers, booleans and lists
	return string(encoded)
}

// ListPipelines returns the applied pipelines, ordered by id.
func (s *Store) ListPipelines(ctx context.Context) ([]Pipeline, error) {
	return s.queryAll(ctx, scanPipeline, `SELECT pipeline FROM @pipelines ORDER BY id`)
}

// ReadPipeline returns a stored pipeline. It fails with errs.ErrReplan if that has been removed.
func (s *Store) ReadPipeline(ctx context.Context, id string) (Pipeline, error) {
	return s.queryPipeline(ctx, s.Backend, `SELECT pipeline FROM @pipelines WHERE id = ?`, id)
}

// ModifyPipeline applies change to the stored pipeline. Unlike saving a graph's copy, it loses no concurrent change.
func (s *Store) ModifyPipeline(ctx context.Context, tx Querier, id string, change func(*Pipeline)) error {
	pipeline, err := s.queryPipeline(ctx, tx, `SELECT pipeline FROM @pipelines WHERE id = ? FOR UPDATE`, id)
	if err != nil {
		return err
	}
	change(&pipeline)
	return s.exec(ctx, tx, `UPDATE @pipelines SET pipeline = ? WHERE id = ?`, encodeJSON(pipeline), id)
}

func (s *Store) queryPipeline(ctx context.Context, querier Querier, sql, id string) (Pipeline, error) {
	var pipeline Pipeline
	visit := func(scan ScanFunc) error { return scanPipeline(scan, &pipeline) }
	err := querier.Query(ctx, visit, s.ExpandTableNames(sql), id)
	if err == nil && pipeline.ID == "" {
		err = fmt.Errorf("pipeline %s is no longer stored: %w", id, errs.ErrReplan)
	}
	return pipeline, err
}

func scanPipeline(scan ScanFunc, pipeline *Pipeline) error {
	var encoded []byte
	if err := scan(&encoded); err != nil {
		return err
	}
	err := errors.Join(json.Unmarshal(encoded, pipeline), decodeFormat1Keys(encoded, pipeline))
	if err != nil {
		return fmt.Errorf("decoding a stored pipeline: %w", err)
	}
	return nil
}

// SavePipeline inserts or replaces pipeline.
func (s *Store) SavePipeline(ctx context.Context, tx Querier, pipeline Pipeline) error {
	if err := s.DeletePipeline(ctx, tx, pipeline.ID); err != nil {
		return err
	}
	return s.exec(ctx, tx, `INSERT INTO @pipelines VALUES (?, ?)`, pipeline.ID, encodeJSON(pipeline))
}

// UpdatePipeline is SavePipeline in its own durable transaction.
func (s *Store) UpdatePipeline(ctx context.Context, pipeline Pipeline) error {
	return s.RunFenced(ctx, Durable, func(tx Querier) error { return s.SavePipeline(ctx, tx, pipeline) })
}

// DeletePipeline deletes a pipeline, but not its targets.
func (s *Store) DeletePipeline(ctx context.Context, tx Querier, id string) error {
	return s.exec(ctx, tx, `DELETE FROM @pipelines WHERE id = ?`, id)
}
