// Package relay carries the progress and the log of a command from the service that runs it to the process that
// requested it.
package relay

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"onesource/internal/target"
)

// maxLogRecords bounds a Report. A receiver that falls further behind misses the oldest records.
const maxLogRecords = 200

// Report is all that a command has reported so far. A later one supersedes it.
type Report struct {
	Tasks []Task `json:"tasks"`
	// Records holds the latest of the RecordCount log records.
	Records     []Record `json:"records"`
	RecordCount int      `json:"record_count"`
}

// Task is the progress of one long task.
type Task struct {
	Name        string `json:"name"`
	TotalRows   int64  `json:"total_rows"`
	InitialRows int64  `json:"initial_rows"`
	AddedRows   int64  `json:"added_rows"`
	UpdateCount int    `json:"update_count"`
}

// Record is one log line.
type Record struct {
	Level      slog.Level  `json:"level"`
	Message    string      `json:"message"`
	Attributes []Attribute `json:"attributes"`
}

// Attribute is a log attribute, as text.
type Attribute struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Recorder collects a Report. It is safe for concurrent use.
type Recorder struct {
	mutex  sync.Mutex
	report Report
}

// CopyReport returns what has been recorded.
func (r *Recorder) CopyReport() Report {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	report := r.report
	report.Tasks = slices.Clone(report.Tasks)
	report.Records = slices.Clone(report.Records)
	return report
}

func (r *Recorder) addRecord(record Record) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.report.RecordCount++
	if len(r.report.Records) == maxLogRecords {
		r.report.Records = r.report.Records[1:]
	}
	r.report.Records = append(r.report.Records, record)
}

// NewProgress returns the progress of a task, which is recorded.
func (r *Recorder) NewProgress(task string) target.Progress {
	return &recordedProgress{recorder: r, name: task}
}

type recordedProgress struct {
	recorder *Recorder
	name     string
	// index is that of the Task which the latest Start added.
	index int
}

func (p *recordedProgress) Start(totalRows, completedRows int64) {
	p.recorder.mutex.Lock()
	defer p.recorder.mutex.Unlock()
	report := &p.recorder.report
	p.index = len(report.Tasks)
	report.Tasks = append(report.Tasks, Task{Name: p.name, TotalRows: totalRows, InitialRows: completedRows})
}

func (p *recordedProgress) Add(rowCount int64) {
	p.recorder.mutex.Lock()
	defer p.recorder.mutex.Unlock()
	task := &p.recorder.report.Tasks[p.index]
	task.AddedRows += rowCount
	task.UpdateCount++
}

// Player shows the successive reports of one Recorder, each record once.
type Player struct {
	// NewProgress may be nil.
	NewProgress func(task string) target.Progress

	shown    Report
	displays []target.Progress
}

// Show logs and displays what report adds to the previous one.
func (p *Player) Show(ctx context.Context, report Report) {
	newCount := min(report.RecordCount-p.shown.RecordCount, len(report.Records))
	for _, record := range report.Records[len(report.Records)-newCount:] {
		var attributes []slog.Attr
		for _, attribute := range record.Attributes {
			attributes = append(attributes, slog.String(attribute.Key, attribute.Value))
		}
		slog.LogAttrs(ctx, record.Level, record.Message, attributes...)
	}
	if p.NewProgress != nil {
		p.showTasks(report.Tasks)
	}
	p.shown = report
}

func (p *Player) showTasks(tasks []Task) {
	for i, task := range tasks {
		var shown Task
		if i < len(p.shown.Tasks) {
			shown = p.shown.Tasks[i]
		} else {
			display := p.NewProgress(task.Name)
			display.Start(task.TotalRows, task.InitialRows)
			p.displays = append(p.displays, display)
		}
		if task.UpdateCount > shown.UpdateCount {
			p.displays[i].Add(task.AddedRows - shown.AddedRows)
		}
	}
}
