package engine

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// supervisor keeps a started runner for the service at all times, and lends it to one command after another.
// Whatever a command waits for, the runner's other workers continue.
type supervisor struct {
	mutex sync.Mutex
	scope *plan.Scope
	// guest is the command that the service is running, or nil.
	guest   *Leader
	current *generation
	// changed is closed, and replaced, when a generation is ready.
	changed chan struct{}

	retainedLimit retainedLimit
}

// generation is one attempt to build and run a graph.
type generation struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// Exactly one of runner and err is set once the generation is ready.
	runner *Runner
	err    error
	// The next generation waits for borrowers.
	borrowers sync.WaitGroup
}

func newSupervisor(scope *plan.Scope) *supervisor {
	return &supervisor{scope: scope, changed: make(chan struct{})}
}

func (g *generation) retire() { g.cancel(errs.ErrReplan) }

func (g *generation) isAvailable() bool {
	if g.runner != nil {
		return g.runner.ctx.Err() == nil
	}
	return g.err != nil && g.ctx.Err() == nil
}

// run returns when ctx ends, this process is fenced, or the job has been torn down.
func (s *supervisor) run(ctx context.Context, retries *RetryState) error {
	for {
		err := s.runGeneration(ctx, retries)
		if ctx.Err() != nil || errors.Is(err, errs.ErrFenced) || errors.Is(err, plan.ErrNoState) {
			return preferCause(ctx, err)
		}
	}
}

func (s *supervisor) runGeneration(ctx context.Context, retries *RetryState) error {
	g := &generation{}
	g.ctx, g.cancel = context.WithCancelCause(ctx)
	s.mutex.Lock()
	previous := s.current
	s.current = g
	scope := s.scope
	options := runnerOptions{guest: s.guest, isService: true, retainedLimit: &s.retainedLimit}
	s.mutex.Unlock()

	// After a reload, a source may have another URL.
	if previous != nil && previous.runner != nil && previous.runner.Scope == scope {
		options.outages = previous.runner.findOutages(g.ctx)
	}
	runner, err := openRunner(g.ctx, scope, options)
	getMonitor(ctx).recordOpenResult(err)
	if err != nil {
		err = preferCause(g.ctx, err)
		if !errs.IsFatal(err) && !errors.Is(err, plan.ErrNoState) && g.ctx.Err() == nil {
			s.publish(func() { g.err = err })
			_ = retries.BackOff(g.ctx, err) // it fails only if the generation is retired, which ends the wait
		}
		s.endGeneration(g)
		return err
	}
	defer runner.close()
	retries.RecordSuccess()
	slog.Info("streaming", "db", scope.Name, "targets", runner.CountWorkers())
	runner.Start()
	runner.Go(runner.monitorStoppedPipelines)
	s.publish(func() { g.runner = runner })
	<-runner.ctx.Done()
	s.endGeneration(g)
	err = context.Cause(runner.ctx)
	if !errs.IsFatal(err) && ctx.Err() == nil {
		_ = retries.BackOff(ctx, err) // it fails only if ctx has ended, which the caller checks
	}
	return err
}

func (s *supervisor) publish(markReady func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	markReady()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *supervisor) endGeneration(g *generation) {
	s.mutex.Lock()
	g.retire()
	s.mutex.Unlock()
	g.borrowers.Wait()
}

// borrow waits for a generation that is ready. The caller must call its borrowers.Done.
func (s *supervisor) borrow(ctx context.Context) (*generation, error) {
	for {
		s.mutex.Lock()
		g := s.current
		changed := s.changed
		isAvailable := g != nil && g.isAvailable()
		if isAvailable {
			g.borrowers.Add(1)
		}
		s.mutex.Unlock()
		if isAvailable {
			return g, nil
		}
		if err := waitForChannel(ctx, changed); err != nil {
			return nil, err
		}
	}
}

// lendRunner runs work once, on the runner as scope selects it. It fails if no graph can be built.
func (s *supervisor) lendRunner(ctx context.Context, scope *plan.Scope, work Work) error {
	g, err := s.borrow(ctx)
	if err != nil {
		return err
	}
	defer g.borrowers.Done()
	if g.err != nil {
		return g.err
	}
	return g.lend(ctx, scope, work)
}

// lend replaces the runner afterwards, unless work has left it as it was. scope is nil for the service's own work.
func (g *generation) lend(ctx context.Context, scope *plan.Scope, work Work) error {
	runner := g.runner
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(runner.ctx, func() { cancel(context.Cause(runner.ctx)) })
	defer stop()
	if scope != nil {
		runner = runner.withScope(scope)
	}
	err := preferCause(runner.ctx, work.run(ctx, runner))
	if errors.Is(err, errs.ErrFenced) {
		runner.cancel(errs.ErrFenced)
	}
	if errors.Is(err, errs.ErrReplan) || runner.needsNewGraph.Load() {
		g.retire()
	}
	return err
}

// setScope makes the service continue under a job file that was read again.
func (s *supervisor) setScope(scope *plan.Scope) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.scope = scope
	if s.current != nil {
		s.current.retire()
	}
}

// admitGuest replaces the runner only if the command would otherwise miss something, as a replacement restarts the
// readers and any full resync.
func (s *supervisor) admitGuest(ctx context.Context, guest *Leader) error {
	g, err := s.borrow(ctx)
	if err != nil {
		return err
	}
	defer g.borrowers.Done()
	s.mutex.Lock()
	s.guest = guest
	s.mutex.Unlock()
	if g.err != nil {
		g.retire()
		return nil
	}
	g.runner.guestScope.Store(guest.Scope)
	isSuitable, err := g.runner.withScope(guest.Scope).servesSelection(ctx)
	if !isSuitable {
		g.retire()
	}
	return err
}

// dismissGuest returns the runner to the service's own selection and limits.
func (s *supervisor) dismissGuest() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.guest = nil
	g := s.current
	if g == nil {
		return
	}
	if g.runner == nil || g.runner.isAdaptedToGuest {
		g.retire()
		return
	}
	g.runner.guestScope.Store(nil)
}

// servesSelection reports whether each selected pipeline is running, and is as the state has it.
// A failure does not count as running, because the operator may just have removed its cause.
func (r *Runner) servesSelection(ctx context.Context) (bool, error) {
	stored, err := r.Store.ListPipelines(ctx)
	if err != nil {
		return false, err
	}
	for _, pipeline := range r.Graph.ListAwaited() {
		isSame := func(other state.Pipeline) bool { return reflect.DeepEqual(other, pipeline.State) }
		targets, stoppedErr := r.Graph.ListTargets(pipeline)
		isRunning := pipeline.IsPaused || r.isRunning(targets)
		if stoppedErr != nil || !isRunning || !slices.ContainsFunc(stored, isSame) {
			return false, nil //nolint:nilerr // a new graph reports a pipeline that is still stopped
		}
	}
	return r.hasCurrentPauses(ctx)
}

// isRunning reports whether each of targets has a worker, and neither that nor a reader that feeds it is failing.
func (r *Runner) isRunning(targets []*plan.Target) bool {
	for _, t := range targets {
		worker := r.workers[t]
		if worker == nil || worker.retries.isFailing() || worker.resyncRetries.isFailing() {
			return false
		}
	}
	return !slices.ContainsFunc(r.readers, func(reader *reader) bool {
		return reader.source.FeedsAny(targets) && reader.retries.isFailing()
	})
}
