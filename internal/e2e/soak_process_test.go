package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// exitBySignal is what testenv.Process.Wait returns for a process that a signal ended.
const exitBySignal = -1

// soakProcess is a stream or a command.
type soakProcess struct {
	*testenv.Process
	commandLine string
	isFrozen    atomic.Bool
	// isExitExpected is set once a fault has told the process to exit.
	isExitExpected bool
}

func startSoakProcess(workspace *testenv.Workspace, commandLine string) *soakProcess {
	return &soakProcess{Process: workspace.StartCommand(strings.Fields(commandLine)...), commandLine: commandLine}
}

func (p *soakProcess) kill() {
	p.isExitExpected = p.isExitExpected || p.IsRunning()
	p.Kill()
}

func (p *soakProcess) freeze() {
	p.isFrozen.Store(true)
	p.Signal(syscall.SIGSTOP)
}

func (p *soakProcess) unfreeze() {
	p.Signal(syscall.SIGCONT)
	p.isFrozen.Store(false)
}

var listenAddressPattern = regexp.MustCompile(`msg="serving [^"]*" address=(\S+)`)

// getListenAddress returns "" until a stream listens.
func (p *soakProcess) getListenAddress() string {
	match := listenAddressPattern.FindStringSubmatch(p.Stderr())
	if match == nil {
		return ""
	}
	return match[1]
}

func formatProcessLogs(processes []*soakProcess) string {
	var text strings.Builder
	for _, process := range processes {
		fmt.Fprintf(&text, "=== pid %d: onesource %s\n%s\n", process.PID(), process.commandLine,
			process.CombinedOutput())
	}
	return text.String()
}

// soakService is a leader and its standby instance.
type soakService struct {
	workspace *testenv.Workspace
	started   []*soakProcess

	// mutex guards streams, which the staleness oracle reads.
	mutex   sync.Mutex
	streams []*soakProcess
}

func (s *soakService) listStreams() []*soakProcess {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.streams)
}

// restartStreams replaces the streams that have exited. A stream must exit only when a fault tells it to.
func (s *soakService) restartStreams() {
	const (
		streamCount = 2
		// With this --max-lag, /readyz must fail before a target has been stale for stalenessLimit.
		commandLine = "stream --listen 127.0.0.1:0 --max-lag 10s -c " + serviceJobFile
	)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.streams = slices.DeleteFunc(s.streams, func(stream *soakProcess) bool {
		if stream.IsRunning() {
			return false
		}
		require.True(s.workspace.T, stream.isExitExpected, "a stream exited with code %d:\n%s",
			stream.Wait(), stream.Stderr())
		return true
	})
	for len(s.streams) < streamCount {
		stream := startSoakProcess(s.workspace, commandLine)
		s.streams = append(s.streams, stream)
		s.started = append(s.started, stream)
	}
}

// waitUntilListening waits until each stream that can run has read its job file and installed its signal handlers.
func (s *soakService) waitUntilListening() {
	for _, stream := range s.listStreams() {
		testenv.WaitUntil(s.workspace.T, "a stream listens", func() bool {
			return !stream.IsRunning() || stream.getListenAddress() != ""
		})
	}
}

// reloadJob sends SIGHUP to each stream.
func (s *soakService) reloadJob() {
	s.waitUntilListening()
	for _, stream := range s.listStreams() {
		stream.Signal(syscall.SIGHUP)
	}
}

// backgroundCommands run in this order, one after the other, while the faults are injected.
var backgroundCommands = []string{
	"verify --only erp",
	"cutover --only erp.account",
	"rollback --only pos.account",
	"stream --until-caught-up",
	"verify --only shop",
	"rollback --only erp.account",
	"cutover --only pos.account",
	"verify --only pos",
	"backfill",
}

// soakCommands runs commands beside the service.
type soakCommands struct {
	workspace  *testenv.Workspace
	started    []*soakProcess
	background []*soakProcess
	nextIndex  int
	exitCounts map[string]int
}

// start starts a command whose exit code the caller checks.
func (c *soakCommands) start(commandLine string) *soakProcess {
	command := startSoakProcess(c.workspace, commandLine)
	c.started = append(c.started, command)
	return command
}

// startInBackground starts a command that may fail because of a fault.
func (c *soakCommands) startInBackground(commandLine string) *soakProcess {
	command := c.start(commandLine)
	c.background = append(c.background, command)
	return command
}

// keepOneRunning starts the next of backgroundCommands if none is running, and returns a running command.
func (c *soakCommands) keepOneRunning() *soakProcess {
	c.checkExitCodes()
	if len(c.background) == 0 {
		c.startInBackground(backgroundCommands[c.nextIndex%len(backgroundCommands)])
		c.nextIndex++
	}
	return c.background[0]
}

func (c *soakCommands) waitForAll() {
	for _, command := range c.background {
		command.Wait()
	}
	c.checkExitCodes()
}

// checkExitCodes forgets the commands that have exited. None may report a difference or an authentication failure.
func (c *soakCommands) checkExitCodes() {
	c.background = slices.DeleteFunc(c.background, func(command *soakProcess) bool {
		if command.IsRunning() {
			return false
		}
		code := command.Wait()
		require.Contains(c.workspace.T, []int{exitBySignal, 0, 1, 2}, code, "onesource %s:\n%s",
			command.commandLine, command.CombinedOutput())
		require.NotContains(c.workspace.T, command.Stderr(), "SIGQUIT", "onesource %s hung", command.commandLine)
		c.exitCounts[fmt.Sprint(strings.Fields(command.commandLine)[0], " ", code)]++
		return true
	})
}

// runUntilSuccess repeats a command that fails because of an earlier fault.
func (c *soakCommands) runUntilSuccess(commandLine string) {
	testenv.WaitUntil(c.workspace.T, "onesource "+commandLine+" succeeds", func() bool {
		command := c.start(commandLine)
		require.Contains(c.workspace.T, []int{0, 1}, command.Wait(), command.CombinedOutput())
		return command.Wait() == 0
	})
}

// requireRefusal requires exit code 2, or 1 if an earlier fault fails the command first.
func (c *soakCommands) requireRefusal(commandLine string) {
	command := c.start(commandLine)
	require.Contains(c.workspace.T, []int{1, 2}, command.Wait(), "onesource %s was not refused:\n%s",
		commandLine, command.CombinedOutput())
}
