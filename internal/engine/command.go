package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const (
	// maxLeaderChanges bounds how often a command starts again under another leader.
	maxLeaderChanges = 10
	// lockPollInterval is how soon a service notices a command, and a command a service.
	lockPollInterval = 100 * time.Millisecond
)

// errLeaderChanged interrupts a command when a service starts or stops.
var errLeaderChanged = errors.New("the service started or stopped")

// Command is work that only the leader may do. Options and Result must survive a JSON round trip.
type Command[Options, Result any] struct {
	// Name identifies the command to the service.
	Name string
	// Run must be idempotent, as it is called again if the leader changes.
	Run func(context.Context, *Leader, Options) (Result, error)
	// AppliesJobFile is set if Run stores the selected definitions.
	AppliesJobFile bool
	// DefersResync, unless it is nil, selects the targets whose full resyncs wait until the command has ended.
	DefersResync func(*plan.Target) bool
}

// Handler is a Command of any type, as the service sees it.
type Handler interface {
	getName() string
	appliesJobFile() bool
	newLeader(*plan.Scope) *Leader
	runEncoded(ctx context.Context, leader *Leader, options json.RawMessage) (json.RawMessage, error)
}

// Execute has the service run the command, and shows its progress. With no service, this process is the leader.
// The commands of one scope take turns.
func (c Command[Options, Result]) Execute(ctx context.Context, scope *plan.Scope, options Options) (Result, error) {
	for changeCount := 0; ; changeCount++ {
		result, err := c.executeOnce(ctx, scope, options)
		if !errors.Is(err, errLeaderChanged) || ctx.Err() != nil {
			return result, err
		}
		if changeCount == maxLeaderChanges {
			return result, fmt.Errorf("%s: %w %d times; see its log, and run again", scope.Name, err, changeCount+1)
		}
		slog.Info("the service started or stopped; continuing with the new leader", "db", scope.Name, "command", c.Name)
	}
}

func (c Command[Options, Result]) executeOnce(
	ctx context.Context, scope *plan.Scope, options Options,
) (result Result, err error) {
	session, err := scope.Store.AcquireCommandLock(ctx)
	if err != nil {
		return result, err
	}
	defer session.Close()
	// This follows the wait for the lock, during which another command may have bound the state.
	if err := scope.CheckServers(ctx); err != nil {
		return result, errs.MarkRefused(err)
	}
	isLeader, err := session.LeadUnlessServed()
	if err != nil {
		return result, err
	}
	if isLeader {
		return c.runAsLeader(session, scope, options)
	}
	encodedOptions, err := json.Marshal(options)
	if err != nil {
		return result, err
	}
	encodedResult, err := sendRequest(session, scope, newRequestBody(scope, c.Name, encodedOptions))
	if encodedResult != nil {
		err = errors.Join(err, json.Unmarshal(encodedResult, &result))
	}
	return result, err
}

func (c Command[Options, Result]) runAsLeader(
	session *state.LockSession, scope *plan.Scope, options Options,
) (result Result, err error) {
	ctx, cancel := context.WithCancelCause(session.Context)
	defer cancel(nil)
	go func() {
		err := retry.Poll(ctx, lockPollInterval, func() (bool, error) { return session.IsHeld(state.ServiceLock) })
		if err == nil {
			cancel(errLeaderChanged)
		}
	}()
	if err := lifecycle.Migrate(ctx, scope); err != nil {
		return result, preferCause(ctx, err)
	}
	err = runMonitored(ctx, scope, func(ctx context.Context) error {
		result, err = c.Run(ctx, c.newLeader(scope), options)
		return preferCause(ctx, err)
	})
	return result, err
}

func (c Command[Options, Result]) getName() string { return c.Name }

func (c Command[Options, Result]) appliesJobFile() bool { return c.AppliesJobFile }

func (c Command[Options, Result]) newLeader(scope *plan.Scope) *Leader {
	return &Leader{Scope: scope, defersResync: c.DefersResync}
}

func (c Command[Options, Result]) runEncoded(
	ctx context.Context, leader *Leader, encodedOptions json.RawMessage,
) (json.RawMessage, error) {
	var options Options
	if err := json.Unmarshal(encodedOptions, &options); err != nil {
		return nil, fmt.Errorf("decoding the options of %s: %w", c.Name, err)
	}
	result, runErr := c.Run(ctx, leader, options)
	encodedResult, err := json.Marshal(result)
	if err != nil {
		return nil, errors.Join(runErr, err)
	}
	return encodedResult, runErr
}
