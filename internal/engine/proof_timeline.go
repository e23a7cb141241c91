package engine

import (
	"slices"
	"time"
)

// maxTimelineLength bounds the memory of a timeline, however long a stall lasts.
const maxTimelineLength = 512

// sample says that every change committed before sampledAt precedes position.
type sample[Position any] struct {
	sampledAt time.Time
	position  Position
}

// timeline holds samples, oldest first. A position is an offset in a change stream, or a watermark's sequence.
type timeline[Position int64 | uint64] []sample[Position]

// add appends a sample. A full timeline first drops every second one, which can only overstate lag.
func (t *timeline[Position]) add(sampledAt time.Time, position Position) {
	if len(*t) >= maxTimelineLength {
		thinned := (*t)[:0]
		for i := 0; i < len(*t); i += 2 {
			thinned = append(thinned, (*t)[i])
		}
		*t = thinned
	}
	*t = append(*t, sample[Position]{sampledAt: sampledAt, position: position})
}

// findLatest returns the index of the latest sample whose position is at most reached, or -1.
func (t timeline[Position]) findLatest(reached Position) int {
	for i, sample := range slices.Backward(t) {
		if sample.position <= reached {
			return i
		}
	}
	return -1
}

// findTime returns the time of the sample that findLatest finds, or the zero time.
func (t timeline[Position]) findTime(reached Position) time.Time {
	index := t.findLatest(reached)
	if index < 0 {
		return time.Time{}
	}
	return t[index].sampledAt
}

// trim drops the samples before the one that findLatest finds.
func (t *timeline[Position]) trim(reached Position) {
	*t = slices.Delete(*t, 0, max(t.findLatest(reached), 0))
}
