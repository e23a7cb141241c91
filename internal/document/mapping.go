package document

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/search"
)

const rebuildHint = "Run onesource backfill --rebuild."

// metadataFields are the names that a search server rejects at the top level of a document.
var metadataFields = []string{
	"_id", "_index", "_source", "_routing", "_version", "_seq_no", "_ignored", "_field_names", "_nested_path",
	"_data_stream_timestamp", "_primary_term", "_feature", "_doc_count",
}

// checkFieldNames rejects the names in metadataFields, unless a processor may rename them.
func checkFieldNames(root *Node, spec *config.Document) error {
	if len(spec.Processor) > 0 {
		return nil
	}
	for _, member := range root.listMembers() {
		if slices.Contains(metadataFields, member.name) {
			hint := fmt.Sprintf("Give it another name, as in fields: {source%s: %[1]s}.", member.name)
			const format = "table %s: the field name %s is reserved by the search server"
			return errs.NewProblem(root.Table.DB, hint, format, root.Table.Name, member.name)
		}
	}
	return nil
}

// generateMappings returns the mappings that follow from the column types.
func (t *Target) generateMappings() search.Object {
	fields := search.GetProperties(t.Root.buildMapping())
	maps.DeleteFunc(fields, func(name string, _ search.Object) bool { return slices.Contains(metadataFields, name) })
	return search.MergeMappings(nil, search.WithProperties(nil, fields))
}

func getJobMappings(spec *config.Document) search.Object {
	mappings, _ := search.DecodeObject([]byte(spec.Index.Mappings)) // nil if the job file has none
	return search.MergeMappings(nil, mappings)
}

func getJobSettings(spec *config.Document) search.Settings {
	settings, _ := search.DecodeObject([]byte(spec.Index.Settings)) // nil if the job file has none
	return search.FlattenSettings(settings)
}

// buildMappings returns the generated mappings, overridden by the job file's.
func (t *Target) buildMappings() search.Object {
	return search.MergeMappings(t.generateMappings(), getJobMappings(t.spec))
}

// compatibleTypes lists, for each generated type, the other mapping types that index the same kind of value.
var compatibleTypes = map[string][]string{
	"long":                {"integer", "short", "byte", "double", "float", "scaled_float"},
	"unsigned_long":       {"double"},
	"double":              {"float", "half_float", "scaled_float"},
	"date":                {"date_nanos"},
	"text":                {"keyword", "wildcard", "match_only_text", "search_as_you_type"},
	"keyword":             {"text", "wildcard", "match_only_text", "search_as_you_type"},
	search.DisabledObject: {"flat_object", "flattened"},
}

func isCompatibleType(liveType, generatedType string) bool {
	return liveType == generatedType || slices.Contains(compatibleTypes[generatedType], liveType)
}

// isGeneratedIndex reports whether an index began with no mappings but the generated ones and the job file's.
func isGeneratedIndex(live *search.Description) bool {
	return live.IsManaged && !live.HasInheritedMappings
}

// findRetypedFields returns, by path, the new type of each field whose live mapping fits only its former type.
// A mapping that was never compatible with the generated type, such as keyword for a number, is the user's choice.
func (t *Target) findRetypedFields(live *search.Description, recorded *provenance) map[string]string {
	liveFields := search.ListFields(live.Mappings)
	jobFields := search.ListFields(getJobMappings(t.spec))
	newTypes := map[string]string{}
	for path, field := range search.ListFields(t.generateMappings()) {
		liveType := search.GetFieldType(liveFields[path])
		generatedType := search.GetFieldType(field)
		isJobField := jobFields[path] != nil
		isConvertedByProcessor := isJobField && t.processor != nil
		if isCompatibleType(liveType, generatedType) || isConvertedByProcessor {
			continue
		}
		formerTypes := recorded.generatedTypes[path]
		wasCompatible := slices.ContainsFunc(formerTypes, func(formerType string) bool {
			return isCompatibleType(liveType, formerType)
		})
		// Even without a provenance, a long that onesource generated is known to truncate fractions.
		isUnrecorded := formerTypes == nil && isGeneratedIndex(live) && !isJobField
		if wasCompatible || (isUnrecorded && liveType == "long" && generatedType == "double") {
			newTypes[path] = generatedType
		}
	}
	return newTypes
}

