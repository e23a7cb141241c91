package status

import (
	"fmt"
	"strings"
	"time"
)

// The plot's coordinate system, which page.html repeats in its viewBox. CSS stretches it to any size.
const (
	plotWidth  = 600
	plotHeight = 100
)

// maxSampleGap is the longest time between two samples that a line joins. A longer gap, as when the process was frozen,
// stays empty.
const maxSampleGap = 3 * sampleInterval

// lagPlot is the lag of one series over historyWindow, on a linear scale that always includes the lag limit.
type lagPlot struct {
	// Line and Area are SVG path data.
	Line, Area string
	// LimitY is the y coordinate of the lag limit.
	LimitY      int
	PeakSeconds float64
}

type lagPoint struct {
	takenAt time.Time
	seconds float64
}

// buildPlot plots the samples of a series, followed by its current lag.
func (b viewBuilder) buildPlot(key seriesKey, currentSeconds float64) lagPlot {
	const headroom = 1.15
	var points []lagPoint
	for _, sample := range b.samples {
		seconds, ok := sample.seconds[key]
		if ok && b.now.Sub(sample.takenAt) <= historyWindow {
			points = append(points, lagPoint{takenAt: sample.takenAt, seconds: seconds})
		}
	}
	points = append(points, lagPoint{takenAt: b.now, seconds: currentSeconds})

	var plot lagPlot
	for _, point := range points {
		plot.PeakSeconds = max(plot.PeakSeconds, point.seconds)
	}
	topSeconds := headroom * max(plot.PeakSeconds, b.maxLag.Seconds(), 1)
	computeY := func(seconds float64) int { return plotHeight - int(plotHeight*seconds/topSeconds) }
	computeX := func(t time.Time) int { return plotWidth - int(plotWidth*b.now.Sub(t)/historyWindow) }
	plot.LimitY = computeY(b.maxLag.Seconds())

	for _, segment := range splitAtGaps(points) {
		var path strings.Builder
		for _, point := range segment {
			fmt.Fprintf(&path, "%d,%d ", computeX(point.takenAt), computeY(point.seconds))
		}
		// The line of length zero draws a dot if the segment has one point.
		plot.Line += "M" + path.String() + "h0"
		plot.Area += fmt.Sprintf("M%sV%dH%dZ", path.String(), plotHeight, computeX(segment[0].takenAt))
	}
	return plot
}

func splitAtGaps(points []lagPoint) (segments [][]lagPoint) {
	start := 0
	for i := 1; i <= len(points); i++ {
		if i == len(points) || points[i].takenAt.Sub(points[i-1].takenAt) > maxSampleGap {
			segments = append(segments, points[start:i])
			start = i
		}
	}
	return segments
}

// formatShortDuration formats seconds in at most two units.
func formatShortDuration(seconds float64) string {
	const (
		minute = 60
		hour   = 60 * minute
		day    = 24 * hour
	)
	whole := int64(seconds)
	switch {
	case whole < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case whole < minute:
		return fmt.Sprintf("%d s", whole)
	case whole < hour:
		return fmt.Sprintf("%d min %d s", whole/minute, whole%minute)
	case whole < day:
		return fmt.Sprintf("%d h %d min", whole/hour, whole%hour/minute)
	}
	return fmt.Sprintf("%d d %d h", whole/day, whole%day/hour)
}
