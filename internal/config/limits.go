package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// These limits bound the time that validation and planning take. docs/job-file.md states them.
const (
	// The first three apply to the file with its aliases expanded.
	maxValueCount    = 200_000
	maxExpandedBytes = 4 << 20
	maxNestingDepth  = 100
	// maxMappingKeys also bounds the YAML decoder, which compares each pair of keys.
	maxMappingKeys = 4_000

	maxNameBytes            = 1_000
	maxDatabasePipelines    = 2_000
	maxPipelineTables       = 200
	maxPipelineColumnRefs   = 4_000
	maxReportedErrorCount   = 50
	maxQuotedNameCharacters = 40
)

// sizeMeter measures a YAML tree with its aliases expanded, and stops at the first limit that it exceeds.
type sizeMeter struct {
	valueCount int
	byteCount  int
}

// checkExpandedSize must precede any other traversal of root, which may be cyclic.
func checkExpandedSize(root *yaml.Node) error {
	return new(sizeMeter).measureNode(root, 1)
}

func (m *sizeMeter) measureNode(node *yaml.Node, depth int) error {
	line := node.Line
	node = resolveAlias(node)
	m.valueCount++
	m.byteCount += len(node.Value)
	keyCount := 0
	if node.Kind == yaml.MappingNode {
		keyCount = len(node.Content) / 2
	}
	switch {
	case depth > maxNestingDepth:
		const format = "line %d: lists and mappings nest more than %d levels deep; " +
			"flatten them, or remove the recursive alias"
		return fmt.Errorf(format, line, maxNestingDepth)
	case keyCount > maxMappingKeys:
		return fmt.Errorf("line %d: a mapping has %d keys, and the limit is %d", line, keyCount, maxMappingKeys)
	case m.valueCount > maxValueCount:
		const format = "line %d: with its aliases expanded, the file has more than %d values; " +
			"split it into several jobs"
		return fmt.Errorf(format, line, maxValueCount)
	case m.byteCount > maxExpandedBytes:
		const format = "line %d: with its aliases expanded, the file has more than %d MiB of text; " +
			"split it into several jobs"
		return fmt.Errorf(format, line, maxExpandedBytes>>20)
	}
	// A scalar key is no value.
	m.valueCount -= keyCount
	for _, child := range node.Content {
		if err := m.measureNode(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// pipelineSize is what planning one pipeline has to resolve against the catalogs.
type pipelineSize struct {
	ref TableRef
	// names holds the database and table name of each table that the pipeline reads.
	names          []TableRef
	columnRefCount int
}

func measureTable(table *Table) pipelineSize {
	size := pipelineSize{ref: table.Ref(), names: []TableRef{table.Ref()}}
	if table.Staging != nil {
		size.columnRefCount = len(table.Staging.Rename)
	}
	WalkMasters(table.Masters, func(master *Master) {
		size.names = append(size.names, TableRef{DB: master.DB, Table: master.Table})
		size.columnRefCount += len(master.Match) + len(master.Set)
	})
	return size
}

func measureDocument(document *Document) pipelineSize {
	size := pipelineSize{ref: document.Ref()}
	document.Walk(func(node *Node) {
		size.names = append(size.names, TableRef{DB: node.DB, Table: node.Table})
		size.columnRefCount += len(node.Fields.List)
		for _, lookup := range node.Lookups {
			size.columnRefCount += len(lookup.Match)
		}
		for _, nested := range node.Nested {
			size.columnRefCount += len(nested.Match)
		}
	})
	return size
}

func (s pipelineSize) checkLimits() error {
	for _, ref := range s.names {
		for _, name := range []string{ref.DB, ref.Table} {
			if len(name) > maxNameBytes {
				const format = "the name that starts with %.*q has %d bytes, and the limit is %d"
				return fmt.Errorf(format, maxQuotedNameCharacters, name, len(name), maxNameBytes)
			}
		}
	}
	if len(s.names) > maxPipelineTables {
		return fmt.Errorf("pipeline %s reads %d tables, and the limit is %d", s.ref, len(s.names), maxPipelineTables)
	}
	if s.columnRefCount > maxPipelineColumnRefs {
		const format = "pipeline %s has %d entries under set, match, fields and rename, and the limit is %d"
		return fmt.Errorf(format, s.ref, s.columnRefCount, maxPipelineColumnRefs)
	}
	return nil
}

// checkPipelineLimits returns the first limit that a pipeline or a business database exceeds.
func checkPipelineLimits(job *Job) error {
	var sizes []pipelineSize
	for i := range job.Tables {
		sizes = append(sizes, measureTable(&job.Tables[i]))
	}
	for i := range job.Documents {
		sizes = append(sizes, measureDocument(&job.Documents[i]))
	}
	pipelineCounts := map[string]int{}
	for _, size := range sizes {
		if err := size.checkLimits(); err != nil {
			return err
		}
		pipelineCounts[size.ref.DB]++
		if pipelineCounts[size.ref.DB] > maxDatabasePipelines {
			const format = "database %s has more than %d pipelines; split them into several jobs"
			return fmt.Errorf(format, size.ref.DB, maxDatabasePipelines)
		}
	}
	return nil
}
