package binlog

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	mysqldriver "github.com/go-sql-driver/mysql"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/source"
)

// ReadChanges connects as a replica, and fills buffer until it fails or ctx ends. It returns ErrStreamGap if the binlog
// may lack a change after saved.
func (s *Source) ReadChanges(
	ctx context.Context, saved source.Position, watches []source.Watch, buffer *source.Buffer,
) error {
	start, err := s.validateResumePosition(ctx, decodePosition(saved))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	decoder, err := s.newDecoder(ctx, start.position, watches, buffer)
	if err != nil {
		return err
	}
	syncerConfig, err := s.buildSyncerConfig(ctx, decoder.flavor)
	if err != nil {
		return err
	}
	if err := s.db.CheckBinlogConnection(ctx); err != nil {
		return err
	}
	if err := s.db.CheckReplicationServer(ctx); err != nil {
		return err
	}
	syncerConfig.SynchronousEventHandler = eventHandlerFunc(func(event *replication.BinlogEvent) error {
		return decoder.decodeEvent(ctx, event)
	})
	syncer := replication.NewBinlogSyncer(syncerConfig)
	defer func() {
		// Close waits for the handler, which may be blocked on a full buffer until ctx ends.
		cancel()
		syncer.Close()
	}()
	streamer, err := s.startSyncer(ctx, syncer, start, decoder.gtidSet.Clone())
	if err != nil {
		return err
	}
	s.fingerprints.enable()
	defer s.fingerprints.disable()
	// The handler takes every event, so GetEvent returns only on failure.
	_, err = streamer.GetEvent(ctx)
	if getErrorNumber(err) == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG {
		return fmt.Errorf("%w: %s", errs.ErrStreamGap, err.Error())
	}
	return fmt.Errorf("%s: %w", s.db.Name, err)
}

// resumePosition is a saved position that the binlog continues from.
type resumePosition struct {
	position
	// isFilePurged is set if only the GTID set can locate the position.
	isFilePurged bool
}

// startSyncer starts in the saved file if it can. By GTID the server might skip that file, whose time must be checked.
func (s *Source) startSyncer(
	ctx context.Context, syncer *replication.BinlogSyncer, start resumePosition, gtidSet gomysql.GTIDSet,
) (*replication.BinlogStreamer, error) {
	var streamer *replication.BinlogStreamer
	err := s.db.Authenticate(ctx, func() (err error) {
		if start.isFilePurged {
			streamer, err = syncer.StartSyncGTID(gtidSet)
		} else {
			streamer, err = syncer.StartSync(gomysql.Position{Name: start.file, Pos: start.offset})
		}
		if err != nil {
			return s.db.ClassifyConnectError(getErrorNumber(err), err)
		}
		return nil
	})
	return streamer, err
}

// validateResumePosition confirms that the binlog holds every change after saved, and returns saved with the server's
// current start time.
func (s *Source) validateResumePosition(ctx context.Context, saved position) (resumePosition, error) {
	variables, err := readVariables(ctx, s.db)
	if err != nil {
		return resumePosition{}, err
	}
	if err := checkBinlogEngine(s.db.Name, variables); err != nil {
		return resumePosition{}, err
	}
	if err := checkReplica(ctx, s.db, variables); err != nil {
		return resumePosition{}, err
	}
	current, err := readCurrentPosition(ctx, s.db)
	if err != nil {
		return resumePosition{}, err
	}
	if err := checkContinuity(saved, current, variables["sync_binlog"]); err != nil {
		return resumePosition{}, err
	}
	fileEnds, err := listFileEnds(ctx, s.db)
	if err != nil {
		return resumePosition{}, err
	}
	hasFile, err := checkSavedFile(saved, current, fileEnds)
	if err != nil {
		return resumePosition{}, err
	}
	saved.serverStartTime = current.serverStartTime
	return resumePosition{position: saved, isFilePurged: !hasFile}, nil
}

