package processor

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// exitGracePeriod is how long a subprocess may keep running after its stdin or stdout is closed.
const exitGracePeriod = time.Second

// subprocess is one execution of the user's program.
type subprocess struct {
	command *exec.Cmd
	// kill sends SIGKILL to the process group, unless the process has been reaped.
	kill  context.CancelFunc
	stdin io.WriteCloser
	// lines receives each line of stdout. It is closed once the process has been reaped.
	lines chan []byte
	// exitErr says why stdout ended. It is valid, and never nil, once lines is closed.
	exitErr error
}

func startSubprocess(args []string, runtime *Runtime) (_ *subprocess, err error) {
	ctx, kill := context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			kill()
		}
	}()
	command := exec.CommandContext(ctx, args[0], args[1:]...) //nolint:gosec // the job file names the user's program
	command.Dir = runtime.Dir
	command.Env = runtime.filterEnvironment(command.Environ())
	command.Stderr = os.Stderr
	// In its own process group it receives no signal meant for onesource, and its children are killed with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &subprocess{command: command, kill: kill, stdin: stdin, lines: make(chan []byte, 1)}
	go s.readUntilExit(stdout)
	return s, nil
}

// readUntilExit forwards the lines of stdout, and then reaps the process.
func (s *subprocess) readUntilExit(stdout io.Reader) {
	const initialBufferBytes = 64 << 10
	defer close(s.lines)
	defer s.kill()

	scanner := bufio.NewScanner(stdout)
	scanner.Buffer(make([]byte, initialBufferBytes), MaxDocumentBytes)
	for scanner.Scan() {
		s.lines <- bytes.Clone(scanner.Bytes())
	}
	if scanner.Err() != nil {
		s.kill()
	}

	killTimer := time.AfterFunc(exitGracePeriod, s.kill)
	defer killTimer.Stop()
	waitErr := s.command.Wait()
	switch {
	case scanner.Err() != nil:
		s.exitErr = fmt.Errorf("wrote a line of more than %d MiB", MaxDocumentBytes>>20)
	case waitErr != nil:
		s.exitErr = fmt.Errorf("ended with %w", waitErr)
	default:
		s.exitErr = errors.New("exited with status 0 before it wrote a response")
	}
}

// writeAsync writes to stdin in the background, because the pipe may stay full until responses are read.
// A write error is dropped: the read of the next response fails too.
func (s *subprocess) writeAsync(requests []byte) {
	go func() { _, _ = s.stdin.Write(requests) }()
}

// readLine returns the next line of stdout. A timeout of zero means no limit.
func (s *subprocess) readLine(ctx context.Context, timeout time.Duration) ([]byte, error) {
	var timedOut <-chan time.Time
	if timeout > 0 {
		timedOut = time.After(timeout)
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-timedOut:
		const format = "gave no answer in %v (--processor-timeout); it must write and flush one line per input line"
		return nil, fmt.Errorf(format, timeout)
	case line, ok := <-s.lines:
		if !ok {
			return nil, s.exitErr
		}
		return line, nil
	}
}

func (s *subprocess) hasUnreadLine() bool { return len(s.lines) > 0 }

// terminate closes stdin, kills the process if it outlives exitGracePeriod, and returns once it has been reaped.
func (s *subprocess) terminate() {
	_ = s.stdin.Close() // it is already closed if the process has exited
	killTimer := time.AfterFunc(exitGracePeriod, s.kill)
	defer killTimer.Stop()
	for range s.lines { // draining unblocks readUntilExit
	}
}
