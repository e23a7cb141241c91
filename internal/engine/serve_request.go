package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/relay"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const reportInterval = 250 * time.Millisecond

var errSenderGone = errors.New("the command was interrupted, killed or frozen")

// findRequest returns a request that is not done, and whose sender is waiting.
func (s *requestServer) findRequest(ctx context.Context) (request state.Request, isFound bool, err error) {
	hasCommand, err := s.session.IsHeld(state.CommandLock)
	if !hasCommand || err != nil {
		return state.Request{}, false, err
	}
	requests, err := s.store.ListRequests(ctx)
	if len(requests) == 0 || err != nil {
		return state.Request{}, false, err
	}
	request = requests[0]
	var response responseBody
	if json.Unmarshal(request.Response, &response) == nil && response.IsDone {
		return state.Request{}, false, nil
	}
	isWaiting, err := s.session.IsHeld(request.Lock)
	return request, isWaiting, err
}

// servedRequest is the service's side of one request.
type servedRequest struct {
	server    *requestServer
	lock      state.Lock
	startTime time.Time
	recorder  relay.Recorder
	runtime   *plan.Runtime
	// savedResponse is the encoded response that the state has.
	savedResponse []byte
}

// serveRequest returns an error only if the lease must end. The next leader then starts the request again.
func (s *requestServer) serveRequest(ctx context.Context, request state.Request) error {
	r := &servedRequest{server: s, lock: request.Lock, startTime: time.Now()}
	r.runtime = s.service.GetScope().Runtime.NewChild()
	r.runtime.NewProgress = r.recorder.NewProgress

	workCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reportCtx, stopReporting := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() { cancel(r.reportProgress(reportCtx)) })
	reporter.Go(func() { cancel(r.monitorSender(reportCtx)) })
	result, runErr := r.runCommand(workCtx, request.Body)
	isSenderGone := errors.Is(context.Cause(workCtx), errSenderGone)
	stopReporting()
	reporter.Wait()

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(runErr, errs.ErrFenced):
		return runErr
	case isSenderGone:
		slog.Info("cancelled a command", "db", s.store.DB, "reason", errSenderGone)
		return retry.UntilTimeout(ctx, retryTimeout, func() error { return s.store.DeleteRequest(ctx, r.lock) })
	}
	// The command has checked its own URLs.
	if errors.Is(runErr, connect.ErrWrongDatabase) {
		const hint = "If the database has moved, correct that file, and send the service SIGHUP."
		jobPath := s.service.GetScope().Job.Path
		runErr = errors.Join(runErr, errs.NewProblem(s.store.DB, hint, "the service has that URL from %s", jobPath))
	}
	response := r.buildResponse()
	response.IsDone = true
	response.Result = result
	response.Error = errs.Encode(runErr)
	return retry.UntilTimeout(ctx, retryTimeout, func() error { return r.saveResponse(ctx, response) })
}

func (r *servedRequest) runCommand(ctx context.Context, encodedBody []byte) (json.RawMessage, error) {
	s := r.server
	var body requestBody
	decodeErr := json.Unmarshal(encodedBody, &body)
	handlers := s.service.options.Handlers
	index := slices.IndexFunc(handlers, func(handler Handler) bool { return handler.getName() == body.Command })
	if decodeErr != nil || index < 0 || body.Workers < 1 {
		return nil, errs.NewProblem(s.store.DB, "Use the same release of onesource as the service.",
			"the service cannot decode the request for command %q", body.Command)
	}
	handler := handlers[index]
	slog.Info("running a command", "db", s.store.DB, "command", body.Command, "sender", body.Sender)
	scope, err := r.buildScope(body, handler)
	if err != nil {
		return nil, err
	}
	s.tap.SetRecorder(&r.recorder)
	defer s.tap.SetRecorder(nil)
	leader := handler.newLeader(scope)
	leader.supervisor = s.supervisor
	defer s.supervisor.dismissGuest()
	if err := s.supervisor.admitGuest(ctx, leader); err != nil {
		return nil, err
	}
	result, err := handler.runEncoded(ctx, leader, body.Options)
	if err != nil && r.runtime.HasChanges.Load() {
		s.supervisor.retainedLimit.retain(scope)
	}
	return result, err
}

func (r *servedRequest) buildScope(body requestBody, handler Handler) (*plan.Scope, error) {
	service := r.server.service
	if handler.appliesJobFile() {
		service.options.RefreshScope()
	}
	r.runtime.Command = body.Record
	r.runtime.Workers = body.Workers
	r.runtime.RowsPerSecond = body.RowsPerSecond
	guest := &config.Job{Tables: body.Tables, Documents: body.Documents, Approval: body.Approval}
	scope, err := service.GetScope().NewGuestScope(r.runtime, guest, body.Selection)
	if err != nil {
		return nil, err
	}
	scope.TablesOnly = body.TablesOnly
	if !handler.appliesJobFile() {
		return scope, nil
	}
	return scope, errs.MarkRefused(scope.CheckGuestDatabases())
}

// reportProgress returns when ctx ends, or this process is fenced.
func (r *servedRequest) reportProgress(ctx context.Context) error {
	retries := NewRetryState("progress of the command in " + r.server.store.DB)
	for {
		if err := retries.retry(ctx, func() error { return r.saveResponse(ctx, r.buildResponse()) }); err != nil {
			return err
		}
		retries.RecordSuccess()
		if err := retry.Sleep(ctx, reportInterval); err != nil {
			return err
		}
	}
}

// monitorSender returns errSenderGone once the sender has lost the request's lock.
func (r *servedRequest) monitorSender(ctx context.Context) error {
	holder := newHolderMonitor(r.server.session, r.lock)
	return retry.Poll(ctx, lockPollInterval, func() (bool, error) {
		isAlive, err := holder.isAlive()
		if err == nil && !isAlive {
			return false, errSenderGone
		}
		return false, err
	})
}

func (r *servedRequest) buildResponse() responseBody {
	return responseBody{
		StartTime:  r.startTime.UnixNano(),
		Report:     r.recorder.CopyReport(),
		HasChanges: r.runtime.HasChanges.Load(),
	}
}

// saveResponse writes nothing if response has not changed.
func (r *servedRequest) saveResponse(ctx context.Context, response responseBody) error {
	encoded, err := json.Marshal(response)
	if err != nil || bytes.Equal(encoded, r.savedResponse) {
		return err
	}
	if err := r.server.store.SaveResponse(ctx, r.lock, encoded); err != nil {
		return err
	}
	r.savedResponse = encoded
	return nil
}
