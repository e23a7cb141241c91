package e2e

import (
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

// operatorFaults are what people do to a running service, by design or by mistake.
var operatorFaults = []fault{
	{kind: "concurrent commands", weight: 3, inject: (*soak).startConcurrentCommands},
	{kind: "freeze command", weight: 4, inject: (*soak).freezeCommand},
	{kind: "pause and resume", weight: 3, inject: (*soak).pauseAndResume},
	{kind: "job file with fewer pipelines", weight: 3, inject: (*soak).useFewerPipelines},
	{kind: "job file with older definition", weight: 3, inject: (*soak).useOlderDefinition},
	{kind: "wrong URL in command", weight: 4, inject: (*soak).useWrongURL},
	{kind: "SIGHUP with bad job file", weight: 4, inject: (*soak).reloadBadJob},
	{kind: "address leads to wrong server", weight: 3, inject: (*soak).misrouteBriefly},
	{kind: "copy of PostgreSQL business database", weight: 1, inject: (*soak).useCopyOfERP},
	{kind: "copy of MariaDB business database", weight: 1, inject: (*soak).useCopyOfShop},
}

// chooseScope returns a business database, and so a state backend.
func (s *soak) chooseScope() string { return chooseRandomly(s.random, "erp", "shop") }

func (s *soak) chooseWritingCommand() string {
	return chooseRandomly(s.random, "verify", "verify --repair", "backfill", "stream --until-caught-up")
}

func (s *soak) startConcurrentCommands() bool {
	const maxRunningCommands = 4
	if len(s.commands.background)+2 > maxRunningCommands {
		return false
	}
	for range 2 {
		s.commands.startInBackground(chooseRandomly(s.random, backgroundCommands...))
	}
	return true
}

// freezeCommand requires every target to get new changes while the command stays frozen.
func (s *soak) freezeCommand() bool {
	command := s.commands.keepOneRunning()
	time.Sleep(s.drawCommandDelay())
	command.freeze()
	defer command.unfreeze()
	if !command.IsRunning() {
		return false
	}
	s.recordEvent("froze onesource %s", command.commandLine)
	s.staleness.waitForPropagation(s.erp, s.shop, s.mdm, s.crm)
	return true
}

// pauseAndResume requires that no change committed after a pause reaches the pipeline's targets before the resume.
func (s *soak) pauseAndResume() bool {
	pipeline := chooseRandomly(s.random,
		"erp.account", "erp.invoice", "erp.orders", "shop.orders", "shop.contract", "pos.invoice")
	s.recordEvent("pausing %s", pipeline)
	s.commands.runUntilSuccess("pause --only " + pipeline)
	sequence := s.staleness.writeProbes()
	s.sleepRandomly()
	for _, path := range s.staleness.listPaths(pipeline) {
		// The application's own write to a live table is not onesource's.
		if !path.isWrittenByApplication {
			require.Less(s.t, path.readSequence(), sequence, "%s was written while it was paused", path)
		}
	}
	s.commands.runUntilSuccess("resume --only " + pipeline)
	return true
}

// useFewerPipelines runs a command whose job file lacks a pipeline, which must then still get new changes.
func (s *soak) useFewerPipelines() bool {
	command := s.chooseWritingCommand() + " --only " + s.chooseScope() + " -c " + fewerPipelinesJobFile
	s.recordEvent("running %s", command)
	s.commands.startInBackground(command).Wait()
	s.staleness.waitForPropagation(s.crm)
	return true
}

// useOlderDefinition runs a command that must not apply an edit. The consistency oracle would see the edit's values.
func (s *soak) useOlderDefinition() bool {
	command := chooseRandomly(s.random,
		"verify --repair --only erp.invoice", "verify --repair --only shop.contract", "backfill --only erp.invoice")
	s.recordEvent("running %s", command)
	s.commands.requireRefusal(command + " -c " + olderDefinitionJobFile)
	return true
}

// writeDecoyJob writes a job file in which a master's URL is that of its decoy.
func (s *soak) writeDecoyJob(name string) {
	master := chooseRandomly(s.random, s.mdm, s.crm)
	s.recordEvent("%s has the decoy of %s", name, master.alias)
	s.writeEditedJob(name, master.proxy.URL, withUser("cdc", master.decoy.URL))
}

func (s *soak) useWrongURL() bool {
	const jobFile = "wrong_url.yaml"
	s.writeDecoyJob(jobFile)
	s.commands.requireRefusal(s.chooseWritingCommand() + " --only " + s.chooseScope() + " -c " + jobFile)
	return true
}

// reloadBadJob makes the service reload a job file that it must not act on, and then the correct one.
func (s *soak) reloadBadJob() bool {
	s.service.waitUntilListening()
	switch s.random.IntN(4) {
	case 0:
		s.WriteFile(serviceJobFile, "tables: [")
	case 1:
		s.WriteFile(serviceJobFile, s.ReadFile(fewerPipelinesJobFile))
	case 2:
		s.WriteFile(serviceJobFile, s.ReadFile(olderDefinitionJobFile))
	default:
		s.writeDecoyJob(serviceJobFile)
	}
	s.service.reloadJob()
	s.sleepRandomly()
	s.writeEditedJob(serviceJobFile)
	s.service.reloadJob()
	return true
}

func (s *soak) sendSIGHUP() bool {
	stream := s.chooseStream()
	if stream.getListenAddress() == "" {
		return false // it may have no signal handler yet
	}
	stream.Signal(syscall.SIGHUP)
	return true
}

// misroute sends a master's connections to its decoy, as a wrong DNS record does, until end is called.
func (s *soak) misroute(master *soakDatabase) (end func()) {
	s.service.waitUntilListening()
	master.proxy.SetTarget(master.decoy.URL)
	master.proxy.CloseConnections()
	return func() {
		master.proxy.SetTarget(master.URL)
		master.proxy.CloseConnections()
	}
}

func (s *soak) misrouteBriefly() bool {
	end := s.misroute(chooseRandomly(s.random, s.mdm, s.crm))
	defer end()
	s.sleepRandomly()
	return true
}

// useCopyOfERP restores a dump, with the job's state, on the same server or on another one.
func (s *soak) useCopyOfERP() bool {
	const copyName = "erp_copy"
	bin := s.erp.server.Bin
	dump := s.StartProgram(filepath.Join(bin, "pg_dump"), "--format=custom", "--file=erp.dump", s.erp.URL)
	if dump.Wait() != 0 {
		return false // a concurrent swap can deadlock with it
	}
	host := chooseRandomly(s.random, s.erp, s.mdm)
	host.Exec("CREATE DATABASE " + copyName)
	copyURL := host.server.URL(copyName)
	s.StartProgram(filepath.Join(bin, "pg_restore"), "--dbname="+copyURL, "erp.dump").RequireExit(0)
	s.requireCopyRefused(s.erp, copyURL)
	// This fails for as long as the copy has a replication slot in use, or a session.
	testenv.WaitUntil(s.t, "the copy is dropped", func() bool { return host.TryExec("DROP DATABASE "+copyName) == nil })
	return true
}

// useCopyOfShop restores a dump of the business database and of the state database on another server.
func (s *soak) useCopyOfShop() bool {
	dump := s.startMariaDBClient("mariadb-dump", s.shop.server,
		"--single-transaction", "--hex-blob", "--result-file=shop.sql", "--databases", s.shop.Name, "onesource")
	if dump.Wait() != 0 {
		return false // concurrent DDL fails a consistent dump
	}
	s.startMariaDBClient("mariadb", s.crm.server, "--execute=source shop.sql").RequireExit(0)
	s.requireCopyRefused(s.shop, s.crm.server.URL(s.shop.Name))
	s.crm.Exec("DROP DATABASE onesource; DROP DATABASE " + s.shop.Name)
	return true
}

func (s *soak) startMariaDBClient(program string, server *servers.Server, args ...string) *testenv.Process {
	connection := []string{
		"--no-defaults", "--host=127.0.0.1", "--port=" + strconv.Itoa(server.Port),
		"--user=cdc", "--password=" + password,
	}
	return s.StartProgram(program, append(connection, args...)...)
}

// requireCopyRefused runs a command on a copy of original, with production's masters, staging table and indexes.
func (s *soak) requireCopyRefused(original *soakDatabase, copyURL string) {
	const jobFile = "copy.yaml"
	s.writeEditedJob(jobFile, original.proxy.URL, withUser("cdc", copyURL))
	command := chooseRandomly(s.random, s.chooseWritingCommand(), "teardown --drop-history")
	s.recordEvent("running %s on a copy of %s", command, original.alias)
	s.commands.requireRefusal(command + " --only " + original.alias + " -c " + jobFile)
}
