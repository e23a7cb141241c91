package pgrepl

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"onesource/internal/postgres"
	"onesource/internal/retry"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

const (
	// receiveTimeout is how long the server may send nothing, although each status update requests a reply.
	receiveTimeout       = time.Minute
	statusUpdateInterval = 250 * time.Millisecond
	// finalStatusTimeout bounds the write of the last status update, once the stream is canceled.
	finalStatusTimeout   = 100 * time.Millisecond
	standbyCheckInterval = time.Second
)

// ReadChanges adds the changes after position to buffer, until it fails or ctx ends. It confirms to the server only
// what buffer has acknowledged. It fails with ErrStreamGap if the slot cannot continue from position.
func (s *Source) ReadChanges(
	ctx context.Context, position source.Position, watches []source.Watch, buffer *source.Buffer,
) error {
	if err := s.checkSynchronousStandbys(ctx); err != nil {
		return err
	}
	version, err := s.db.ReadVersion(ctx)
	if err != nil {
		return err
	}
	partitionRoots, err := s.readPartitionRoots(ctx, watches)
	if err != nil {
		return err
	}
	conn, err := s.connectWALSender(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	reader := &slotReader{source: s, version: version, decoder: newDecoder(watches, partitionRoots, buffer)}
	if err := reader.startReplication(ctx, conn, position); err != nil {
		return err
	}
	return reader.stream(ctx, conn)
}

// slotReader is the state of one call of ReadChanges.
type slotReader struct {
	source  *Source
	version int
	decoder *decoder
}

// startReplication catches up by SQL if the slot is far behind, and then sends START_REPLICATION.
func (r *slotReader) startReplication(ctx context.Context, conn postgres.Conn, saved source.Position) error {
	decoder := r.decoder
	current, err := identifyTimeline(ctx, conn)
	if err != nil {
		return err
	}
	identity, err := r.source.db.IdentifyConn(ctx, conn)
	if err != nil {
		return err
	}
	savedToken := decodeToken(saved)
	decoder.setToken(positionToken{timeline: current, startTime: identity.StartTime, lastCommit: savedToken.lastCommit})
	if current == savedToken.timeline {
		err = r.checkNotRewound(ctx, saved, identity.StartTime)
	} else {
		err = checkTimelineHistory(ctx, conn, saved, current)
	}
	if err != nil {
		return err
	}
	// Targets may hold rows from transactions that a failover lost. A replica that restarts answers queries before it
	// has replayed the WAL that it had, so they may also hold rows that are older than the saved position.
	hasReplicaRestarted := identity.IsReplica && savedToken.startTime != identity.StartTime
	if current != savedToken.timeline || hasReplicaRestarted {
		for watchIndex := range decoder.watches {
			decoder.buffer.AddResync(source.Transaction{CommitTime: time.Now()}, watchIndex)
		}
	}
	startLSN, err := r.catchUp(ctx)
	if err != nil {
		return err
	}
	decoder.transcoder, err = r.source.disableConversion(ctx, conn, decoder.watches)
	if err != nil {
		return err
	}
	pluginArgs := xslices.Map(r.listPluginOptions(), func(option postgres.Setting) string {
		// The replication grammar has no E'' strings.
		return option.Name + " '" + strings.ReplaceAll(decoder.transcoder.encodeName(option.Value), "'", "''") + "'"
	})
	options := pglogrepl.StartReplicationOptions{PluginArgs: pluginArgs}
	err = pglogrepl.StartReplication(ctx, conn.PgConn(), r.source.slot, pglogrepl.LSN(startLSN), options)
	return classifySlotError(conn.ClassifyError(err))
}

func (r *slotReader) listPluginOptions() []postgres.Setting {
	options := []postgres.Setting{
		{Name: "proto_version", Value: "1"},
		{Name: "publication_names", Value: postgres.QuoteIdentifier(r.source.getPublication())},
	}
	hasOriginMarker := func(watch source.Watch) bool { return watch.OriginMarker != "" }
	if r.version >= logicalMessagesVersion && slices.ContainsFunc(r.decoder.watches, hasOriginMarker) {
		options = append(options, postgres.Setting{Name: "messages", Value: "true"})
	}
	return options
}

// stream reads in one goroutine and writes in another, so status updates continue while a full buffer blocks the
// reader. Both use the driver's Frontend directly, as the methods of PgConn do not allow concurrent calls.
func (r *slotReader) stream(ctx context.Context, conn postgres.Conn) error {
	conn.EnableStreamReads(receiveTimeout)
	socket := conn.Socket()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		// Closing the socket ends receiveMessages.
		defer socket.Close()
		stop := context.AfterFunc(ctx, func() {
			_ = socket.SetWriteDeadline(time.Now().Add(finalStatusTimeout)) // it fails only on a closed socket
		})
		defer stop()
		return sendStatusUpdates(ctx, conn, r.decoder.buffer)
	})
	group.Go(func() error {
		// This query also fails when the server shuts down, which would otherwise wait for the stream to end.
		return retry.Poll(ctx, standbyCheckInterval, func() (bool, error) {
			return false, r.source.checkSynchronousStandbys(ctx)
		})
	})
	group.Go(func() error { return classifySlotError(receiveMessages(ctx, conn, r.decoder)) })
	return group.Wait()
}

func receiveMessages(ctx context.Context, conn postgres.Conn, decoder *decoder) error {
	frontend := conn.PgConn().Frontend()
	for {
		message, err := frontend.Receive()
		if err != nil {
			return conn.ClassifyError(err)
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			if err := decoder.decodeCopyData(ctx, message.Data); err != nil {
				return err
			}
		case *pgproto3.ErrorResponse:
			return conn.ClassifyError(pgconn.ErrorResponseToPgError(message))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return conn.ClassifyError(errors.New("the server ended the replication stream"))
		}
	}
}

// sendStatusUpdates confirms the acknowledged LSN periodically, and once more when ctx ends.
func sendStatusUpdates(ctx context.Context, conn postgres.Conn, buffer *source.Buffer) error {
	for {
		if err := sendStatusUpdate(ctx, conn, buffer); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, statusUpdateInterval); err != nil {
			break
		}
	}
	if err := sendStatusUpdate(context.WithoutCancel(ctx), conn, buffer); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func sendStatusUpdate(ctx context.Context, conn postgres.Conn, buffer *source.Buffer) error {
	lsn := pglogrepl.LSN(buffer.Acknowledged.Load())
	update := pglogrepl.StandbyStatusUpdate{
		WALWritePosition: lsn,
		WALFlushPosition: lsn,
		WALApplyPosition: lsn,
		ReplyRequested:   true,
	}
	return conn.ClassifyError(pglogrepl.SendStandbyStatusUpdate(ctx, conn.PgConn(), update))
}