// checkContinuity returns ErrStreamGap unless current is the end of an unbroken binlog that contains saved.
func checkContinuity(saved, current position, syncBinlog string) error {
	switch {
	case current.server != saved.server:
		return fmt.Errorf("%w: the binlog position was saved for server_id and server_uuid %q, but the server has %q",
			errs.ErrStreamGap, strings.TrimSpace(saved.server), strings.TrimSpace(current.server))
	case current.usesGTIDs != saved.usesGTIDs:
		return fmt.Errorf("%w: gtid_mode has changed since binlog position %s was saved", errs.ErrStreamGap, saved)
	case current.encodeOffset() < saved.encodeOffset():
		return fmt.Errorf("%w: saved binlog position %s is after the end of the binlog, %s",
			errs.ErrStreamGap, saved, current)
	case saved.hasRestartedBy(current) && syncBinlog != "1":
		return fmt.Errorf("%w: the server restarted with sync_binlog = %s, so its binlog may lack committed changes",
			errs.ErrStreamGap, syncBinlog)
	default:
		return nil
	}
}

// eventHandlerFunc adapts a function to replication.EventHandler.
type eventHandlerFunc func(*replication.BinlogEvent) error

func (f eventHandlerFunc) HandleEvent(event *replication.BinlogEvent) error {
	return f(event)
}

// getErrorNumber is mysql.GetErrorNumber for errors of the replication connection.
func getErrorNumber(err error) uint16 {
	if serverErr, ok := errors.AsType[*gomysql.MyError](err); ok {
		return serverErr.Code
	}
	return 0
}

// buildSyncerConfig configures one connection, which is closed when ctx ends.
func (s *Source) buildSyncerConfig(ctx context.Context, flavor mysql.Flavor) (replication.BinlogSyncerConfig, error) {
	driverConfig, err := s.db.BuildReplicationConfig()
	if err != nil {
		return replication.BinlogSyncerConfig{}, err
	}
	host, portText, _ := net.SplitHostPort(driverConfig.Addr) // BuildReplicationConfig joined them
	port, _ := strconv.ParseUint(portText, 10, 16)
	cipher, err := s.readTLSCipher(ctx)
	if err != nil {
		return replication.BinlogSyncerConfig{}, err
	}
	return replication.BinlogSyncerConfig{
		// A server disconnects the earlier of two replicas with the same server_id.
		ServerID:         1<<31 | rand.Uint32(),
		Flavor:           string(flavor),
		Host:             host,
		Port:             uint16(port),
		User:             driverConfig.User,
		Password:         driverConfig.Passwd,
		TLSConfig:        buildTLSConfig(driverConfig, host, cipher),
		RawModeEnabled:   true,
		DisableRetrySync: true,
		HeartbeatPeriod:  200 * time.Millisecond,
		ReadTimeout:      time.Minute,
		EventCacheCount:  1,
		Logger:           slog.New(slog.DiscardHandler),
		Dialer:           newSingleUseDialer(ctx),
	}, nil
}

// readTLSCipher returns the cipher of the pool's connections, or "" if they do not use TLS.
func (s *Source) readTLSCipher(ctx context.Context) (string, error) {
	rows, err := s.db.Session().QueryStrings(ctx, "SHOW STATUS LIKE 'Ssl_cipher'")
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][1], err
}

// buildTLSConfig returns nil for a plain connection. go-mysql cannot fall back to one, so tls=preferred means TLS only
// if the pool has negotiated a cipher.
func buildTLSConfig(driverConfig *mysqldriver.Config, host, poolCipher string) *tls.Config {
	if driverConfig.TLS != nil {
		return driverConfig.TLS
	}
	mode := driverConfig.TLSConfig
	if mode == "false" || (mode == "preferred" && poolCipher == "") {
		return nil
	}
	return &tls.Config{ServerName: host, InsecureSkipVerify: mode != "true"} //nolint:gosec // as the URL asks
}

// newSingleUseDialer opens one connection, and closes it when ctx ends. On Close, go-mysql would connect again to KILL
// its connection id, which after a server restart belongs to another client.
func newSingleUseDialer(ctx context.Context) func(context.Context, string, string) (net.Conn, error) {
	var hasDialed atomic.Bool
	return func(dialCtx context.Context, network, address string) (net.Conn, error) {
		if hasDialed.Swap(true) {
			return nil, net.ErrClosed
		}
		conn, err := new(net.Dialer).DialContext(dialCtx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		return conn, nil
	}
}
