package search

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"onesource/internal/errs"
)

// errorCause is the "error" object of a response or of a bulk item.
type errorCause struct {
	Type     string      `json:"type"`
	Reason   string      `json:"reason"`
	CausedBy *errorCause `json:"caused_by"`
	Header   struct {
		// ProcessorType is set if an ingest processor failed.
		ProcessorType json.RawMessage `json:"processor_type"`
	} `json:"header"`
}

// UnmarshalJSON also accepts a plain string, which is what some endpoints and plugins send.
func (c *errorCause) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return json.Unmarshal(text, &c.Reason)
	}
	type objectForm errorCause
	return json.Unmarshal(text, (*objectForm)(c))
}

// String returns "type: reason", followed by the same for each nested cause.
func (c *errorCause) String() string {
	text := c.Reason
	if c.Type != "" {
		text = c.Type + ": " + text
	}
	if c.CausedBy != nil {
		return text + ": " + c.CausedBy.String()
	}
	return text
}

// serverError is an unsuccessful response, or an unsuccessful item of a bulk response.
type serverError struct {
	db string
	// request is the method and the path, without the query.
	request string
	status  int
	cause   errorCause
}

func (e *serverError) Error() string { return e.db + ": " + e.formatMessage() }

func (e *serverError) formatMessage() string { return e.request + ": " + e.formatDetail() }

// formatDetail returns the HTTP status, and the error type and reason if the server gave them.
func (e *serverError) formatDetail() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, e.cause.String()))
}

func formatRequest(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	return method + " " + path
}

func parseServerError(db, request string, status int, body []byte) *serverError {
	var response struct {
		Error errorCause `json:"error"`
	}
	_ = json.Unmarshal(body, &response) // a proxy's response need not be JSON, and then only its status is kept
	return &serverError{db: db, request: request, status: status, cause: response.Error}
}

// classifyServerError wraps the errors that a retry cannot resolve. It returns the others unchanged.
func classifyServerError(err *serverError) error {
	switch err.status {
	case http.StatusUnauthorized:
		return &errs.AuthError{DB: err.db, Reason: err.formatDetail()}
	case http.StatusBadRequest, http.StatusForbidden:
		return &errs.Problem{DB: err.db, Message: err.formatMessage(), Hint: getHint(err), Err: err}
	}
	return err
}

func getHint(err *serverError) string {
	switch {
	case err.cause.Type == "index_closed_exception":
		return "Open the index."
	case err.cause.Type == "cluster_block_exception":
		return "Remove the block."
	case err.status == http.StatusForbidden:
		return "Grant the user its privileges on NAME and NAME-onesource-*. OpenSearch also needs the cluster " +
			"permissions indices:data/write/bulk, indices:data/read/mget and indices:data/read/scroll*."
	}
	return "Check the index's name, settings and mappings. " +
		"To change a field's mapping, run onesource backfill --rebuild."
}

// getHTTPStatus returns 0 if err is not a response of the server.
func getHTTPStatus(err error) int {
	if serverErr, ok := errors.AsType[*serverError](err); ok {
		return serverErr.status
	}
	return 0
}

// hasReason reports whether err is a response whose error type or reason contains text.
func hasReason(err error, text string) bool {
	serverErr, ok := errors.AsType[*serverError](err)
	return ok && strings.Contains(serverErr.cause.String(), text)
}

// IsServerError reports whether err is an unsuccessful response of a search server, other than HTTP 401.
func IsServerError(err error) bool { return getHTTPStatus(err) != 0 }

// IsBadRequest reports whether err is HTTP 400: the server rejected the content of a request.
func IsBadRequest(err error) bool { return getHTTPStatus(err) == http.StatusBadRequest }

// IsForbidden reports whether err is HTTP 403: the user lacks a privilege, or the index has a block.
func IsForbidden(err error) bool { return getHTTPStatus(err) == http.StatusForbidden }

func isNotFound(err error) bool { return getHTTPStatus(err) == http.StatusNotFound }

func isSuccessStatus(status int) bool { return status < http.StatusMultipleChoices }

func isTransientStatus(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
