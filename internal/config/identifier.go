package config

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// The results of these functions name objects on servers and stored rows, so they must never change.

// maxIdentifierBytes is PostgreSQL's limit, NAMEDATALEN - 1.
const maxIdentifierBytes = 63

// HashStrings returns a stable hash of values, as ten hexadecimal digits.
func HashStrings(values ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(values, "\x00")))
	return hex.EncodeToString(sum[:5])
}

var unsafeCharacterPattern = regexp.MustCompile(`[^a-z0-9_]+`)

// SanitizeIdentifier converts name to at most maxBytes lower-case letters, digits and underscores.
// A name that had to change gets a hash as its suffix, so distinct names stay distinct.
func SanitizeIdentifier(name string, maxBytes int) string {
	sanitized := unsafeCharacterPattern.ReplaceAllString(strings.ToLower(name), "_")
	sanitized = strings.TrimLeft(sanitized, "_0123456789")
	if sanitized == name && len(name) <= maxBytes {
		return name
	}
	if sanitized == "" {
		sanitized = "x"
	}
	suffix := "_" + HashStrings(name)
	return sanitized[:min(len(sanitized), maxBytes-len(suffix))] + suffix
}

// AppendSuffix appends suffix to name within the 63 bytes of an identifier.
// A name that had to be truncated also gets a hash, so distinct names stay distinct.
func AppendSuffix(name, suffix string) string {
	if len(name)+len(suffix) <= maxIdentifierBytes {
		return name + suffix
	}
	suffix = "_" + HashStrings(name) + suffix
	truncated := name[:maxIdentifierBytes-len(suffix)]
	return strings.ToValidUTF8(truncated, "") + suffix
}
