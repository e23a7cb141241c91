// Package notify provides a coalescing wake-up signal between goroutines.
package notify

// Signal wakes one receiver. It holds at most one pending notification, so repeated ones coalesce.
type Signal chan struct{}

// NewSignal returns a Signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// Notify makes a notification pending. It never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
