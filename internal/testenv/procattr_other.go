//go:build !linux

package testenv

import "syscall"

// newProcessAttributes returns nil, as Pdeathsig is specific to Linux. Only a test's cleanup kills its children.
func newProcessAttributes() *syscall.SysProcAttr { return nil }
