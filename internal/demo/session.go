package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"

	"onesource/internal/display"
	"onesource/internal/servers"
	"onesource/internal/workload"
)

// session owns the servers, processes and job directory of one demo.
type session struct {
	output       io.Writer
	jobDirectory string
	// environment holds the URL variables that the job file refers to.
	environment []string
	business    *pgxpool.Pool
	master      *pgxpool.Pool
	cleanups    []func()
}

func (s *session) addCleanup(cleanup func()) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *session) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *session) printHeading(format string, args ...any) {
	fmt.Fprintf(s.output, "\n%s\n", display.Bold.Apply(fmt.Sprintf(format, args...)))
}

// setUp starts the servers and writes the job file. MariaDB is optional.
func (s *session) setUp(ctx context.Context) (err error) {
	s.printHeading("Starting temporary servers: a master with %d customers, and a business database with %d orders.",
		datasetSize.Customers, datasetSize.Orders)
	s.master, err = s.startPostgres(ctx, "MDM_URL", datasetSize.RenderMasterSQL())
	if err != nil {
		return err
	}
	s.business, err = s.startPostgres(ctx, "ERP_URL", datasetSize.RenderBusinessSQL())
	if err != nil {
		return err
	}

	const header = "name: demo\ndatabases:\n  erp: ${ERP_URL}\n  mdm: ${MDM_URL}\n"
	staging, err := servers.StartMariaDB(ctx)
	if err != nil {
		fmt.Fprintln(s.output, "Continuing without a staging table:", err)
		return s.writeJobFile(header + workload.OrdersPipeline)
	}
	s.addCleanup(staging.Close)
	s.environment = append(s.environment, "STAGING_URL="+staging.URL("mysql"))
	const stagingDatabase = "  staging: ${STAGING_URL}\n"
	const stagingTable = "    staging: {db: staging, table: orders_c}\n"
	return s.writeJobFile(header + stagingDatabase + workload.OrdersPipeline + stagingTable)
}

func (s *session) startPostgres(ctx context.Context, urlVariable, setupSQL string) (*pgxpool.Pool, error) {
	server, err := servers.StartPostgres(ctx, "")
	if err != nil {
		return nil, err
	}
	s.addCleanup(server.Close)
	url := server.URL("postgres")
	s.environment = append(s.environment, urlVariable+"="+url)
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	s.addCleanup(pool.Close)
	_, err = pool.Exec(ctx, setupSQL+"ANALYZE")
	return pool, err
}

func (s *session) writeJobFile(text string) error {
	directory, err := os.MkdirTemp("", "onesource-demo-")
	if err != nil {
		return err
	}
	s.jobDirectory = directory
	s.addCleanup(func() { _ = os.RemoveAll(directory) })
	if err := os.WriteFile(filepath.Join(directory, "onesource.yaml"), []byte(text), 0o600); err != nil {
		return err
	}
	s.printHeading("$ cat onesource.yaml")
	fmt.Fprint(s.output, text)
	return nil
}

// newCommand runs the current executable in the job directory.
func (s *session) newCommand(ctx context.Context, commandLine string) (*exec.Cmd, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, executable, strings.Fields(commandLine)...) //nolint:gosec // constant arguments
	command.Dir = s.jobDirectory
	command.Env = append(os.Environ(), s.environment...)
	return command, nil
}

// runCommands stops at the first command that fails. Only then is its standard error shown.
func (s *session) runCommands(ctx context.Context, commandLines ...string) error {
	for _, commandLine := range commandLines {
		s.printHeading("$ onesource %s", commandLine)
		command, err := s.newCommand(ctx, commandLine)
		if err != nil {
			return err
		}
		var stderr strings.Builder
		command.Stdout = s.output
		command.Stderr = &stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("onesource %s: %w\n%s", commandLine, err, &stderr)
		}
	}
	return nil
}

// startStream leaves the stream running until the session is closed.
func (s *session) startStream(ctx context.Context) error {
	s.printHeading("$ onesource stream &")
	command, err := s.newCommand(ctx, "stream")
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	s.addCleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // it may have exited already
		_ = command.Wait()
	})
	return nil
}
