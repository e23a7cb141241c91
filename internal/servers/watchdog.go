package servers

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// watchdogScript keeps the last line of its input, which is the server's process id or empty. At end of input, it
// sends the signal $2 to that process, and removes the directory $1.
const watchdogScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then kill -"$2" "$pid"; sleep 2; fi
rm -rf "$1"`

// watchdog is a shell that ends a server and removes its directory when its standard input closes.
// The kernel closes that pipe when this process exits, so the cleanup runs even after SIGKILL.
type watchdog struct {
	command *exec.Cmd
	stdin   io.WriteCloser
}

func startWatchdog(ctx context.Context, dir string, signal syscall.Signal) (*watchdog, error) {
	args := []string{"-c", watchdogScript, "sh", dir, strconv.Itoa(int(signal))}
	command := exec.CommandContext(context.WithoutCancel(ctx), "sh", args...) //nolint:gosec // no user input
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &watchdog{command: command, stdin: stdin}, nil
}

func (w *watchdog) setPID(pid int) { fmt.Fprintln(w.stdin, pid) }

// clearPID prevents a signal to an unrelated process that reuses the id of a server that has exited.
func (w *watchdog) clearPID() { fmt.Fprintln(w.stdin) }

// close runs the cleanup, and waits for it.
func (w *watchdog) close() {
	_ = w.stdin.Close()
	_ = w.command.Wait()
}
