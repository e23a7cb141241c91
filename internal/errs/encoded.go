package errs

import "errors"

// errorKind is the class of one node of an error tree.
type errorKind string

const (
	kindOther       errorKind = ""
	kindJoined      errorKind = "joined"
	kindProblem     errorKind = "problem"
	kindAuth        errorKind = "auth"
	kindUnreachable errorKind = "unreachable"
	kindRefused     errorKind = "refused"
	kindFailed      errorKind = "failed"
)

// Encoded is an error tree in a form that JSON can carry to another process. Decode restores its text, its classes of
// this package and its sentinel errors.
type Encoded struct {
	Kind    errorKind  `json:"kind,omitempty"`
	Text    string     `json:"text,omitempty"`
	DB      string     `json:"db,omitempty"`
	Problem *Problem   `json:"problem,omitempty"`
	Wrapped []*Encoded `json:"wrapped,omitempty"`
}

// Encode returns nil for nil.
func Encode(err error) *Encoded {
	if err == nil {
		return nil
	}
	encoded := &Encoded{}
	if inner := errors.Unwrap(err); inner != nil {
		encoded.Wrapped = []*Encoded{Encode(inner)}
	}
	switch err := err.(type) { //nolint:errorlint // each node of the tree is encoded by itself
	case *Problem:
		encoded.Kind = kindProblem
		encoded.Problem = err
	case *AuthError:
		encoded.Kind = kindAuth
		encoded.DB = err.DB
		encoded.Text = err.Reason
	case *UnreachableError:
		encoded.Kind = kindUnreachable
		encoded.DB = err.DB
	case *RefusedError:
		encoded.Kind = kindRefused
	case *FailedError:
		encoded.Kind = kindFailed
	case multiError:
		encoded.Kind = kindJoined
		encoded.Text = err.Error()
		for _, inner := range err.Unwrap() {
			encoded.Wrapped = append(encoded.Wrapped, Encode(inner))
		}
	default:
		encoded.Text = err.Error()
	}
	return encoded
}

// Decode returns nil for nil.
func (e *Encoded) Decode() error {
	if e == nil {
		return nil
	}
	var wrapped []error
	for _, inner := range e.Wrapped {
		wrapped = append(wrapped, inner.Decode())
	}
	var inner error
	if len(wrapped) > 0 {
		inner = wrapped[0]
	}
	switch e.Kind {
	case kindProblem:
		problem := *e.Problem
		problem.Err = inner
		return &problem
	case kindAuth:
		return &AuthError{DB: e.DB, Reason: e.Text}
	case kindUnreachable:
		return &UnreachableError{DB: e.DB, Err: inner}
	case kindRefused:
		return &RefusedError{Err: inner}
	case kindFailed:
		return &FailedError{Err: inner}
	case kindJoined:
		return &decodedJoin{text: e.Text, wrapped: wrapped}
	default:
		return &decodedError{text: e.Text, wrapped: inner}
	}
}

type multiError interface {
	error
	Unwrap() []error
}

type decodedJoin struct {
	text    string
	wrapped []error
}

func (e *decodedJoin) Error() string   { return e.text }
func (e *decodedJoin) Unwrap() []error { return e.wrapped }

type decodedError struct {
	text    string
	wrapped error
}

func (e *decodedError) Error() string { return e.text }
func (e *decodedError) Unwrap() error { return e.wrapped }

// Is matches a sentinel error by its text, as its identity is lost.
func (e *decodedError) Is(sentinel error) bool { return e.wrapped == nil && sentinel.Error() == e.text }
