package state

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

// The expected values are those of the release that wrote format 1.
func TestStoredHashes_MatchFormat1(t *testing.T) {
	input := HashInputID("mdm", "customer")
	assert.Equal(t, InputID(994698277), input)
	assert.Equal(t, ReverseIndexID(2988384934555149349), HashReverseIndexID("d1", input))
	assert.Equal(t, ReverseIndexID(2988384934567084027), HashReverseIndexID("d1", -5))
	assert.Equal(t, "f04c807b5f7e9d05b18706147c6a5ea5", hashKey("1,a"))
	for key, expected := range map[schema.Key]int64{
		"":                    0,
		"31":                  0,
		"32":                  1,
		"999999999999999999":  31249999999999999,
		"1000000000000000000": 6494204427845995314,
		"-1":                  -4889317419999583713,
		"abc":                 8696274497037089104,
	} {
		assert.Equal(t, expected, computeBucket(key), key)
	}
}

func TestPackEntries_ReturnsBucketsInPrimaryKeyOrder(t *testing.T) {
	rows := packEntries([]ReverseIndexEntry{
		{IndexID: 2, Key: "1", Value: "a"},
		{IndexID: 1, Key: "32", Value: "b"},
		{IndexID: 1, Key: "2", Value: "c"},
		{IndexID: 1, Key: "3", Value: "d"},
	})
	for i := range rows {
		assert.NotZero(t, rows[i].Digest)
		rows[i].Digest = 0
	}
	assert.Equal(t, []ReverseIndexRow{
		{IndexID: 1, Bucket: 0, Entries: schema.PackKeys([]schema.Key{"2", "c", "3", "d"})},
		{IndexID: 1, Bucket: 1, Entries: schema.PackKeys([]schema.Key{"32", "b"})},
		{IndexID: 2, Bucket: 0, Entries: schema.PackKeys([]schema.Key{"1", "a"})},
	}, rows)
}

func TestStateTables_CannotCollideBetweenJobs(t *testing.T) {
	names := slices.Concat(StateTables, listFormat1TableNames())
	for _, name := range names {
		for _, other := range names {
			assert.False(t, strings.HasSuffix(name, "_"+other), "%s ends in %s", name, other)
		}
	}
}

func TestStateTables_MatchTheScript(t *testing.T) {
	store := &Store{Prefix: "erp"}
	var created []string
	statements := append(store.renderScript("create_tables"), store.renderScript("create_format2_tables")...)
	for _, statement := range statements {
		definition := strings.TrimPrefix(statement, "CREATE TABLE IF NOT EXISTS onesource.erp_")
		created = append(created, strings.Fields(definition)[0])
	}
	assert.ElementsMatch(t, StateTables, created)
}
