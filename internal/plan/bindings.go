package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// probeTimeout bounds a check for which an unresponsive server must not delay the work that does not need it.
const probeTimeout = 3 * time.Second

// pinnedClient is a client of any engine.
type pinnedClient interface {
	Pin() *connect.Pin
	Identify(context.Context) (connect.Identity, error)
}

// identityInferrer is a change source of any engine.
type identityInferrer interface {
	InferIdentity(context.Context, source.Position) connect.Identity
}

// Bindings is what a scope's state says about its databases. It is zero if there is no state.
type Bindings struct {
	InstanceID  string
	Checkpoints []state.Checkpoint

	stateDB string
	list    []state.Binding
}

// Get returns the binding of the job's database db. If there is none, its Identity is zero, which matches any other.
func (b Bindings) Get(db string) state.Binding {
	if db == b.stateDB {
		db = state.OwnDB
	}
	index := slices.IndexFunc(b.list, func(binding state.Binding) bool { return binding.DB == db })
	if index < 0 {
		return state.Binding{DB: db}
	}
	return b.list[index]
}

// IsBound reports whether the state identifies db.
func (b Bindings) IsBound(db string) bool {
	binding := b.Get(db)
	return binding.IsStored() || binding.Identity.ServerID != ""
}

// ListOthers returns the bindings of all databases but the one that holds the state.
func (b Bindings) ListOthers() []state.Binding {
	isOwn := func(binding state.Binding) bool { return binding.DB == state.OwnDB }
	return slices.DeleteFunc(slices.Clone(b.list), isOwn)
}

