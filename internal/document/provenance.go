package document

import (
	"context"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
)

// provenance records which parts of an index's definition came from onesource, as opposed to from the user.
type provenance struct {
	// generatedTypes holds, by field path, each mapping type that was generated while the index was written.
	generatedTypes map[string][]string
	// jobFields holds the field paths that the job file has mapped.
	jobFields []string
	// jobSettings holds the names of the settings that the job file has given.
	jobSettings []string
}

// The keys under which a provenance is stored in the reverse index.
const (
	generatedTypeKey schema.Key = "generated type"
	jobFieldKey      schema.Key = "job field"
	jobSettingKey    schema.Key = "job setting"
)

var provenanceInput = state.HashInputID("provenance")

func newProvenance() *provenance { return &provenance{generatedTypes: map[string][]string{}} }

// readProvenance returns what saveProvenance has recorded under any definition of the target.
func (t *Target) readProvenance(ctx context.Context) (*provenance, error) {
	recorded := newProvenance()
	if !t.IsRegistered {
		return recorded, nil
	}
	keys := []schema.Key{generatedTypeKey, jobFieldKey, jobSettingKey}
	entries, err := t.store.LookupReverseIndex(ctx, state.HashReverseIndexID(t.ID, provenanceInput), keys)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		parts := entry.Value.DecodeStrings()
		name := parts[0]
		switch entry.Key {
		case generatedTypeKey:
			recorded.generatedTypes[name] = append(recorded.generatedTypes[name], parts[1])
		case jobFieldKey:
			recorded.jobFields = append(recorded.jobFields, name)
		case jobSettingKey:
			recorded.jobSettings = append(recorded.jobSettings, name)
		}
	}
	return recorded, nil
}

// saveProvenance adds the current definition's provenance to that of the earlier ones.
func (t *Target) saveProvenance(ctx context.Context) error {
	indexID := state.HashReverseIndexID(t.ID, provenanceInput)
	var entries []state.ReverseIndexEntry
	addEntry := func(key schema.Key, parts ...string) {
		entries = append(entries, state.ReverseIndexEntry{IndexID: indexID, Key: key, Value: joinParts(parts)})
	}
	for path, field := range search.ListFields(t.generateMappings()) {
		addEntry(generatedTypeKey, path, search.GetFieldType(field))
	}
	for path := range search.ListFields(getJobMappings(t.spec)) {
		addEntry(jobFieldKey, path)
	}
	for name := range getJobSettings(t.spec) {
		addEntry(jobSettingKey, name)
	}
	return t.store.AddReverseIndexEntries(ctx, entries)
}
