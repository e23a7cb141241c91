package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// maxGCPercent suits a small live heap, where collecting less often saves more time than it costs memory.
	maxGCPercent = 150
	minGCPercent = 10
	// garbageAllowanceBytes is how much garbage may accumulate beside large values.
	garbageAllowanceBytes = 48 << 20
)

// chooseGCPercent keeps large values from multiplying the heap. They hold no pointers, so they cost a collection
// nothing, and only the scannable part of the heap justifies a longer interval.
func chooseGCPercent(liveBytes, scannableBytes uint64) int {
	garbageBytes := max(garbageAllowanceBytes, scannableBytes*maxGCPercent/100)
	percent := garbageBytes * 100 / max(liveBytes, 1)
	return int(min(max(percent, minGCPercent), maxGCPercent))
}

// tuneGC sets the collector's percentage now, and again after each collection.
func tuneGC(currentPercent int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	percent := chooseGCPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64())
	if percent != currentPercent {
		debug.SetGCPercent(percent)
	}
	// The object is unreachable at once. It holds a pointer, so that the allocator does not batch it with others.
	runtime.AddCleanup(new(*int), tuneGC, percent)
}
