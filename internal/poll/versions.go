package poll

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"onesource/internal/schema"
	"onesource/internal/state"
)

// versions maps the keys of rows to their hashes.
type versions map[schema.Key]uint64

const hashBytes = 8

// encode serializes each row as its hash followed by its key, by schema.PackKeys. This is a storage format.
func (v versions) encode() []byte {
	entries := make([]schema.Key, 0, len(v))
	for key, hash := range v {
		entries = append(entries, schema.Key(binary.BigEndian.AppendUint64(nil, hash))+key)
	}
	return schema.PackKeys(entries)
}

func decodeVersions(encoded []byte) (versions, error) {
	entries, err := schema.UnpackKeys(encoded)
	if err != nil {
		return nil, err
	}
	decoded := make(versions, len(entries))
	for _, entry := range entries {
		if len(entry) < hashBytes {
			return nil, fmt.Errorf("corrupt digest: an entry has %d bytes, expected at least %d", len(entry), hashBytes)
		}
		decoded[entry[hashBytes:]] = binary.BigEndian.Uint64([]byte(entry[:hashBytes]))
	}
	return decoded, nil
}

func (v versions) computeChecksum() state.Checksum {
	checksum := state.Checksum{RowCount: int64(len(v))}
	for _, hash := range v {
		checksum.Sum += hash
	}
	return checksum
}

// listDifferences returns the keys that only one side has, or whose hashes differ.
func (v versions) listDifferences(other versions) []schema.Key {
	var keys []schema.Key
	for key, hash := range v {
		if otherHash, ok := other[key]; !ok || otherHash != hash {
			keys = append(keys, key)
		}
	}
	for key := range other {
		if _, ok := v[key]; !ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// parseHash returns an integer of any size and sign modulo 2^64, and zero for NULL.
func parseHash(text []byte) uint64 {
	digits, isNegative := bytes.CutPrefix(text, []byte("-"))
	var hash uint64
	for _, digit := range digits {
		hash = hash*10 + uint64(digit-'0')
	}
	if isNegative {
		return -hash
	}
	return hash
}

// parseChecksum reads the first columns of row, which are those of table.listChecksumColumns.
func parseChecksum(row schema.Row) state.Checksum {
	return state.Checksum{RowCount: int64(parseHash(row[0])), Sum: parseHash(row[1])}
}
