// Package xslices holds the slice functions that the standard library lacks.
package xslices

// Map returns the result of convert for each element, in order. The result is never nil.
func Map[From, To any](elements []From, convert func(From) To) []To {
	results := make([]To, len(elements))
	for i, element := range elements {
		results[i] = convert(element)
	}
	return results
}
