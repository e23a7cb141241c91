package notify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/notify"
)

func TestSignal_CoalescesNotifications(t *testing.T) {
	signal := notify.NewSignal()
	assert.Empty(t, signal)
	signal.Notify()
	signal.Notify()
	<-signal
	assert.Empty(t, signal)
	signal.Notify()
	assert.Len(t, signal, 1)
}
