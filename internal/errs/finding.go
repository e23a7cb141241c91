package errs

import "fmt"

// finding is ErrDifferencesFound under another message.
type finding struct{ message string }

func (f finding) Error() string { return f.message }

func (finding) Unwrap() error { return ErrDifferencesFound }

// NewFinding returns the error of a command that has worked, and found something that needs attention.
func NewFinding(format string, args ...any) error {
	return finding{message: fmt.Sprintf(format, args...)}
}
