package display_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/display"
)

func TestProgress_LogsRateOfResumedTask(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	synctest.Test(t, func(*testing.T) {
		progress := &display.Progress{Task: "copy"}
		progress.Start(2000, 1000)
		for range 5 {
			time.Sleep(2 * time.Second)
			progress.Add(200)
		}
	})
	var messages []string
	for line := range strings.Lines(log.String()) {
		_, message, _ := strings.Cut(strings.TrimSpace(line), "msg=")
		messages = append(messages, message)
	}
	assert.Equal(t, []string{
		`"task in progress" task=copy rows=1600 total_rows=2000 rows_per_second=100 remaining=4s`,
		`"task completed" task=copy rows=2000 elapsed=10s rows_per_second=100`,
	}, messages)
}
