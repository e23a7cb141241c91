package search

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Settings holds index settings by their full dotted names.
type Settings Object

// FlattenSettings accepts each form that the server does: nested or dotted, with or without the prefix "index".
func FlattenSettings(nested Object) Settings {
	settings := Settings{}
	settings.addNested("", nested)
	return settings
}

func (s Settings) addNested(prefix string, nested Object) {
	for key, value := range nested {
		if inner, ok := value.(Object); ok {
			s.addNested(prefix+key+".", inner)
			continue
		}
		s["index."+strings.TrimPrefix(prefix+key, "index.")] = value
	}
}

// GetSettings returns the settings that differ from the server's defaults.
func (x Index) GetSettings(ctx context.Context) (Settings, error) {
	type settingsResponse map[string]struct {
		Settings Settings `json:"settings"`
	}
	path := x.buildPath("/_settings?flat_settings=true")
	indexes, err := x.Client.callAPI[settingsResponse](ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	for _, index := range indexes {
		return index.Settings, nil
	}
	return nil, nil
}

func (x Index) putSettings(ctx context.Context, settings Object) error {
	_, err := x.Client.callAPI[emptyResponse](ctx, http.MethodPut, x.buildPath("/_settings"), encodeJSON(settings))
	return err
}

// instanceSettingPrefixes match the settings that describe one physical index, or its state.
var instanceSettingPrefixes = []string{
	"index.blocks.",
	"index.creation_date",
	"index.downsample.",
	"index.frozen",
	"index.history.uuid",
	"index.lifecycle.indexing_complete",
	"index.provided_name",
	"index.remote_store.",
	"index.resize.",
	"index.routing.allocation.initial_recovery.",
	"index.shrink.",
	"index.uuid",
	"index.verified_before_close",
	"index.verified_read_only",
	"index.version.",
}

// FilterReusable returns the settings that a new index can be created with.
func (s Settings) FilterReusable() Settings {
	reusable := maps.Clone(s)
	maps.DeleteFunc(reusable, func(name string, value any) bool {
		isPrefixOfName := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		return slices.ContainsFunc(instanceSettingPrefixes, isPrefixOfName) || value == legacyRefreshInterval
	})
	return reusable
}

// Override returns the settings merged with overrides.
// An analysis component is replaced as a whole, and a null value removes a setting.
func (s Settings) Override(overrides Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	for name := range overrides {
		if prefix, ok := getAnalysisComponentPrefix(name); ok {
			maps.DeleteFunc(merged, func(name string, _ any) bool { return strings.HasPrefix(name, prefix) })
		}
	}
	maps.Copy(merged, overrides)
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

// getAnalysisComponentPrefix returns "index.analysis.KIND.NAME." for an option of an analyzer, tokenizer or filter.
func getAnalysisComponentPrefix(settingName string) (string, bool) {
	const prefixSegmentCount = 4
	segments := strings.SplitAfterN(settingName, ".", prefixSegmentCount+1)
	if len(segments) <= prefixSegmentCount || segments[1] != "analysis." {
		return "", false
	}
	return strings.Join(segments[:prefixSegmentCount], ""), true
}
