package pgrepl

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/source"
)

// timeline identifies the WAL history within which an LSN has a meaning.
type timeline struct {
	systemID string
	id       int32
}

func identifyTimeline(ctx context.Context, conn postgres.Conn) (timeline, error) {
	system, err := pglogrepl.IdentifySystem(ctx, conn.PgConn())
	if err != nil {
		return timeline{}, conn.ClassifyError(err)
	}
	return timeline{systemID: system.SystemID, id: system.Timeline}, nil
}

// checkTimelineHistory is for a position that was saved on another timeline than current. It fails with ErrStreamGap
// unless the server is a promoted replica that had replayed the WAL up to that position.
func checkTimelineHistory(ctx context.Context, conn postgres.Conn, saved source.Position, current timeline) error {
	savedTimeline := decodeToken(saved).timeline
	savedTimelineID := strconv.Itoa(int(savedTimeline.id))
	if savedTimeline.systemID != current.systemID {
		return fmt.Errorf("%w: cannot resume replication: the system identifier changed from %s to %s",
			errs.ErrStreamGap, savedTimeline.systemID, current.systemID)
	}
	// The first timeline has no history file.
	if current.id != 1 {
		history, err := pglogrepl.TimelineHistory(ctx, conn.PgConn(), current.id)
		if err != nil {
			return conn.ClassifyError(err)
		}
		if isInHistory(string(history.Content), savedTimelineID, saved.Offset) {
			return nil
		}
	}
	const format = "%w: cannot resume replication: saved LSN %s on timeline %s is not in the history of timeline %d"
	return fmt.Errorf(format, errs.ErrStreamGap, formatLSN(saved.Offset), savedTimelineID, current.id)
}

// isInHistory reports whether a timeline history file forks from timelineID at or after lsn.
// Each line of the file has an ancestor timeline, the LSN of the fork, and a reason.
func isInHistory(history, timelineID string, lsn uint64) bool {
	for line := range strings.Lines(history) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] != timelineID {
			continue
		}
		forkLSN, err := pglogrepl.ParseLSN(fields[1])
		if err != nil {
			continue
		}
		if uint64(forkLSN) >= lsn {
			return true
		}
	}
	return false
}
