//go:build bench

package bench

import (
	"syscall"

	"onesource/internal/testenv"
)

// probeMasterChange measures the latency from a master change to its correction, on rows that the load never writes.
func (j *job) probeMasterChange(report *results, name string, shouldContinue func() bool) {
	write := func(marker string) { j.mdm.Exec("UPDATE customer SET name = $1 WHERE id = -1", marker) }
	isVisible := func(marker string) bool {
		return j.erp.QueryValue("SELECT customer_name FROM orders WHERE id = -1") == marker
	}
	report.measureLatency(name, shouldContinue, write, isVisible)
}

// probeBothSides is probeMasterChange, but every second sample writes a wrong value to the order instead.
func (j *job) probeBothSides(report *results, name string, shouldContinue func() bool) {
	probeCount := 0
	expected := ""
	write := func(marker string) {
		probeCount++
		if probeCount%2 == 0 {
			j.erp.Exec("UPDATE orders SET customer_name = $1 WHERE id = -1", marker)
			return
		}
		expected = marker
		j.mdm.Exec("UPDATE customer SET name = $1 WHERE id = -1", marker)
	}
	isVisible := func(string) bool {
		return j.erp.QueryValue("SELECT customer_name FROM orders WHERE id = -1") == expected
	}
	report.measureLatency(name, shouldContinue, write, isVisible)
}

func (j *job) addProbeRows() {
	j.mdm.Exec("INSERT INTO customer VALUES (-1, 'probe', NULL, '')")
	j.erp.Exec("INSERT INTO orders (id, customer_id, customer_name, amount) VALUES (-1, -1, 'probe', 0)")
}

// measureTakeover kills one leader and freezes the next, and probes after each. It returns the last leader.
func measureTakeover(r *testenv.Workspace, leader *testenv.Process, probe func(name string)) *testenv.Process {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		standby := r.StartCommand("stream").WaitForLog("standing by")
		leader.Signal(signal)
		probe("leader " + signal.String())
		leader = standby
	}
	return leader
}
