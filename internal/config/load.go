package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxFileBytes is the size limit of a job file.
const MaxFileBytes = 1 << 20

const noBreakSpace = "\u00a0"

// Load reads a job file, fills in its defaults and validates it. The error has one line for each problem found.
func Load(path string) (*Job, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name the job file with -c, or write one with onesource init", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w; name the job file with -c", err)
	}
	job, err := Parse(content, path)
	if err != nil {
		linePrefix := path + ": "
		return nil, errors.New(linePrefix + strings.ReplaceAll(err.Error(), "\n", "\n"+linePrefix))
	}
	return job, nil
}

// Parse is Load for content that was already read from path.
func Parse(content []byte, path string) (*Job, error) {
	if len(content) > MaxFileBytes {
		return nil, errors.New("a job file may contain at most 1 MiB; split it into several jobs")
	}
	root, err := decodeSingleDocument(content)
	if err != nil {
		return nil, err
	}
	if err := checkExpandedSize(root); err != nil {
		return nil, err
	}
	if err := checkStructure(root); err != nil {
		return nil, err
	}
	job := &Job{}
	if err := root.Decode(job); err != nil {
		return nil, err
	}
	if err := checkPipelineLimits(job); err != nil {
		return nil, err
	}
	job.LocalDocuments = job.Documents
	job.Path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return job, validateJob(job)
}

// decodeSingleDocument returns the root of the only YAML document that is not empty.
func decodeSingleDocument(content []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, explainSyntaxError(err, content)
		}
		if isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, fmt.Errorf("line %d: a second YAML document starts here; keep one job in a file", document.Line)
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, errors.New("the file is empty; write a job with onesource init")
	}
	return root, nil
}

func explainSyntaxError(err error, content []byte) error {
	// The library's message would quote the value, which may be a password.
	if strings.Contains(err.Error(), "unknown anchor") {
		return errors.New("a value starts with * but names no anchor; put it in quotes")
	}
	// Text that was pasted from a web page often has these, and the library's message names neither.
	for index, line := range strings.Split(string(content), "\n") {
		if strings.HasPrefix(line, "```") {
			return fmt.Errorf("%w; remove the Markdown code fence on line %d", err, index+1)
		}
		key, value, _ := strings.Cut(line, ":")
		if strings.Contains(key, noBreakSpace) || strings.HasPrefix(value, noBreakSpace) {
			return fmt.Errorf("%w; replace the no-break space (U+00A0) on line %d with a space", err, index+1)
		}
	}
	const hint = "save the file as UTF-8, indent with spaces, and quote values that contain a colon or braces"
	return fmt.Errorf("%w; %s", err, hint)
}