// ReadBindings checks nothing. If a source has no stored binding, as in format 1, its checkpoint gives one.
func (s *Scope) ReadBindings(ctx context.Context) (Bindings, error) {
	bindings, err := s.readStoredBindings(ctx)
	if err != nil || bindings.InstanceID == "" {
		return bindings, err
	}
	bindings.Checkpoints, err = s.Store.ListCheckpoints(ctx)
	if err != nil {
		return Bindings{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, checkpoint := range bindings.Checkpoints {
		binding := bindings.Get(checkpoint.DB)
		if binding.IsStored() || checkpoint.Position.Token == "" {
			continue
		}
		changes, _ := s.NewChangeSource(checkpoint.DB, bindings.InstanceID) // the builder reports a missing database
		if inferrer, ok := changes.(identityInferrer); ok {
			binding.Identity = inferrer.InferIdentity(ctx, checkpoint.Position)
			bindings.list = append(bindings.list, binding)
		}
	}
	return bindings, nil
}

func (s *Scope) readStoredBindings(ctx context.Context) (Bindings, error) {
	instanceID, err := s.Store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" {
		return Bindings{stateDB: s.StateDB}, err
	}
	list, err := s.Store.ListBindings(ctx)
	return Bindings{InstanceID: instanceID, stateDB: s.StateDB, list: list}, err
}

// LoadBindings refuses state that is bound to another business database, and otherwise restricts each of the scope's
// clients to the database that it is bound to. It changes nothing on a server, and must precede every write.
// It may admit other servers after a rebind, so no graph of the scope may be running.
func (s *Scope) LoadBindings(ctx context.Context) (Bindings, error) {
	bindings, err := s.readCheckedBindings(ctx)
	if errors.Is(err, connect.ErrWrongDatabase) && s.followRebind(ctx) {
		bindings, err = s.readCheckedBindings(ctx)
	}
	if err != nil {
		return Bindings{}, err
	}
	for db, pin := range s.listPins() {
		pin.Expect(s.Name, s.newExpectation(db, bindings.Get(db)))
	}
	return bindings, nil
}

// EnsureBindings is LoadBindings for the clients that the scope has not restricted yet. It is safe at any time.
func (s *Scope) EnsureBindings(ctx context.Context) error {
	unrestricted := s.listPins()
	for db, pin := range unrestricted {
		if _, exists := pin.GetExpectation(s.Name); exists {
			delete(unrestricted, db)
		}
	}
	if len(unrestricted) == 0 {
		return nil
	}

	bindings, err := s.readCheckedBindings(ctx)
	if err != nil {
		return err
	}
	for db, pin := range unrestricted {
		pin.Expect(s.Name, s.newExpectation(db, bindings.Get(db)))
	}
	return nil
}

func (s *Scope) readCheckedBindings(ctx context.Context) (Bindings, error) {
	bindings, err := s.ReadBindings(ctx)
	if err == nil && bindings.InstanceID == "" {
		err = s.checkNoStateElsewhere(ctx)
	}
	if err != nil || !bindings.IsBound(s.StateDB) {
		return bindings, err
	}
	actual, err := s.Identify(ctx, s.StateDB)
	if err != nil {
		return Bindings{}, err
	}
	bound := bindings.Get(s.StateDB)
	if err := s.newExpectation(s.StateDB, bound).Check(s.StateDB, actual); err != nil {
		return Bindings{}, err
	}
	if bound.Identity.IsSameProcess(actual) {
		return bindings, nil
	}
	return bindings, s.CheckOriginalIsStopped(ctx, bindings)
}

// followRebind reports whether the state's database has been rebound from the one that its client expects.
// That client refuses the new one, so a temporary client reads its state.
func (s *Scope) followRebind(ctx context.Context) bool {
	runtime := &Runtime{}
	defer runtime.Close()
	unpinned, err := runtime.newScope(s.Job, nil, s.Name)
	if err != nil {
		return false
	}
	bindings, err := unpinned.readStoredBindings(ctx)
	if err != nil {
		return false
	}

	binding := bindings.Get(s.StateDB)
	expectation, _ := s.listPins()[s.StateDB].GetExpectation(s.Name)
	if !s.newExpectation(s.StateDB, binding).Replaces(expectation) {
		return false
	}
	s.Expect(s.StateDB, binding)
	return true
}

// listPins returns the pin of each of the job's databases, by name. The builder reports a client that is missing here.
func (s *Scope) listPins() map[string]*connect.Pin {
	pins := map[string]*connect.Pin{}
	for db := range s.Job.Databases {
		if client, err := s.Runtime.openClient[pinnedClient](s.Job, db); err == nil {
			pins[db] = client.Pin()
		}
	}
	return pins
}

// Expect restricts the client of db to the database of binding.
func (s *Scope) Expect(db string, binding state.Binding) {
	if client, err := s.Runtime.openClient[pinnedClient](s.Job, db); err == nil {
		client.Pin().Expect(s.Name, s.newExpectation(db, binding))
	}
}

func (s *Scope) newExpectation(db string, binding state.Binding) connect.Expectation {
	hint := fmt.Sprintf("Correct the URL. If the database has moved, run onesource rebind --db %s.", db)
	if db == s.StateDB {
		hint += " To make a copy an independent job, add --fork."
	}
	if db == s.StateDB && s.Job.Databases[db].Engine == config.MySQL {
		hint += " If another job on this server has this job's name, give this one its own."
	}
	return connect.Expectation{Identity: binding.Identity, Former: binding.Former, Hint: hint}
}

// Identify returns the identity of the database that the URL of db leads to, unless its client refuses that one.
func (s *Scope) Identify(ctx context.Context, db string) (connect.Identity, error) {
	client, err := s.Runtime.openClient[pinnedClient](s.Job, db)
	if err != nil {
		return connect.Identity{}, err
	}
	return client.Identify(ctx)
}

// GetAdmittedIdentity is Identify for the latest connection of db's client. It returns false if there was none.
func (s *Scope) GetAdmittedIdentity(db string) (connect.Identity, bool) {
	client, err := s.Runtime.openClient[pinnedClient](s.Job, db)
	if err != nil {
		return connect.Identity{}, false
	}
	return client.Pin().GetAdmitted()
}

// CheckServers calls LoadBindings, and refuses a command if a URL of a selected pipeline leads to another database.
// It ignores every other failure of those servers, as the command may not need them.
func (s *Scope) CheckServers(ctx context.Context) error {
	if _, err := s.LoadBindings(ctx); err != nil {
		return err
	}
	var names []string
	for _, definition := range s.ListDefinitions() {
		if s.IsSelected(definition) {
			names = append(names, ListServers(definition)...)
		}
	}
	slices.Sort(names)

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := xslices.MapConcurrently(slices.Compact(names), func(db string) (struct{}, error) {
		if _, err := s.Identify(ctx, db); errors.Is(err, connect.ErrWrongDatabase) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	})
	return err
}

// ListServers returns the databases that a pipeline reads or writes, possibly with duplicates.
func ListServers(definition state.Definition) []string {
	names := ListDatabases(definition)
	if destination := GetDestination(definition); destination != "" {
		names = append(names, destination)
	}
	return names
}

// GetDestination returns the database of a pipeline's index or staging table, or "" if it has neither.
func GetDestination(definition state.Definition) string {
	switch {
	case definition.Document != nil:
		return definition.Document.Index.DB
	case definition.Table.Staging != nil:
		return definition.Table.Staging.DB
	default:
		return ""
	}
}

// FormatDestinationIDPrefix returns the prefix of the ids of a pipeline's targets in its destination.
func FormatDestinationIDPrefix(pipeline state.Pipeline) string {
	if pipeline.Definition.Document != nil {
		return pipeline.ID
	}
	return pipeline.ID + "_s"
}
