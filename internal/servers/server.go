// Package servers runs temporary database servers on loopback, from programs that are already installed.
package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"onesource/internal/retry"
)

const (
	// nobodyID is the user and group id of a server that root starts, as database servers refuse to run as root.
	nobodyID = 65534

	startTimeout    = 5 * time.Minute
	maxPollInterval = 100 * time.Millisecond
)

// Server is a server process with its own temporary directory.
type Server struct {
	Port int
	Dir  string
	// Bin is the directory of the server's programs.
	Bin string

	scheme  string
	user    *url.Userinfo
	signals shutdownSignals
	args    []string
	env     []string
	// checkReady returns nil once the server accepts clients.
	checkReady func(context.Context) error

	process  *os.Process
	exited   chan struct{}
	watchdog *watchdog
}

type shutdownSignals struct {
	// stop shuts the server down cleanly.
	stop syscall.Signal
	// crash ends the server so that its next start runs crash recovery.
	crash syscall.Signal
}

// newServer allocates a port, a directory and a random password for the server whose programs are beside program.
func newServer(ctx context.Context, scheme, user, program string, signals shutdownSignals) (*Server, error) {
	port, err := findFreePort(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "onesource-"+scheme+"-")
	if err != nil {
		return nil, err
	}
	watchdog, err := startWatchdog(ctx, dir, signals.crash)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s := &Server{
		Port:     port,
		Dir:      dir,
		Bin:      filepath.Dir(program),
		scheme:   scheme,
		user:     url.UserPassword(user, rand.Text()),
		signals:  signals,
		watchdog: watchdog,
	}
	if err := chownToServerUser(dir); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// setUpAndStart calls setUp, and then starts the server. If either fails, it removes the server.
func (s *Server) setUpAndStart(ctx context.Context, setUp func() error) (*Server, error) {
	if err := setUp(); err != nil {
		s.Close()
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Start starts the server process, and returns once it accepts clients. Cancelling ctx does not end the process.
func (s *Server) Start(ctx context.Context) error {
	logFile, err := os.OpenFile(filepath.Join(s.Dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()
	command := s.newCommand(context.WithoutCancel(ctx), s.args...)
	command.Stdout = logFile
	command.Stderr = logFile
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process = command.Process
	s.exited = exited
	s.watchdog.setPID(command.Process.Pid)
	go func() {
		_ = command.Wait() // the server's log has the reason
		s.watchdog.clearPID()
		close(exited)
	}()
	if err := s.waitUntilReady(ctx); err != nil {
		return fmt.Errorf("%s did not start: %w\n%s", s.args[0], err, s.ReadLog())
	}
	return nil
}

func (s *Server) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return retry.Poll(ctx, maxPollInterval, func() (bool, error) {
		select {
		case <-s.exited:
			return false, errors.New("the process exited")
		default:
			return s.checkReady(ctx) == nil, nil
		}
	})
}

// Stop shuts the server down cleanly. It can be started again.
func (s *Server) Stop() { s.signalAndWait(s.signals.stop) }

// Crash ends the server without a clean shutdown. It can be started again.
func (s *Server) Crash() { s.signalAndWait(s.signals.crash) }

// Close ends the server and removes its directory.
func (s *Server) Close() {
	s.Crash()
	s.watchdog.close()
}

func (s *Server) signalAndWait(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Signal(signal) // fails if the process has already exited
	<-s.exited
}

// URL returns the URL of database, with the administrator's credentials.
func (s *Server) URL(database string) string {
	address := url.URL{Scheme: s.scheme, User: s.user, Host: formatLoopbackAddress(s.Port), Path: "/" + database}
	return address.String()
}

// AddFlags appends flags to the server's command line. They take effect at the next Start.
func (s *Server) AddFlags(flags ...string) { s.args = append(s.args, flags...) }

// WriteFile writes a file in the server's directory that only the server's user can read, and returns its path.
func (s *Server) WriteFile(name, text string) (string, error) {
	path := filepath.Join(s.Dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", err
	}
	return path, chownToServerUser(path)
}

// ReadLog returns the tail of the server's output.
func (s *Server) ReadLog() string {
	const tailLength = 4000
	text, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return string(text[max(len(text)-tailLength, 0):])
}

// newCommand returns a command that runs in the server's directory, as the server's user, with a minimal environment.
// It has its own process group, so that Ctrl-C in a terminal does not reach it.
func (s *Server) newCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, args[0], args[1:]...) //nolint:gosec // an installed server program
	command.Dir = s.Dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir, "TMPDIR=" + s.Dir, "LC_ALL=C"}
	command.Env = append(command.Env, "GLIBC_TUNABLES="+os.Getenv("GLIBC_TUNABLES"))
	command.Env = append(command.Env, s.env...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
	return command
}

// runCommand runs a setup program to completion. Its error includes the program's output.
func (s *Server) runCommand(ctx context.Context, args ...string) error {
	output, err := s.newCommand(ctx, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
	return nil
}

func chownToServerUser(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobodyID, nobodyID)
}

func formatLoopbackAddress(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
