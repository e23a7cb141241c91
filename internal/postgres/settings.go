package postgres

import (
	"slices"
	"strings"
)

// Setting is a run-time parameter and its value.
type Setting struct {
	Name  string
	Value string
}

// ValueFormatSettings decide how values are printed and parsed.
// Every connection sets them, so that a value has the same text in a query result and in the WAL stream.
var ValueFormatSettings = []Setting{
	// GMT is the only name that a server without time zone files accepts.
	{Name: "TimeZone", Value: "GMT"},
	{Name: "DateStyle", Value: "ISO, YMD"},
	{Name: "IntervalStyle", Value: "postgres"},
	{Name: "extra_float_digits", Value: "3"},
	{Name: "bytea_output", Value: "hex"},
	{Name: "standard_conforming_strings", Value: "on"},
	{Name: "array_nulls", Value: "on"},
	{Name: "xmloption", Value: "content"},
	// A policy that would hide rows raises an error instead.
	{Name: "row_security", Value: "off"},
}

// BuildValueFormatClauses returns the SET clauses of a function that runs in the application's sessions, but must print
// keys and values as onesource's own do.
func BuildValueFormatClauses() string {
	var clauses strings.Builder
	for _, setting := range ValueFormatSettings {
		clauses.WriteString(" SET " + setting.Name + " = " + QuoteLiteral(setting.Value))
	}
	return clauses.String()
}

// executionSettings override the defaults of the role and the database on every connection.
var executionSettings = []Setting{
	{Name: "statement_timeout", Value: "0"},
	{Name: "lock_timeout", Value: "0"},
	{Name: "transaction_timeout", Value: "0"},
	{Name: "idle_session_timeout", Value: "0"},
	// The transactions of a frozen process hold locks and snapshots, which another role could not end.
	{Name: "idle_in_transaction_session_timeout", Value: "15s"},
	{Name: "default_transaction_isolation", Value: "read committed"},
	{Name: "default_transaction_read_only", Value: "off"},
	// An unavailable synchronous replica must not block commits. What a failover loses is detected as a stream gap.
	{Name: "synchronous_commit", Value: "local"},
	{Name: "plan_cache_mode", Value: "force_custom_plan"},
	{Name: "jit", Value: "off"},
	// Parallelism comes from --workers alone.
	{Name: "max_parallel_workers_per_gather", Value: "0"},
	{Name: "max_parallel_maintenance_workers", Value: "0"},
	{Name: "work_mem", Value: "64MB"},
	{Name: "maintenance_work_mem", Value: "256MB"},
	// The slot decodes a backfill's chunks only to skip them, which takes four times as long if they spill to disk.
	{Name: "logical_decoding_work_mem", Value: "256MB"},
	// The server releases the slot of an unresponsive reader after this timeout.
	{Name: "wal_sender_timeout", Value: "12s"},
}

// sessionSettingsSQL has no comment tag: on a replication connection, PostgreSQL 12 rejects a leading comment.
var sessionSettingsSQL = templates.RenderFragment(
	"session_settings", slices.Concat(ValueFormatSettings, executionSettings))
