package mysqltable

import (
	"fmt"

	"onesource/internal/mysql"
)

type charsetFields struct{ Charset, MasterValue, Column string }

// hasPartialCharset reports whether the column's character set lacks some of Unicode.
func (a assignment) hasPartialCharset() bool {
	charset := mysql.GetCharset(a.column)
	return charset != "" && charset != "utf8mb4"
}

// buildCharsetCode returns SQL for the code that describeCharsetProblem takes.
func (a assignment) buildCharsetCode() string {
	if !a.hasPartialCharset() {
		return "NULL"
	}
	fields := charsetFields{Charset: mysql.GetCharset(a.column), MasterValue: a.getMirrorValue(), Column: a.column.SQL}
	return templates.RenderFragment("charset_code", fields)
}

// describeCharsetProblem returns why the column's character set rules out c, or "" if it does not.
func (a assignment) describeCharsetProblem(code []byte, c change) string {
	var problem string
	switch string(code) {
	case "master":
		problem = "the master's value has a character that %s lacks"
	case "own":
		problem = "the current value has %s bytes that Unicode cannot represent, so no rollback could restore it"
	default:
		return ""
	}
	problem = fmt.Sprintf(problem, mysql.GetCharset(a.column))
	return fmt.Sprintf("column %s: %s (%s)", a.column.Name, problem, describeValue(c, a.column))
}
