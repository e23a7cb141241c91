package display

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	progressLogInterval = 5 * time.Second
	// A failed task never reports completion, so it loses the terminal after staleBarTimeout without an update.
	staleBarTimeout = time.Minute
	clearLine       = "\r\x1b[K"
)

// Progress reports one task on standard error: as a progress bar if ShowBar is set, else as periodic log lines.
// It is safe for concurrent use.
type Progress struct {
	Task    string
	ShowBar bool

	totalRows   int64
	doneRows    int64
	initialRows int64
	startedAt   time.Time
	reportedAt  time.Time
	bar         *progressbar.ProgressBar
}

// terminal lets one task at a time draw its bar. Concurrent tasks only log their completion.
// Its mutex also guards the fields of every Progress.
var terminal struct {
	mutex sync.Mutex
	owner *Progress
}

// Start resets the task. The doneRows of an earlier run do not count towards the rate.
func (p *Progress) Start(totalRows, doneRows int64) {
	terminal.mutex.Lock()
	defer terminal.mutex.Unlock()
	p.totalRows = totalRows
	p.doneRows = doneRows
	p.initialRows = doneRows
	p.startedAt = time.Now()
	p.reportedAt = p.startedAt
	p.bar = nil
	p.drawBar()
}

// Add counts rowCount more rows as done, and logs the task's completion when the total is reached.
func (p *Progress) Add(rowCount int64) {
	terminal.mutex.Lock()
	defer terminal.mutex.Unlock()
	p.doneRows += rowCount
	p.drawBar()
	elapsed := time.Since(p.startedAt)
	rate := max(int64(float64(p.doneRows-p.initialRows)/elapsed.Seconds()), 1)
	switch {
	case p.doneRows >= p.totalRows && elapsed < time.Millisecond:
		// The service completed the task between two reports, so its duration is unknown here.
		p.releaseTerminal()
		slog.Info("task completed", "task", p.Task, "rows", p.totalRows)
	case p.doneRows >= p.totalRows:
		p.releaseTerminal()
		slog.Info("task completed", "task", p.Task, "rows", p.totalRows,
			"elapsed", elapsed.Round(time.Millisecond), "rows_per_second", rate)
	case !p.ShowBar && time.Since(p.reportedAt) > progressLogInterval:
		p.reportedAt = time.Now()
		remaining := time.Duration((p.totalRows-p.doneRows)/rate) * time.Second
		slog.Info("task in progress", "task", p.Task, "rows", p.doneRows, "total_rows", p.totalRows,
			"rows_per_second", rate, "remaining", remaining)
	}
}

func (p *Progress) drawBar() {
	owner := terminal.owner
	isAvailable := owner == nil || owner == p || time.Since(owner.reportedAt) > staleBarTimeout
	if !p.ShowBar || !isAvailable || p.totalRows == 0 {
		return
	}
	terminal.owner = p
	p.reportedAt = time.Now()
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(p.totalRows,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(EscapeLine(p.Task)),
			progressbar.OptionShowIts(),
			progressbar.OptionSetItsString("rows"),
			progressbar.OptionSetWidth(20),
			progressbar.OptionClearOnFinish(),
		)
	}
	_ = p.bar.Set64(p.doneRows) // a rendering error must not stop the task
}

// releaseTerminal gives up the terminal, or erases another task's bar so that a log line can follow.
func (p *Progress) releaseTerminal() {
	if terminal.owner == p {
		terminal.owner = nil
	} else if terminal.owner != nil {
		fmt.Fprint(os.Stderr, clearLine)
	}
}
