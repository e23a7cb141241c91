package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/status"
)

const readHeaderTimeout = 10 * time.Second

// startMetricsServer serves the status of the current scopes until the server is closed.
func startMetricsServer(ctx context.Context, options Options, listScopes func() []*plan.Scope) (*http.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.ListenAddress)
	if err != nil {
		return nil, errs.MarkRefused(fmt.Errorf("--listen: %w; give a free address, such as 127.0.0.1:9187", err))
	}
	slog.Info("serving metrics", "address", listener.Addr().String())
	handlerOptions := status.HandlerOptions{Runtime: listScopes()[0].Runtime, MaxLag: options.MaxLag}
	handler := status.NewHandler(ctx, listScopes, handlerOptions)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: readHeaderTimeout}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("stopped serving metrics; the stream continues", "address", options.ListenAddress, "error", err)
		}
	}()
	return server, nil
}
