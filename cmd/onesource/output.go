package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"onesource/internal/display"
	"onesource/internal/errs"
)

// output is a command's standard output: text, or one JSON object that is streamed field by field.
// Commands call both the text and the JSON methods, and those of the other format do nothing.
type output struct {
	isJSON bool
	// isCSV is set once standard output has begun a CSV file.
	isCSV  bool
	writer *bufio.Writer
	stderr io.Writer

	encoder *jsontext.Encoder
	// encodeErr is the first failure to encode JSON. writeResult reports it.
	encodeErr error
}

func newOutput(stdout, stderr io.Writer) *output {
	writer := bufio.NewWriter(stdout)
	// These options accept values that are not valid UTF-8, as those of a SQL_ASCII database can be.
	return &output{writer: writer, stderr: stderr, encoder: jsontext.NewEncoder(writer, json.DefaultOptionsV1())}
}

// textWriter discards its input under --json and --csv.
func (o *output) textWriter() io.Writer {
	if o.isJSON || o.isCSV {
		return io.Discard
	}
	return o.writer
}

// printLine prints text with its control characters escaped, except line feeds.
func (o *output) printLine(format string, args ...any) {
	fmt.Fprintln(o.textWriter(), display.EscapeLines(fmt.Sprintf(format, args...)))
}

func (o *output) writeField[T any](name string, value T) {
	o.beginField(name)
	o.writeValue(value)
}

// writeArray writes [] rather than null for a nil slice.
func (o *output) writeArray[T any](name string, elements []T) {
	addElement := o.beginArray[T](name)
	for _, element := range elements {
		addElement(element)
	}
}

// beginArray starts a field whose elements are not kept in memory. The next field ends it.
func (o *output) beginArray[T any](name string) (addElement func(T)) {
	o.beginField(name)
	o.writeToken(jsontext.BeginArray)
	return func(element T) { o.writeValue(element) }
}

func (o *output) beginField(name string) {
	const beforeObject, inArray = 0, 2
	switch o.encoder.StackDepth() {
	case beforeObject:
		o.writeToken(jsontext.BeginObject)
	case inArray:
		o.writeToken(jsontext.EndArray)
	}
	o.writeToken(jsontext.String(name))
}

func (o *output) writeToken(token jsontext.Token) {
	if o.isJSON && o.encodeErr == nil {
		o.encodeErr = o.encoder.WriteToken(token)
	}
}

func (o *output) writeValue[T any](value T) {
	if !o.isJSON || o.encodeErr != nil {
		return
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		o.encodeErr = err
		return
	}
	o.encodeErr = o.encoder.WriteValue(encoded)
}

// writeResult completes standard output, prints each error that err joins on standard error, and returns the exit code.
func (o *output) writeResult(commandName string, err error) int {
	exitCode := getExitCode(err)
	o.writeField("command", commandName)
	o.writeField("ok", err == nil)
	o.writeField("exit_code", exitCode)
	o.writeArray("errors", errs.ListProblems(err))
	o.writeToken(jsontext.EndArray)
	o.writeToken(jsontext.EndObject)
	writeErr := cmp.Or(o.writer.Flush(), o.encodeErr)
	if writeErr != nil {
		err = errors.Join(err, writeErr)
		exitCode = exitFailed
	}
	for _, problem := range errs.ListProblems(err) {
		fmt.Fprintln(o.stderr, "onesource:", display.EscapeLines(problem.Error()))
	}
	return exitCode
}
