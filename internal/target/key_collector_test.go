package target_test

import (
	"io"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

func formatKey(number int) schema.Key { return schema.Key(strconv.Itoa(number)) }

func TestKeyCollector_EmitsPagesOnFlush(t *testing.T) {
	type page struct {
		firstKey schema.Key
		keyCount int
		priority state.Priority
	}
	fullPage := page{firstKey: "0", keyCount: 5000, priority: state.HighPriority}
	for keyCount, expected := range map[int][]page{
		0:    nil,
		5000: {fullPage},
		5001: {fullPage, {firstKey: "5000", keyCount: 1, priority: state.BulkPriority}},
	} {
		var actual []page
		emit := func(keys []schema.Key, priority state.Priority) error {
			actual = append(actual, page{firstKey: keys[0], keyCount: len(keys), priority: priority})
			return nil
		}
		collector := target.KeyCollector{Emit: emit, HighPriorityLimit: 5000}
		for i := range keyCount {
			collector.Add(formatKey(i))
		}
		assert.Empty(t, actual)
		require.NoError(t, collector.Flush())
		assert.Equal(t, expected, actual)
	}
}

func TestKeyCollector_ReturnsEmitError(t *testing.T) {
	collector := target.KeyCollector{Emit: func([]schema.Key, state.Priority) error { return io.EOF }}
	require.NoError(t, collector.AddRow(schema.Row{[]byte("1")}))
	assert.ErrorIs(t, collector.Flush(), io.EOF)
}
