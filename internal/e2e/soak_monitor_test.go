package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// The kinds of monitor.
const (
	httpMonitor   = "/metrics and /readyz"
	statusMonitor = "status"
)

// monitorReport is what one monitor said.
type monitorReport struct {
	monitor, text string
	lags          []reportedLag
	// claimsReady is set if /readyz answered 200.
	claimsReady bool
	// paused has the pipelines that the monitor shows as paused.
	paused []string
	// failing has the business databases and the pipelines that the monitor shows as failing.
	failing []string
}

type reportedLag struct {
	pipeline, kind string
	seconds        float64
}

// checkReportsLag returns an error unless the report has at least minLag for the target of path, and does not claim
// readiness. A target that it cannot list must belong to a database or pipeline that it shows as failing.
func (r monitorReport) checkReportsLag(path *probePath, minLag time.Duration) error {
	if r.claimsReady && !slices.Contains(r.paused, path.pipeline) {
		return errors.New("/readyz answered 200")
	}
	isListed := false
	for _, lag := range r.lags {
		if lag.pipeline != path.pipeline || !slices.Contains(path.kinds, lag.kind) {
			continue
		}
		isListed = true
		if lag.seconds < minLag.Seconds() {
			return fmt.Errorf("the lag is %.1f s, and must be at least %.1f s", lag.seconds, minLag.Seconds())
		}
	}
	db, _, _ := strings.Cut(path.pipeline, ".")
	if !isListed && !slices.Contains(r.failing, db) && !slices.Contains(r.failing, path.pipeline) {
		return errors.New("the target is not listed, and neither its pipeline nor its database is shown as failing")
	}
	return nil
}

// readMonitors returns the report of each stream that answers, or that of onesource status if none does.
func readMonitors(t *testing.T, workspace *testenv.Workspace, streams []*soakProcess) (reports []monitorReport) {
	for _, stream := range streams {
		address := stream.getListenAddress()
		if address == "" || stream.isFrozen.Load() || !stream.IsRunning() {
			continue
		}
		report, err := readHTTPMonitor(address)
		if err == nil {
			reports = append(reports, report)
		}
	}
	if len(reports) == 0 {
		return []monitorReport{readStatusMonitor(t, workspace)}
	}
	return reports
}

var (
	samplePattern = regexp.MustCompile(`(?m)^(onesource_\w+)\{(.*)\} (\S+)$`)
	labelPattern  = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

func readHTTPMonitor(address string) (monitorReport, error) {
	readiness, _, readinessErr := fetchURL("http://" + address + "/readyz")
	_, metrics, metricsErr := fetchURL("http://" + address + "/metrics")
	report := monitorReport{monitor: httpMonitor, claimsReady: readiness == http.StatusOK}
	for _, sample := range samplePattern.FindAllStringSubmatch(metrics, -1) {
		labels := map[string]string{}
		for _, label := range labelPattern.FindAllStringSubmatch(sample[2], -1) {
			labels[label[1]] = label[2]
		}
		value, _ := strconv.ParseFloat(sample[3], 64)
		switch name := sample[1]; {
		case name == "onesource_lag_seconds":
			lag := reportedLag{pipeline: labels["table"], kind: labels["kind"], seconds: value}
			report.lags = append(report.lags, lag)
		case name == "onesource_paused" && value == 1:
			report.paused = append(report.paused, labels["table"])
		case name == "onesource_healthy" && value == 0:
			report.failing = append(report.failing, labels["db"])
		case name != "onesource_stalled":
			continue
		}
		report.text += sample[0] + "\n"
	}
	return report, errors.Join(readinessErr, metricsErr)
}

func fetchURL(address string) (status int, body string, err error) {
	client := http.Client{Timeout: 15 * time.Second}
	response, err := client.Get(address)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func readStatusMonitor(t *testing.T, workspace *testenv.Workspace) monitorReport {
	var output struct {
		Databases []struct {
			DB      string
			Error   string `json:"trouble"`
			Entries []struct {
				Table   string
				Error   string `json:"trouble"`
				Targets []struct {
					Kind       string
					LagSeconds float64 `json:"lag_seconds"`
				}
			}
		}
	}
	process := workspace.StartCommand("status", "--json")
	process.Wait()
	assert.NoError(t, json.Unmarshal([]byte(process.Stdout()), &output), process.CombinedOutput())
	report := monitorReport{monitor: statusMonitor, text: process.Stdout()}
	for _, database := range output.Databases {
		if database.Error != "" {
			report.failing = append(report.failing, database.DB)
		}
		for _, pipeline := range database.Entries {
			if pipeline.Error != "" {
				report.failing = append(report.failing, pipeline.Table)
			}
			for _, target := range pipeline.Targets {
				lag := reportedLag{pipeline: pipeline.Table, kind: target.Kind, seconds: target.LagSeconds}
				report.lags = append(report.lags, lag)
			}
		}
	}
	return report
}

// TestMonitorReport_ChecksLag shows that the staleness oracle can fail.
func TestMonitorReport_ChecksLag(t *testing.T) {
	path := &probePath{pipeline: "erp.orders", kinds: []string{"index"}}
	high := []reportedLag{{pipeline: "erp.orders", kind: "index", seconds: 21}}
	low := []reportedLag{{pipeline: "erp.orders", kind: "index", seconds: 1}}
	other := []reportedLag{{pipeline: "erp.orders", kind: "mirror", seconds: 21}}
	paused := []string{"erp.orders"}
	for name, test := range map[string]struct {
		report  monitorReport
		isValid bool
	}{
		"high lag":                    {monitorReport{lags: high}, true},
		"high lag, and ready":         {monitorReport{lags: high, claimsReady: true}, false},
		"high lag, ready, and paused": {monitorReport{lags: high, claimsReady: true, paused: paused}, true},
		"low lag":                     {monitorReport{lags: low}, false},
		"low lag, and failing":        {monitorReport{lags: low, failing: []string{"erp"}}, false},
		"lag of another target":       {monitorReport{lags: other}, false},
		"unreadable database":         {monitorReport{failing: []string{"erp"}}, true},
		"another unreadable database": {monitorReport{failing: []string{"shop"}}, false},
	} {
		assert.Equal(t, test.isValid, test.report.checkReportsLag(path, 15*time.Second) == nil, name)
	}
}
