package stream

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"onesource/internal/config"
	"onesource/internal/plan"
)

// service runs a member for each business database.
type service struct {
	options Options
	runtime *plan.Runtime
	// stop ends the service with an error.
	stop       context.CancelCauseFunc
	goroutines sync.WaitGroup

	// mutex guards the fields below, and the refusal of each member.
	mutex   sync.Mutex
	job     *config.Job
	members []*member
}

func runService(ctx context.Context, scopes []*plan.Scope, options Options) error {
	serviceCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &service{options: options, runtime: scopes[0].Runtime, job: scopes[0].Job, stop: stop}
	for _, scope := range scopes {
		s.members = append(s.members, s.newMember(serviceCtx, scope))
	}
	if options.ListenAddress != "" {
		server, err := startMetricsServer(serviceCtx, options, s.listScopes)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	for _, m := range s.members {
		s.goroutines.Go(func() { m.run(options) })
	}
	s.reloadOnRequest(serviceCtx)
	s.goroutines.Wait()
	if ctx.Err() == nil {
		return context.Cause(serviceCtx)
	}
	slog.Info("stopped")
	return nil
}

func (s *service) listScopes() []*plan.Scope {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var scopes []*plan.Scope
	for _, m := range s.members {
		scopes = append(scopes, m.engine.GetScope())
	}
	return scopes
}

// setRefusal records why m cannot run, or with nil that it can. It stops the service if no member can.
func (s *service) setRefusal(m *member, refusal error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	m.refusal = refusal
	if slices.ContainsFunc(s.members, func(other *member) bool { return other.refusal == nil }) {
		return
	}
	var refusals []error
	for _, other := range s.members {
		refusals = append(refusals, other.refusal)
	}
	s.stop(errors.Join(refusals...))
}
