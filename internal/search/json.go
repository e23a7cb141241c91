package search

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
)

// Object is a free-form JSON object: settings, mappings or a request body.
type Object = map[string]any

// AppendString appends text to buffer as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(buffer []byte, text string) []byte {
	buffer, _ = jsontext.AppendQuote(buffer, text) // the only error is invalid UTF-8
	return buffer
}

// DecodeObject parses a JSON object. Its numbers are of type json.Number, so they keep every digit.
func DecodeObject(text []byte) (Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var object Object
	err := decoder.Decode(&object)
	return object, err
}

// AreEqual reports whether two objects have the same JSON encoding, whatever the Go types of their values.
func AreEqual(a, b Object) bool { return bytes.Equal(encodeJSON(a), encodeJSON(b)) }

// encodeJSON sorts the keys, so equal objects have equal encodings.
func encodeJSON(object Object) []byte {
	text, _ := json.Marshal(object) // an Object holds only JSON values
	return text
}
