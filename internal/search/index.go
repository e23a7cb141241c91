package search

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"onesource/internal/errs"
)

// The markers that Create stores in the _meta field of an index's mappings.
const (
	createdByKey   = "created_by"
	createdByValue = "onesource"
	inheritedKey   = "onesource_inherited_mappings"
)

// Index is a physical index, or an alias of one.
type Index struct {
	Client *Client
	Name   string
}

func (x Index) buildPath(suffix string) string { return "/" + url.PathEscape(x.Name) + suffix }

// Description is the current state of an index.
type Description struct {
	// Name is the name of the physical index.
	Name     string
	Mappings Object
	// IsManaged is set if onesource created the index.
	IsManaged bool
	// HasInheritedMappings is set if a rebuild copied its mappings from an index that the user created.
	HasInheritedMappings bool
}

// Describe returns nil if the index does not exist. It fails if the name resolves to several indexes.
func (x Index) Describe(ctx context.Context) (*Description, error) {
	type mappingResponse map[string]struct {
		Mappings Object `json:"mappings"`
	}
	indexes, err := x.Client.callAPI[mappingResponse](ctx, http.MethodGet, x.buildPath("/_mapping"), nil)
	if isNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if len(indexes) != 1 {
		const hint = "Name one index, or an alias of one."
		return nil, errs.NewProblem(x.Client.Name, hint, "index name %s resolves to %d indexes", x.Name, len(indexes))
	}
	var description Description
	for name, index := range indexes {
		description = Description{Name: name, Mappings: index.Mappings}
	}
	meta, _ := description.Mappings["_meta"].(Object)
	description.IsManaged = meta[createdByKey] == createdByValue
	description.HasInheritedMappings = meta[inheritedKey] == true
	return &description, nil
}

// Definition is what an index is created with.
type Definition struct {
	Settings Settings
	Mappings Object
	// Alias is optional.
	Alias                string
	HasInheritedMappings bool
}

// Create creates the index and returns its name, which has a prefix if a data stream template matches x.Name.
// It succeeds without a change if the index exists.
func (x Index) Create(ctx context.Context, definition Definition) (string, error) {
	const (
		gcDeletes  = "index.gc_deletes"
		namePrefix = "onesource-"
	)
	// Keeping the versions of deleted documents for longer widens the margin against a delayed write.
	settings := Settings{gcDeletes: "10m"}.Override(definition.Settings)
	meta := Object{createdByKey: createdByValue}
	if definition.HasInheritedMappings {
		meta[inheritedKey] = true
	}
	mappings := MergeMappings(definition.Mappings, Object{"_meta": meta})
	// Each fallback applies at most once, so the loop ends.
	for {
		body := Object{"settings": settings, "mappings": mappings}
		if definition.Alias != "" {
			body["aliases"] = Object{definition.Alias: Object{}}
		}
		_, err := x.Client.callAPI[emptyResponse](ctx, http.MethodPut, x.buildPath(""), encodeJSON(body))
		fallbackMappings := replaceUnsupportedType(mappings, err)
		switch {
		case hasReason(err, "resource_already_exists_exception"):
			return x.Name, nil
		case hasReason(err, gcDeletes) && settings[gcDeletes] != nil && definition.Settings[gcDeletes] == nil:
			delete(settings, gcDeletes) // Elastic's serverless edition rejects this setting
		case fallbackMappings != nil && !AreEqual(fallbackMappings, mappings):
			mappings = fallbackMappings
		case hasReason(err, "creates data streams only") && !strings.HasPrefix(x.Name, namePrefix):
			x.Name = namePrefix + x.Name
		default:
			return x.Name, err
		}
	}
}

// ExtendMappings atomically adds the fields of expected that the index lacks, and the options in explicit.
// It sends no request if the index has them all.
func (x Index) ExtendMappings(ctx context.Context, live *Description, expected, explicit Object) error {
	update := buildMappingUpdate(live.Mappings, expected, explicit)
	if update == nil {
		return nil
	}
	err := x.putMappings(ctx, update)
	fallbackUpdate := replaceUnsupportedType(update, err)
	if fallbackUpdate == nil {
		return err
	}
	return x.putMappings(ctx, fallbackUpdate)
}

func (x Index) putMappings(ctx context.Context, mappings Object) error {
	_, err := x.Client.callAPI[emptyResponse](ctx, http.MethodPut, x.buildPath("/_mapping"), encodeJSON(mappings))
	return err
}

// Refresh makes every acknowledged write visible to searches.
func (x Index) Refresh(ctx context.Context) error {
	_, err := x.Client.callAPI[emptyResponse](ctx, http.MethodPost, x.buildPath("/_refresh"), nil)
	return err
}

// Delete deletes the index. It is idempotent.
func (x Index) Delete(ctx context.Context) error {
	_, err := x.Client.callAPI[emptyResponse](ctx, http.MethodDelete, x.buildPath(""), nil)
	if isNotFound(err) {
		return nil
	}
	return err
}
