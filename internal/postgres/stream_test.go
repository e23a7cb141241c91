package postgres

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTimeoutReader_FailsOnlyAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer client.Close()
		defer server.Close()
		go func() {
			for _, part := range []string{"slow", "ly", "!"} {
				time.Sleep(50 * time.Second)
				_, err := server.Write([]byte(part))
				assert.NoError(t, err)
			}
		}()
		received, err := io.ReadAll(&timeoutReader{reader: client, socket: client, timeout: time.Minute})
		assert.Equal(t, "slowly!", string(received))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	})
}
