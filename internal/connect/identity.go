package connect

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Identity is what a connection shows of the database that it has reached. A field is zero if the engine has no such
// value, or does not reveal it. The JSON encoding is stored.
type Identity struct {
	// ServerID is the system identifier, server_uuid, server_id or cluster_uuid. ServerIDName says which.
	ServerID     string `json:"server_id,omitempty"`
	ServerIDName string `json:"server_id_name,omitempty"`
	// SourceIDs holds the ServerID of each server whose transactions this one has executed.
	SourceIDs []string `json:"source_ids,omitempty"`

	Database string `json:"database,omitempty"`
	// DatabaseID is the database's OID, which a rename keeps.
	DatabaseID string `json:"database_id,omitempty"`

	// The remaining fields distinguish servers with one ServerID.

	// StartTime is when the server process started, in Unix microseconds.
	StartTime int64 `json:"start_time,omitempty"`
	Timeline  int   `json:"timeline,omitempty"`
	// IsReplica is set for a physical replica, whose Timeline is zero.
	IsReplica bool `json:"is_replica,omitempty"`
	// Host and Port are as the server reports them. URLHost is as the job file has it.
	Host    string `json:"host,omitempty"`
	Port    int    `json:"port,omitempty"`
	URLHost string `json:"url_host,omitempty"`
}

// Matches reports whether actual is the database i, possibly after a restart or a failover.
func (i Identity) Matches(actual Identity) bool {
	return i.MatchesServer(actual) && i.matchesDatabase(actual)
}

// MatchesServer is Matches for the server alone.
func (i Identity) MatchesServer(actual Identity) bool {
	if areDifferent(i.ServerID, actual.ServerID) {
		return i.sharesTransactions(actual)
	}
	return !i.isPhysicalCopy(actual)
}

func (i Identity) matchesDatabase(actual Identity) bool {
	if i.DatabaseID != "" && actual.DatabaseID != "" {
		return i.DatabaseID == actual.DatabaseID
	}
	return !areDifferent(i.Database, actual.Database)
}

// areDifferent is false if either value is unknown.
func areDifferent[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}

// sharesTransactions reports whether one server has replicated from the other, or both from a third.
func (i Identity) sharesTransactions(actual Identity) bool {
	isActualSource := func(id string) bool { return slices.Contains(actual.SourceIDs, id) }
	return isActualSource(i.ServerID) ||
		slices.Contains(i.SourceIDs, actual.ServerID) ||
		slices.ContainsFunc(i.SourceIDs, isActualSource)
}

// isPhysicalCopy reports a server that runs at another address, and that no promotion has given a later timeline.
// A new host behind an unchanged URL is not a copy: a container or a failover on shared storage has one.
func (i Identity) isPhysicalCopy(actual Identity) bool {
	if i.StartTime == actual.StartTime {
		return false
	}
	// A replica's slot exists only there, and each replica has replayed up to its own LSN.
	if i.IsReplica || actual.IsReplica {
		return areDifferent(i.Host, actual.Host) || areDifferent(i.Port, actual.Port)
	}
	if actual.Timeline > i.Timeline {
		return false
	}
	hasOtherHost := areDifferent(i.Host, actual.Host) && areDifferent(i.URLHost, actual.URLHost)
	return hasOtherHost || areDifferent(i.Port, actual.Port)
}

// IsSameProcess reports whether both were read from one server process, with no restart or promotion in between.
func (i Identity) IsSameProcess(other Identity) bool {
	return i.StartTime == other.StartTime && i.Timeline == other.Timeline && i.Matches(other)
}

// Supersedes reports whether i is a later observation than former, and lacks nothing by which former detects a copy.
// It is false for the same process, which clients on different networks may see at different addresses.
func (i Identity) Supersedes(former Identity) bool {
	losesServerID := former.ServerID != "" && i.ServerID == ""
	losesPort := former.Port != 0 && i.Port == 0
	if losesServerID || losesPort || !former.Matches(i) {
		return false
	}
	hasNewNames := i.ServerID != former.ServerID || i.Database != former.Database
	return hasNewNames || !former.IsSameProcess(i) || !slices.Equal(i.SourceIDs, former.SourceIDs)
}

// String has the form: database erp (OID 16384) on 10.0.0.5:5432 (system identifier 7301, timeline 1).
func (i Identity) String() string {
	address := cmp.Or(i.URLHost, "a server")
	if i.Port != 0 {
		address = net.JoinHostPort(cmp.Or(i.Host, "localhost"), strconv.Itoa(i.Port))
	}
	var details []string
	if i.ServerID != "" {
		details = append(details, i.ServerIDName+" "+i.ServerID)
	}
	if i.Timeline != 0 {
		details = append(details, "timeline "+strconv.Itoa(i.Timeline))
	}
	if i.IsReplica {
		details = append(details, "physical replica")
	}
	server := address
	if len(details) > 0 {
		server = fmt.Sprintf("%s (%s)", address, strings.Join(details, ", "))
	}

	switch {
	case i.Database == "":
		return server
	case i.DatabaseID == "":
		return fmt.Sprintf("database %s on %s", i.Database, server)
	default:
		return fmt.Sprintf("database %s (OID %s) on %s", i.Database, i.DatabaseID, server)
	}
}
