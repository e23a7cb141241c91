package search

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
	"unicode/utf8"

	"onesource/internal/errs"
	"onesource/internal/retry"
)

const (
	maxIDBytes = 512
	// maxBulkBytes limits the sources in one request. A larger document is sent alone.
	maxBulkBytes = 4 << 20

	bulkRetryTimeout   = 20 * time.Second
	bulkInitialBackoff = 50 * time.Millisecond
	bulkMaxBackoff     = 2 * time.Second
)

// BulkItem indexes a document, or deletes it if Source is nil. WriteBulk sets the other fields.
type BulkItem struct {
	ID     string
	Source []byte

	// RejectReason is set if the server rejected the document for its content or size.
	RejectReason string
	// HasVersionConflict is set if the index holds a later version.
	HasVersionConflict bool
}

// CheckID returns an error for a document id that would fail a whole bulk request.
func CheckID(id string) *errs.RowError {
	if id == "" || len(id) > maxIDBytes {
		const format = "the document id has %d bytes, and must have 1 to %d"
		return &errs.RowError{Reason: fmt.Sprintf(format, len(id), maxIDBytes)}
	}
	if !utf8.ValidString(id) {
		return &errs.RowError{Reason: fmt.Sprintf("the document id %q is invalid UTF-8", id)}
	}
	return nil
}

// Version is the external version that orders the writes to a document. It is allocated before the sources are read.
type Version struct {
	Number int64
	// CheckLease runs before each request. It fails if another leader may have deleted the documents since,
	// because an index keeps the version of a deleted document for only 60 seconds by default.
	CheckLease func(context.Context) error
}

// WriteBulk sends the items in order, and retries those that fail with HTTP 429 or 5xx.
// A rejected document or a version conflict is no error: it is recorded in its item.
func (x Index) WriteBulk(ctx context.Context, items []*BulkItem, version Version) error {
	for len(items) > 0 {
		itemCount := countRequestItems(items)
		if err := x.postBulkWithRetry(ctx, items[:itemCount], version); err != nil {
			return err
		}
		items = items[itemCount:]
	}
	return nil
}

// countRequestItems returns how many of the first items fit in one request, which is at least one.
func countRequestItems(items []*BulkItem) int {
	byteCount := 0
	for i, item := range items {
		byteCount += len(item.Source)
		if i > 0 && byteCount >= maxBulkBytes {
			return i
		}
	}
	return len(items)
}

func (x Index) postBulkWithRetry(ctx context.Context, items []*BulkItem, version Version) error {
	startTime := time.Now()
	backoff := retry.NewBackoff(bulkInitialBackoff, bulkMaxBackoff)
	for {
		retryItems, err := x.postBulk(ctx, items, version)
		if len(retryItems) == 0 || time.Since(startTime) > bulkRetryTimeout {
			return err
		}
		if err := retry.Sleep(ctx, backoff.NextBackOff()); err != nil {
			return err
		}
		items = retryItems
	}
}

type bulkResponse struct {
	Items []struct {
		Index  *bulkResult `json:"index"`
		Delete *bulkResult `json:"delete"`
	} `json:"items"`
}

type bulkResult struct {
	Status int        `json:"status"`
	Error  errorCause `json:"error"`
}

// postBulk sends one request. After a transient failure it returns the items to retry, along with the error.
func (x Index) postBulk(ctx context.Context, items []*BulkItem, version Version) (retryItems []*BulkItem, err error) {
	if err := version.CheckLease(ctx); err != nil {
		return nil, err
	}
	path := x.buildPath("/_bulk?filter_path=items.*.status,items.*.error")
	response, err := x.Client.callAPI[bulkResponse](ctx, http.MethodPost, path, encodeBulkBody(items, version.Number))
	status := getHTTPStatus(err)
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return nil, x.splitOversizedBulk(ctx, items, version)
	case isTransientStatus(status):
		return items, err
	case err != nil:
		return nil, err
	}
	return x.recordBulkResults(items, response)
}

// splitOversizedBulk sends each half of a request that got HTTP 413, or rejects the item if it is the only one.
func (x Index) splitOversizedBulk(ctx context.Context, items []*BulkItem, version Version) error {
	if len(items) == 1 {
		if items[0].Source == nil {
			const format = "%s: HTTP 413 for the deletion of document %q from index %s; raise the request size limit"
			return fmt.Errorf(format, x.Client.Name, items[0].ID, x.Name)
		}
		items[0].RejectReason = "HTTP 413: the document exceeds the server's request size limit"
		return nil
	}
	half := len(items) / 2
	if err := x.WriteBulk(ctx, items[:half], version); err != nil {
		return err
	}
	return x.WriteBulk(ctx, items[half:], version)
}

