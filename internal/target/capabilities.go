package target

// Capabilities is what generic code may assume about a target. The zero value is the safe answer to each question.
type Capabilities struct {
	// CommitsWithState is set if the target is in the state database, so that a crash there undoes its writes together
	// with its queue. Otherwise its keys are committed durably before they are applied.
	CommitsWithState bool
	// AllowsParallelWrites is set if distinct keys can be applied at once without contending with each other.
	AllowsParallelWrites bool
	// IsMirror is set if the target only caches a master for other targets, which wait for it.
	IsMirror bool
	// IsLive is set if the application writes to the target too.
	IsLive bool
	// IsRollbackOnly is set if nothing reads the target unless there is a rollback.
	IsRollbackOnly bool
	// BackfillStage orders the backfill of a target that is a Backfiller.
	BackfillStage BackfillStage
}

// BackfillStage groups the targets that are backfilled together. A target reads only from earlier stages.
type BackfillStage int

// The stages.
const (
	// NoBackfill is for a table that has its rows already.
	NoBackfill BackfillStage = iota
	MirrorStage
	ShadowStage
	ExternalStage
)
