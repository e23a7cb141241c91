package config

import (
	"cmp"
	"slices"
	"strings"
)

func (v *validator) validateDocument(document *Document) {
	location := "document " + document.DB + "." + document.Table
	v.validateNode(location, &document.Node, "")
	v.validateDatabaseRef(location+": index", document.Index.DB, Search)
	v.requireValue(location, "index.name", document.Index.Name)
	if !isValidIndexName(document.Index.Name) {
		v.addError("%s: the index name %q is not allowed; use lower case letters, digits, and - or _ after the first",
			location, document.Index.Name)
	}
}

func isValidIndexName(name string) bool {
	hasForbiddenCharacter := strings.ContainsAny(name, `\/*?"<>| ,#:`)
	hasForbiddenStart := strings.IndexAny(name, "_-+.") == 0
	return name == strings.ToLower(name) && !hasForbiddenCharacter && !hasForbiddenStart
}

func (v *validator) validateNode(location string, node *Node, parentDB string) {
	node.DB = cmp.Or(node.DB, parentDB)
	v.validateDatabaseRef(location, node.DB, Postgres, MySQL)
	v.requireValue(location, "table", node.Table)
	for i := range node.Lookups {
		lookup := &node.Lookups[i]
		lookupLocation := location + ": lookup " + lookup.Table
		v.validateMatch(lookupLocation, lookup.Match)
		v.validateNode(lookupLocation, &lookup.Node, node.DB)
	}
	for i := range node.Nested {
		nested := &node.Nested[i]
		v.validateNested(location+": nested "+nested.Table, nested, node.DB)
	}
}

func (v *validator) validateNested(location string, nested *Nested, parentDB string) {
	v.requireValue(location, "field", nested.Field)
	v.validateMatch(location, nested.Match)
	hasFields := nested.Fields.All || len(nested.Fields.List) > 0
	if nested.Value != "" && hasFields {
		v.addError("%s has both value and fields; keep value for scalars, or fields for objects", location)
	}
	v.validateNode(location, &nested.Node, parentDB)
}

// checkIDCollisions rejects two pipelines of one index, unless a literal prefix or suffix distinguishes their ids.
func (v *validator) checkIDCollisions() {
	earlierByIndex := map[TableRef][]idAffixes{}
	for i := range v.job.Documents {
		document := &v.job.Documents[i]
		affixes := extractAffixes(document)
		index := document.Index.Ref()
		if position := slices.IndexFunc(earlierByIndex[index], affixes.overlaps); position >= 0 {
			const format = `the ids of %s and %s could collide in index %s; ` +
				`give each its own suffix, as in id: "{id}$%[2]s"`
			v.addError(format, earlierByIndex[index][position].table, document.Table, document.Index.Name)
		}
		earlierByIndex[index] = append(earlierByIndex[index], affixes)
	}
}

// CanIDsCollide reports whether two pipelines could write one document of one index.
func CanIDsCollide(a, b *Document) bool {
	return a.Index.Ref() == b.Index.Ref() && extractAffixes(a).overlaps(extractAffixes(b))
}

// idAffixes holds the literal text before the first placeholder of a pipeline's id template, and after the last.
type idAffixes struct{ table, prefix, suffix string }

func extractAffixes(document *Document) idAffixes {
	literals := IDPlaceholderPattern.Split(document.ID, -1)
	return idAffixes{table: document.Table, prefix: literals[0], suffix: literals[len(literals)-1]}
}

func (a idAffixes) overlaps(b idAffixes) bool {
	prefixesOverlap := strings.HasPrefix(a.prefix, b.prefix) || strings.HasPrefix(b.prefix, a.prefix)
	return prefixesOverlap && (strings.HasSuffix(a.suffix, b.suffix) || strings.HasSuffix(b.suffix, a.suffix))
}
