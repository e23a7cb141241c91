package status

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	sampleInterval = 15 * time.Second
	historyWindow  = 30 * time.Minute
	maxSampleCount = int(historyWindow / sampleInterval)
)

// seriesKey identifies a target's lag. With no targetID, it is the greatest lag of the pipeline's targets.
type seriesKey struct {
	db, pipeline, targetID string
}

// lagSample is the lag of every series at one time. It is immutable.
type lagSample struct {
	takenAt time.Time
	seconds map[seriesKey]float64
}

// lagHistory is a ring buffer of the last maxSampleCount samples. The series of a removed target expires with them.
type lagHistory struct {
	mutex      sync.Mutex
	samples    [maxSampleCount]lagSample
	totalCount int
}

// sampleLag records the lag in each sampleInterval until ctx ends, whether or not anyone has the page open.
func (p *statusPage) sampleLag(ctx context.Context) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			databases := p.getDatabases()
			p.history.addSample(newLagSample(time.Now(), databases))
		}
	}
}

func newLagSample(takenAt time.Time, databases []Database) lagSample {
	sample := lagSample{takenAt: takenAt, seconds: map[seriesKey]float64{}}
	for _, database := range databases {
		for _, pipeline := range database.Pipelines {
			pipelineKey := seriesKey{db: database.DB, pipeline: pipeline.Table}
			for _, t := range pipeline.Targets {
				sample.seconds[seriesKey{db: database.DB, pipeline: pipeline.Table, targetID: t.ID}] = t.LagSeconds
				sample.seconds[pipelineKey] = max(sample.seconds[pipelineKey], t.LagSeconds)
			}
		}
	}
	return sample
}

func (h *lagHistory) addSample(sample lagSample) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.samples[h.totalCount%maxSampleCount] = sample
	h.totalCount++
}

// listSamples returns the samples, oldest first.
func (h *lagHistory) listSamples() []lagSample {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.totalCount < maxSampleCount {
		return slices.Clone(h.samples[:h.totalCount])
	}
	oldest := h.totalCount % maxSampleCount
	return slices.Concat(h.samples[oldest:], h.samples[:oldest])
}
