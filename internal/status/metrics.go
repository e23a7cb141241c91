package status

import (
	"fmt"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"onesource/internal/plan"
)

var (
	healthyGauge = prometheus.NewDesc("onesource_healthy",
		"1 if the database has a leader, no error, no incomplete backfill and no lag above --max-lag.",
		[]string{"db"}, nil)
	pausedGauge  = prometheus.NewDesc("onesource_paused", "1 if the pipeline is paused.", []string{"db", "table"}, nil)
	stalledGauge = prometheus.NewDesc("onesource_stalled", "1 for a target that is stalled, with the cause.",
		[]string{"db", "table", "target", "kind", "cause"}, nil)
	sourceLagGauge = prometheus.NewDesc("onesource_source_lag_seconds",
		"Time since every change of the source was last shown to be queued.", []string{"db", "source"}, nil)
	retainedGauge = prometheus.NewDesc("onesource_retained_wal_bytes",
		"WAL that a source retains for the job's replication slot.", []string{"db", "source"}, nil)

	pendingGauge = prometheus.NewDesc("onesource_pending_changes",
		"Master changes that are held until they are approved.", []string{"db"}, nil)
	heldGauge = prometheus.NewDesc("onesource_held_rows",
		"Live rows that the held master changes would alter.", []string{"db"}, nil)
	coverageGauge = prometheus.NewDesc("onesource_coverage_rows",
		"Rows by whether a master has a row for them, at the last measurement.",
		[]string{"db", "table", "master", "match", "state"}, nil)
	correctionsCounter = prometheus.NewDesc("onesource_corrections_total",
		"Values that were replaced in a live table.", []string{"db", "table", "column", "reason"}, nil)
	acknowledgedGauge = newTargetGauge("onesource_acknowledged_rows", "Rejected rows that are marked as known.")

	lagGauge         = newTargetGauge("onesource_lag_seconds", "Time since the target was last shown to be current.")
	queuedGauge      = newTargetGauge("onesource_queued_keys", "Keys in the target's queue.")
	rejectedGauge    = newTargetGauge("onesource_rejected_rows", "Rejected rows that are not acknowledged.")
	differencesGauge = newTargetGauge("onesource_differences", "Rows that differed at the last verification.")
	verifiedGauge    = newTargetGauge("onesource_verified_timestamp_seconds", "When the target was last verified.")

	pollWaitGauge = newTargetGauge("onesource_poll_wait_seconds", "The part of the lag that poll's interval causes.")
)

func newTargetGauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"db", "table", "target", "kind"}, nil)
}

func newRegistry(cache *statusCache, runtime *plan.Runtime) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{cache: cache},
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		newCounter("onesource_applied_rows_total",
			"Rows that this process has applied to any target.", &runtime.AppliedCount),
		newCounter("onesource_corrected_rows_total",
			"Rows that this process has changed in a live table.", &runtime.CorrectedCount),
	)
	return registry
}

func newCounter(name, help string, count *atomic.Int64) prometheus.Collector {
	options := prometheus.CounterOpts{Name: name, Help: help}
	return prometheus.NewCounterFunc(options, func() float64 { return float64(count.Load()) })
}

// collector exposes the status as gauges.
type collector struct {
	cache *statusCache
}

// Describe sends nothing, which makes this an unchecked collector.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends one value for each series. Two mirrors of one master table have the same labels, and a duplicate would
// fail the whole scrape. It sends the greatest, so that a healthy mirror cannot hide a stalled one.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	gauges := gaugeSet{}
	for _, database := range c.cache.getDatabases() {
		gauges.addDatabase(database)
	}
	for _, gauge := range gauges {
		valueType := prometheus.GaugeValue
		if gauge.desc == correctionsCounter {
			valueType = prometheus.CounterValue
		}
		metrics <- prometheus.MustNewConstMetric(gauge.desc, valueType, gauge.value, gauge.labels...)
	}
}

type gauge struct {
	desc   *prometheus.Desc
	labels []string
	value  float64
}

// gaugeSet is indexed by series.
type gaugeSet map[string]gauge

func (s gaugeSet) add(desc *prometheus.Desc, value float64, labels ...string) {
	series := fmt.Sprintf("%p %q", desc, labels)
	s[series] = gauge{desc: desc, labels: labels, value: max(value, s[series].value)}
}

func (s gaugeSet) addDatabase(database Database) {
	s.add(healthyGauge, convertFlag(database.IsReady), database.DB)
	s.add(pendingGauge, float64(database.HoldCount), database.DB)
	s.add(heldGauge, float64(database.HeldRowCount), database.DB)
	for _, source := range database.Sources {
		s.add(retainedGauge, float64(source.RetainedBytes), database.DB, source.DB)
		s.add(sourceLagGauge, source.LagSeconds, database.DB, source.DB)
	}
	for _, pipeline := range database.Pipelines {
		s.add(pausedGauge, convertFlag(pipeline.IsPaused), database.DB, pipeline.Table)
		s.addStatistics(database.DB, pipeline)
		for _, t := range pipeline.Targets {
			labels := []string{database.DB, pipeline.Table, t.Target, string(t.Kind)}
			s.add(lagGauge, t.LagSeconds, labels...)
			s.add(queuedGauge, float64(t.QueuedCount), labels...)
			s.add(rejectedGauge, float64(t.RejectedCount), labels...)
			s.add(acknowledgedGauge, float64(t.AcknowledgedCount), labels...)
			s.add(differencesGauge, float64(t.DifferenceCount), labels...)
			s.add(verifiedGauge, float64(max(t.VerifiedAt.Unix(), 0)), labels...)
			s.add(pollWaitGauge, t.PollWaitSeconds, labels...)
			if t.isStalled() {
				s.add(stalledGauge, 1, append(labels, string(t.Stall.Code))...)
			}
		}
	}
}

func (s gaugeSet) addStatistics(db string, pipeline Pipeline) {
	for _, coverage := range pipeline.Coverage {
		addRows := func(rowState string, rowCount int64) {
			s.add(coverageGauge, float64(rowCount), db, pipeline.Table, coverage.Master, coverage.Match, rowState)
		}
		addRows("matched", coverage.MatchedCount)
		addRows("unmatched", coverage.UnmatchedCount)
		addRows("null_code", coverage.NullCodeCount)
	}
	for _, count := range pipeline.Corrections {
		s.add(correctionsCounter, float64(count.ValueCount), db, pipeline.Table, count.Column, string(count.Reason))
	}
}

func convertFlag(isSet bool) float64 {
	if isSet {
		return 1
	}
	return 0
}
