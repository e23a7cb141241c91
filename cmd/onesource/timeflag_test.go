package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimeFlag_ParsesTimestampsAndAges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		utc := time.Date(2027, 1, 4, 1, 30, 0, 0, time.UTC)
		for text, expected := range map[string]time.Time{
			"2h30m":                       time.Now().Add(-150 * time.Minute),
			"2027-01-04":                  time.Date(2027, 1, 4, 0, 0, 0, 0, time.Local),
			"2027-01-04 09:30":            time.Date(2027, 1, 4, 9, 30, 0, 0, time.Local),
			"2027-01-04T01:30:00Z":        utc,
			"2027-01-04 09:30+08":         utc,
			"2027-01-04 09:30:00 +0800":   utc,
			"2027-01-04T09:30:00.5+08:00": utc.Add(500 * time.Millisecond),
		} {
			var flag timeFlag
			require.NoError(t, flag.Set(text), text)
			assert.Equal(t, expected.UTC(), flag.Time.UTC(), text)
		}
	})
}

func TestTimeFlag_RefusesOtherText(t *testing.T) {
	for _, text := range []string{"", "0", "-2h", "2d", "yesterday", "09:30", "2027-13-01"} {
		assert.ErrorContains(t, new(timeFlag).Set(text), "expected a timestamp", text)
	}
}
