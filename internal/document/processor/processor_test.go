package processor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// pidScript responds with one document whose id is its process id.
const pidScript = `while read -r line; do echo "[{\"id\":\"$$\",\"doc\":{}}]"; done`

func newShellProcessor(t *testing.T, script string) *Processor {
	p := New(&Runtime{Dir: t.TempDir()}, []string{"sh", "-c", script}, "orders")
	t.Cleanup(p.Close)
	return p
}

func newInputs(count int, source string) []Input {
	var inputs []Input
	for i := range count {
		key := strconv.Itoa(i + 1)
		document := Document{ID: key + "$orders", Source: []byte(source)}
		inputs = append(inputs, Input{Key: schema.Key(key), Document: document})
	}
	return inputs
}

func readPID(t *testing.T, p *Processor) int {
	outputs, err := p.Process(t.Context(), newInputs(1, "{}"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(outputs[0][0].ID)
	require.NoError(t, err)
	return pid
}

func TestProcess_PipelinesBatchLargerThanPipeBuffer(t *testing.T) {
	p := newShellProcessor(t, `while read -r line; do printf '[{%s]\n' "${line#*,}"; done`)
	inputs := newInputs(200, `{"text":"`+strings.Repeat("x", 1000)+`"}`)
	outputs, err := p.Process(t.Context(), inputs)
	require.NoError(t, err)
	require.Len(t, outputs, len(inputs))
	for i, input := range inputs {
		require.Equal(t, []Document{input.Document}, outputs[i])
	}
}

func TestProcess_OmitsHiddenVariables(t *testing.T) {
	for _, name := range []string{"ERP_URL", "PGPASSWORD", "MYSQL_PWD", "MASK_SALT"} {
		t.Setenv(name, name)
	}
	p := newShellProcessor(t, `read -r line; echo "[{\"id\":\"$ERP_URL$PGPASSWORD$MYSQL_PWD$MASK_SALT\",\"doc\":{}}]"`)
	p.runtime.HideVariables([]string{"ERP_URL"})
	outputs, err := p.Process(t.Context(), newInputs(1, "{}"))
	require.NoError(t, err)
	assert.Equal(t, "MASK_SALT", outputs[0][0].ID)
}

func TestProcess_ReusesSubprocessUntilRestartIsRequested(t *testing.T) {
	p := newShellProcessor(t, pidScript)
	firstPID := readPID(t, p)
	assert.Equal(t, firstPID, readPID(t, p))
	p.runtime.RestartCount.Add(1)
	secondPID := readPID(t, p)
	assert.NotEqual(t, firstPID, secondPID)
	assert.Equal(t, secondPID, readPID(t, p))
}

func TestProcess_NamesFailureAndDocument(t *testing.T) {
	const firstResponse = `read -r line; echo '[]'; read -r line; `
	for script, expected := range map[string]string{
		`exit 3`:                     "ended with exit status 3",
		`exit 0`:                     "exited with status 0 before it wrote a response",
		`echo debugging`:             `wrote "debugging"`,
		`head -c 34000000 /dev/zero`: "wrote a line of more than 32 MiB",
	} {
		_, err := newShellProcessor(t, firstResponse+script).Process(t.Context(), newInputs(2, "{}"))
		require.ErrorContains(t, err, "the processor sh, at document 2$orders, "+expected)
		assert.ErrorContains(t, err, "onesource preview --key 2")
		assert.False(t, errs.Is[*errs.RowError](err))
	}
}

func TestProcess_RestartsAfterFailure(t *testing.T) {
	p := newShellProcessor(t, `[ -e fixed ] || exit 1; `+pidScript)
	_, err := p.Process(t.Context(), newInputs(1, "{}"))
	require.ErrorContains(t, err, "exit status 1")
	require.NoError(t, os.WriteFile(filepath.Join(p.runtime.Dir, "fixed"), nil, 0o600))
	assert.Positive(t, readPID(t, p))
}

func TestProcess_TimesOut(t *testing.T) {
	p := newShellProcessor(t, `while read -r line; do :; done`)
	p.runtime.Timeout = time.Millisecond
	_, err := p.Process(t.Context(), newInputs(1, "{}"))
	require.ErrorContains(t, err, "gave no answer in 1ms")
}

func TestProcess_ReturnsCancellationCause(t *testing.T) {
	cause := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	_, err := newShellProcessor(t, `while read -r line; do :; done`).Process(ctx, newInputs(1, "{}"))
	require.ErrorIs(t, err, cause)
}

func TestClose_KillsSubprocessThatIgnoresEndOfInput(t *testing.T) {
	p := newShellProcessor(t, pidScript+`; sleep 600`)
	pid := readPID(t, p)
	p.Close()
	// Signal 0 only tests whether the process exists.
	require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestCheckExecutable_ResolvesPathFromDir(t *testing.T) {
	runtime := &Runtime{Dir: t.TempDir()}
	p := New(runtime, []string{"./transform"}, "orders")
	assert.True(t, errs.Is[*errs.Problem](p.CheckExecutable()))
	_, err := p.Process(t.Context(), nil)
	require.ErrorContains(t, err, "the processor cannot start")

	require.NoError(t, os.WriteFile(filepath.Join(runtime.Dir, "transform"), []byte("#!/bin/sh\n"), 0o700))
	require.NoError(t, p.CheckExecutable())
}
