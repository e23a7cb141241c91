package testenv

import "syscall"

// newProcessAttributes makes the kernel kill a child when the test binary exits, even on SIGKILL.
// The scheduler shares CPU time by session, and each PostgreSQL backend has its own, so the child needs one too.
func newProcessAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
