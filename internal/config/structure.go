package config

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDayCount bounds keep_days, the only int of a job file, to a century.
	maxDayCount = 36_500
	// maxRowCount bounds max_rows, its only int64.
	maxRowCount = 1_000_000_000_000
)

// structureChecker validates a YAML tree against the types of Job before it is decoded. Unlike the library's errors,
// each of its errors has a line number, and none quotes a value, which may be a password.
type structureChecker struct {
	errs []error
}

func checkStructure(root *yaml.Node) error {
	checker := structureChecker{}
	checker.checkNode(root, reflect.TypeFor[Job](), "the job file")
	return errors.Join(checker.errs...)
}

func (c *structureChecker) addError(node *yaml.Node, format string, args ...any) {
	if len(c.errs) < maxReportedErrorCount {
		c.errs = append(c.errs, fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...)))
	}
}

func (c *structureChecker) checkNode(node *yaml.Node, expected reflect.Type, name string) {
	if len(c.errs) == maxReportedErrorCount {
		return
	}
	node = resolveAlias(node)
	isPairs := expected == reflect.TypeFor[Pairs]()
	switch {
	case isNull(node):
		// A where or a set that lost its value must not be treated as omitted. Only a list may be empty.
		if expected.Kind() != reflect.Slice || isPairs {
			c.addError(node, "%s has no value; give it one or remove it", name)
		}
	case expected.Kind() == reflect.Pointer:
		c.checkNode(node, expected.Elem(), name)
	case isScalarForm(node, expected):
	case expected == reflect.TypeFor[JSONObject]():
		c.checkMapping(node, name, func(_, _ *yaml.Node) {})
	case isPairs, expected == reflect.TypeFor[Fields]():
		c.checkNode(node, reflect.TypeFor[map[string]string](), name)
	case expected.Kind() == reflect.Map:
		c.checkMapping(node, name, func(key, value *yaml.Node) { c.checkNode(value, expected.Elem(), key.Value) })
	case expected.Kind() == reflect.Struct:
		c.checkStruct(node, expected, name)
	case expected.Kind() == reflect.Slice:
		c.checkSequence(node, expected.Elem(), name)
	default:
		c.checkScalar(node, expected, name)
	}
}

// isScalarForm reports whether node is the shorthand of a struct: a URL for Database, or all for Fields.
func isScalarForm(node *yaml.Node, expected reflect.Type) bool {
	if node.Kind != yaml.ScalarNode {
		return false
	}
	if expected == reflect.TypeFor[Fields]() {
		return strings.EqualFold(node.Value, "all")
	}
	return expected == reflect.TypeFor[Database]()
}

func (c *structureChecker) checkScalar(node *yaml.Node, expected reflect.Type, name string) {
	switch {
	case node.Kind != yaml.ScalarNode:
		c.addError(node, "%s takes one value; put it in quotes if it starts with { or [", name)
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		c.addError(node, "%s starts with !; put the value in quotes", name)
	case expected.Kind() == reflect.Int:
		c.checkInteger(node, name, maxDayCount)
	case expected.Kind() == reflect.Int64:
		c.checkInteger(node, name, maxRowCount)
	}
}

func (c *structureChecker) checkInteger(node *yaml.Node, name string, limit int) {
	if !isValidInteger(node, limit) {
		c.addError(node, "%s takes an integer from 0 to %d, without leading zeros", name, limit)
	}
}

func isValidInteger(node *yaml.Node, limit int) bool {
	number, err := strconv.Atoi(node.Value)
	if err != nil || node.ShortTag() != "!!int" {
		return false
	}
	// The decoder reads a leading zero as octal, which would make 030 days 24.
	var decoded int
	if err := node.Decode(&decoded); err != nil {
		return false
	}
	return decoded == number && number >= 0 && number <= limit
}

func (c *structureChecker) checkSequence(node *yaml.Node, elementType reflect.Type, name string) {
	if node.Kind != yaml.SequenceNode {
		c.addError(node, "%s takes a list; start each item with a dash", name)
		return
	}
	itemName := "an item of " + name
	for _, item := range node.Content {
		c.checkNode(item, elementType, itemName)
	}
}

func (c *structureChecker) checkStruct(node *yaml.Node, expected reflect.Type, name string) {
	fieldTypes := map[string]reflect.Type{}
	var knownKeys []string
	for _, field := range reflect.VisibleFields(expected) {
		key := field.Tag.Get("yaml")
		if key != "-" && !field.Anonymous {
			fieldTypes[key] = field.Type
			knownKeys = append(knownKeys, key)
		}
	}
	c.checkMapping(node, name, func(key, value *yaml.Node) {
		switch {
		case fieldTypes[key.Value] != nil:
			c.checkNode(value, fieldTypes[key.Value], key.Value)
		case key.ShortTag() == "!!merge":
			c.checkNode(value, expected, name)
		default:
			c.reportUnknownKey(key, knownKeys)
		}
	})
}

func (c *structureChecker) reportUnknownKey(key *yaml.Node, knownKeys []string) {
	// Such a key includes its value, so it must not be quoted.
	if strings.ContainsAny(key.Value, ":：") {
		c.addError(key, "a key is not followed by an ASCII colon and a space; write key: value")
		return
	}
	suggestion := SuggestName(key.Value, knownKeys)
	if suggestion == "" {
		c.addError(key, "unknown key %q; the keys allowed here are %s", key.Value, strings.Join(knownKeys, ", "))
		return
	}
	c.addError(key, "unknown key %q; did you mean %q?", key.Value, suggestion)
}

func (c *structureChecker) checkMapping(node *yaml.Node, name string, checkEntry func(key, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		c.addError(node, "%s takes key: value pairs, with a space after each colon", name)
		return
	}
	linesByKey := map[string]int{}
	for key, value := range iterateMapping(node) {
		if line, ok := linesByKey[key.Value]; ok {
			c.addError(key, "%q was already given on line %d; keep one of them", key.Value, line)
		}
		linesByKey[key.Value] = key.Line
		if isNull(value) && strings.Contains(key.Value, ":") {
			c.addError(key, "a colon has no space after it; write key: value")
			continue
		}
		if node.Style&yaml.FlowStyle != 0 && isSplitValue(key, value) {
			c.addError(key, "a comma inside { } ends a value; put a value that contains a comma in quotes")
			continue
		}
		checkEntry(key, value)
	}
}

// isSplitValue reports whether an entry looks like a part of an SQL expression or a URL that a comma split.
func isSplitValue(key, value *yaml.Node) bool {
	return isNull(value) && value.Value == "" && strings.ContainsAny(key.Value, "()'@")
}

func iterateMapping(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(resolveAlias(mapping.Content[i]), resolveAlias(mapping.Content[i+1])) {
				return
			}
		}
	}
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
