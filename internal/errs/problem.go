package errs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Problem is an error that needs an operator's action. It stops one pipeline, or makes a command refuse to run.
// Its JSON keys are documented output.
type Problem struct {
	DB      string `json:"db,omitempty"`
	Message string `json:"cause"`
	Hint    string `json:"cure,omitempty"`
	// SQL is a script that fixes the problem, for the DBA of DB to run.
	SQL string `json:"sql,omitempty"`
	// IsWarning marks a problem that stops no command.
	IsWarning bool  `json:"warning,omitempty"`
	Err       error `json:"-"`
}

// NewProblem returns a Problem whose message is formatted from format and args.
func NewProblem(db, hint, format string, args ...any) *Problem {
	return &Problem{DB: db, Hint: hint, Message: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string {
	text := p.Message
	if p.DB != "" {
		text = p.DB + ": " + text
	}
	for _, detail := range []string{p.Hint, p.SQL} {
		if detail != "" {
			text += "\n  " + strings.ReplaceAll(detail, "\n", "\n  ")
		}
	}
	return text
}

func (p *Problem) Unwrap() error { return p.Err }

// WithSQL sets the script that fixes the problem, and returns p.
func (p *Problem) WithSQL(format string, args ...any) *Problem {
	p.SQL = fmt.Sprintf(format, args...)
	return p
}

// AsWarning lets commands continue despite the problem, and returns p.
func (p *Problem) AsWarning() *Problem {
	p.IsWarning = true
	return p
}

// DropWarnings returns the joined errors of err that are not warnings, or nil if there are none.
func DropWarnings(err error) error {
	return errors.Join(slices.DeleteFunc(Flatten(err), isWarning)...)
}

func isWarning(err error) bool {
	problem, isProblem := errors.AsType[*Problem](err)
	return isProblem && problem.IsWarning
}
