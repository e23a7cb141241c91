package connect

import (
	"errors"
	"sync"

	"onesource/internal/errs"
)

// ErrWrongDatabase is wrapped by the errs.Problem that refuses a database other than the expected one.
var ErrWrongDatabase = errors.New("the URL leads to another database")

// Expectation is the database that one user of a client is bound to. The zero value matches any.
type Expectation struct {
	Identity Identity
	// Former is the identity that an operator has replaced by Identity, or zero.
	Former Identity
	// Hint is the operator's next step if the URL leads elsewhere.
	Hint string
}

// Replaces reports whether an operator has rebound the database that other expects to the one that e expects.
func (e Expectation) Replaces(other Expectation) bool {
	isRebound := e.Former.ServerID != "" || e.Former.Database != ""
	return isRebound && other.Identity.Matches(e.Former) && !other.Identity.Matches(e.Identity)
}

// Check returns a Problem unless actual matches. db is the database's name in the job file.
func (e Expectation) Check(db string, actual Identity) error {
	if e.Identity.Matches(actual) {
		return nil
	}
	problem := errs.NewProblem(db, e.Hint, "the URL leads to %s, but the job is bound to %s", actual, e.Identity)
	problem.Err = ErrWrongDatabase
	return problem
}

// Pin restricts the connections of one client to the database that all its users expect. It is safe for concurrent use.
type Pin struct {
	db             string
	closeIdleConns func()

	mutex sync.Mutex
	// expectations is keyed by user.
	expectations map[string]Expectation
	// admitted is the identity of the latest connection, or nil if there is none that may still be used.
	admitted *Identity
}

// NewPin returns a pin that admits any database. It calls closeIdleConns when open connections become inadmissible.
func NewPin(db string, closeIdleConns func()) *Pin {
	return &Pin{db: db, closeIdleConns: closeIdleConns, expectations: map[string]Expectation{}}
}

// Expect sets the expectation of user. A rebind holds for all users, as an idle one would never learn of it.
func (p *Pin) Expect(user string, expectation Expectation) {
	p.mutex.Lock()
	p.expectations[user] = expectation
	for otherUser, other := range p.expectations {
		if expectation.Replaces(other) {
			p.expectations[otherUser] = expectation
		}
	}
	hasWrongConns := p.admitted != nil && !expectation.Identity.Matches(*p.admitted)
	if hasWrongConns {
		p.admitted = nil
	}
	p.mutex.Unlock()

	if hasWrongConns {
		p.closeIdleConns()
	}
}

// GetExpectation returns the expectation of user, or false if there is none.
func (p *Pin) GetExpectation(user string) (Expectation, bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	expectation, exists := p.expectations[user]
	return expectation, exists
}

// Admit is Check for a new connection, which the client must close on error.
func (p *Pin) Admit(actual Identity) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err := p.checkExpectations(actual); err != nil {
		return err
	}
	p.admitted = &actual
	return nil
}

// Check returns a Problem that wraps ErrWrongDatabase, unless actual matches every expectation.
func (p *Pin) Check(actual Identity) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.checkExpectations(actual)
}

// checkExpectations reports the first user in sort order, so that a repeated failure has the same text.
func (p *Pin) checkExpectations(actual Identity) error {
	var firstUser string
	var firstErr error
	for user, expectation := range p.expectations {
		err := expectation.Check(p.db, actual)
		if err != nil && (firstErr == nil || user < firstUser) {
			firstUser = user
			firstErr = err
		}
	}
	return firstErr
}

// GetAdmitted returns the identity of the latest admitted connection, or false if there is none.
func (p *Pin) GetAdmitted() (Identity, bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.admitted == nil {
		return Identity{}, false
	}
	return *p.admitted, true
}
