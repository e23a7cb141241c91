package document

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"onesource/internal/config"
	"onesource/internal/search"
)

// inheritance selects the user's part of a live index's definition, which a successor inherits.
type inheritance struct {
	live *search.Description
	// recorded merges the provenances of all targets of the index.
	recorded *provenance
	// retypedFields holds, by path, the new type of each field whose column has changed type.
	retypedFields map[string]string
	// jobOptions holds the top-level mapping keys that the job file gave the live index.
	jobOptions []string
}

func readInheritance(
	ctx context.Context, live *search.Description, targets []*Target, formerSpecs []*config.Document,
) (*inheritance, error) {
	merged := newProvenance()
	result := &inheritance{live: live, recorded: merged, retypedFields: map[string]string{}}
	for _, t := range targets {
		recorded, err := t.getLiveTarget().readProvenance(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(result.retypedFields, t.findRetypedFields(live, recorded))
		maps.Copy(merged.generatedTypes, recorded.generatedTypes)
		merged.jobFields = append(merged.jobFields, recorded.jobFields...)
		merged.jobSettings = append(merged.jobSettings, recorded.jobSettings...)
	}
	for _, spec := range formerSpecs {
		mappings := getJobMappings(spec)
		merged.jobFields = slices.AppendSeq(merged.jobFields, maps.Keys(search.ListFields(mappings)))
		merged.jobSettings = slices.AppendSeq(merged.jobSettings, maps.Keys(getJobSettings(spec)))
		result.jobOptions = slices.AppendSeq(result.jobOptions, maps.Keys(mappings))
	}
	return result, nil
}

func (h *inheritance) inheritSettings(ctx context.Context, index search.Index) (search.Settings, error) {
	settings, err := index.GetSettings(ctx)
	if search.IsForbidden(err) && isGeneratedIndex(h.live) {
		slog.WarnContext(ctx, "cannot read the index's settings; the rebuild uses only those of the job file",
			"index", index.Name, "error", err)
		return search.Settings{}, nil
	}
	if err != nil {
		return nil, err
	}
	settings = settings.FilterReusable()
	if isGeneratedIndex(h.live) {
		// The job file gives these again, unless they were removed from it.
		for _, name := range h.recorded.jobSettings {
			delete(settings, name)
		}
	}
	return settings, nil
}

func (h *inheritance) inheritMappings(generated search.Object) search.Object {
	mappings := search.WithProperties(h.live.Mappings, h.inheritFields("", generated, h.live.Mappings))
	if !isGeneratedIndex(h.live) {
		return mappings
	}
	for _, key := range h.jobOptions {
		if key != "properties" {
			delete(mappings, key)
		}
	}
	return mappings
}

// inheritFields returns the fields of one object: the user's from the live mapping, and otherwise the generated ones.
func (h *inheritance) inheritFields(pathPrefix string, generated, live search.Object) map[string]search.Object {
	fields := search.GetProperties(generated)
	for name, liveField := range search.GetProperties(live) {
		if field, ok := h.inheritField(pathPrefix+name, fields[name], liveField); ok {
			fields[name] = field
		}
	}
	return fields
}

// inheritField returns false if the successor inherits nothing of liveField. generatedField may be nil.
func (h *inheritance) inheritField(path string, generatedField, liveField search.Object) (search.Object, bool) {
	isGenerated := isGeneratedIndex(h.live)
	isFromJobFile := isGenerated && slices.Contains(h.recorded.jobFields, path)
	isReplaced := isFromJobFile || h.retypedFields[path] != ""
	isLeaf := !search.IsContainer(liveField) || (generatedField != nil && !search.IsContainer(generatedField))
	if isLeaf {
		return liveField, !isReplaced && !h.isAutomatic(path, generatedField, liveField)
	}
	subfields := h.inheritFields(path+".", generatedField, liveField)
	switch {
	case generatedField != nil && isReplaced:
		return search.WithProperties(generatedField, subfields), true
	case generatedField != nil && isGenerated:
		// The definition decides between object and nested. The user's other options stay.
		options := search.WithProperties(liveField, nil)
		delete(options, "type")
		return search.WithProperties(search.MergeMappings(generatedField, options), subfields), true
	}
	return search.WithProperties(liveField, subfields), len(subfields) > 0 || !isGenerated
}

// automaticMappings are those that onesource generates, or that the server's dynamic mapping gives.
var automaticMappings = []search.Object{
	{"type": "long"},
	{"type": "unsigned_long"},
	{"type": "double"},
	{"type": "float"},
	{"type": "boolean"},
	{"type": "date"},
	{"type": "binary"},
	{"type": "keyword"},
	{"type": "object", "enabled": false},
	textMapping,
}

// isAutomatic reports whether onesource or dynamic mapping produced liveField, so that a rebuild derives it again.
func (h *inheritance) isAutomatic(path string, generatedField, liveField search.Object) bool {
	equalsLiveField := func(mapping search.Object) bool { return search.AreEqual(liveField, mapping) }
	if !slices.ContainsFunc(automaticMappings, equalsLiveField) {
		return false
	}
	liveType := search.GetFieldType(liveField)
	if formerTypes, ok := h.recorded.generatedTypes[path]; ok {
		return slices.Contains(formerTypes, liveType) && (generatedField != nil || isGeneratedIndex(h.live))
	}
	isDynamicType := liveType != "keyword" && liveType != "double" && liveType != search.DisabledObject
	return isGeneratedIndex(h.live) && (generatedField != nil || isDynamicType)
}
