package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/relay"
	"onesource/internal/retry"
	"onesource/internal/state"
)

// errReconnect ends a lease whose database has another URL or other credentials now.
var errReconnect = errors.New("the database's entry in the job file changed")

// ServiceOptions configures a Service.
type ServiceOptions struct {
	// Handlers holds the commands that the service runs on request.
	Handlers []Handler
	// Maintain runs on the service's runner while no command does, until its context ends.
	Maintain Work
	// RefreshScope is called before the service leads, and before it applies a job file. It may call SetScope.
	RefreshScope func()
}

// Service is the long-running leader of one scope, or its standby instance.
type Service struct {
	options ServiceOptions

	mutex sync.Mutex
	scope *plan.Scope
	// supervisor and endLease belong to the latest lease. They are nil before the first.
	supervisor *supervisor
	endLease   context.CancelCauseFunc
}

// NewService does not connect.
func NewService(scope *plan.Scope, options ServiceOptions) *Service {
	return &Service{scope: scope, options: options}
}

// GetScope returns the scope that the service has now.
func (s *Service) GetScope() *plan.Scope {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.scope
}

// SetScope makes the service continue with scope. It keeps the lease if scope has the same Store.
func (s *Service) SetScope(scope *plan.Scope) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	keepsStore := scope.Store == s.scope.Store
	s.scope = scope
	switch {
	case !keepsStore && s.endLease != nil:
		s.endLease(errReconnect)
	case s.supervisor != nil:
		s.supervisor.setScope(scope)
	}
}

// Run returns nil when ctx ends. It fails with plan.ErrNoState after a teardown, and with an errs.AuthError if it
// cannot log in to take the lease. It retries any other error.
func (s *Service) Run(ctx context.Context) error {
	name := s.GetScope().Name
	retries := NewRetryState("database " + name)
	for ctx.Err() == nil {
		err := s.runLease(ctx, retries)
		switch {
		case errors.Is(err, plan.ErrNoState), errs.Is[*errs.AuthError](err):
			return err
		case errors.Is(err, errs.ErrFenced), errors.Is(err, errReconnect):
			slog.Info("released the lease", "db", name, "reason", err)
		case ctx.Err() == nil:
			_ = retries.BackOff(ctx, err) // it fails only if ctx has ended, which ends the loop
		}
	}
	return nil
}

func (s *Service) runLease(ctx context.Context, retries *RetryState) error {
	ctx, endLease := context.WithCancelCause(ctx)
	defer endLease(nil)
	ctx, tap := relay.WithTap(ctx)
	s.mutex.Lock()
	scope := s.scope
	supervisor := newSupervisor(scope)
	s.supervisor = supervisor
	s.endLease = endLease
	s.mutex.Unlock()

	if _, err := scope.LoadBindings(ctx); err != nil {
		return preferCause(ctx, err)
	}
	session, err := scope.Store.AcquireServiceLease(ctx)
	if err != nil {
		return preferCause(ctx, err)
	}
	defer session.Close()
	s.options.RefreshScope()
	if err := lifecycle.Migrate(session.Context, scope); err != nil {
		return preferCause(session.Context, err)
	}
	server := &requestServer{service: s, supervisor: supervisor, session: session, store: scope.Store, tap: tap}
	return runMonitored(session.Context, scope, func(ctx context.Context) error {
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error { return supervisor.run(groupCtx, retries) })
		group.Go(func() error { return server.run(groupCtx) })
		return preferCause(ctx, group.Wait())
	})
}

// requestServer alternates between maintenance and commands, for the duration of one lease.
type requestServer struct {
	service    *Service
	supervisor *supervisor
	session    *state.LockSession
	store      *state.Store
	tap        *relay.Tap
}

func (s *requestServer) run(ctx context.Context) error {
	for {
		request, err := s.maintainUntilRequest(ctx)
		if err != nil {
			return err
		}
		if err := s.serveRequest(ctx, request); err != nil {
			return err
		}
		pipelines, err := s.store.ListPipelines(ctx)
		if err == nil && len(pipelines) == 0 {
			// The command needs the lease to drop the state.
			return NewTornDownError(s.store.DB)
		}
	}
}

func (s *requestServer) maintainUntilRequest(ctx context.Context) (request state.Request, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var maintenance sync.WaitGroup
	defer maintenance.Wait()
	defer cancel(nil)
	maintenance.Go(func() { cancel(s.maintain(ctx)) })

	retries := NewRetryState("requests of " + s.store.DB)
	err = retries.retry(ctx, func() error {
		return retry.Poll(ctx, lockPollInterval, func() (isFound bool, err error) {
			request, isFound, err = s.findRequest(ctx)
			if err == nil {
				retries.RecordSuccess()
			}
			return isFound, err
		})
	})
	return request, preferCause(ctx, err)
}

// maintain returns when ctx ends or the job has been torn down. The supervisor reports any other failure.
func (s *requestServer) maintain(ctx context.Context) error {
	for {
		err := s.supervisor.lendRunner(ctx, nil, s.service.options.Maintain)
		if errors.Is(err, plan.ErrNoState) {
			return err
		}
		if err := retry.Sleep(ctx, lockPollInterval); err != nil {
			return err
		}
	}
}
