package document

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"onesource/internal/config"
	"onesource/internal/document/processor"
	"onesource/internal/errs"
	"onesource/internal/search"
	"onesource/internal/state"
)

// schemaSyncInterval is the shortest time between two checks that the index exists.
const schemaSyncInterval = time.Second

// Target keeps one pipeline's documents in an index.
type Target struct {
	ID    string
	Root  *Node
	Index search.Index
	// HasBackfilledRows is set once a backfill has written to the index.
	HasBackfilledRows bool
	// IsRegistered is set if the state database knew the target when it was planned.
	IsRegistered bool
	// Predecessor is set during a rebuild, to the target of the index that this one will replace.
	Predecessor *Target

	store stateStore
	clock stateClock
	spec  *config.Document
	// processor is nil if the pipeline has none.
	processor *processor.Processor
	// templates holds the id template and, after an edit of it, the former one.
	templates []*idTemplate
	// backfillCache is nil after FinishBackfill.
	backfillCache *lookupCache
	pageSizer     pageSizer

	// successorName is the index that a rebuild will replace this one with.
	successorName    string
	isRebuildRefused bool
	// isReplaced is set once the alias has moved to the successor, which this target must not write to.
	isReplaced atomic.Bool
	// isManagedIndex is set if onesource created the index.
	isManagedIndex atomic.Bool

	// mutex serializes SyncSchema, and guards the fields below.
	mutex          sync.Mutex
	schemaSyncTime time.Time
	lastVersion    int64
}

// NewTarget returns the target that writes a pipeline's documents to index.
// It does not connect, so an unreachable cluster delays no other pipeline.
func NewTarget(
	id string, pipeline state.Pipeline, root *Node, index search.Index, store *state.Store, runtime *processor.Runtime,
) (*Target, error) {
	spec := pipeline.Definition.Document
	template, templateErr := newIDTemplate(spec.ID, root.Table)
	if err := errors.Join(templateErr, checkFieldNames(root, spec)); err != nil {
		return nil, err
	}
	t := &Target{
		ID:            id,
		Root:          root,
		Index:         index,
		store:         store,
		clock:         store.Backend,
		spec:          spec,
		templates:     []*idTemplate{template},
		backfillCache: newLookupCache(root),
	}
	if pipeline.FormerID != nil {
		// The former template is invalid if the table's key has changed since.
		if formerTemplate, err := newIDTemplate(*pipeline.FormerID, root.Table); err == nil {
			t.templates = append(t.templates, formerTemplate)
		}
	}
	if len(spec.Processor) > 0 {
		t.processor = processor.New(runtime, spec.Processor, spec.Table)
	}
	if index.Name != pipeline.RebuildIndex {
		t.successorName = pipeline.RebuildIndex
		t.isRebuildRefused = pipeline.RebuildRefused
	}
	return t, nil
}

// Close terminates the processor's program.
func (t *Target) Close() {
	if t.processor != nil {
		t.processor.Close()
	}
}

// Check reports why the documents could not be written. It changes nothing.
func (t *Target) Check(ctx context.Context) error {
	err := t.checkIndex(ctx)
	if t.processor == nil {
		return err
	}
	return errors.Join(err, t.processor.CheckExecutable())
}

func (t *Target) checkIndex(ctx context.Context) error {
	if _, err := t.Index.Describe(ctx); err != nil {
		return err
	}
	if t.Predecessor != nil {
		return nil
	}
	// Mapping conflicts are warnings here, so they stop neither the rebuild that resolves them nor other pipelines.
	err := t.CheckMappings(ctx)
	for _, conflict := range errs.Flatten(err) {
		problem, isProblem := errors.AsType[*errs.Problem](conflict)
		if isProblem && IsRebuildRequired(problem) {
			problem.IsWarning = true
		}
	}
	return err
}

// SyncSchema creates the index if it is missing, and extends its mappings on the first call.
// It also runs before each page is written, because a bulk request would recreate a deleted index without mappings.
func (t *Target) SyncSchema(ctx context.Context) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if time.Since(t.schemaSyncTime) < schemaSyncInterval {
		return nil
	}
	live, err := t.ensureIndex(ctx)
	if err != nil {
		return err
	}
	switch {
	case live.Name == t.successorName:
		t.isReplaced.Store(true)
	case t.schemaSyncTime.IsZero():
		t.isManagedIndex.Store(live.IsManaged)
		if err := t.syncMappings(ctx, live); err != nil {
			return err
		}
	}
	t.schemaSyncTime = time.Now()
	return nil
}

// ensureIndex describes the index, after creating it if it is missing.
func (t *Target) ensureIndex(ctx context.Context) (*search.Description, error) {
	live, err := t.Index.Describe(ctx)
	if live != nil || err != nil {
		return live, err
	}
	// The resync is scheduled first: after a crash between the two steps, nothing would show that documents are lost.
	if t.HasBackfilledRows {
		if err := t.scheduleResync(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.createIndex(ctx); err != nil {
		return nil, err
	}
	live, err = t.Index.Describe(ctx)
	if live != nil || err != nil {
		return live, err
	}
	const hint = "Delete or rename that index, or give it the alias."
	const format = "cannot create index %s: %[1]s-onesource-0 exists without the alias %[1]s"
	return nil, errs.NewProblem(t.Index.Client.Name, hint, format, t.Index.Name)
}

func (t *Target) createIndex(ctx context.Context) error {
	if t.Predecessor != nil {
		_, err := CreateSuccessor(ctx, t.Index.Name, []*Target{t}, []*config.Document{t.Predecessor.spec})
		return err
	}
	// The job file's index name becomes an alias, which a rebuild can move.
	physicalIndex := search.Index{Client: t.Index.Client, Name: t.Index.Name + "-onesource-0"}
	_, err := physicalIndex.Create(ctx, search.Definition{
		Settings: getJobSettings(t.spec),
		Mappings: t.buildMappings(),
		Alias:    t.Index.Name,
	})
	return err
}

func (t *Target) scheduleResync(ctx context.Context) error {
	return t.store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		return t.store.ScheduleResync(ctx, tx, t.ID)
	})
}

// Refresh makes every applied change visible to searches.
func (t *Target) Refresh(ctx context.Context) error { return t.Index.Refresh(ctx) }
