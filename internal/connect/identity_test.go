package connect

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var boundIdentity = Identity{
	ServerID: "77", ServerIDName: "system identifier", SourceIDs: []string{"55"}, Database: "erp", DatabaseID: "16384",
	StartTime: 1, Timeline: 2, Host: "10.0.0.1", Port: 5432, URLHost: "erp.example",
}

// restartAs returns boundIdentity after a restart and edit.
func restartAs(edit func(*Identity)) Identity {
	identity := boundIdentity
	identity.StartTime++
	edit(&identity)
	return identity
}

func moveToOtherHost(identity *Identity) {
	identity.Host = "10.0.0.2"
	identity.URLHost = "test.example"
}

func replaceServer(id string, sourceIDs ...string) func(*Identity) {
	return func(identity *Identity) {
		identity.ServerID = id
		identity.SourceIDs = sourceIDs
	}
}

func TestMatches_AcceptsRestartsAndFailovers(t *testing.T) {
	for name, edit := range map[string]func(*Identity){
		"restart":                    func(*Identity) {},
		"renamed database":           func(i *Identity) { i.Database = "erp2" },
		"new host behind the URL":    func(i *Identity) { i.Host = "10.0.0.2" },
		"new URL of the host":        func(i *Identity) { i.URLHost = "proxy.example" },
		"withheld server id":         func(i *Identity) { i.ServerID = "" },
		"promoted replica":           replaceServer("88", "77"),
		"source of the server":       replaceServer("55"),
		"replica of the same source": replaceServer("88", "55"),
		"tunnel to the same process": func(i *Identity) {
			moveToOtherHost(i)
			i.StartTime = boundIdentity.StartTime
		},
		"later timeline": func(i *Identity) {
			moveToOtherHost(i)
			i.Timeline++
		},
	} {
		assert.True(t, boundIdentity.Matches(restartAs(edit)), name)
	}
}

func TestMatches_TiesPhysicalReplicaToItsAddress(t *testing.T) {
	replica := restartAs(func(i *Identity) {
		i.IsReplica = true
		i.Timeline = 0
		i.Host = "10.0.0.2"
	})
	assert.False(t, boundIdentity.Matches(replica), "from the primary to its replica")
	assert.False(t, replica.Matches(boundIdentity), "from a replica to its primary")

	restarted := replica
	restarted.StartTime++
	assert.True(t, replica.Matches(restarted))
	restarted.Host = "10.0.0.3"
	assert.False(t, replica.Matches(restarted), "another replica behind the same URL")

	promoted := replica
	promoted.IsReplica = false
	promoted.Timeline = boundIdentity.Timeline + 1
	assert.True(t, promoted.Supersedes(replica))
	assert.True(t, promoted.Supersedes(boundIdentity))
}

func TestMatches_RefusesCopies(t *testing.T) {
	for name, edit := range map[string]func(*Identity){
		"other server":         replaceServer("88", "99"),
		"recreated database":   func(i *Identity) { i.DatabaseID = "20000" },
		"copy on another host": moveToOtherHost,
		"copy on another port": func(i *Identity) { i.Port++ },
		"former primary": func(i *Identity) {
			moveToOtherHost(i)
			i.Timeline--
		},
	} {
		assert.False(t, boundIdentity.Matches(restartAs(edit)), name)
	}
	assert.False(t, Identity{Database: "a"}.Matches(Identity{Database: "b"}))
}

func TestSupersedes_KeepsWhatDetectsCopies(t *testing.T) {
	assert.True(t, restartAs(func(*Identity) {}).Supersedes(boundIdentity))
	assert.False(t, boundIdentity.Supersedes(boundIdentity))
	assert.False(t, restartAs(func(i *Identity) { i.ServerID = "" }).Supersedes(boundIdentity))
	assert.False(t, restartAs(func(i *Identity) { i.Port = 0 }).Supersedes(boundIdentity))
	assert.False(t, restartAs(replaceServer("88")).Supersedes(boundIdentity))
}

func TestPin_AdmitsOnlyWhatEveryUserExpects(t *testing.T) {
	closeCount := 0
	pin := NewPin("mdm", func() { closeCount++ })
	moved := restartAs(replaceServer("88"))
	pin.Expect("unbound", Expectation{})
	require.NoError(t, pin.Admit(moved))

	pin.Expect("erp", Expectation{Identity: boundIdentity})
	pin.Expect("crm", Expectation{Identity: boundIdentity})
	assert.Equal(t, 1, closeCount)
	err := pin.Admit(moved)
	require.ErrorIs(t, err, ErrWrongDatabase)
	assert.EqualError(t, err, "mdm: the URL leads to database erp (OID 16384) on 10.0.0.1:5432 "+
		"(system identifier 88, timeline 2), but the job is bound to database erp (OID 16384) on 10.0.0.1:5432 "+
		"(system identifier 77, timeline 2)")

	pin.Expect("erp", Expectation{Identity: moved, Former: boundIdentity})
	assert.NoError(t, pin.Admit(moved))
	assert.ErrorIs(t, pin.Admit(boundIdentity), ErrWrongDatabase)
}
