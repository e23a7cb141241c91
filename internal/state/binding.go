package state

import (
	"context"
	"encoding/json"
	"fmt"

	"onesource/internal/connect"
)

// OwnDB is the Binding.DB of the database that holds the state. No job file can give a database that name, so the
// binding is found whatever a job file calls that database.
const OwnDB = ""

// Binding records which database a name of the job file stands for.
type Binding struct {
	DB       string           `json:"-"`
	Identity connect.Identity `json:"identity"`
	// Former is the identity that the last rebind replaced. It is zero after a fork.
	Former connect.Identity `json:"former,omitzero"`
	// NeedsResync is set by a rebind, until a leader has scheduled the full resyncs.
	NeedsResync bool `json:"needs_resync,omitempty"`

	// IsFork is set for OwnDB in a fork, and OriginalIndexes then lists the indexes of the job that it was forked from.
	IsFork          bool            `json:"is_fork,omitempty"`
	OriginalIndexes []OriginalIndex `json:"original_indexes,omitempty"`

	// storedText is the row that the binding was read from. It is empty for a new binding.
	storedText string
}

// OriginalIndex is an index that a fork must not write.
type OriginalIndex struct {
	Name string `json:"name"`
	// Cluster is zero if the original job had no binding for it.
	Cluster connect.Identity `json:"cluster,omitzero"`
}

// IsStored reports whether ListBindings returned the binding.
func (b Binding) IsStored() bool { return b.storedText != "" }

func (b Binding) encode() string {
	encoded, _ := json.Marshal(b) // cannot fail: the type holds only strings, integers, booleans and lists
	return string(encoded)
}

// ListBindings returns the bindings, ordered by name. State of format 1 has none.
func (s *Store) ListBindings(ctx context.Context) ([]Binding, error) {
	if s.NeedsMigration() {
		return nil, nil
	}
	scanBinding := func(scan ScanFunc, binding *Binding) error {
		if err := scan(&binding.DB, &binding.storedText); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(binding.storedText), binding); err != nil {
			return fmt.Errorf("decoding the stored binding of %q: %w", binding.DB, err)
		}
		return nil
	}
	return s.queryAll(ctx, scanBinding, `SELECT db, binding FROM @bindings ORDER BY db`)
}

// SaveBinding does nothing if the row has changed since binding was read, so it never overwrites a concurrent rebind.
func (s *Store) SaveBinding(ctx context.Context, tx Querier, binding Binding) error {
	if !binding.IsStored() {
		return s.exec(ctx, tx, s.IgnoreDuplicates(`INSERT INTO @bindings VALUES (?, ?)`), binding.DB, binding.encode())
	}
	const sql = `UPDATE @bindings SET binding = ? WHERE db = ? AND binding = ?`
	return s.exec(ctx, tx, sql, binding.encode(), binding.DB, binding.storedText)
}

// ReplaceBinding stores binding whatever the row holds. It needs no lease if querier is the Store itself.
func (s *Store) ReplaceBinding(ctx context.Context, querier Querier, binding Binding) error {
	binding.storedText = ""
	if err := s.SaveBinding(ctx, querier, binding); err != nil {
		return err
	}
	return s.exec(ctx, querier, `UPDATE @bindings SET binding = ? WHERE db = ?`, binding.encode(), binding.DB)
}

// DeleteBinding deletes the binding of db, if there is one.
func (s *Store) DeleteBinding(ctx context.Context, tx Querier, db string) error {
	return s.exec(ctx, tx, `DELETE FROM @bindings WHERE db = ?`, db)
}

// RenewInstance gives the state a new instance id, and deletes the checkpoints and bindings of the former instance.
func (s *Store) RenewInstance(ctx context.Context, tx Querier) error {
	for _, sql := range []string{`DELETE FROM @checkpoints`, `DELETE FROM @bindings`} {
		if err := s.exec(ctx, tx, sql); err != nil {
			return err
		}
	}
	return s.exec(ctx, tx, `UPDATE @format SET instance = ?`, generateInstanceID())
}
