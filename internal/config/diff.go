package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/xslices"
)

// KeyChange is one key of a pipeline that an edit adds, removes or changes. Its JSON keys are documented output.
type KeyChange struct {
	// Key is a path such as masters[customer].set.address. A list item is named after its table.
	Key string `json:"key"`
	// From is nil for an added key, and To for a removed one.
	From *string `json:"from"`
	To   *string `json:"to"`
}

// DiffDefinitions returns the keys that differ between two definitions of a pipeline.
func DiffDefinitions[Definition Table | Document](from, to *Definition) []KeyChange {
	fromRoot := buildKeyNode("", reflect.ValueOf(from))
	toRoot := buildKeyNode("", reflect.ValueOf(to))
	return diffKeyNodes("", fromRoot, toRoot)
}

// keyNode is a key of a definition, with its value or its subkeys. The zero value is a key that is not set.
type keyNode struct {
	name     string
	value    *string
	children []keyNode
	isList   bool
}

// buildKeyNode names struct fields by their YAML tags, so it covers every key of the job file.
func buildKeyNode(name string, value reflect.Value) keyNode {
	node := keyNode{name: name}
	if value.Kind() != reflect.Struct && value.IsZero() {
		return node
	}
	switch typed := value.Interface().(type) {
	case Fields:
		if typed.All {
			return keyNode{name: name, value: new("all")}
		}
		return buildKeyNode(name, reflect.ValueOf(typed.List))
	case Pairs:
		node.children = xslices.Map(typed, func(pair Pair) keyNode {
			return keyNode{name: pair.Key, value: &pair.Value}
		})
	case []Master, []Lookup, []Nested:
		node.isList = true
		node.children = buildItemNodes(value)
	default:
		return buildPlainNode(name, value)
	}
	return node
}

func buildPlainNode(name string, value reflect.Value) keyNode {
	node := keyNode{name: name}
	switch {
	case value.Kind() == reflect.Pointer:
		return buildKeyNode(name, value.Elem())
	case value.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(value.Type()) {
			if !field.Anonymous {
				child := buildKeyNode(field.Tag.Get("yaml"), value.FieldByIndex(field.Index))
				node.children = append(node.children, child)
			}
		}
	case value.Kind() == reflect.String:
		node.value = new(value.String())
	case value.Kind() != reflect.Slice || value.Len() > 0:
		encoded, _ := json.Marshal(value.Interface()) // cannot fail: a definition is stored as JSON
		node.value = new(string(encoded))
	}
	return node
}

// buildItemNodes names each item after its table, and numbers the later items of one table from 2.
func buildItemNodes(list reflect.Value) []keyNode {
	var items []keyNode
	countsByTable := map[string]int{}
	for _, item := range list.Seq2() {
		name := item.FieldByName("Table").String()
		countsByTable[name]++
		if countsByTable[name] > 1 {
			name += " #" + strconv.Itoa(countsByTable[name])
		}
		items = append(items, buildKeyNode(name, item))
	}
	return items
}

func diffKeyNodes(path string, from, to keyNode) []KeyChange {
	var changes []KeyChange
	if !reflect.DeepEqual(from.value, to.value) {
		changes = append(changes, KeyChange{Key: path, From: from.value, To: to.value})
	}
	formatPath := func(child keyNode) string {
		if from.isList || to.isList {
			return path + "[" + child.name + "]"
		}
		return strings.TrimPrefix(path+"."+child.name, ".")
	}
	fromChildren := indexByName(from.children)
	toChildren := indexByName(to.children)
	keptInFromOrder, removed := partitionByPresence(from.children, toChildren)
	keptInToOrder, _ := partitionByPresence(to.children, fromChildren)
	for _, child := range to.children {
		former, isKept := fromChildren[child.name]
		// An item that takes over from a removed one is shown as an edit of its table.
		if !isKept && to.isList && len(removed) > 0 {
			former = removed[0]
			removed = removed[1:]
		}
		changes = append(changes, diffKeyNodes(formatPath(child), former, child)...)
	}
	for _, child := range removed {
		changes = append(changes, diffKeyNodes(formatPath(child), child, keyNode{})...)
	}
	if !slices.Equal(keptInFromOrder, keptInToOrder) {
		fromOrder := strings.Join(keptInFromOrder, ", ")
		toOrder := strings.Join(keptInToOrder, ", ")
		changes = append(changes, KeyChange{Key: path + " (order)", From: &fromOrder, To: &toOrder})
	}
	return changes
}

func indexByName(nodes []keyNode) map[string]keyNode {
	nodesByName := make(map[string]keyNode, len(nodes))
	for _, node := range nodes {
		nodesByName[node.name] = node
	}
	return nodesByName
}

// partitionByPresence returns the names of the nodes that others has, and the nodes that it lacks.
func partitionByPresence(nodes []keyNode, others map[string]keyNode) (presentNames []string, missing []keyNode) {
	for _, node := range nodes {
		if _, isPresent := others[node.name]; isPresent {
			presentNames = append(presentNames, node.name)
		} else {
			missing = append(missing, node)
		}
	}
	return presentNames, missing
}
