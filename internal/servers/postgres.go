package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgresSignals selects the fast and the immediate shutdown modes.
var postgresSignals = shutdownSignals{stop: syscall.SIGINT, crash: syscall.SIGQUIT}

// StartPostgres starts a server that is configured for logical replication. version is a major version, or empty for
// the system's default. Each of settings is a line of postgresql.conf.
func StartPostgres(ctx context.Context, version string, settings ...string) (*Server, error) {
	initdb, err := findInitdb(version)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "postgres", "postgres", initdb, postgresSignals)
	if err != nil {
		return nil, err
	}
	return s.setUpAndStart(ctx, func() error {
		password, _ := s.user.Password()
		passwordFile, err := s.WriteFile("password", password)
		if err != nil {
			return err
		}
		err = s.runCommand(ctx, initdb, "--pgdata=data", "--username=postgres", "--auth=md5",
			"--pwfile="+passwordFile, "--encoding=UTF8", "--locale=C", "--no-sync")
		if err != nil {
			return err
		}
		return s.configurePostgres(settings)
	})
}

// StartReplica starts a physical replica of a PostgreSQL server, and creates the replication slot that it uses.
func (s *Server) StartReplica(ctx context.Context, slot string, settings ...string) (*Server, error) {
	baseBackup := filepath.Join(s.Bin, "pg_basebackup")
	replica, err := newServer(ctx, "postgres", "postgres", baseBackup, postgresSignals)
	if err != nil {
		return nil, err
	}
	replica.user = s.user
	return replica.setUpAndStart(ctx, func() error {
		err := replica.runCommand(ctx, baseBackup, "--pgdata=data", "--dbname="+s.URL("postgres"),
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--create-slot", "--slot="+slot)
		if err != nil {
			return err
		}
		return replica.configurePostgres(settings)
	})
}

func findInitdb(version string) (string, error) {
	if version != "" {
		return findProgram("PostgreSQL "+version, "Run make servers.",
			getToolPath("pg"+version+"/bin/initdb"),
			"/usr/lib/postgresql/"+version+"/bin/initdb")
	}
	const hint = "Install it, as with apt install postgresql or brew install postgresql, and put initdb on the PATH."
	return findProgram("PostgreSQL's server (initdb)", hint,
		"initdb",
		"/usr/lib/postgresql/*/bin/initdb",
		"/usr/pgsql-*/bin/initdb",
		"/opt/homebrew/opt/postgresql*/bin/initdb",
		getToolPath("pg18/bin/initdb"))
}

func (s *Server) configurePostgres(settings []string) error {
	s.args = []string{filepath.Join(s.Bin, "postgres"), "-D", "data"}
	s.checkReady = s.pingPostgres
	defaults := []string{
		fmt.Sprint("port = ", s.Port),
		"listen_addresses = '127.0.0.1'",
		"unix_socket_directories = ''",
		"wal_level = logical",
	}
	version, err := os.ReadFile(filepath.Join(s.Dir, "data", "PG_VERSION"))
	if err != nil {
		return err
	}
	// Version 12 lacks the setting.
	if strings.TrimSpace(string(version)) != "12" {
		defaults = append(defaults, "max_slot_wal_keep_size = 50GB")
	}
	file, err := os.OpenFile(filepath.Join(s.Dir, "data", "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strings.Join(slices.Concat(defaults, settings), "\n"))
	return errors.Join(err, file.Close())
}

func (s *Server) pingPostgres(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}
