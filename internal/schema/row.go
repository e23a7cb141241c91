package schema

// Row holds values in PostgreSQL's text format, whichever engine they came from. A nil value is NULL.
type Row [][]byte

// Clone copies a row out of a reader's buffer, with one allocation for all its values.
func (r Row) Clone() Row {
	buffer := make([]byte, 0, r.Size())
	clone := make(Row, len(r))
	for i, value := range r {
		if value == nil {
			continue
		}
		start := len(buffer)
		buffer = append(buffer, value...)
		clone[i] = buffer[start:len(buffer):len(buffer)]
	}
	return clone
}

// Size returns the total length of the row's values in bytes.
func (r Row) Size() int {
	size := 0
	for _, value := range r {
		size += len(value)
	}
	return size
}

// EncodeKeyAt encodes the values at indexes. It returns false if one of them is NULL, which matches nothing.
func (r Row) EncodeKeyAt(indexes []int) (Key, bool) {
	var stackBuffer [4][]byte
	values := stackBuffer[:0]
	for _, index := range indexes {
		if r[index] == nil {
			return "", false
		}
		values = append(values, r[index])
	}
	return EncodeKey(values), true
}

// copyEscapes maps a byte to the character that follows the backslash in its escape sequence.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

// AppendCopyLine appends the row in the text format that both COPY and LOAD DATA read.
func (r Row) AppendCopyLine(line []byte) []byte {
	for i, value := range r {
		if i > 0 {
			line = append(line, '\t')
		}
		line = AppendCopyValue(line, value)
	}
	return append(line, '\n')
}

// AppendCopyValue appends a value, or any part of one, as AppendCopyLine does. A nil value is NULL.
func AppendCopyValue(line, value []byte) []byte {
	if value == nil {
		return append(line, `\N`...)
	}
	start := 0
	for offset, b := range value {
		escape := copyEscapes[b]
		if escape == 0 {
			continue
		}
		line = append(line, value[start:offset]...)
		line = append(line, '\\', escape)
		start = offset + 1
	}
	return append(line, value[start:]...)
}
