package engine

import (
	"maps"
	"reflect"
	"regexp"
	"time"

	"onesource/internal/health"
)

// A beacon ends with its leader, and lag then counts from the stored proofs. These intervals bound their age.
const (
	busyReportInterval = 10 * time.Second
	idleReportInterval = 10 * time.Minute
)

// savedReport is the report that this leader last stored.
type savedReport struct {
	report  health.Report
	savedAt time.Time
	// isUncertain is set after a write that failed, and so may or may not have been committed.
	isUncertain bool
}

// isDueWhileBusy reports whether the report should be stored again, given that changes are being written anyway.
func (s savedReport) isDueWhileBusy() bool {
	return time.Since(s.savedAt) > busyReportInterval
}

// isOutdated reports whether current must be stored.
func (s savedReport) isOutdated(current health.Report) bool {
	age := time.Since(s.savedAt)
	if s.isUncertain || age > idleReportInterval {
		return true
	}
	isEquivalent := func(saved, current health.Proof) bool {
		if saved.FollowsBeacon != current.FollowsBeacon || saved.Stall.Code != current.Stall.Code {
			return false
		}
		if current.PolledAt.Sub(saved.PolledAt).Abs() >= monitorInterval/2 {
			return false
		}
		if removeDigits(saved.Stall.Detail) != removeDigits(current.Stall.Detail) {
			return false
		}
		// A detail can contain a duration, and so differ in every round.
		if saved.Stall.Detail != current.Stall.Detail && age > busyReportInterval {
			return false
		}
		return current.FollowsBeacon || current.CurrentAt.Sub(saved.CurrentAt) < monitorInterval/2
	}
	return !maps.EqualFunc(s.report.Sources, current.Sources, isEquivalent) ||
		!maps.EqualFunc(s.report.Targets, current.Targets, isEquivalent) ||
		!reflect.DeepEqual(s.report.Layout, current.Layout)
}

var digitsPattern = regexp.MustCompile(`\d+`)

func removeDigits(text string) string { return digitsPattern.ReplaceAllString(text, "") }
