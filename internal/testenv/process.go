package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a child process. It is killed when the test ends.
type Process struct {
	t              TestingT
	command        *exec.Cmd
	stdout, stderr syncBuffer
	done           chan struct{}
}

// syncBuffer is a buffer that can be read while a process writes to it.
type syncBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *syncBuffer) Write(text []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(text)
}

func (b *syncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

// StartCommand starts onesource in the workspace.
func (w *Workspace) StartCommand(args ...string) *Process {
	path, err := w.program.build()
	require.NoError(w.T, err)
	return w.StartProgram(path, args...)
}

// StartProgram starts any program in the workspace. The test fails if the program panics or reports a data race.
func (w *Workspace) StartProgram(name string, args ...string) *Process {
	const raceOptions = "GORACE=atexit_sleep_ms=0 halt_on_error=1 exitcode=66"
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	p := &Process{t: w.T, command: exec.CommandContext(ctx, name, args...), done: make(chan struct{})}
	p.command.Dir = w.Dir
	p.command.Stdout = &p.stdout
	p.command.Stderr = &p.stderr
	p.command.WaitDelay = time.Second
	p.command.Env = slices.Concat(os.Environ(), []string{raceOptions}, w.Env)
	coverDir := os.Getenv(coverDirVariable)
	if coverDir != "" {
		p.command.Env = append(p.command.Env, "GOCOVERDIR="+coverDir)
	}
	p.command.SysProcAttr = newProcessAttributes()
	if err := p.command.Start(); err != nil {
		cancel()
		require.NoError(w.T, err)
	}
	w.T.Cleanup(func() {
		cancel()
		<-p.done
		p.reportStderr()
	})
	go func() {
		_ = p.command.Wait() // Process.Wait reads the exit code
		close(p.done)
	}()
	return p
}

// reportStderr fails the test if the process crashed, and logs its warnings if the test has failed.
func (p *Process) reportStderr() {
	const tailLength = 3000
	args := p.command.Args[1:]
	stderr := p.Stderr()
	if strings.Contains(stderr, "DATA RACE") || strings.Contains(stderr, "\ngoroutine ") {
		p.t.Errorf("%v crashed:\n%s", args, stderr)
		return
	}
	if p.t.Failed() && strings.Contains(stderr, "level=WARN") {
		p.t.Logf("%v wrote:\n%s", args, stderr[max(len(stderr)-tailLength, 0):])
	}
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// CombinedOutput returns Stdout followed by Stderr.
func (p *Process) CombinedOutput() string { return p.Stdout() + p.Stderr() }

// PID returns the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// IsRunning reports whether the process has not exited yet.
func (p *Process) IsRunning() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait returns the exit code, which is -1 after a signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(ProcessTimeout):
		p.Signal(syscall.SIGQUIT)
		<-p.done
	}
	return p.command.ProcessState.ExitCode()
}

// ProcessTimeout is how long Wait waits before it sends SIGQUIT, which makes a hung process dump its goroutines.
var ProcessTimeout = 5 * time.Minute

// RequireExit fails the test unless the process exits with code.
func (p *Process) RequireExit(code int) *Process {
	p.t.Helper()
	actual := p.Wait()
	_, isPlainTest := p.t.(*testing.T)
	if actual != code && !isPlainTest {
		// rapid discards the output of a failure that it cannot reproduce.
		fmt.Fprintf(os.Stderr, "%v exited with %d:\n%s\n", p.command.Args[1:], actual, p.CombinedOutput())
	}
	require.Equal(p.t, code, actual, "%v\n%s", p.command.Args[1:], p.CombinedOutput())
	return p
}

// Kill sends SIGKILL, and waits for the process to exit.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Stop requires a clean exit on SIGTERM.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.RequireExit(0)
}

// WaitForLog waits until the process has logged the text.
func (p *Process) WaitForLog(text string) *Process {
	p.t.Helper()
	WaitUntil(p.t, "the log contains "+text, func() bool {
		// Reading the state first prevents missing a line that is logged just before the exit.
		isRunning := p.IsRunning()
		isLogged := strings.Contains(p.Stderr(), text)
		require.True(p.t, isLogged || isRunning, "the process exited without logging %q:\n%s", text, p.CombinedOutput())
		return isLogged
	})
	return p
}

// RequireExit runs onesource with args, and requires it to exit with code.
func (w *Workspace) RequireExit(code int, args ...string) *Process {
	w.T.Helper()
	return w.StartCommand(args...).RequireExit(code)
}

// MustRun runs each command line in order, split at spaces, and requires exit code 0. It returns the last process.
func (w *Workspace) MustRun(commands ...string) (last *Process) {
	w.T.Helper()
	for _, command := range commands {
		last = w.RequireExit(0, strings.Fields(command)...)
	}
	return last
}

// CatchUp streams until every committed change is applied.
func (w *Workspace) CatchUp() {
	w.T.Helper()
	w.MustRun("stream --until-caught-up")
}

// StartStream starts a stream, and waits until it is the leader.
func (w *Workspace) StartStream(args ...string) *Process {
	w.T.Helper()
	return w.StartCommand(append([]string{"stream"}, args...)...).WaitForLog("streaming")
}

// DecodeOutput decodes the JSON output of a process that has exited.
func DecodeOutput[Result any](p *Process) (result Result) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.Stdout()), &result), p.Stdout())
	return result
}
