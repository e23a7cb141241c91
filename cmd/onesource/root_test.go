package main

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

// twoTableJob is only loaded. Every command that uses it is refused before it connects.
const twoTableJob = `name: test
databases:
  erp: postgres://app@erp.invalid/erp
  mdm: postgres://cdc@mdm.invalid/mdm
tables:
  - {db: erp, table: orders, masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {name: name}}]}
  - {db: erp, table: invoice, masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {name: name}}]}
`

// runInJobDirectory runs commandLine in a temporary directory that holds twoTableJob.
func runInJobDirectory(t *testing.T, commandLine string) (exitCode int, stdout, stderr string) {
	t.Helper()
	defer slog.SetDefault(slog.Default())
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("onesource.yaml", []byte(twoTableJob), 0o600))
	var stdoutText, stderrText strings.Builder
	exitCode = runCommandLine(t.Context(), strings.Fields(commandLine), &stdoutText, &stderrText)
	return exitCode, stdoutText.String(), stderrText.String()
}

func TestRunCommandLine_RefusesBadUsage(t *testing.T) {
	for commandLine, expected := range map[string]string{
		"status --workers 17":                 "--workers must be from 1 to 16, not 17\n  See onesource status --help",
		"status --max-rows-per-second -1":     "--max-rows-per-second must be 0 or more, not -1",
		"status --log-format xml":             `--log-format must be text or json, not "xml"`,
		"status postgres://app:secret@erp/db": `"postgres://...`,
		"stream --max-lag 1s":                 "--max-lag must be 5s or more, not 1s",
		"status --watch --json":               "choose one of --watch and --json",
		"history --csv --json":                "choose one of --csv and --json",
		"backfill --keep-old":                 "need --rebuild",
		"verify --report missing/report.html": "create the directory first",
		"teardown":                            "the job has several tables",
		"finish":                              "the job has several tables",
		"check -c missing.yaml":               "missing.yaml",
	} {
		exitCode, _, stderr := runInJobDirectory(t, commandLine)
		assert.Equal(t, exitRefused, exitCode, commandLine)
		assert.Contains(t, stderr, expected, commandLine)
		assert.NotContains(t, stderr, "secret", commandLine)
	}
}

func TestRunCommandLine_UsageErrorBeforeJSONFlagIsJSON(t *testing.T) {
	_, stdout, _ := runInJobDirectory(t, "status --unknown --json")
	assert.JSONEq(t, `{
		"command": "status", "ok": false, "exit_code": 2,
		"errors": [{"cause": "unknown flag: --unknown\n  See onesource status --help"}]
	}`, stdout)
}

func TestRunCommandLine_HelpIsNotFollowedByJSON(t *testing.T) {
	exitCode, stdout, _ := runInJobDirectory(t, "status --help --json")
	assert.Equal(t, exitSuccess, exitCode)
	assert.Contains(t, stdout, "Examples:\n  onesource status")
	assert.NotContains(t, stdout, "exit_code")
}

func TestFinalizeError_RefusalAfterChangeIsFailure(t *testing.T) {
	a := &app{flagsAccepted: true}
	assert.Equal(t, exitRefused, getExitCode(a.finalizeError(t.Context(), &cobra.Command{}, &errs.Problem{})))
	a.runtime.HasChanges.Store(true)
	assert.Equal(t, exitFailed, getExitCode(a.finalizeError(t.Context(), &cobra.Command{}, &errs.Problem{})))
	assert.Equal(t, exitDifferences,
		getExitCode(a.finalizeError(t.Context(), &cobra.Command{}, errs.ErrDifferencesFound)))
}

func TestFinalizeError_Interruption(t *testing.T) {
	a := &app{flagsAccepted: true}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorContains(t, a.finalizeError(ctx, &cobra.Command{}, ctx.Err()), "safe to run again")
	assert.NoError(t, a.finalizeError(ctx, &cobra.Command{}, nil))
}
