package relay

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/target"
)

type progressLog struct{ calls *[]string }

func (p progressLog) Start(totalRows, completedRows int64) {
	*p.calls = append(*p.calls, fmt.Sprint("start ", completedRows, "/", totalRows))
}

func (p progressLog) Add(rowCount int64) { *p.calls = append(*p.calls, fmt.Sprint("add ", rowCount)) }

func TestPlayer_ShowsEachUpdateOnce(t *testing.T) {
	var calls []string
	player := Player{NewProgress: func(string) target.Progress { return progressLog{calls: &calls} }}
	var recorder Recorder
	orders := recorder.NewProgress("orders")
	orders.Start(10, 2)
	orders.Add(1)
	orders.Add(2)
	player.Show(t.Context(), recorder.CopyReport())
	player.Show(t.Context(), recorder.CopyReport())
	orders.Add(5)
	empty := recorder.NewProgress("empty")
	empty.Start(0, 0)
	empty.Add(0)
	player.Show(t.Context(), recorder.CopyReport())
	assert.Equal(t, []string{"start 2/10", "add 3", "add 5", "start 0/0", "add 0"}, calls)
}

func TestTap_RelaysOnlyItsContextAndKeepsTheLatestRecords(t *testing.T) {
	service := slog.New(NewLogHandler(slog.NewTextHandler(&strings.Builder{}, nil)))
	ctx, tap := WithTap(t.Context())
	service.InfoContext(ctx, "before the command")
	var recorder Recorder
	tap.SetRecorder(&recorder)
	service.InfoContext(t.Context(), "of another database")
	service.WarnContext(ctx, "waiting", "pid", 7)

	var terminal strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&terminal, nil)))
	var player Player
	player.Show(t.Context(), recorder.CopyReport())
	assert.Regexp(t, `^time=\S+ level=WARN msg=waiting pid=7\n$`, terminal.String())

	terminal.Reset()
	for i := range maxLogRecords + 5 {
		service.InfoContext(ctx, "step", "number", i)
	}
	player.Show(t.Context(), recorder.CopyReport())
	assert.Equal(t, maxLogRecords, strings.Count(terminal.String(), "\n"))
	assert.Regexp(t, `^time=\S+ level=INFO msg=step number=5\n`, terminal.String())
}
