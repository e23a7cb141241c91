package engine

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"onesource/internal/health"
)

// maxLoggedTargets is how many targets one log line names.
const maxLoggedTargets = 5

// stallLog logs when a stall begins, changes its cause and ends. Targets with the same stall share a line.
type stallLog struct {
	db        string
	startTime time.Time
	// loggedCodes is indexed by target id.
	loggedCodes map[string]health.Code
}

func (l *stallLog) logChanges(ctx context.Context, report health.Report, now time.Time) {
	// A new leader inherits lag, and needs some time for its first proofs.
	if time.Since(l.startTime) < health.StallThreshold {
		return
	}
	var changes []health.Stall
	targetNames := map[health.Stall][]string{}
	lags := map[health.Stall]time.Duration{}
	codes := map[string]health.Code{}
	for _, t := range report.Layout.ListTargets() {
		proof := report.Targets[t.ID]
		stall := proof.Stall
		codes[t.ID] = stall.Code
		if stall.Code == l.loggedCodes[t.ID] {
			continue
		}
		if targetNames[stall] == nil {
			changes = append(changes, stall)
		}
		targetNames[stall] = append(targetNames[stall], t.Kind+" "+t.Name)
		lags[stall] = max(lags[stall], now.Sub(proof.CurrentAt))
	}
	l.loggedCodes = codes
	for _, stall := range changes {
		l.logChange(ctx, stall, formatTargetNames(targetNames[stall]), lags[stall])
	}
}

func (l *stallLog) logChange(ctx context.Context, stall health.Stall, targets string, lag time.Duration) {
	if stall.IsZero() {
		slog.InfoContext(ctx, "targets are current again", "db", l.db, "targets", targets)
		return
	}
	level := slog.LevelWarn
	switch stall.Code {
	case health.Paused, health.BackfillIncomplete, health.ResyncRunning, health.QueueBacklog, health.HeldByCommand:
		level = slog.LevelInfo
	default:
	}
	slog.Log(ctx, level, "targets are not current", "db", l.db, "targets", targets,
		"lag", lag.Round(time.Second), "cause", string(stall.Code), "detail", stall.Detail)
}

func formatTargetNames(names []string) string {
	if len(names) <= maxLoggedTargets {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxLoggedTargets], ", "), len(names)-maxLoggedTargets)
}