// recordBulkResults stores each result in its item. It returns the items to retry, along with the last one's error.
func (x Index) recordBulkResults(items []*BulkItem, response bulkResponse) (retryItems []*BulkItem, err error) {
	if len(response.Items) != len(items) {
		const format = "%s: the bulk response of index %s has %d items, expected %d"
		return nil, fmt.Errorf(format, x.Client.Name, x.Name, len(response.Items), len(items))
	}
	for i, item := range items {
		result := response.Items[i].Index
		if result == nil {
			result = response.Items[i].Delete
		}
		if result == nil {
			const format = "%s: the bulk response of index %s has no result for document %q"
			return nil, fmt.Errorf(format, x.Client.Name, x.Name, item.ID)
		}
		if result.isSuccess() {
			continue
		}
		itemErr := &serverError{
			db:      x.Client.Name,
			request: formatRequest(http.MethodPost, x.buildPath("/_bulk")),
			status:  result.Status,
			cause:   result.Error,
		}
		switch {
		case result.Status == http.StatusConflict:
			item.HasVersionConflict = true
		case item.Source != nil && result.isDocumentError():
			item.RejectReason = itemErr.formatDetail()
		case isTransientStatus(result.Status) && !result.isIndexError():
			retryItems = append(retryItems, item)
			err = itemErr
		default:
			return nil, fmt.Errorf("%w; changes to index %s wait in the queue until that is corrected", itemErr, x.Name)
		}
	}
	return retryItems, err
}

// isSuccess is also true for the delete of a document that does not exist.
func (r *bulkResult) isSuccess() bool {
	return isSuccessStatus(r.Status) || (r.Status == http.StatusNotFound && r.Error.String() == "")
}

// indexErrorPattern is anchored, so it cannot match a value that a mapping error quotes.
var indexErrorPattern = regexp.MustCompile(
	`^(index_closed|cluster_block|routing_missing|validation|resource_not_found|` +
		`invalid_index_name|invalid_alias_name|status)_exception|` +
		`^illegal_(argument|state)_exception: (` +
		`pipeline with id|Pipeline processor configured for non-existent|Cycle detected for pipeline|` +
		`no write index|only write ops with an op_type|[Aa]lias \[|routing is required)`)

// isIndexError reports whether the state of the index caused the failure, so that any document would fail.
func (r *bulkResult) isIndexError() bool { return indexErrorPattern.MatchString(r.Error.String()) }

// isDocumentError reports whether the content of the document caused the failure.
func (r *bulkResult) isDocumentError() bool {
	// An ingest processor that fails on one document gives HTTP 400 or 500.
	isIngestError := r.Error.Header.ProcessorType != nil || r.Error.Type == "fail_processor_exception"
	isRejected := r.Status == http.StatusBadRequest || (r.Status == http.StatusInternalServerError && isIngestError)
	return isRejected && !r.isIndexError()
}

// encodeBulkBody copies each source byte for byte, because verification compares it with the stored one by hash.
// A jsontext.Encoder would parse and reformat it.
func encodeBulkBody(items []*BulkItem, version int64) []byte {
	const estimatedActionBytes = 110
	byteCount := 0
	for _, item := range items {
		byteCount += estimatedActionBytes + len(item.ID) + len(item.Source)
	}
	body := make([]byte, 0, byteCount)
	for _, item := range items {
		if item.Source == nil {
			body = appendBulkAction(body, "delete", item.ID, version)
			continue
		}
		body = appendBulkAction(body, "index", item.ID, version)
		body = append(body, item.Source...)
		body = append(body, '\n')
	}
	return body
}

// appendBulkAction appends a line such as {"index":{"_id":"7","version_type":"external_gte","version":1}}.
func appendBulkAction(body []byte, action, id string, version int64) []byte {
	body = append(body, `{"`...)
	body = append(body, action...)
	body = append(body, `":{"_id":`...)
	body = AppendString(body, id)
	body = append(body, `,"version_type":"external_gte","version":`...)
	body = strconv.AppendInt(body, version, 10)
	return append(body, "}}\n"...)
}
