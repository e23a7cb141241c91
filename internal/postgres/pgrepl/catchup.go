package pgrepl

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
)

const (
	// minCatchUpBytes is the least WAL to decode for which catching up by SQL is faster than streaming.
	minCatchUpBytes = 32 << 20
	// maxRangeBytes and maxRangeMessages bound the temporary file in which the server stores one range's result.
	maxRangeBytes    = 2 << 30
	maxRangeMessages = 2_000_000
	// firstRangeMessages keeps the first range short, so that targets have work while the second is decoded.
	firstRangeMessages = 400_000
	// rangeTimeout replaces receiveTimeout, as the server sends nothing while it decodes a range.
	rangeTimeout = 10 * time.Minute
	// advanceGracePeriod is how long the first pg_replication_slot_advance may continue after a cancellation.
	advanceGracePeriod = 10 * time.Second
)

var (
	peekChangesSQL      = renderFixed("peek_changes")
	readDecodableLSNSQL = renderFixed("read_decodable_lsn")
)

// firstSafeMinorVersions holds the May 2025 release of each major version.
var firstSafeMinorVersions = map[int]int{13: 21, 14: 18, 15: 13, 16: 9, 17: 5}

// canAdvanceSlotSafely is false for a release before May 2025. After pg_replication_slot_advance, such a server may
// let VACUUM remove catalog rows that the slot still needs.
func canAdvanceSlotSafely(version int) bool {
	major := version / 10000
	minor := version % 10000
	if firstSafeMinor, ok := firstSafeMinorVersions[major]; ok {
		return minor >= firstSafeMinor
	}
	return major >= 18
}

// catchUp reads a large backlog through the SQL interface, and returns the LSN from which the stream must start.
// It fails with ErrStreamGap unless the slot can start there.
//
// A WAL sender makes a system call for each WAL record and each message, which is two thirds of its work.
// So catchUp peeks at a range of WAL, waits until its keys are durably queued, and only then advances the slot.
// If that fails, the stream reads the range instead.
func (r *slotReader) catchUp(ctx context.Context) (uint64, error) {
	isEnabled := canAdvanceSlotSafely(r.version)
	previousFlushLSN := uint64(math.MaxUint64)
	messageLimit := firstRangeMessages
	for {
		startLSN := r.decoder.buffer.Acknowledged.Load()
		slot, err := r.source.requireIntactSlot(ctx, startLSN)
		if err != nil {
			return 0, err
		}
		if !isEnabled || !shouldCatchUp(slot, startLSN, previousFlushLSN) {
			return startLSN, nil
		}
		err = r.readRange(ctx, startLSN+maxRangeBytes, messageLimit)
		if errs.IsFatal(err) || errs.Is[*errs.AuthError](err) || ctx.Err() != nil {
			return 0, cmp.Or(err, context.Cause(ctx))
		}
		if err != nil {
			slog.Debug("catch-up by SQL failed; streaming the backlog", "db", r.source.db.Name, "error", err)
			isEnabled = false
			r.decoder.isInTransaction = false
		}
		previousFlushLSN = slot.ServerFlushLSN
		messageLimit = maxRangeMessages
	}
}

// shouldCatchUp reports whether one more range from startLSN is worth reading by SQL.
// previousFlushLSN is where the WAL ended before the previous range, or MaxUint64 if there was none.
func shouldCatchUp(slot *slotStatus, startLSN, previousFlushLSN uint64) bool {
	unreadBytes := max(slot.ServerFlushLSN, startLSN) - startLSN
	// Each range is decoded from the slot's restart_lsn, which an open transaction holds back.
	rereadBytes := startLSN - slot.RestartLSN
	if rereadBytes > maxRangeBytes {
		return false
	}
	if startLSN >= previousFlushLSN && rereadBytes > unreadBytes {
		return false
	}
	return unreadBytes+rereadBytes >= minCatchUpBytes
}

// readRange queues the changes up to limitLSN, or up to the commit that reaches messageLimit, and advances the slot.
func (r *slotReader) readRange(ctx context.Context, limitLSN uint64, messageLimit int) error {
	ctx, cancel := context.WithTimeout(ctx, rangeTimeout)
	defer cancel()
	db := r.source.db
	conn, err := db.Dial(ctx, db.Config.ParsedReplicationURL, nil)
	if err != nil {
		return err
	}
	if err := db.EnforceReserve(ctx, conn); err != nil {
		return err
	}
	defer conn.Close()
	endLSN, err := findRangeEnd(ctx, conn, limitLSN)
	if err != nil {
		return err
	}
	messageCount, err := r.peekChanges(ctx, conn, endLSN, messageLimit)
	if err != nil {
		return err
	}
	if messageCount < messageLimit {
		// The server decoded the whole range, including any WAL after the last published commit.
		r.decoder.advancePosition(endLSN)
	}
	acknowledgedLSN, err := r.decoder.buffer.Flush(ctx)
	if err != nil {
		return err
	}
	return r.source.advanceSlot(ctx, conn, acknowledgedLSN)
}

// findRangeEnd returns the lesser of limitLSN and the end of the WAL. In the latter case it first tries to log a
// restart point, so that the stream need not decode the range again. The server logs one only every 15 seconds, or
// when a slot is created, which is the only way open to a role with just the REPLICATION attribute.
func findRangeEnd(ctx context.Context, conn postgres.Conn, limitLSN uint64) (uint64, error) {
	script := templates.Render("log_restart_point", struct{ LimitLSN uint64 }{LimitLSN: limitLSN})
	_, err := conn.ExecScript(ctx, script)
	if err != nil && !postgres.IsBlocked(err) {
		return 0, err
	}
	flushLSN, err := postgres.QueryUint(ctx, conn, readDecodableLSNSQL)
	if err != nil {
		return 0, err
	}
	return min(flushLSN, limitLSN), nil
}

// peekChanges decodes messages without moving the slot, and returns their number.
func (r *slotReader) peekChanges(
	ctx context.Context, conn postgres.Conn, endLSN uint64, messageLimit int,
) (int, error) {
	var options []string
	for _, option := range r.listPluginOptions() {
		options = append(options, option.Name, option.Value)
	}
	optionArray := postgres.FormatTextArray(options)
	args := postgres.Args{r.source.slot, formatLSN(endLSN), strconv.Itoa(messageLimit), optionArray}
	query := postgres.Statement{SQL: peekChangesSQL, Args: args}
	messageCount := 0
	err := conn.QueryRowsInFormats(ctx, query, []int16{pgtype.BinaryFormatCode}, func(row schema.Row) error {
		messageCount++
		return r.decoder.decodeMessage(ctx, row[0])
	})
	return messageCount, err
}

// advanceSlot calls pg_replication_slot_advance twice. The first call confirms lsn, so it may outlive ctx by
// advanceGracePeriod. It moves restart_lsn by only one restart point, and the second call moves it to the last.
func (s *Source) advanceSlot(ctx context.Context, conn postgres.Conn, lsn uint64) error {
	const query = "SELECT pg_replication_slot_advance($1, $2)"
	args := postgres.Args{s.slot, formatLSN(lsn)}
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(advanceGracePeriod, cancel) })
	defer stop()
	if err := conn.QueryRows(graceCtx, query, args, nil); err != nil {
		return err
	}
	return conn.QueryRows(ctx, query, args, nil)
}
