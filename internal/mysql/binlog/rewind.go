package binlog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// A server that is restored to an earlier state keeps its id, and assigns the lost file names, offsets and GTIDs again.
// As each start begins a new file, the saved position's file is then missing, too short, or newer than it was.

// listFileEnds returns the end of each binlog file, from the oldest.
func listFileEnds(ctx context.Context, db *mysql.DB) ([]position, error) {
	rows, err := db.Session().QueryStrings(ctx, "SHOW BINARY LOGS")
	return xslices.Map(rows, func(row []string) position { return parsePosition(row[0], row[1]) }), err
}

// checkSavedFile reports whether the file of saved exists. It returns ErrStreamGap if that ends before saved, or if
// nothing shows that the binlog still contains saved.
func checkSavedFile(saved, current position, fileEnds []position) (exists bool, err error) {
	index := slices.IndexFunc(fileEnds, func(end position) bool { return end.file == saved.file })
	switch {
	case index >= 0 && fileEnds[index].offset < saved.offset:
		return true, fmt.Errorf("%w: the server was restored to an earlier state: saved binlog position %s is after %s",
			errs.ErrStreamGap, saved, fileEnds[index])
	case index < 0 && (!saved.usesGTIDs || saved.hasRestartedBy(current)):
		return false, fmt.Errorf("%w: the file of saved binlog position %s no longer exists", errs.ErrStreamGap, saved)
	default:
		return index >= 0, nil
	}
}

// recordFileTime takes the timestamp of a file's first event, which the server also sends to a reader that starts later
// in the file. It returns ErrStreamGap if the position was read from an older file of that name.
func (d *decoder) recordFileTime(createdAt int64) error {
	if d.position.fileTime != 0 && createdAt > d.position.fileTime {
		return fmt.Errorf("%w: the server was restored or its binlog reset: %s is newer than the saved position in it",
			errs.ErrStreamGap, d.position.file)
	}
	d.position.fileTime = createdAt
	return nil
}

// InferIdentity returns the server on which saved was read.
func (s *Source) InferIdentity(_ context.Context, saved source.Position) connect.Identity {
	serverID, serverUUID, _ := strings.Cut(decodePosition(saved).server, " ")
	if serverUUID == "" {
		return connect.Identity{ServerID: serverID, ServerIDName: mysql.MariaDBServerIDName}
	}
	return connect.Identity{ServerID: serverUUID, ServerIDName: mysql.MySQLServerIDName}
}
