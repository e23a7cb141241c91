// Command onesource corrects copies of master data, and keeps them correct by change data capture.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

// version is set by the linker in a release.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second terminates the process at once.
	context.AfterFunc(ctx, stop)
	tuneGC(0)
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	os.Exit(runCommandLine(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
