package binlog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
	"onesource/internal/source"
)

func TestPosition_KeepsStoredFormat(t *testing.T) {
	withoutGTIDs := position{
		server: "1 uuid", serverStartTime: 1700, fileTime: 1800, file: "db.host-bin.000012", offset: 345,
	}
	withEmptySet := withoutGTIDs
	withEmptySet.usesGTIDs = true
	withGTIDs := withEmptySet
	withGTIDs.gtidSet = "0-1-7,1-2-3"
	for token, decoded := range map[string]position{
		"1 uuid\t1700\t1800\ndb.host-bin.000012":              withoutGTIDs,
		"1 uuid\t1700\t1800\ndb.host-bin.000012\n":            withEmptySet,
		"1 uuid\t1700\t1800\ndb.host-bin.000012\n0-1-7,1-2-3": withGTIDs,
	} {
		encoded := source.Position{Offset: 12<<32 + 345, Token: token}
		assert.Equal(t, encoded, decoded.encode())
		assert.Equal(t, decoded, decodePosition(encoded))
	}
}

func TestDecodePosition_ReadsStateFormat1(t *testing.T) {
	decoded := decodePosition(source.Position{Offset: 2<<32 + 4, Token: "1 \nbin.000002\n0-1-7"})
	assert.Equal(t, position{server: "1 ", file: "bin.000002", offset: 4, usesGTIDs: true, gtidSet: "0-1-7"}, decoded)
}

func TestCheckContinuity(t *testing.T) {
	saved := position{server: "1 a", serverStartTime: 100, file: "bin.000002", offset: 500}
	for name, test := range map[string]struct {
		change     func(current *position)
		syncBinlog string
		expected   string
	}{
		"unchanged":      {change: func(*position) {}, syncBinlog: "0"},
		"rotated":        {change: func(p *position) { p.file = "bin.000003" }, syncBinlog: "0"},
		"synced restart": {change: func(p *position) { p.serverStartTime++ }, syncBinlog: "1"},
		"unsynced restart": {
			change: func(p *position) { p.serverStartTime++ }, syncBinlog: "0", expected: "with sync_binlog = 0",
		},
		"failover":  {change: func(p *position) { p.server = "2 b" }, expected: `"1 a", but the server has "2 b"`},
		"gtid_mode": {change: func(p *position) { p.usesGTIDs = true }, expected: "gtid_mode has changed"},
		"reset": {
			change:   func(p *position) { p.file = "bin.000001" },
			expected: "bin.000002:500 is after the end of the binlog, bin.000001:500",
		},
	} {
		current := saved
		test.change(&current)
		err := checkContinuity(saved, current, test.syncBinlog)
		if test.expected == "" {
			assert.NoError(t, err, name)
			continue
		}
		assert.ErrorIs(t, err, errs.ErrStreamGap, name)
		assert.ErrorContains(t, err, test.expected, name)
	}
}

func TestCheckContinuity_AcceptsUnknownStartTime(t *testing.T) {
	assert.NoError(t, checkContinuity(position{}, position{serverStartTime: 100}, "0"))
}

func TestCountUnreadBytes(t *testing.T) {
	fileEnds := []position{parsePosition("bin.000002", "1000"), parsePosition("bin.000003", "300")}
	assert.Equal(t, int64(900), countUnreadBytes(fileEnds, parsePosition("bin.000002", "400")))
	assert.Equal(t, int64(0), countUnreadBytes(fileEnds, parsePosition("bin.000003", "400")))
	assert.Equal(t, int64(1296), countUnreadBytes(fileEnds, parsePosition("bin.000001", "4")))
}

func TestCheckSavedFile(t *testing.T) {
	saved := position{serverStartTime: 100, file: "bin.000002", offset: 500, usesGTIDs: true}
	restarted := position{serverStartTime: 200}

	exists, err := checkSavedFile(saved, restarted, []position{parsePosition("bin.000002", "500")})
	assert.True(t, exists)
	assert.NoError(t, err)
	exists, err = checkSavedFile(saved, saved, nil)
	assert.False(t, exists)
	assert.NoError(t, err)

	_, err = checkSavedFile(saved, restarted, []position{parsePosition("bin.000002", "499")})
	assert.ErrorIs(t, err, errs.ErrStreamGap)
	_, err = checkSavedFile(saved, restarted, nil)
	assert.ErrorIs(t, err, errs.ErrStreamGap)
}
