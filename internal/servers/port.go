package servers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
)

// findFreePort returns a loopback port below the ephemeral range. An outgoing connection could take an ephemeral port
// while the server is stopped, which would prevent its restart.
func findFreePort(ctx context.Context) (int, error) {
	const (
		firstPort   = 20000
		portCount   = 12000
		maxAttempts = 100
	)
	var lastErr error
	for range maxAttempts {
		port := firstPort + rand.IntN(portCount)
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", formatLoopbackAddress(port))
		if err == nil {
			return port, listener.Close()
		}
		lastErr = err
	}
	return 0, fmt.Errorf("no free loopback port after %d attempts: %w", maxAttempts, lastErr)
}
