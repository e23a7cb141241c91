package relay

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// Tap receives the log records of one scope, and passes them to the Recorder of its current command, if any.
type Tap struct {
	recorder atomic.Pointer[Recorder]
}

type tapKey struct{}

// WithTap returns a context whose log records also reach the returned Tap, if they go through NewLogHandler.
func WithTap(ctx context.Context) (context.Context, *Tap) {
	tap := &Tap{}
	return context.WithValue(ctx, tapKey{}, tap), tap
}

// SetRecorder replaces the receiver of the records. recorder may be nil.
func (t *Tap) SetRecorder(recorder *Recorder) { t.recorder.Store(recorder) }

// NewLogHandler returns a handler that passes each record to next, and to the Tap of its context.
func NewLogHandler(next slog.Handler) slog.Handler { return logHandler{Handler: next} }

type logHandler struct{ slog.Handler }

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	if tap, ok := ctx.Value(tapKey{}).(*Tap); ok {
		tap.addRecord(record)
	}
	return h.Handler.Handle(ctx, record)
}

func (t *Tap) addRecord(record slog.Record) {
	recorder := t.recorder.Load()
	if recorder == nil {
		return
	}
	converted := Record{Level: record.Level, Message: record.Message}
	for attribute := range record.Attrs {
		asText := Attribute{Key: attribute.Key, Value: attribute.Value.String()}
		converted.Attributes = append(converted.Attributes, asText)
	}
	recorder.addRecord(converted)
}
