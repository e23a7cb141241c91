package state

import (
	"strconv"

	"onesource/internal/config"
)

// DocumentState is the part of a Pipeline that only document pipelines use.
type DocumentState struct {
	// Generation counts the completed rebuilds.
	Generation int `json:"generation,omitempty"`
	// RebuildIndex is the index that a rebuild in progress backfills.
	RebuildIndex string `json:"rebuild_index,omitempty"`
	// LiveDefinition is the definition of the live index until a rebuild replaces it.
	LiveDefinition *config.Document `json:"live_definition,omitempty"`
	// RebuildRefused is set while the rebuilt index is complete, but may not replace the live one.
	RebuildRefused bool `json:"rebuild_refused,omitempty"`
	// KeepOld makes a rebuild keep the former index, also if another command resumes it.
	KeepOld bool `json:"keep_old,omitempty"`
	// FormerID is the id template before the last edit. Documents under it are still this pipeline's to delete.
	FormerID *string `json:"former_id,omitempty"`
}

// GetSuccessorID returns the id of the target that a rebuild backfills.
func (p Pipeline) GetSuccessorID() string { return p.ID + "_" + strconv.Itoa(p.Generation+1) }
