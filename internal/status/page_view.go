package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"onesource/internal/plan"
)

// pageView is all that the page's template can read. No view has a field for an error or a stall's detail, which may
// quote row data.
type pageView struct {
	CreatedAt     time.Time
	MaxLagSeconds float64
	// Databases has every database, the most severe first. Shown is those with a section on the page.
	Databases, Shown []databaseView
	// IsDetailed adds a row for each target.
	IsDetailed bool
	// Severity is that of the first of Databases.
	Severity                                 severity
	FailingCount, WarningCount, PendingCount int
	PipelineCount                            int
	IsReady                                  bool
}

type databaseView struct {
	Name, Leader string
	Condition    condition
	Sources      []sourceView
	Pipelines    []pipelineView
}

type sourceView struct {
	Name                       string
	Condition                  condition
	RetainedBytes, UnreadBytes int64
	LagSeconds                 float64
}

// measurements are the columns that a pipeline and a target have in common.
type measurements struct {
	Condition                                   condition
	LagSeconds                                  float64
	Plot                                        lagPlot
	QueuedCount, RejectedCount, DifferenceCount int64
	// ProgressPercent is 100 once the backfill is complete.
	ProgressPercent int
}

type pipelineView struct {
	measurements
	Name, Phase, NextCommand string
	IsAbsent                 bool
	// Flow has the stages of the data flow. The nodes of each stage feed those of the next.
	Flow    [][]flowNode
	Targets []targetView
}

type targetView struct {
	measurements
	Name       string
	Kind       plan.Kind
	IsVerified bool
	// VerifiedSecondsAgo is valid if IsVerified is set.
	VerifiedSecondsAgo float64
}

type flowNode struct {
	Name, Kind string
	Severity   severity
}

// viewBuilder converts the status to views.
type viewBuilder struct {
	now     time.Time
	maxLag  time.Duration
	samples []lagSample
}

// buildPage shows only the database named selected, unless that is empty.
func (b viewBuilder) buildPage(databases []Database, selected string) pageView {
	page := pageView{CreatedAt: b.now, MaxLagSeconds: b.maxLag.Seconds(), IsReady: true}
	counts := map[severity]int{}
	for _, database := range databases {
		view := b.buildDatabase(database)
		page.Databases = append(page.Databases, view)
		page.PipelineCount += len(view.Pipelines)
		page.IsReady = page.IsReady && database.IsReady
		page.Severity = max(page.Severity, view.Condition.Severity)
		counts[view.Condition.Severity]++
	}
	page.FailingCount = counts[severityFailing]
	page.WarningCount = counts[severityWarning]
	page.PendingCount = counts[severityPending]
	slices.SortFunc(page.Databases, func(a, b databaseView) int {
		return cmp.Or(cmp.Compare(b.Condition.Severity, a.Condition.Severity), cmp.Compare(a.Name, b.Name))
	})
	page.Shown = slices.DeleteFunc(slices.Clone(page.Databases), func(view databaseView) bool {
		return selected != "" && view.Name != selected
	})
	page.IsDetailed = len(page.Shown) == 1
	return page
}

func (b viewBuilder) buildDatabase(database Database) databaseView {
	view := databaseView{Name: database.DB, Leader: database.Leader, Condition: classifyDatabase(database)}
	for _, source := range database.Sources {
		sourceCondition := b.classifySource(source)
		view.Condition = chooseWorst(view.Condition, sourceCondition)
		view.Sources = append(view.Sources, sourceView{
			Name:          source.DB,
			Condition:     sourceCondition,
			RetainedBytes: source.RetainedBytes,
			UnreadBytes:   source.UnreadBytes,
			LagSeconds:    source.LagSeconds,
		})
	}
	for _, pipeline := range database.Pipelines {
		built := b.buildPipeline(database.DB, pipeline)
		built.Flow = buildFlow(pipeline.Targets, built.Targets, view.Sources)
		view.Condition = chooseWorst(view.Condition, built.Condition)
		view.Pipelines = append(view.Pipelines, built)
	}
	slices.SortStableFunc(view.Pipelines, func(a, b pipelineView) int {
		return cmp.Compare(b.Condition.Severity, a.Condition.Severity)
	})
	return view
}

func (b viewBuilder) buildPipeline(db string, pipeline Pipeline) pipelineView {
	view := pipelineView{
		Name:        pipeline.Table,
		Phase:       strings.ReplaceAll(string(pipeline.Phase), "_", " "),
		NextCommand: pipeline.NextCommand,
		IsAbsent:    pipeline.IsAbsent,
	}
	view.Condition = classifyPipeline(pipeline)
	view.ProgressPercent = 100
	for _, t := range pipeline.Targets {
		target := b.buildTarget(seriesKey{db: db, pipeline: pipeline.Table, targetID: t.ID}, t)
		view.Targets = append(view.Targets, target)
		view.Condition = chooseWorst(view.Condition, target.Condition)
		view.LagSeconds = max(view.LagSeconds, target.LagSeconds)
		view.ProgressPercent = min(view.ProgressPercent, target.ProgressPercent)
		view.QueuedCount += target.QueuedCount
		view.RejectedCount += target.RejectedCount
		view.DifferenceCount += target.DifferenceCount
	}
	view.Plot = b.buildPlot(seriesKey{db: db, pipeline: pipeline.Table}, view.LagSeconds)
	return view
}

func (b viewBuilder) buildTarget(key seriesKey, t Target) targetView {
	return targetView{
		measurements: measurements{
			Condition:       b.classifyTarget(t),
			LagSeconds:      t.LagSeconds,
			Plot:            b.buildPlot(key, t.LagSeconds),
			QueuedCount:     t.QueuedCount,
			RejectedCount:   t.RejectedCount,
			DifferenceCount: t.DifferenceCount,
			ProgressPercent: int(100 * t.Progress),
		},
		Name:               t.Target,
		Kind:               t.Kind,
		IsVerified:         !t.VerifiedAt.IsZero(),
		VerifiedSecondsAgo: max(b.now.Sub(t.VerifiedAt).Seconds(), 0),
	}
}

// buildFlow puts each target one stage after its dependencies. views is parallel to targets. The first stage has the
// mirrors, whose names include their source, and the sources that feed another target directly.
func buildFlow(targets []Target, views []targetView, sources []sourceView) [][]flowNode {
	if len(targets) == 0 {
		return nil
	}
	stages := [][]flowNode{nil}
	for _, source := range sources {
		isDirect := slices.ContainsFunc(targets, func(t Target) bool {
			return t.Kind != plan.KindMirror && slices.Contains(t.Sources, source.Name)
		})
		if isDirect {
			node := flowNode{Name: source.Name, Kind: "source", Severity: source.Condition.Severity}
			stages[0] = append(stages[0], node)
		}
	}
	stageByID := map[string]int{}
	for i, t := range targets {
		stage := 1
		if t.Kind == plan.KindMirror {
			stage = 0
		}
		for _, id := range t.Dependencies {
			stage = max(stage, stageByID[id]+1)
		}
		stageByID[t.ID] = stage
		if stage == len(stages) {
			stages = append(stages, nil)
		}
		node := flowNode{Name: t.Target, Kind: string(t.Kind), Severity: views[i].Condition.Severity}
		stages[stage] = append(stages[stage], node)
	}
	return slices.DeleteFunc(stages, func(stage []flowNode) bool { return len(stage) == 0 })
}
