package servers

import (
	"context"
	"errors"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServer_ReportsLogAndRemovesDirectoryIfProcessExits(t *testing.T) {
	signals := shutdownSignals{stop: syscall.SIGTERM, crash: syscall.SIGKILL}
	server, err := newServer(t.Context(), "test", "admin", "/bin/sh", signals)
	require.NoError(t, err)
	require.DirExists(t, server.Dir)

	_, err = server.setUpAndStart(t.Context(), func() error {
		server.args = []string{"/bin/sh", "-c", "echo invalid setting >&2; exit 1"}
		server.checkReady = func(context.Context) error { return errors.New("connection refused") }
		return nil
	})
	assert.EqualError(t, err, "/bin/sh did not start: the process exited\ninvalid setting\n")
	assert.NoDirExists(t, server.Dir)
}
