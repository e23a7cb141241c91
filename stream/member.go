package stream

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"onesource/internal/config"
	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/retry"
)

const maxStartupRetryInterval = 2 * time.Second

// member is the part of the service for one business database.
type member struct {
	name    string
	service *service
	engine  *engine.Service
	ctx     context.Context
	stop    context.CancelFunc
	// refusal is why no pipeline of the database can run until an operator acts.
	refusal error
}

func (s *service) newMember(ctx context.Context, scope *plan.Scope) *member {
	m := &member{name: scope.Name, service: s}
	m.ctx, m.stop = context.WithCancel(ctx)
	m.engine = engine.NewService(scope, engine.ServiceOptions{
		Handlers:     handlers,
		Maintain:     newMaintenance(s.options.VerifyInterval).run,
		RefreshScope: func() { s.refreshMember(m) },
	})
	return m
}

// run returns when the member is stopped. After a teardown, it waits for another backfill.
func (m *member) run(options Options) {
	for m.waitUntilPrepared(options) == nil {
		m.service.setRefusal(m, nil)
		err := m.engine.Run(m.ctx)
		if err == nil {
			return
		}
		m.service.setRefusal(m, err)
		options.BackfillFirst = false
	}
}

// waitUntilPrepared returns once some pipeline can run, or with an error when the member is stopped.
func (m *member) waitUntilPrepared(options Options) error {
	var loggedErr error
	for {
		var scope *plan.Scope
		// An operator attends a run that applies a new or edited job file, and expects its exit code.
		isApplying := false
		err := retryStartup(m.ctx, m.name, func() error {
			scope = m.engine.GetScope()
			isApplying = options.BackfillFirst && scope.RequireApplied(m.ctx) != nil
			return prepareScope(m.ctx, scope, options)
		})
		switch {
		case err == nil || m.ctx.Err() != nil:
			return context.Cause(m.ctx)
		case isApplying && !errs.Is[*errs.AuthError](err):
			m.service.stop(err)
		case canRunAnyPipeline(m.ctx, scope):
			slog.Error("some pipelines need an operator; the others continue", "db", m.name, "error", err)
			return nil
		default:
			m.service.setRefusal(m, err)
		}
		if !errs.IsSameFailure(loggedErr, err) && m.ctx.Err() == nil {
			loggedErr = err
			slog.Error("database needs an operator; the others continue", "db", m.name, "error", err)
		}
		if err := retry.Sleep(m.ctx, maxStartupRetryInterval); err != nil {
			return err
		}
	}
}

// retryStartup repeats prepare until it succeeds, or fails in a way that needs an operator.
// It logs each distinct failure once.
func retryStartup(ctx context.Context, db string, prepare func() error) error {
	var loggedErr error
	attempt := 0
	return retry.Poll(ctx, maxStartupRetryInterval, func() (bool, error) {
		attempt++
		err := prepare()
		if err == nil || needsOperator(err) {
			return true, err
		}
		if !errs.IsSameFailure(loggedErr, err) && ctx.Err() == nil {
			loggedErr = err
			slog.Warn("startup failed; retrying", "db", db, "attempt", attempt, "error", err)
		}
		return false, nil
	})
}

func needsOperator(err error) bool {
	return errs.Is[*errs.Problem](err) || errs.Is[*errs.AuthError](err) || errors.Is(err, errs.ErrDifferencesFound)
}

// canRunAnyPipeline reports whether some selected pipeline is applied, and passes its checks by itself.
// A table is corrected whether or not its staging server works.
func canRunAnyPipeline(ctx context.Context, scope *plan.Scope) bool {
	for _, ref := range scope.Selection {
		if ref.DB != scope.Name {
			continue
		}
		single, err := scope.WithJob(scope.Job, config.Selection{ref})
		if err != nil || single.RequireApplied(ctx) != nil {
			continue
		}
		options := resumePreflight
		options.IgnoredDB = findStagingDB(scope.Job, ref)
		if lifecycle.RunChecks(ctx, single, options) == nil {
			return true
		}
	}
	return false
}

// findStagingDB returns "" unless ref is a table that has a staging table.
func findStagingDB(job *config.Job, ref config.TableRef) string {
	for _, table := range job.Tables {
		if table.DB == ref.DB && table.Table == ref.Table && table.Staging != nil {
			return table.Staging.DB
		}
	}
	return ""
}
