package poll

import (
	"strconv"
	"strings"

	"onesource/internal/source"
)

const (
	tokenPrefix = "poll "
	// stepBits is the width of the low part of an offset.
	stepBits = 20
)

// position is a decoded source.Position.
type position struct {
	// pollNumber is that of the first poll that is not complete. It is also the id of that poll's transaction, which
	// thus continues after a crash.
	pollNumber uint64
	// stepCount counts the parts of that poll that have been queued.
	stepCount uint64
	// comparedAt is when the last full comparison began, in Unix microseconds by the state database's clock.
	comparedAt int64
}

// IsPosition tells the position of a polled database from that of a WAL or binlog.
func IsPosition(saved source.Position) bool { return strings.HasPrefix(saved.Token, tokenPrefix) }

// computeOffset returns the offset that follows every poll before pollNumber.
func computeOffset(pollNumber uint64) uint64 { return pollNumber << stepBits }

func (p position) encode() source.Position {
	return source.Position{
		Offset: computeOffset(p.pollNumber) + p.stepCount,
		Token:  tokenPrefix + strconv.FormatInt(p.comparedAt, 10),
	}
}

// decodePosition returns the zero position for that of another kind of source.
func decodePosition(saved source.Position) position {
	if !IsPosition(saved) {
		return position{}
	}
	comparedAt, _ := strconv.ParseInt(strings.TrimPrefix(saved.Token, tokenPrefix), 10, 64) // encode wrote it
	return position{
		pollNumber: saved.Offset >> stepBits,
		stepCount:  saved.Offset % (1 << stepBits),
		comparedAt: comparedAt,
	}
}
