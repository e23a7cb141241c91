package config_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/invopop/jsonschema"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/testenv/golden"
)

// mapCustomTypes describes the types whose YAML form differs from their Go structure.
func mapCustomTypes(goType reflect.Type) *jsonschema.Schema {
	pairs := &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "string"}}
	switch goType {
	case reflect.TypeFor[config.Pairs]():
		return pairs
	case reflect.TypeFor[config.Fields]():
		return &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Const: "all"}, pairs}}
	case reflect.TypeFor[config.JSONObject]():
		return &jsonschema.Schema{Type: "object"}
	}
	return nil
}

func TestPublishedSchema_MatchesTheTypes(t *testing.T) {
	reflector := &jsonschema.Reflector{Anonymous: true, Mapper: mapCustomTypes}
	require.NoError(t, reflector.AddGoComments("onesource/internal/config", "."))
	schema := reflector.Reflect(&config.Job{})
	for _, definition := range schema.Definitions {
		definition.Description = "" // comments on types are for programmers
	}
	url := &jsonschema.Schema{Type: "string", Description: "A URL."}
	mapping := schema.Definitions["Database"]
	schema.Definitions["Database"] = &jsonschema.Schema{OneOf: []*jsonschema.Schema{url, mapping}}

	generated, err := json.MarshalIndent(schema, "", "  ")
	require.NoError(t, err)
	golden.AssertEqual(t, "../../docs/job.schema.json", string(generated)+"\n")
}
