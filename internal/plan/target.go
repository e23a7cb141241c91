package plan

import (
	"context"

	"onesource/internal/rule"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Kind is the label of a target in output. Code decides by Target.Capabilities, never by Kind.
type Kind string

// The kinds of target.
const (
	KindMirror      Kind = "mirror"
	KindShadowTable Kind = "new table"
	KindLiveTable   Kind = "live table"
	KindOldTable    Kind = "old table"
	KindStaging     Kind = "staging"
	KindIndex       Kind = "index"
)

// Target is a node of the graph that is written to.
type Target struct {
	Writer       target.Target
	Capabilities target.Capabilities
	ID           string
	Name         string
	Kind         Kind
	// Pipeline is nil for a mirror, which pipelines share.
	Pipeline *Pipeline
	// State is as it was stored when the graph was built. Its ID is empty for a new target.
	State state.Target
	// Server is the database that limits how fast the target can be written.
	Server string
	// DefinitionHash changes whenever the expected rows change for a reason that no change stream carries.
	DefinitionHash string

	// Dependencies holds the targets that this one reads.
	Dependencies []*Target
	// Followers get each key after this target has applied it.
	Followers []*Target
	// Forwards get the match values that change in a mirror.
	Forwards []Feed
	// Mirror is set for a mirror, and Review if its changes must pass the approval limit.
	Mirror rule.Mirror
	Review *Review
	// Tasks handle the queue entries whose input is below state.ResyncInput.
	Tasks map[state.InputID]target.Task
	// Prepare, unless it is nil, must succeed before the first batch under each graph. It delays no other pipeline.
	// The scope has the limits to apply.
	Prepare func(context.Context, *Scope) error
}

func (t *Target) String() string {
	return string(t.Kind) + " " + t.Name
}

// Feed is an edge of the graph: one input of a target.
type Feed struct {
	Target *Target
	Input  state.InputID
}

// IsRowEvents reports a feed for a table's history. Its Target is a placeholder that has only an ID.
func (f Feed) IsRowEvents() bool {
	return f.Input == state.RowEventsInput
}
