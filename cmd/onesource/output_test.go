package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
)

// capturedOutput is an output with what it has written.
type capturedOutput struct {
	out    *output
	stdout strings.Builder
	stderr strings.Builder
}

func newTextOutput() *capturedOutput {
	captured := &capturedOutput{}
	captured.out = newOutput(&captured.stdout, &captured.stderr)
	return captured
}

func newJSONOutput() *capturedOutput {
	captured := newTextOutput()
	captured.out.isJSON = true
	return captured
}

func writeSampleResult(out *output) int {
	out.printLine("row %s", "\x1b[2J")
	out.writeField("file", "a.yaml")
	out.writeArray("empty", []int(nil))
	addElement := out.beginArray[string]("values")
	addElement("<客户>")
	addElement("\xff")
	problem := &errs.Problem{DB: "erp", Message: "no key", Hint: "Add one."}
	return out.writeResult("check", errors.Join(problem, problem))
}

func TestOutput_JSON(t *testing.T) {
	captured := newJSONOutput()
	assert.Equal(t, exitRefused, writeSampleResult(captured.out))
	assert.JSONEq(t, `{
		"file": "a.yaml", "empty": [], "values": ["<客户>", "\ufffd"],
		"command": "check", "ok": false, "exit_code": 2,
		"errors": [{"db": "erp", "cause": "no key", "cure": "Add one."}]
	}`, captured.stdout.String())
	assert.Equal(t, "onesource: erp: no key\n  Add one.\n", captured.stderr.String())
}

func TestOutput_JSONIsOneLine(t *testing.T) {
	captured := newJSONOutput()
	assert.Equal(t, exitSuccess, captured.out.writeResult("stream", nil))
	assert.Equal(t, `{"command":"stream","ok":true,"exit_code":0,"errors":[]}`+"\n", captured.stdout.String())
}

func TestOutput_Text(t *testing.T) {
	captured := newTextOutput()
	assert.Equal(t, exitRefused, writeSampleResult(captured.out))
	assert.Equal(t, `row \x1b[2J`+"\n", captured.stdout.String())
	assert.Equal(t, "onesource: erp: no key\n  Add one.\n", captured.stderr.String())
}

func TestOutput_UnencodableValueFailsCommand(t *testing.T) {
	captured := newJSONOutput()
	captured.out.writeField("value", make(chan int))
	assert.Equal(t, exitFailed, captured.out.writeResult("status", nil))
	assert.Contains(t, captured.stderr.String(), "chan int")
}

func TestOutput_WriteErrorFailsCommand(t *testing.T) {
	reader, closedPipe := io.Pipe()
	assert.NoError(t, reader.Close())
	var stderr strings.Builder
	out := newOutput(closedPipe, &stderr)
	out.printLine("text")
	assert.Equal(t, exitFailed, out.writeResult("status", nil))
	assert.Equal(t, "onesource: io: read/write on closed pipe\n", stderr.String())
}
