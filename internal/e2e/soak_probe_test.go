package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"onesource/internal/testenv"
)

// unknownSequence is the result of reading a target that is unavailable.
const unknownSequence = -1

// probe is a value in a source, to which the test writes increasing sequence numbers.
type probe struct {
	source *soakDatabase
	// update is a statement with a %d for the sequence number.
	update string

	// writeMutex makes the numbers commit in increasing order.
	writeMutex sync.Mutex
	mutex      sync.Mutex
	commits    []probeCommit
}

type probeCommit struct {
	sequence int64
	// acknowledgedAt is after the commit, so staleness is never overestimated.
	acknowledgedAt time.Time
}

// write ignores a failure, since faults also affect the test's connections.
func (p *probe) write(lastSequence *atomic.Int64) {
	p.writeMutex.Lock()
	defer p.writeMutex.Unlock()
	sequence := lastSequence.Add(1)
	if p.source.TryExec(fmt.Sprintf(p.update, sequence)) != nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.commits = append(p.commits, probeCommit{sequence: sequence, acknowledgedAt: time.Now()})
}

// getStaleness returns how long a target that holds sequence had been missing a commit at the time now.
func (p *probe) getStaleness(sequence int64, now time.Time) time.Duration {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	index := slices.IndexFunc(p.commits, func(commit probeCommit) bool { return commit.sequence > sequence })
	if index < 0 {
		return 0
	}
	return max(now.Sub(p.commits[index].acknowledgedAt), 0)
}

// probePath is a probe and one target that must get its value.
type probePath struct {
	probe *probe
	// pipeline and kinds identify the target in the monitors.
	pipeline string
	kinds    []string
	// readValue reads the target directly. It returns "" if that fails.
	readValue func() string
	// isWrittenByApplication is set if the target may be the probe's own table.
	isWrittenByApplication bool
}

func (p *probePath) String() string {
	return fmt.Sprintf("%s %q, fed by %s", p.pipeline, p.kinds, p.probe.source.alias)
}

// readSequence returns the sequence number that the target holds, or unknownSequence.
func (p *probePath) readSequence() int64 {
	value, err := strconv.ParseFloat(p.readValue(), 64)
	if err != nil {
		return unknownSequence
	}
	return int64(value)
}

// measureStaleness reads the target, and returns for how long it had been stale at an earlier time.
// It returns 0 if the target cannot be read.
func (p *probePath) measureStaleness(earlier time.Time) time.Duration {
	sequence := p.readSequence()
	if sequence == unknownSequence {
		return 0
	}
	return p.probe.getStaleness(sequence, earlier)
}

// newProbePaths returns a path from each source to each target that it feeds, but for mirrors and the old table.
func newProbePaths(f *soakFixture) []*probePath {
	customer := &probe{source: f.mdm, update: "UPDATE customer SET name = '%d' WHERE id = 9999"}
	region := &probe{source: f.crm, update: "UPDATE region SET name = '%d' WHERE id = 9999"}
	account := &probe{source: f.erp, update: "UPDATE account SET probe = %d WHERE id = 9999"}
	erpOrder := &probe{source: f.erp, update: "UPDATE orders SET total = %d WHERE id = 9999"}
	shopOrder := &probe{source: f.shop, update: "UPDATE orders SET total = %d WHERE id = 9999"}

	corrected := []string{"new table", "live table"}
	staging := []string{"staging"}
	index := []string{"index"}
	newPath := func(probe *probe, pipeline string, kinds []string, readValue func() string) *probePath {
		return &probePath{probe: probe, pipeline: pipeline, kinds: kinds, readValue: readValue}
	}
	ownPath := newPath(account, "erp.account", corrected, newAccountReader(f.erp, "probe"))
	ownPath.isWrittenByApplication = true
	return []*probePath{
		ownPath,
		newPath(customer, "erp.account", corrected, newAccountReader(f.erp, "customer_name")),
		newPath(account, "erp.account", staging, newColumnReader(f.staging, "account", "probe")),
		newPath(customer, "erp.account", staging, newColumnReader(f.staging, "account", "customer_name")),
		newPath(customer, "erp.invoice", corrected, newColumnReader(f.erp, "invoice", "customer_name")),
		newPath(region, "erp.invoice", corrected, newColumnReader(f.erp, "invoice", "region_name")),
		newPath(customer, "pos.invoice", corrected, newColumnReader(f.pos, "invoice", "customer_name")),
		newPath(region, "pos.invoice", corrected, newColumnReader(f.pos, "invoice", "region_name")),
		newPath(erpOrder, "erp.orders", index, newFieldReader(f.erpIndex, "9999$orders", "total")),
		newPath(shopOrder, "shop.orders", index, newFieldReader(f.shopIndex, "9999$orders", "total")),
		newPath(customer, "shop.contract", index, newFieldReader(f.contractIndex, "9999", "customer")),
		newPath(region, "shop.contract", index, newFieldReader(f.contractIndex, "9999", "region")),
	}
}

// tryQueryValue returns "" if query fails or waits for a lock.
func (db *soakDatabase) tryQueryValue(query string) (value string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if db.Pool.QueryRowContext(ctx, query).Scan(&value) != nil {
		return ""
	}
	return value
}

func newColumnReader(db *soakDatabase, table, column string) func() string {
	return func() string { return db.tryQueryValue("SELECT " + column + " FROM " + table + " WHERE id = 9999") }
}

// newAccountReader follows the corrected table through swaps. A read that races with one gets no number.
func newAccountReader(erp *soakDatabase, column string) func() string {
	return func() string {
		table := erp.tryQueryValue(selectCorrectedAccounts)
		if table == "" {
			return ""
		}
		return newColumnReader(erp, table, column)()
	}
}

func newFieldReader(index *testenv.Index, id, field string) func() string {
	return func() string {
		status, body, err := index.TryRequest(http.MethodGet, "/_source/"+id, "")
		var document map[string]any
		if err != nil || status != http.StatusOK || json.Unmarshal([]byte(body), &document) != nil {
			return ""
		}
		return fmt.Sprint(document[field])
	}
}
