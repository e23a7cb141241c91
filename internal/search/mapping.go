package search

import (
	"maps"
	"strings"
)

// DisabledObject is what GetFieldType returns for an object that is stored but not indexed.
const DisabledObject = "object with enabled: false"

// GetProperties returns the fields directly inside a mapping. The caller may modify the map.
func GetProperties(mapping Object) map[string]Object {
	properties, _ := mapping["properties"].(Object)
	fields := make(map[string]Object, len(properties))
	for name, value := range properties {
		fields[name], _ = value.(Object)
	}
	return fields
}

// WithProperties returns a copy of a mapping that has exactly these fields.
func WithProperties(mapping Object, fields map[string]Object) Object {
	result := Object{}
	maps.Copy(result, mapping)
	delete(result, "properties")
	if len(fields) > 0 {
		properties := Object{}
		for name, field := range fields {
			properties[name] = field
		}
		result["properties"] = properties
	}
	return result
}

// ListFields returns the fields at every depth of a mapping, by their dotted paths.
func ListFields(mapping Object) map[string]Object {
	fields := map[string]Object{}
	for name, field := range GetProperties(mapping) {
		fields[name] = field
		for path, inner := range ListFields(field) {
			fields[name+"."+path] = inner
		}
	}
	return fields
}

// GetFieldType returns the mapping type of a field, or "" if its mapping has only options.
func GetFieldType(field Object) string {
	name, _ := field["type"].(string)
	switch {
	case field["enabled"] == false:
		return DisabledObject
	case name == "" && (field["properties"] != nil || field["dynamic"] != nil || field["enabled"] != nil):
		return "object"
	}
	return name
}

// IsContainer reports whether a field is an object or a nested field whose subfields are indexed.
func IsContainer(field Object) bool {
	fieldType := GetFieldType(field)
	return fieldType == "object" || fieldType == "nested"
}

// MergeMappings returns base merged with override. A field that changes type keeps none of its former options.
// A dotted name becomes nested objects, as the server stores it.
func MergeMappings(base, override Object) Object {
	if changesFieldType(base, override) {
		base = nil
	}
	merged := Object{}
	maps.Copy(merged, base)
	maps.Copy(merged, override)
	for _, key := range []string{"fields", "_meta"} {
		baseMembers, isInBase := base[key].(Object)
		overrideMembers, _ := override[key].(Object)
		if isInBase && len(overrideMembers) > 0 {
			members := maps.Clone(baseMembers)
			maps.Copy(members, overrideMembers)
			merged[key] = members
		}
	}
	fields := GetProperties(base)
	for name, field := range GetProperties(override) {
		outer, inner, isDotted := strings.Cut(name, ".")
		if isDotted {
			field = Object{"properties": Object{inner: field}}
		}
		fields[outer] = MergeMappings(fields[outer], field)
	}
	return WithProperties(merged, fields)
}

// changesFieldType is false between object and nested, which keep their subfields.
func changesFieldType(base, override Object) bool {
	if IsContainer(base) && IsContainer(override) {
		return false
	}
	baseType := GetFieldType(base)
	overrideType := GetFieldType(override)
	return baseType != "" && overrideType != "" && baseType != overrideType
}

// buildMappingUpdate returns the fields of expected and the options of explicit that the live mapping lacks.
// It returns nil if it lacks none.
func buildMappingUpdate(live, expected, explicit Object) Object {
	liveFields := GetProperties(live)
	explicitFields := GetProperties(explicit)
	updates := map[string]Object{}
	for name, field := range GetProperties(expected) {
		liveField, exists := liveFields[name]
		if !exists {
			updates[name] = field
			continue
		}
		if GetFieldType(liveField) == DisabledObject {
			continue
		}
		if !IsContainer(liveField) {
			field = nil
		}
		update := buildMappingUpdate(liveField, field, explicitFields[name])
		if update != nil {
			updates[name] = update
		}
	}
	liveOptions := WithProperties(live, nil)
	options := MergeMappings(liveOptions, WithProperties(explicit, nil))
	if live["type"] == nil && options["type"] == "object" {
		delete(options, "type") // the server omits it
	}
	if len(updates) == 0 && AreEqual(options, liveOptions) {
		return nil
	}
	return WithProperties(options, updates)
}

// replaceFieldType returns a copy of a mapping in which each field of oldType has newType.
func replaceFieldType(mapping Object, oldType, newType string) Object {
	fields := GetProperties(mapping)
	for name, field := range fields {
		fields[name] = replaceFieldType(field, oldType, newType)
	}
	result := WithProperties(mapping, fields)
	if result["type"] == oldType {
		result["type"] = newType
	}
	return result
}

// replaceUnsupportedType returns nil unless err says that the server is too old for unsigned_long.
// A value that long cannot hold is then rejected by the server, and its row is listed as rejected.
func replaceUnsupportedType(mapping Object, err error) Object {
	if !hasReason(err, "No handler for type [unsigned_long]") {
		return nil
	}
	return replaceFieldType(mapping, "unsigned_long", "long")
}
