package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// outagePrefix starts the kind of an outage, in the counts and for -kinds.
const outagePrefix = "outage: "

// outage is a fault that lasts until a target has been stale for long enough to exercise the staleness oracle.
type outage struct {
	kind string
	// begin starts the outage, and returns the function that ends it.
	begin func() (end func())
	// isExclusive is set if other faults or commands would end the outage.
	isExclusive bool
	// mayRecover is set if onesource may be able to end the outage by itself.
	mayRecover bool
}

// listOutages returns the outages in a random order. The short soak has only one.
func (s *soak) listOutages() []outage {
	outages := []outage{
		newStallOutage("PostgreSQL master", s.mdm.proxy),
		newStallOutage("MariaDB master", s.crm.proxy),
		newStallOutage("PostgreSQL business database", s.erp.proxy),
		newStallOutage("MariaDB business database", s.shop.proxy),
		newStallOutage("MySQL business database", s.pos.proxy),
		newStallOutage("staging server", s.staging.proxy),
		newStallOutage("search server", s.searchProxy),
		{kind: "PostgreSQL master is a decoy", begin: func() func() { return s.misroute(s.mdm) }, isExclusive: true},
		{kind: "MariaDB master is a decoy", begin: func() func() { return s.misroute(s.crm) }, isExclusive: true},
		{kind: "service is frozen", begin: s.freezeService, isExclusive: true},
		{kind: "service is dead", begin: s.killService, isExclusive: true},
		{kind: slotOutageKind, begin: s.holdSlots, isExclusive: true, mayRecover: true},
		{kind: "live row is locked", begin: s.lockLiveRow},
		{kind: "index is blocked", begin: s.blockIndex},
		{kind: "pipeline is paused", begin: s.pausePipeline},
	}
	if s.pollsMasters {
		outages = slices.DeleteFunc(outages, func(o outage) bool { return o.kind == slotOutageKind })
	}
	if s.searchServer != nil {
		outages = append(outages, outage{kind: "search server has crashed", begin: s.crashSearchServer})
	}
	if !isLongSoak() {
		return outages[:1]
	}
	s.random.Shuffle(len(outages), func(i, j int) { outages[i], outages[j] = outages[j], outages[i] })
	return outages
}

// injectOutage keeps up an outage until the staleness oracle has asked the monitors about it.
// Transient faults overlap half of the outages. In the others, nothing else can be what the monitors report.
func (s *soak) injectOutage(o outage) {
	const recoveryTimeout = 15 * time.Second
	s.service.restartStreams()
	if o.isExclusive {
		s.commands.waitForAll()
	}
	s.staleness.waitForPropagation(s.erp, s.shop, s.mdm, s.crm)
	hasOverlap := !o.isExclusive && s.random.IntN(2) == 0
	overlapping := newShuffledCycle(s.random, transientFaults)

	s.recordEvent("outage: %s", o.kind)
	end := o.begin()
	s.faultCounts[outagePrefix+o.kind]++
	startTime := time.Now()
	initialCheckCount := s.staleness.countChecks()
	for s.staleness.countChecks() == initialCheckCount {
		elapsed := time.Since(startTime)
		if o.mayRecover && elapsed > recoveryTimeout && s.staleness.getMaxStaleness() < recoveryTimeout/2 {
			break
		}
		require.Less(s.t, elapsed, testenv.ProcessTimeout, "no monitor was checked during the outage %q", o.kind)
		if hasOverlap && s.countFaults() < *faultCount {
			s.service.restartStreams()
			s.injectFault(overlapping.drawFault())
		} else {
			time.Sleep(100 * time.Millisecond)
		}
	}
	s.recordEvent("outage ends")
	end()
}

func newStallOutage(server string, proxy *testenv.Proxy) outage {
	return outage{kind: server + " is stalled", begin: func() func() {
		proxy.Stalled.Store(true)
		return func() { proxy.Stalled.Store(false) }
	}}
}

func (s *soak) freezeService() (end func()) {
	streams := s.service.listStreams()
	for _, stream := range streams {
		stream.freeze()
	}
	return func() {
		for _, stream := range streams {
			stream.unfreeze()
		}
	}
}

func (s *soak) killService() (end func()) {
	for _, stream := range s.service.listStreams() {
		stream.kill()
	}
	return s.service.restartStreams
}

const slotOutageKind = "slot has another client"

// holdSlots makes pg_recvlogical take the job's slots on the master, and consume their changes.
func (s *soak) holdSlots() (end func()) {
	const selectSlots = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
	s.mdm.proxy.Down.Store(true)
	defer s.mdm.proxy.Down.Store(false)
	s.mdm.proxy.CloseConnections()
	s.mdm.WaitForRows(selectSlots + " AND active")
	publication := s.mdm.QueryValue("SELECT min(pubname) FROM pg_publication")
	slots := s.mdm.QueryRows(selectSlots)
	var clients []*testenv.Process
	for _, slot := range slots {
		clients = append(clients, s.StartProgram(filepath.Join(s.mdm.server.Bin, "pg_recvlogical"),
			"--dbname="+s.mdm.URL, "--slot="+slot, "--start", "--no-loop", "--file=/dev/null",
			"--option=proto_version=1", "--option=publication_names="+publication))
	}
	testenv.WaitUntil(s.t, "pg_recvlogical has the slots", func() bool {
		hasFailed := slices.ContainsFunc(clients, func(client *testenv.Process) bool { return !client.IsRunning() })
		return hasFailed || len(s.mdm.QueryRows(selectSlots+" AND active")) == len(slots)
	})
	return func() {
		for _, client := range clients {
			client.Kill()
		}
	}
}

func (s *soak) lockLiveRow() (end func()) {
	transaction, err := s.erp.Pool.Begin()
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = transaction.Rollback() }) // it fails if end was called
	_, err = transaction.Exec("SELECT FROM invoice WHERE id = 9999 FOR UPDATE")
	require.NoError(s.t, err)
	return func() { require.NoError(s.t, transaction.Rollback()) }
}

func (s *soak) blockIndex() (end func()) {
	index := chooseRandomly(s.random, s.erpIndex, s.shopIndex, s.contractIndex)
	index.Request(http.MethodPut, "/_settings", `{"index.blocks.write": true}`)
	return func() { index.Request(http.MethodPut, "/_settings", `{"index.blocks.write": false}`) }
}

func (s *soak) pausePipeline() (end func()) {
	pipeline := chooseRandomly(s.random, "erp.invoice", "shop.contract")
	s.commands.runUntilSuccess("pause --only " + pipeline)
	return func() { s.commands.runUntilSuccess("resume --only " + pipeline) }
}

// crashSearchServer keeps onesource from the server for a while after its restart, as the staleness oracle can only
// judge a target that it can read.
func (s *soak) crashSearchServer() (end func()) {
	s.searchProxy.Down.Store(true)
	s.searchServer.Crash()
	require.NoError(s.t, s.searchServer.Start(s.t.Context()))
	return func() { s.searchProxy.Down.Store(false) }
}
