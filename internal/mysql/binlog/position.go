package binlog

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"onesource/internal/mysql"
	"onesource/internal/source"
	"onesource/internal/state"
)

// position is a decoded source.Position.
//
// The stored Offset has the file's sequence number in its high 32 bits, and the byte offset in the others. The stored
// Token is "SERVER\tSTART_TIME\tFILE_TIME\nFILE", followed by "\nGTID_SET" if the server uses GTIDs.
type position struct {
	// server is server_id and server_uuid, separated by a space.
	server string
	// serverStartTime is in Unix seconds. It is zero in a token of state format 1.
	serverStartTime int64
	// fileTime is a time by which file had been created, in Unix seconds. It is zero if it is not known.
	fileTime  int64
	file      string
	offset    uint32
	usesGTIDs bool
	// gtidSet may be empty even if usesGTIDs is set.
	gtidSet string
}

// parsePosition takes a file name and a byte offset as the server prints them.
func parsePosition(file, offsetText string) position {
	offset, _ := strconv.ParseUint(offsetText, 10, 64)
	return position{file: file, offset: uint32(offset)}
}

func (p position) String() string {
	return fmt.Sprintf("%s:%d", p.file, p.offset)
}

// hasRestartedBy reports whether the server started again between p and current.
func (p position) hasRestartedBy(current position) bool {
	return p.serverStartTime != 0 && p.serverStartTime != current.serverStartTime
}

func (p position) encodeOffset() uint64 {
	const offsetBits = 32
	extension := p.file[strings.LastIndexByte(p.file, '.')+1:]
	sequenceNumber, _ := strconv.ParseUint(extension, 10, 64) // a binlog file's extension is its sequence number
	return sequenceNumber<<offsetBits | uint64(p.offset)
}

func (p position) encode() source.Position {
	token := p.server + "\t" + strconv.FormatInt(p.serverStartTime, 10) +
		"\t" + strconv.FormatInt(p.fileTime, 10) + "\n" + p.file
	if p.usesGTIDs {
		token += "\n" + p.gtidSet
	}
	return source.Position{Offset: p.encodeOffset(), Token: token}
}

func decodePosition(encoded source.Position) position {
	header, coordinates, _ := strings.Cut(encoded.Token, "\n")
	server, times, _ := strings.Cut(header, "\t")
	startTimeText, fileTimeText, _ := strings.Cut(times, "\t")
	serverStartTime, _ := strconv.ParseInt(startTimeText, 10, 64) // state format 1 has neither
	fileTime, _ := strconv.ParseInt(fileTimeText, 10, 64)
	file, gtidSet, usesGTIDs := strings.Cut(coordinates, "\n")
	return position{
		server:          server,
		serverStartTime: serverStartTime,
		fileTime:        fileTime,
		file:            file,
		offset:          uint32(encoded.Offset),
		usesGTIDs:       usesGTIDs,
		gtidSet:         strings.TrimSpace(gtidSet),
	}
}

// readCurrentPosition returns the end of the binlog.
func readCurrentPosition(ctx context.Context, db *mysql.DB) (position, error) {
	status, err := readStatus(ctx, db)
	if err != nil {
		return position{}, err
	}
	variables, err := readVariables(ctx, db)
	if err != nil {
		return position{}, err
	}
	current := status.end
	current.server = variables["server_id"] + " " + variables["server_uuid"]
	identity, err := db.Identify(ctx)
	if err != nil {
		return position{}, err
	}
	current.serverStartTime = time.UnixMicro(identity.StartTime).Unix()
	scanTime := func(scan state.ScanFunc) error { return scan(&current.fileTime) }
	if err := db.Session().Query(ctx, scanTime, "SELECT unix_timestamp()"); err != nil {
		return position{}, err
	}
	switch variables["gtid_mode"] {
	case "ON":
		current.usesGTIDs = true
		current.gtidSet = status.executedGTIDs
	case "":
		// MariaDB has no gtid_mode, and always logs GTIDs.
		current.usesGTIDs = true
		const query = "SELECT binlog_gtid_pos(?, ?)"
		current.gtidSet, err = db.Session().QueryString(ctx, query, current.file, current.offset)
	}
	return current, err
}
