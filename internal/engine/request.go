package engine

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/relay"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const (
	responsePollInterval = 50 * time.Millisecond
	// cancelTimeout is how long an interrupted command waits for the service to stop working on it.
	cancelTimeout = 10 * time.Second
)

// requestBody is a command with what it takes from its job file and flags. It has no URL or credential:
// the service uses its own.
type requestBody struct {
	Command string          `json:"command"`
	Options json.RawMessage `json:"options"`
	Sender  string          `json:"sender"`
	// Record is what the state records if the command changes anything.
	Record state.Command `json:"record"`

	Tables     []config.Table    `json:"tables"`
	Documents  []config.Document `json:"documents"`
	Approval   *config.Approval  `json:"approval"`
	Selection  config.Selection  `json:"selection"`
	TablesOnly bool              `json:"tables_only"`

	Workers       int `json:"workers"`
	RowsPerSecond int `json:"rows_per_second"`
}

// responseBody is the state of a request, which the service saves again as it changes.
type responseBody struct {
	// StartTime, in Unix nanoseconds, changes if another leader starts the request again.
	StartTime  int64           `json:"start_time"`
	Report     relay.Report    `json:"report"`
	HasChanges bool            `json:"has_changes"`
	IsDone     bool            `json:"is_done"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      *errs.Encoded   `json:"error,omitempty"`
}

func newRequestBody(scope *plan.Scope, command string, options json.RawMessage) requestBody {
	return requestBody{
		Command:       command,
		Options:       options,
		Sender:        connect.GetApplicationName(),
		Tables:        scope.Job.Tables,
		Documents:     scope.Job.Documents,
		Approval:      scope.Job.Approval,
		Selection:     scope.Selection,
		TablesOnly:    scope.TablesOnly,
		Workers:       scope.Runtime.Workers,
		RowsPerSecond: scope.Runtime.RowsPerSecond,
	}
}

// requester is the sender's side of one request.
type requester struct {
	session  *state.LockSession
	scope    *plan.Scope
	lock     state.Lock
	response responseBody
	player   relay.Player
	service  *holderMonitor
}

// sendRequest returns the result and the error of the command, or errLeaderChanged if the service has stopped.
func sendRequest(session *state.LockSession, scope *plan.Scope, body requestBody) (json.RawMessage, error) {
	ctx := session.Context
	r := &requester{session: session, scope: scope, lock: state.NewRequestLock()}
	r.service = newHolderMonitor(session, state.ServiceLock)
	if err := r.submit(ctx, body); err != nil {
		return nil, preferCause(ctx, err)
	}
	err := r.pollService(ctx, func() (bool, error) { return r.readResponse(ctx) })
	r.withdraw(ctx)
	if err != nil {
		return nil, preferCause(ctx, err)
	}
	return r.response.Result, r.response.Error.Decode()
}

func (r *requester) submit(ctx context.Context, body requestBody) error {
	store := r.scope.Store
	// A service that has just started may still have to migrate the state, or be about to find that there is none.
	err := r.pollService(ctx, func() (bool, error) {
		instanceID, err := store.ReadInstanceID(ctx)
		return instanceID != "" && !store.NeedsMigration(), err
	})
	if err != nil {
		return err
	}
	if err := r.pollService(ctx, func() (bool, error) { return r.session.TryLock(r.lock) }); err != nil {
		return err
	}
	service, err := r.session.DescribeHolder(state.ServiceLock)
	if err != nil {
		return err
	}
	slog.Info("running in the service", "db", r.scope.Name, "command", body.Command, "service", service)
	body.Record, err = r.scope.DescribeCommand(ctx)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return store.ReplaceRequests(ctx, r.lock, encoded)
}

// pollService calls isDone until it returns true. It returns errLeaderChanged once the service is dead or frozen.
func (r *requester) pollService(ctx context.Context, isDone func() (bool, error)) error {
	return retry.Poll(ctx, responsePollInterval, func() (bool, error) {
		// This is read first, so that the last response of a service that stops is not missed.
		isRunning, err := r.service.isAlive()
		if err != nil {
			return false, err
		}
		var done bool
		err = retry.UntilTimeout(ctx, retryTimeout, func() (err error) {
			done, err = isDone()
			return err
		})
		if !done && !isRunning {
			return false, errLeaderChanged
		}
		return done, err
	})
}

func (r *requester) readResponse(ctx context.Context) (isDone bool, err error) {
	encoded, isStored, err := r.scope.Store.ReadResponse(ctx, r.lock)
	if err != nil {
		return false, err
	}
	if !isStored {
		return false, errs.NewProblem(r.scope.Name, "It is safe to run the command again.",
			"the request to the service was deleted")
	}
	if len(encoded) == 0 {
		return false, nil
	}
	var response responseBody
	if err := json.Unmarshal(encoded, &response); err != nil {
		const hint = "Use the same release of onesource as the service."
		return false, errs.NewProblem(r.scope.Name, hint, "cannot decode the service's response: %v", err)
	}
	if response.StartTime != r.response.StartTime {
		r.player = relay.Player{NewProgress: r.scope.Runtime.NewProgress}
	}
	r.response = response
	r.player.Show(ctx, response.Report)
	if response.HasChanges {
		r.scope.Runtime.HasChanges.Store(true)
	}
	return response.IsDone, nil
}

// withdraw deletes the request, whose response may hold row data. If the service is still working on it,
// withdraw first releases the locks, which cancels that work, and waits for the service to delete it.
func (r *requester) withdraw(ctx context.Context) {
	isInterrupted := ctx.Err() != nil && r.response.StartTime != 0 && !r.response.IsDone
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	var err error
	if isInterrupted {
		r.session.Close()
		err = retry.Poll(ctx, responsePollInterval, func() (bool, error) {
			_, isStored, err := r.scope.Store.ReadResponse(ctx, r.lock)
			return !isStored, err
		})
	} else {
		err = r.scope.Store.DeleteRequest(ctx, r.lock)
	}
	if err != nil {
		slog.Warn("could not confirm that the service has dropped the request; it does once it runs",
			"db", r.scope.Name, "error", err)
	}
}

// holderMonitor follows the other side of a request, by the lock that it holds.
type holderMonitor struct {
	session          *state.LockSession
	lock             state.Lock
	lastEvictionTime time.Time
}

func newHolderMonitor(session *state.LockSession, lock state.Lock) *holderMonitor {
	return &holderMonitor{session: session, lock: lock, lastEvictionTime: time.Now()}
}

// isAlive is false once the holder has exited, or has been frozen for state.FrozenTimeout.
func (m *holderMonitor) isAlive() (bool, error) {
	const evictionInterval = time.Second
	if time.Since(m.lastEvictionTime) > evictionInterval {
		m.lastEvictionTime = time.Now()
		if err := m.session.EvictFrozen(m.lock); err != nil {
			return false, err
		}
	}
	return m.session.IsHeld(m.lock)
}
