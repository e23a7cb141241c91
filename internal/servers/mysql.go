package servers

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// createAdminScript runs at every start, so it is idempotent. Its parameter is the generated password.
const createAdminScript = `SET sql_log_bin = 0;
DROP USER IF EXISTS root@localhost;
CREATE USER IF NOT EXISTS admin@'%%' IDENTIFIED BY '%s';
GRANT ALL ON *.* TO admin@'%%' WITH GRANT OPTION;
`

// StartMariaDB starts a server with a row-format binlog. flags are appended to its command line.
func StartMariaDB(ctx context.Context, flags ...string) (*Server, error) {
	const hint = "Install it, as with apt install mariadb-server or brew install mariadb."
	program, err := findProgram("MariaDB's server (mariadbd)", hint, "mariadbd", "/usr/sbin/mariadbd")
	if err != nil {
		return nil, err
	}
	installer, err := findProgram("mariadb-install-db", hint, "mariadb-install-db")
	if err != nil {
		return nil, err
	}
	initCommand := []string{installer, "--no-defaults", "--skip-test-db"}
	defaults := []string{"--binlog-format=ROW", "--character-set-server=utf8mb4"}
	return startMySQLCompatible(ctx, program, initCommand, slices.Concat(defaults, flags))
}

// StartMySQL starts a server with a row-format binlog. version is a release series such as 8.4, or empty for the
// latest. flags are appended to its command line.
func StartMySQL(ctx context.Context, version string, flags ...string) (*Server, error) {
	const smallRedoLog = "--innodb-redo-log-capacity=16M"
	name := "mysql" + version
	program, err := findProgram("the server "+name, "Run make all-servers.", getToolPath(name+"/bin/mysqld"))
	if err != nil {
		return nil, err
	}
	initCommand := []string{program, "--no-defaults", "--initialize-insecure", smallRedoLog}
	defaults := []string{"--mysqlx=OFF", smallRedoLog}
	return startMySQLCompatible(ctx, program, initCommand, slices.Concat(defaults, flags))
}

// startMySQLCompatible creates the data directory with initCommand, and starts program with flags.
func startMySQLCompatible(ctx context.Context, program string, initCommand, flags []string) (*Server, error) {
	signals := shutdownSignals{stop: syscall.SIGTERM, crash: syscall.SIGKILL}
	s, err := newServer(ctx, "mysql", "admin", program, signals)
	if err != nil {
		return nil, err
	}
	return s.setUpAndStart(ctx, func() error {
		password, _ := s.user.Password()
		initFile, err := s.WriteFile("accounts.sql", fmt.Sprintf(createAdminScript, password))
		if err != nil {
			return err
		}
		dataDirFlag := "--datadir=" + filepath.Join(s.Dir, "data")
		s.args = []string{
			program,
			"--no-defaults",
			dataDirFlag,
			"--port=" + strconv.Itoa(s.Port),
			"--bind-address=127.0.0.1",
			"--skip-name-resolve",
			"--socket=" + filepath.Join(s.Dir, "socket"),
			"--init-file=" + initFile,
			"--log-bin=binlog",
			"--server-id=1",
			"--sync-binlog=1",
		}
		s.AddFlags(flags...)
		s.checkReady = s.readMySQLHandshake
		return s.runCommand(ctx, append(initCommand, dataDirFlag)...)
	})
}

// readMySQLHandshake waits for the first byte of the handshake, which the server sends only after its init file.
func (s *Server) readMySQLHandshake(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", formatLoopbackAddress(s.Port))
	if err != nil {
		return err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	_, err = conn.Read(make([]byte, 1))
	return err
}
