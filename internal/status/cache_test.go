package status

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/xslices"
)

func newFakeCache(read func(db string) (Database, error), names ...string) *statusCache {
	return &statusCache{
		maxLag: DefaultMaxLag,
		read:   func(scope *plan.Scope) (Database, error) { return read(scope.Name) },
		listScopes: func() []*plan.Scope {
			return xslices.Map(names, func(name string) *plan.Scope { return &plan.Scope{Name: name} })
		},
	}
}

func newLaggingDatabase(name string, lagSeconds float64) Database {
	target := Target{ID: "t1", Progress: 1, LagSeconds: lagSeconds}
	return Database{DB: name, Leader: "host:1", Pipelines: []Pipeline{{Targets: []Target{target}}}}
}

func getOnlyTarget(database Database) Target { return database.Pipelines[0].Targets[0] }

func TestStatusCache_ReadsOncePerSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readCount atomic.Int64
		cache := newFakeCache(func(string) (Database, error) {
			readCount.Add(1)
			return Database{}, nil
		}, "erp")
		for range 25 {
			cache.getDatabases()
			time.Sleep(100 * time.Millisecond)
		}
		assert.EqualValues(t, 3, readCount.Load())
	})
}

func TestStatusCache_KeepsSeriesOfUnresponsiveDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isHanging atomic.Bool
		release := make(chan struct{})
		defer close(release)
		cache := newFakeCache(func(db string) (Database, error) {
			if db == "erp" && isHanging.Load() {
				<-release
			}
			return newLaggingDatabase(db, 1), nil
		}, "erp", "crm")
		cache.getDatabases()
		isHanging.Store(true)

		time.Sleep(10 * time.Second)
		startTime := time.Now()
		databases := cache.getDatabases()
		assert.Equal(t, maxLongWait, time.Since(startTime))
		assert.Equal(t, 15.0, getOnlyTarget(databases[0]).LagSeconds)

		time.Sleep(6 * time.Second)
		databases = cache.getDatabases()
		assert.Equal(t, 21.0, getOnlyTarget(databases[0]).LagSeconds)
		assert.Equal(t, health.StateUnavailable, getOnlyTarget(databases[0]).Stall.Code)
		assert.False(t, databases[0].IsReady)
		assert.Equal(t, 1.0, getOnlyTarget(databases[1]).LagSeconds)
		assert.True(t, databases[1].IsReady)
	})
}

func TestStatusCache_CountsLagFromLastProofThatItSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := newLaggingDatabase("erp", 1)
		var nextErr error
		cache := newFakeCache(func(string) (Database, error) { return next, nextErr }, "erp")
		cache.getDatabases()

		nextErr = errors.New("connection refused")
		next = Database{DB: "erp", Error: nextErr.Error()}
		for _, expected := range []float64{11, 21} {
			time.Sleep(10 * time.Second)
			database := cache.getDatabases()[0]
			assert.Equal(t, expected, getOnlyTarget(database).LagSeconds)
			assert.False(t, database.IsReady)
		}

		// The stored report is older than the beacon, which has ended with its leader.
		nextErr = nil
		next = newLaggingDatabase("erp", 500)
		next.Stall.Code = health.NoLeader
		time.Sleep(10 * time.Second)
		assert.Equal(t, 31.0, getOnlyTarget(cache.getDatabases()[0]).LagSeconds)
	})
}

func TestStatusCache_FollowsChangingScopes(t *testing.T) {
	cache := newFakeCache(func(db string) (Database, error) { return Database{DB: db}, nil }, "erp")
	require.Len(t, cache.getDatabases(), 1)
	cache.listScopes = func() []*plan.Scope { return []*plan.Scope{{Name: "crm"}, {Name: "shop"}} }
	names := xslices.Map(cache.getDatabases(), func(database Database) string { return database.DB })
	assert.Equal(t, []string{"crm", "shop"}, names)
}