var errRebuildRequired = errors.New("the index must be rebuilt")

// IsRebuildRequired reports whether err says that a live mapping conflicts with the job file or a column's type.
func IsRebuildRequired(err error) bool { return errors.Is(err, errRebuildRequired) }

func (t *Target) newRebuildProblem(hint, message string) error {
	return &errs.Problem{
		DB:      t.Index.Client.Name,
		Message: "index " + t.spec.Index.Name + ": " + message,
		Hint:    hint,
		Err:     errRebuildRequired,
	}
}

// checkColumnTypes returns a Problem for each column of t whose type no longer fits live, the index of owner.
func (t *Target) checkColumnTypes(ctx context.Context, owner *Target, live *search.Description) error {
	recorded, err := owner.readProvenance(ctx)
	if err != nil {
		return err
	}
	newTypes := t.findRetypedFields(live, recorded)
	liveFields := search.ListFields(live.Mappings)
	jobFields := search.ListFields(getJobMappings(t.spec))
	var problems []error
	for _, path := range slices.Sorted(maps.Keys(newTypes)) {
		hint := rebuildHint
		if jobFields[path]["type"] != nil {
			hint = "Correct its mapping in the job file, and run onesource backfill --rebuild."
		}
		const format = "field %s is mapped as %s, but its source has changed type and needs %s"
		message := fmt.Sprintf(format, path, search.GetFieldType(liveFields[path]), newTypes[path])
		problems = append(problems, t.newRebuildProblem(hint, message))
	}
	return errors.Join(problems...)
}

// checkJobMappings returns a Problem for each field that has another type in the live index than in the job file.
func (t *Target) checkJobMappings(live *search.Description) error {
	liveFields := search.ListFields(live.Mappings)
	jobFields := search.ListFields(getJobMappings(t.spec))
	var problems []error
	for _, path := range slices.Sorted(maps.Keys(jobFields)) {
		liveType := search.GetFieldType(liveFields[path])
		jobType := search.GetFieldType(jobFields[path])
		keepsNested := liveType == "nested" && jobFields[path]["type"] == nil
		if liveType == "" || jobType == "" || liveType == jobType || keepsNested {
			continue
		}
		message := fmt.Sprintf("field %s is mapped as %s, and cannot become %s in place", path, liveType, jobType)
		problems = append(problems, t.newRebuildProblem(rebuildHint, message))
	}
	return errors.Join(problems...)
}

// CheckMappings returns a Problem for each reason why the live index needs a rebuild to take this definition.
// It changes nothing.
func (t *Target) CheckMappings(ctx context.Context) error {
	liveTarget := t.getLiveTarget()
	live, err := liveTarget.Index.Describe(ctx)
	if live == nil || err != nil {
		return err
	}
	if err := t.checkJobMappings(live); err != nil {
		return err
	}
	return t.checkColumnTypes(ctx, liveTarget, live)
}

// ExtendLiveMappings adds this definition's mappings to the live index, or changes nothing if the server rejects any.
func (t *Target) ExtendLiveMappings(ctx context.Context) error {
	index := t.getLiveTarget().Index
	live, err := index.Describe(ctx)
	if live == nil || err != nil {
		return err
	}
	return index.ExtendMappings(ctx, live, t.buildMappings(), getJobMappings(t.spec))
}

// syncMappings prepares the target's index for this definition's documents.
func (t *Target) syncMappings(ctx context.Context, live *search.Description) error {
	hasSuccessor := t.successorName != ""
	if !hasSuccessor || t.isRebuildRefused {
		if err := t.checkColumnTypes(ctx, t, live); err != nil {
			return err
		}
	}
	if hasSuccessor {
		// An index that is being replaced must stay current, whether or not it accepts the mappings.
		err := t.Index.ExtendMappings(ctx, live, t.buildMappings(), nil)
		if search.IsBadRequest(err) {
			return nil
		}
		return err
	}
	if err := t.Index.ExtendMappings(ctx, live, t.buildMappings(), getJobMappings(t.spec)); err != nil {
		return err
	}
	return t.saveProvenance(ctx)
}
