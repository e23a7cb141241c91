// Package processor runs the user's program that transforms documents between assembly and the index.
//
// The protocol is JSON Lines over stdin and stdout. Each request line holds one row's document, and the program
// responds with one line for each, in order: an array of zero or more documents. Requests are pipelined.
package processor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// Runtime holds what all processors of one command share.
type Runtime struct {
	// Dir is the working directory of each program.
	Dir string
	// Timeout limits the wait for one response line. Zero means no limit.
	Timeout time.Duration
	// RestartCount is incremented to restart every program before its next batch.
	RestartCount atomic.Int64

	// hiddenVariables has the name of each variable that HideVariables was given as a key.
	hiddenVariables sync.Map
}

// Input is the document that was assembled from one row.
type Input struct {
	Key      schema.Key
	Document Document
}

// Processor starts its program on first use, and again after any failure. It is safe for concurrent use.
type Processor struct {
	runtime *Runtime
	command []string
	table   string

	mutex sync.Mutex
	// running is nil while no subprocess runs.
	running *subprocess
	// restartCount is the value of Runtime.RestartCount when running was started.
	restartCount int64
}

// New returns a processor that runs command for the rows of table. It does not start the program.
func New(runtime *Runtime, command []string, table string) *Processor {
	return &Processor{runtime: runtime, command: command, table: table}
}

// Close terminates the program, and returns once it has exited.
func (p *Processor) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopSubprocess()
}

// CheckExecutable returns a Problem if the program is missing or not executable. It does not start it.
func (p *Processor) CheckExecutable() error {
	program := p.command[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(p.runtime.Dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		const hint = "Install it, or give its path relative to the job file's directory."
		return errs.NewProblem("", hint, "the processor cannot start: %v", err)
	}
	return nil
}

// Process returns the program's documents for each input, in order.
// A failure is never a RowError, because a defective program could then get every row rejected.
func (p *Processor) Process(ctx context.Context, inputs []Input) ([][]Document, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err := p.ensureSubprocess(); err != nil {
		return nil, fmt.Errorf("the processor cannot start: %w", err)
	}
	var requests []byte
	for _, input := range inputs {
		requests = appendRequest(requests, p.table, input.Document)
	}
	p.running.writeAsync(requests)

	outputs := make([][]Document, len(inputs))
	for i, input := range inputs {
		documents, err := p.readResponse(ctx)
		if err != nil {
			return nil, p.abortBatch(input, err)
		}
		outputs[i] = documents
	}
	if len(inputs) > 0 && p.running.hasUnreadLine() {
		return nil, p.abortBatch(inputs[len(inputs)-1], errors.New("wrote more lines than it read"))
	}
	return outputs, nil
}

// ensureSubprocess starts the program if it is not running, or if a restart was requested.
func (p *Processor) ensureSubprocess() error {
	if p.restartCount != p.runtime.RestartCount.Load() {
		p.stopSubprocess()
	}
	if p.running != nil {
		return nil
	}
	running, err := startSubprocess(p.command, p.runtime)
	if err != nil {
		return err
	}
	p.running = running
	p.restartCount = p.runtime.RestartCount.Load()
	return nil
}

func (p *Processor) stopSubprocess() {
	if p.running != nil {
		p.running.terminate()
		p.running = nil
	}
}

func (p *Processor) readResponse(ctx context.Context) ([]Document, error) {
	line, err := p.running.readLine(ctx, p.runtime.Timeout)
	if err != nil {
		return nil, err
	}
	return parseResponse(line)
}

// abortBatch terminates the program, whose later responses would be paired with the wrong requests.
// It returns err with the program and the input named.
func (p *Processor) abortBatch(input Input, err error) error {
	p.stopSubprocess()
	const format = "the processor %s, at document %s, %w\n  Fix it, and test it with: onesource preview --key %s"
	return fmt.Errorf(format, p.command[0], input.Document.ID, err, input.Key)
}
