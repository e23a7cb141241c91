package pgrepl

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/source"
)

// positionToken is a decoded source.Position.Token: "SYSTEM_ID TIMELINE START_TIME COMMIT_LSN COMMIT_TIME".
// A token of state format 1 has only the first two fields.
type positionToken struct {
	timeline timeline
	// startTime is when the server that sent the position started, in Unix microseconds.
	startTime int64
	// lastCommit is the last transaction before the position that has a row message.
	lastCommit commitRecord
}

// commitRecord identifies a transaction in any history of the WAL. With a zero time, it stands for a position before
// which the stream has shown no transaction.
type commitRecord struct {
	endLSN uint64
	// time is in Unix microseconds.
	time int64
}

// encode runs for each transaction, so it avoids package fmt.
func (t positionToken) encode() string {
	const maxLength = 96
	text := append(make([]byte, 0, maxLength), t.timeline.systemID...)
	text = strconv.AppendInt(append(text, ' '), int64(t.timeline.id), 10)
	text = strconv.AppendInt(append(text, ' '), t.startTime, 10)
	text = strconv.AppendUint(append(text, ' '), t.lastCommit.endLSN, 10)
	text = strconv.AppendInt(append(text, ' '), t.lastCommit.time, 10)
	return string(text)
}

func decodeToken(position source.Position) positionToken {
	token := positionToken{lastCommit: commitRecord{endLSN: position.Offset}}
	// A field that the token lacks keeps its value.
	_, _ = fmt.Fscan(strings.NewReader(position.Token), &token.timeline.systemID, &token.timeline.id,
		&token.startTime, &token.lastCommit.endLSN, &token.lastCommit.time)
	return token
}

// checkNotRewound fails with ErrStreamGap if the server was restored to a state before saved, which keeps its slot and
// its timeline, and assigns the lost LSNs again.
//
// The slot's confirmed_flush_lsn is restored too, so both histories are equal up to there. It also goes back in an
// ordinary restart. So after one, the WAL from there to saved is decoded again, and must end in the same transaction.
func (r *slotReader) checkNotRewound(ctx context.Context, saved source.Position, startTime int64) error {
	slot, err := r.source.requireIntactSlot(ctx, saved.Offset)
	if err != nil {
		return err
	}
	if slot.ServerFlushLSN < saved.Offset {
		const format = "%w: the server was restored to an earlier state: its WAL ends at %s, before the saved LSN %s"
		return fmt.Errorf(format, errs.ErrStreamGap, formatLSN(slot.ServerFlushLSN), formatLSN(saved.Offset))
	}
	token := decodeToken(saved)
	hasRestarted := token.startTime != 0 && token.startTime != startTime
	if !hasRestarted || slot.ConfirmedFlushLSN == saved.Offset {
		return nil
	}

	var expected commitRecord
	if token.lastCommit.endLSN > slot.ConfirmedFlushLSN {
		expected = token.lastCommit
	}
	actual, err := r.findLastCommit(ctx, saved.Offset)
	if err != nil {
		return err
	}
	if actual != expected {
		const format = "%w: the server was restored to an earlier state: its WAL from %s to the saved LSN %s " +
			"differs from what was read"
		return fmt.Errorf(format, errs.ErrStreamGap, formatLSN(slot.ConfirmedFlushLSN), formatLSN(saved.Offset))
	}
	return nil
}

// findLastCommit decodes the slot up to endLSN without moving it. The result is zero if no row has changed.
func (r *slotReader) findLastCommit(ctx context.Context, endLSN uint64) (commitRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, rangeTimeout)
	defer cancel()
	db := r.source.db
	conn, err := db.Dial(ctx, db.Config.ParsedReplicationURL, nil)
	if err != nil {
		return commitRecord{}, err
	}
	if err := db.EnforceReserve(ctx, conn); err != nil {
		return commitRecord{}, err
	}
	defer conn.Close()

	unwatched := newDecoder(nil, nil, source.NewBuffer(0, source.Position{}))
	scanner := slotReader{source: r.source, version: r.version, decoder: unwatched}
	_, err = scanner.peekChanges(ctx, conn, endLSN, math.MaxInt32)
	// An error such as an exceeded temp_file_limit would recur, whereas a resync needs no proof.
	if err != nil && ctx.Err() == nil && !conn.PgConn().IsClosed() {
		const format = "%w: cannot check the WAL after a restart: %s"
		return commitRecord{}, fmt.Errorf(format, errs.ErrStreamGap, err.Error())
	}
	return unwatched.token.lastCommit, err
}
