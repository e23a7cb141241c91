// Package preview computes what the job file's pipelines would write, without changing anything.
package preview

import (
	"context"
	"errors"
	"slices"
	"sync"

	"onesource/internal/document"
	"onesource/internal/plan"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// Options selects the rows of a preview.
type Options struct {
	// Keys are as the user typed them. If there are none, the preview covers the whole table.
	Keys       []string
	MaxSamples int
	// VisitChange, unless it is nil, receives every change of each table. The scopes then take turns.
	VisitChange func(table string, change rule.ValueChange) error
	// ForReport adds to each table's result what WriteReport shows.
	ForReport bool
}

// Result is the preview of one pipeline. It has Corrections for a table, and otherwise Documents.
type Result struct {
	Table       string            `json:"table"`
	Corrections *rule.Preview     `json:",embed"`
	Documents   []document.Sample `json:"documents,omitempty"`
	// Review is set with Options.ForReport.
	Review *Review `json:"-"`
}

// Run previews the scopes concurrently. With an error, it also returns the results that are complete.
func Run(ctx context.Context, scopes []*plan.Scope, options Options) ([]Result, error) {
	var visitMutex sync.Mutex
	results, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) ([]Result, error) {
		if options.VisitChange != nil {
			visitMutex.Lock()
			defer visitMutex.Unlock()
		}
		return previewScope(ctx, scope, options)
	})
	return slices.Concat(results...), err
}

// ListEdits returns how the job file differs from the applied definitions. Unless options has keys, it counts the
// values that each edit would change in a live table. With an error, it also returns the edits that it has found.
func ListEdits(ctx context.Context, scopes []*plan.Scope, options Options) ([]plan.Edit, error) {
	edits, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) ([]plan.Edit, error) {
		edits, err := scope.ListEdits(ctx)
		if err != nil || len(options.Keys) > 0 {
			return edits, err
		}
		return edits, scope.CountLiveChanges(ctx, edits)
	})
	return slices.Concat(edits...), err
}

func previewScope(ctx context.Context, scope *plan.Scope, options Options) (results []Result, err error) {
	err = visitPipelines(ctx, scope, func(pipeline *plan.Pipeline) error {
		result, err := previewPipeline(ctx, pipeline, options)
		if err == nil {
			results = append(results, result)
		}
		return err
	})
	return results, err
}

// visitPipelines visits the selected pipelines as the job file defines them, unless one of them does not resolve.
func visitPipelines(ctx context.Context, scope *plan.Scope, visit func(*plan.Pipeline) error) error {
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	pipelines := graph.ListSelected()
	if _, err := graph.ListTargets(pipelines...); err != nil {
		return err
	}
	for _, pipeline := range pipelines {
		if err := visit(pipeline); err != nil {
			return err
		}
	}
	return nil
}

func previewPipeline(ctx context.Context, pipeline *plan.Pipeline, options Options) (Result, error) {
	result := Result{Table: pipeline.String()}
	keys, err := parseKeys(options.Keys, pipeline.Table())
	if err != nil {
		return result, err
	}
	if pipeline.Rule != nil {
		err = pipeline.Rule.WithPreview(ctx, keys, func(session rule.PreviewSession) error {
			return result.addTable(ctx, session, options)
		})
	} else {
		result.Documents, err = pipeline.Documents[0].Preview(ctx, keys, options.MaxSamples)
	}
	return result, err
}

func (r *Result) addTable(ctx context.Context, session rule.PreviewSession, options Options) (err error) {
	sampleCount := max(options.MaxSamples, len(options.Keys))
	r.Corrections, err = session.Summarize(ctx, sampleCount)
	if err != nil {
		return err
	}
	if options.ForReport {
		r.Review, err = readReview(ctx, session)
	}
	if err != nil || options.VisitChange == nil {
		return err
	}
	return session.VisitChanges(ctx, func(change rule.ValueChange) error {
		return options.VisitChange(r.Table, change)
	})
}

// VisitUnmatched visits the unmatched codes of the selected tables of scope, under the job file's definitions and the
// masters' current rows. It returns a summary for each master.
func VisitUnmatched(
	ctx context.Context, scope *plan.Scope, visit func(rule.UnmatchedCode) error,
) (summaries []rule.UnmatchedSummary, err error) {
	err = visitPipelines(ctx, scope, func(pipeline *plan.Pipeline) error {
		if pipeline.Rule == nil {
			return nil
		}
		return pipeline.Rule.WithPreview(ctx, nil, func(session rule.PreviewSession) error {
			masters, err := session.VisitUnmatched(ctx, visit)
			summaries = append(summaries, masters...)
			return err
		})
	})
	return summaries, err
}

// parseKeys returns nil, which selects every row, if texts is empty.
func parseKeys(texts []string, table *schema.Table) ([]schema.Key, error) {
	var keys []schema.Key
	var failures []error
	for _, text := range texts {
		key, err := schema.ParseKey(text, table)
		keys = append(keys, key)
		failures = append(failures, err)
	}
	return keys, errors.Join(failures...)
}
