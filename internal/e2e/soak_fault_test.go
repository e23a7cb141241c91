package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
)

// transientFaults wait for neither onesource nor a server, so they can overlap an outage.
var transientFaults = []fault{
	{kind: "kill stream", weight: 8, inject: (*soak).killStream},
	{kind: "freeze stream", weight: 7, inject: (*soak).freezeStream},
	{kind: "kill command", weight: 6, inject: (*soak).killCommand},
	{kind: "interrupt command", weight: 4, inject: (*soak).interruptCommand},
	{kind: "close connections", weight: 12, inject: (*soak).closeConnections},
	{kind: "stall connections", weight: 10, inject: (*soak).stallConnections},
	{kind: "drop slot", weight: 4, inject: (*soak).dropSlots},
	{kind: "SIGHUP", weight: 5, inject: (*soak).sendSIGHUP},
	{kind: "schema migration", weight: 7, inject: (*soak).migrateSchema},
}

// serverFaults stop a database server, and start it again.
var serverFaults = []fault{
	{kind: "restart server", weight: 3, inject: (*soak).restartServer},
	{kind: "crash server", weight: 3, inject: (*soak).crashServer},
	{kind: "restore snapshot of PostgreSQL master", weight: 2, inject: (*soak).restoreCustomerSnapshot},
	{kind: "restore snapshot of MariaDB master", weight: 1, inject: (*soak).restoreRegionSnapshot},
}

func (s *soak) chooseStream() *soakProcess {
	return chooseRandomly(s.random, s.service.listStreams()...)
}

// advanceWALRandomly sometimes gives the next reader a large backlog.
func (s *soak) advanceWALRandomly() {
	if s.random.IntN(4) == 0 {
		_ = chooseRandomly(s.random, s.erp, s.mdm).TryExec(advanceWAL) // a restart may have broken the connection
	}
}

func (s *soak) killStream() bool {
	s.chooseStream().kill()
	s.advanceWALRandomly()
	return true
}

func (s *soak) freezeStream() bool {
	const takeoverTime = 16 * time.Second
	stream := s.chooseStream()
	stream.freeze()
	defer stream.unfreeze()
	s.sleepRandomly()
	if isLongSoak() && s.random.IntN(14) == 0 {
		time.Sleep(takeoverTime)
	}
	return true
}

func (s *soak) killCommand() bool {
	command := s.commands.keepOneRunning()
	time.Sleep(s.drawCommandDelay())
	command.kill()
	return command.isExitExpected
}

func (s *soak) interruptCommand() bool {
	command := s.commands.keepOneRunning()
	time.Sleep(s.drawCommandDelay())
	isRunning := command.IsRunning()
	command.Signal(syscall.SIGINT)
	return isRunning
}

// drawCommandDelay returns a time within the run of a typical command.
func (s *soak) drawCommandDelay() time.Duration {
	return time.Duration(s.random.IntN(400)) * time.Millisecond
}

func (s *soak) closeConnections() bool {
	s.advanceWALRandomly()
	chooseRandomly(s.random, s.listProxies()...).CloseConnections()
	return true
}

func (s *soak) stallConnections() bool {
	proxy := chooseRandomly(s.random, s.listProxies()...)
	if proxy.Stalled.Swap(true) {
		return false // an outage has stalled it
	}
	s.sleepRandomly()
	proxy.Stalled.Store(false)
	return true
}

// dropSlots fails if a reader reconnects first, which leaves a terminated WAL sender as the fault.
func (s *soak) dropSlots() bool {
	_ = chooseRandomly(s.random, s.erp, s.mdm).TryExec(`SELECT pg_terminate_backend(active_pid), pg_sleep(0.02),
		pg_drop_replication_slot(slot_name) FROM pg_replication_slots`)
	return true
}

func (s *soak) chooseServer() *servers.Server {
	return chooseRandomly(s.random, s.erp, s.shop, s.mdm, s.crm, s.pos).server
}

func (s *soak) startServer(server *servers.Server) {
	require.NoError(s.t, server.Start(s.t.Context()))
	s.reconnectDatabases()
}

func (s *soak) restartServer() bool {
	server := s.chooseServer()
	server.Stop()
	s.startServer(server)
	return true
}

func (s *soak) crashServer() bool {
	server := s.chooseServer()
	server.Crash()
	s.startServer(server)
	return true
}

func (s *soak) restoreCustomerSnapshot() bool { return s.restoreSnapshot(s.mdm, "customer") }

func (s *soak) restoreRegionSnapshot() bool { return s.restoreSnapshot(s.crm, "region") }

// restoreSnapshot copies a master's data directory, changes every row of table, waits until onesource has applied that,
// and restores the copy. The slots, the timeline and the server's identifiers are the same afterwards.
func (s *soak) restoreSnapshot(master *soakDatabase, table string) bool {
	dataDirectory := filepath.Join(master.server.Dir, "data")
	snapshotDirectory := filepath.Join(master.server.Dir, "snapshot")
	master.server.Stop()
	s.StartProgram("cp", "-Rp", dataDirectory, snapshotDirectory).RequireExit(0)
	s.startServer(master.server)

	master.Exec("UPDATE " + table + " SET name = 'lost' WHERE id <> 9999")
	s.staleness.waitForPropagation(master)

	master.proxy.Down.Store(true)
	defer master.proxy.Down.Store(false)
	master.server.Stop()
	s.staleness.discardCommits(master)
	require.NoError(s.t, os.RemoveAll(dataDirectory))
	require.NoError(s.t, os.Rename(snapshotDirectory, dataDirectory))
	s.startServer(master.server)
	if s.random.IntN(2) == 0 {
		s.recordEvent("advancing %s past the saved position", master.alias)
		s.advancePosition(master)
	}
	return true
}

// advancePosition writes more WAL or binlog than a restored snapshot has lost, and changes no watched table.
func (s *soak) advancePosition(master *soakDatabase) {
	if !master.IsMySQL() {
		master.Exec(advanceWAL)
		return
	}
	master.Exec("FLUSH BINARY LOGS; CREATE OR REPLACE TABLE filler (padding text)")
	for range 100 {
		master.Exec("INSERT INTO filler VALUES (repeat('x', 1000))")
	}
}
