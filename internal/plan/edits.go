package plan

import (
	"context"
	"slices"

	"onesource/internal/config"
	"onesource/internal/rule"
	"onesource/internal/state"
)

// EditKind says how the job file differs from the applied definition of a pipeline.
type EditKind string

// The kinds of edit.
const (
	EditNew     EditKind = "new"
	EditChanged EditKind = "edited"
	// EditAbsent is a stored pipeline that the job file lacks. No backfill applies that.
	EditAbsent EditKind = "absent"
)

// Edit is one pipeline in which the job file differs from the applied definitions. Its JSON keys are documented output.
type Edit struct {
	Table string `json:"table"`
	// Index is empty for a table pipeline.
	Index string             `json:"index,omitempty"`
	Kind  EditKind           `json:"change"`
	Keys  []config.KeyChange `json:"keys,omitempty"`
	// RemoveCommand is set for EditAbsent.
	RemoveCommand string `json:"remove,omitempty"`
	// LiveChanges is set by CountLiveChanges, if IsLive.
	LiveChanges *rule.EditChanges `json:"live_changes,omitempty"`

	// applied is zero for EditNew, and proposed for EditAbsent.
	applied  state.Pipeline
	proposed state.Definition
}

func newEdit(kind EditKind, definition state.Definition) Edit {
	edit := Edit{Table: definition.Ref().String(), Kind: kind}
	if definition.Document != nil {
		edit.Index = definition.Document.Index.Ref().String()
	}
	return edit
}

// FormatName returns the pipeline's table, with its index if it has one.
func (e Edit) FormatName() string {
	if e.Index == "" {
		return e.Table
	}
	return e.Table + " (index " + e.Index + ")"
}

// IsLive reports whether the edited definition would correct a table that the application uses.
func (e Edit) IsLive() bool {
	return e.Kind == EditChanged && e.applied.IsLive()
}

// Hash identifies the pipeline together with both of its definitions.
func (e Edit) Hash() string {
	return config.HashStrings(e.applied.ID, e.applied.Definition.Encode(), e.proposed.Encode())
}

// ListEdits returns each selected pipeline that is new or edited, and then each stored one that the job file lacks.
// It changes nothing.
func (s *Scope) ListEdits(ctx context.Context) ([]Edit, error) {
	stored, err := s.LoadState(ctx)
	if err != nil {
		return nil, err
	}
	var edits []Edit
	for _, configured := range stored.Configured {
		proposed := configured.Definition
		applied, isStored := stored.FindPipeline(configured.ID)
		if !s.IsSelected(proposed) || applied.Definition.Encode() == proposed.Encode() {
			continue
		}
		edit := newEdit(EditNew, proposed)
		edit.proposed = proposed
		if isStored {
			edit.Kind = EditChanged
			edit.applied = applied
			edit.Keys = diffDefinitions(applied.Definition, proposed)
		}
		edits = append(edits, edit)
	}
	return slices.Concat(edits, stored.ListAbsentEdits()), nil
}

func diffDefinitions(from, to state.Definition) []config.KeyChange {
	if to.Table != nil {
		return config.DiffDefinitions(from.Table, to.Table)
	}
	return config.DiffDefinitions(from.Document, to.Document)
}
