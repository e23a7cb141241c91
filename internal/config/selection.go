package config

import (
	"fmt"
	"slices"
	"strings"
)

// TableRef names the table of a pipeline as the job file does.
type TableRef struct{ DB, Table string }

func (r TableRef) String() string { return r.DB + "." + r.Table }

// listAliases returns the names that --only accepts: with the table's schema, if it has one, and without.
func (r TableRef) listAliases() []string {
	_, unqualified, hasSchema := strings.Cut(r.Table, ".")
	if !hasSchema {
		return []string{r.String()}
	}
	return []string{r.String(), r.DB + "." + unqualified}
}

// Selection is the set of tables that a command works on.
type Selection []TableRef

// Select resolves the arguments of --only, each DB or DB.TABLE. No arguments select the whole job.
func (j *Job) Select(only []string) (Selection, error) {
	var all Selection
	for _, table := range j.Tables {
		all = append(all, table.Ref())
	}
	for _, document := range j.Documents {
		all = append(all, document.Ref())
	}
	if len(only) == 0 {
		return removeDuplicates(all), nil
	}
	return all.Select(only)
}

// Select returns the elements that the arguments of --only name.
func (s Selection) Select(only []string) (Selection, error) {
	candidates := removeDuplicates(s)
	var selected Selection
	for _, name := range only {
		matches, err := candidates.findMatches(name)
		if err != nil {
			return nil, fmt.Errorf("--only: %w", err)
		}
		selected = append(selected, matches...)
	}
	return removeDuplicates(selected), nil
}

// findMatches returns all tables of the database called name, or else the one table called name.
func (s Selection) findMatches(name string) (Selection, error) {
	if slices.Contains(s.ListDatabases(), name) {
		return slices.DeleteFunc(slices.Clone(s), func(ref TableRef) bool { return ref.DB != name }), nil
	}
	// An exact name takes precedence over another table's name without its schema.
	if index := slices.IndexFunc(s, func(ref TableRef) bool { return ref.String() == name }); index >= 0 {
		return Selection{s[index]}, nil
	}
	ref, err := FindByName("pipeline", name, s, TableRef.listAliases)
	if err != nil {
		return nil, err
	}
	return Selection{ref}, nil
}

// ListDatabases returns the distinct business databases of the selection, in order.
func (s Selection) ListDatabases() []string {
	var names []string
	for _, ref := range s {
		names = append(names, ref.DB)
	}
	return removeDuplicates(names)
}

// removeDuplicates returns a new list with the first occurrence of each element.
func removeDuplicates[List ~[]Element, Element comparable](list List) List {
	var unique List
	isSeen := make(map[Element]bool, len(list))
	for _, element := range list {
		if !isSeen[element] {
			isSeen[element] = true
			unique = append(unique, element)
		}
	}
	return unique
}
