package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"onesource/internal/errs"
	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/source"
	"onesource/internal/state"
)

// How long status waits for catalogs and sources, which a lock or an outage can block.
const (
	// liveInspectionTimeout applies while a leader reports, which knows the targets and the causes.
	liveInspectionTimeout = 2 * time.Second
	// reportedInspectionTimeout applies if a former leader's report names the targets.
	reportedInspectionTimeout = 4 * time.Second
	fullInspectionTimeout     = 30 * time.Second
)

// inspection is what status reads outside the state tables.
type inspection struct {
	layout health.Layout
	// measurements has an element for each database that a pipeline reads.
	measurements map[string]measurement
}

type measurement struct {
	retention  source.Retention
	isComplete bool
	err        error
}

func (i inspection) findAuthError() error {
	var failures []error
	for _, measured := range i.measurements {
		if errs.Is[*errs.AuthError](measured.err) {
			failures = append(failures, measured.err)
		}
	}
	return errors.Join(failures...)
}

// inspectServers asks all servers at once, so that one which hangs hides nothing about the others.
func (r *scopeReader) inspectServers(ctx context.Context) inspection {
	timeout := r.chooseInspectionTimeout()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var databases []string
	for _, pipeline := range r.graph.Pipelines {
		databases = append(databases, plan.ListDatabases(pipeline.State.Definition)...)
	}

	result := inspection{measurements: map[string]measurement{}}
	var mutex sync.Mutex
	var group sync.WaitGroup
	for _, checkpoint := range r.checkpoints {
		if !slices.Contains(databases, checkpoint.DB) {
			continue
		}
		group.Go(func() {
			measured := r.measureSource(ctx, checkpoint)
			if measured.err != nil && ctx.Err() != nil {
				measured.err = explainTimeout(checkpoint.DB, timeout)
			}
			mutex.Lock()
			defer mutex.Unlock()
			result.measurements[checkpoint.DB] = measured
		})
	}
	result.layout = r.readLayout(ctx, timeout)
	group.Wait()
	return result
}

func (r *scopeReader) chooseInspectionTimeout() time.Duration {
	for _, pipeline := range r.graph.Pipelines {
		if _, isReported := r.proofs.report.Layout[pipeline.State.ID]; !isReported {
			return fullInspectionTimeout
		}
	}
	if r.proofs.diagnoseLeader().IsZero() {
		return liveInspectionTimeout
	}
	return reportedInspectionTimeout
}

// explainTimeout returns nil while a leader reports: a server that is slow for status may still be current.
func explainTimeout(subject string, timeout time.Duration) error {
	if timeout == liveInspectionTimeout {
		return nil
	}
	return fmt.Errorf("%s did not answer within %s; a server is unresponsive, or a table is locked", subject, timeout)
}

func (r *scopeReader) measureSource(ctx context.Context, checkpoint state.Checkpoint) measurement {
	if checkpoint.Position.Token == "" {
		return measurement{isComplete: true}
	}
	changes, err := r.scope.NewChangeSource(checkpoint.DB, r.graph.InstanceID)
	if err != nil {
		return measurement{err: err}
	}
	retention, err := changes.MeasureRetention(ctx, checkpoint.Position)
	return measurement{retention: retention, isComplete: err == nil, err: err}
}

// readLayout resolves the pipelines against the catalogs. If that fails, it returns the targets that were reported.
func (r *scopeReader) readLayout(ctx context.Context, timeout time.Duration) health.Layout {
	reported := r.proofs.report.Layout
	graph, err := r.scope.BuildGraph(ctx)
	if err == nil {
		defer graph.Close()
		return describeLayout(graph, reported)
	}
	if ctx.Err() != nil {
		err = explainTimeout("a catalog query", timeout)
	}
	if err == nil {
		return reported
	}
	layout := health.Layout{}
	for _, pipeline := range r.graph.Pipelines {
		layout[pipeline.State.ID] = health.PipelineLayout{Error: err.Error()}
	}
	return layout.Inherit(reported)
}

// describeLayout keeps the reported layout of a pipeline whose source does not answer, as a leader goes on running it.
func describeLayout(graph *plan.Graph, reported health.Layout) health.Layout {
	layout := graph.DescribeLayout().Inherit(reported)
	for _, pipeline := range graph.Pipelines {
		reportedLayout, isReported := reported[pipeline.State.ID]
		isSourceDown := errs.Is[*errs.UnreachableError](pipeline.Err) || errs.Is[*errs.AuthError](pipeline.Err)
		if isReported && isSourceDown {
			layout[pipeline.State.ID] = reportedLayout
		}
	}
	return layout
}
