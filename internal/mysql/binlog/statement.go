package binlog

import (
	"bytes"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/mysql"
)

// handleStatement handles a query event: transaction control, DDL, TRUNCATE, or DML from a session whose binlog_format
// is not ROW. defaultSchema is in lower case.
func (d *decoder) handleStatement(sql []byte, defaultSchema string) {
	hasPrefix := func(prefix string) bool { return bytes.HasPrefix(sql, []byte(prefix)) }
	switch {
	case hasPrefix("BEGIN"), hasPrefix("XA START"):
		d.hasEndEvent = true
	case hasPrefix("COMMIT"), string(sql) == "ROLLBACK":
		d.hasEndEvent = false
	case hasPrefix("SAVEPOINT "):
		d.savepoint = strings.Trim(string(sql[len("SAVEPOINT "):]), "`\"")
	case hasPrefix("XA COMMIT"):
		// Its rows were logged at XA PREPARE, and so were applied before they became visible.
		d.resyncAll()
	default:
		d.source.fingerprints.invalidate()
		d.resyncMentionedTables(parseStatement(string(sql), defaultSchema))
	}
	d.inTransaction = d.hasEndEvent
}

func (d *decoder) resyncMentionedTables(statement loggedStatement) {
	for name, routes := range d.routes {
		if !statement.mayMention(name) {
			continue
		}
		for _, route := range routes {
			d.buffer.AddResync(d.transaction, route.watchIndex)
		}
	}
}

// loggedStatement is the SQL of a query event, in lower case.
type loggedStatement struct {
	text          string
	identifiers   []string
	defaultSchema string
}

func parseStatement(sql, defaultSchema string) loggedStatement {
	text := strings.ToLower(sql)
	return loggedStatement{text: text, identifiers: config.ExtractIdentifiers(text), defaultSchema: defaultSchema}
}

// mayMention takes a name in lower case. A false positive costs only a resync.
func (s loggedStatement) mayMention(name tableName) bool {
	return s.mayMentionSchema(name.schema) && s.mayMentionTable(name.table)
}

func (s loggedStatement) mayMentionSchema(name string) bool {
	return name == s.defaultSchema || strings.Contains(s.text, name) || s.mayEncodeName(name)
}

func (s loggedStatement) mayMentionTable(name string) bool {
	return slices.Contains(s.identifiers, name) ||
		strings.Contains(s.text, mysql.QuoteIdentifier(name)) ||
		s.mayEncodeName(name)
}

// mayEncodeName allows for the client's character set, in which any bytes above 127 could encode a non-ASCII name.
func (s loggedStatement) mayEncodeName(name string) bool {
	return !mysql.IsASCII(name) && !mysql.IsASCII(s.text)
}
