package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFlattenSettings_AcceptsEachForm(t *testing.T) {
	actual := FlattenSettings(parseObject(t, `{"a":"1","index.b":"2","index":{"c":{"d":"3"}},"e":{"f":["4"]}}`))
	assert.Equal(t, Settings{"index.a": "1", "index.b": "2", "index.c.d": "3", "index.e.f": []any{"4"}}, actual)
}

func TestFilterReusable_DropsInstanceSettings(t *testing.T) {
	settings := Settings{
		"index.number_of_shards": "3",
		"index.sort.field":       []any{"a"},
		"index.uuid":             "x",
		"index.version.created":  "1",
		"index.blocks.write":     "true",
		"index.refresh_interval": "61001ms",
	}
	assert.Equal(t, Settings{"index.number_of_shards": "3", "index.sort.field": []any{"a"}}, settings.FilterReusable())
}

func TestOverride_ReplacesAnalysisComponentAndRemovesNull(t *testing.T) {
	base := Settings{
		"index.codec":                          "best_compression",
		"index.analysis.analyzer.a.tokenizer":  "standard",
		"index.analysis.analyzer.a.filter":     "lowercase",
		"index.analysis.analyzer.ab.tokenizer": "letter",
	}
	actual := base.Override(Settings{"index.codec": nil, "index.analysis.analyzer.a.tokenizer": "keyword"})
	expected := Settings{
		"index.analysis.analyzer.a.tokenizer":  "keyword",
		"index.analysis.analyzer.ab.tokenizer": "letter",
	}
	assert.Equal(t, expected, actual)
	assert.Len(t, base, 4)
}
