package document

import (
	"context"
	"slices"

	"onesource/internal/config"
	"onesource/internal/search"
)

// getLiveTarget returns the target that writes the index which searches use.
func (t *Target) getLiveTarget() *Target {
	if t.Predecessor != nil {
		return t.Predecessor
	}
	return t
}

// IsLive reports whether the job file's index name already resolves to this successor.
func (t *Target) IsLive(ctx context.Context) (bool, error) {
	live, err := t.Predecessor.Index.Describe(ctx)
	if live == nil || err != nil {
		return false, err
	}
	return live.Name == t.Index.Name, nil
}

// HasOutdatedMappings reports whether a column has changed type since this successor was created.
func (t *Target) HasOutdatedMappings(ctx context.Context) (bool, error) {
	description, err := t.Index.Describe(ctx)
	if description == nil || err != nil {
		return false, err
	}
	err = t.checkColumnTypes(ctx, t, description)
	if IsRebuildRequired(err) {
		return true, nil
	}
	return false, err
}

// CreateSuccessor creates the index that will replace the one which the targets share, and returns its name.
// In rising precedence it has the generated mappings, the user's settings and mappings from the live index, and the
// job file's. formerSpecs are the definitions that the live index was written under.
func CreateSuccessor(
	ctx context.Context, name string, targets []*Target, formerSpecs []*config.Document,
) (string, error) {
	liveIndex := targets[0].getLiveTarget().Index
	live, err := liveIndex.Describe(ctx)
	if err != nil {
		return "", err
	}
	var definition search.Definition
	// Where two targets generate the same field, the first one's mapping wins.
	for _, t := range slices.Backward(targets) {
		definition.Mappings = search.MergeMappings(definition.Mappings, t.generateMappings())
	}
	if live != nil {
		inherited, err := readInheritance(ctx, live, targets, formerSpecs)
		if err != nil {
			return "", err
		}
		definition.Mappings = inherited.inheritMappings(definition.Mappings)
		definition.HasInheritedMappings = !isGeneratedIndex(live)
		definition.Settings, err = inherited.inheritSettings(ctx, liveIndex)
		if err != nil {
			return "", err
		}
	}
	for _, t := range targets {
		definition.Settings = definition.Settings.Override(getJobSettings(t.spec))
		definition.Mappings = search.MergeMappings(definition.Mappings, getJobMappings(t.spec))
	}
	successor := search.Index{Client: liveIndex.Client, Name: name}
	return successor.Create(ctx, definition)
}
