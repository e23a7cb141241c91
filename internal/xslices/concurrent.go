package xslices

import (
	"errors"
	"sync"
)

// MapConcurrently calls convert for each item in its own goroutine. An error cancels no other call.
// It returns every result, including those of failed calls, and the joined errors, both in the order of items.
func MapConcurrently[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	results := make([]To, len(items))
	failures := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i], failures[i] = convert(item) })
	}
	group.Wait()
	return results, errors.Join(failures...)
}
