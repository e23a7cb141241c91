package search

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
)

const (
	scrollPageSize  = 1000
	scrollKeepAlive = "5m"
)

// SourceMode says whether a read returns each document's _source.
type SourceMode bool

// The source modes.
const (
	WithSource    SourceMode = true
	WithoutSource SourceMode = false
)

// Hit is a stored document.
type Hit struct {
	ID      string         `json:"_id"`
	Version int64          `json:"_version"`
	Source  jsontext.Value `json:"_source"`
}

type scrollResponse struct {
	ScrollID string `json:"_scroll_id"`
	TimedOut bool   `json:"timed_out"`
	Shards   struct {
		Total      int `json:"total"`
		Successful int `json:"successful"`
		Failed     int `json:"failed"`
		Failures   []struct {
			Reason errorCause `json:"reason"`
		} `json:"failures"`
	} `json:"_shards"`
	Hits struct {
		Hits hitStream `json:"hits"`
	} `json:"hits"`
}

// ScrollDocuments refreshes the index, and visits a snapshot of all its documents in groups of bounded size.
// It fails if a page is partial.
func (x Index) ScrollDocuments(ctx context.Context, mode SourceMode, visit func([]Hit) error) error {
	if err := x.Refresh(ctx); err != nil {
		return err
	}
	// With filter_path the server would parse and print each source again, which rounds numbers.
	path := x.buildPath("/_search?scroll=" + scrollKeepAlive)
	body := Object{"size": scrollPageSize, "sort": []string{"_doc"}, "version": true, "_source": mode}
	for {
		var page scrollResponse
		hits := &page.Hits.Hits
		*hits = hitStream{decodeHit: decodeSearchHit, visit: visit}
		err := x.Client.postStreaming(ctx, path, encodeJSON(body), &page, hits)
		if err != nil && page.ScrollID == "" {
			return err
		}
		if err == nil {
			err = x.finishPage(&page)
		}
		if err != nil || hits.hitCount == 0 {
			x.clearScroll(ctx, page.ScrollID)
			return err
		}
		path = "/_search/scroll"
		body = Object{"scroll": scrollKeepAlive, "scroll_id": page.ScrollID}
	}
}

func decodeSearchHit(decoder *jsontext.Decoder) (Hit, bool, error) {
	var hit Hit
	err := json.UnmarshalDecode(decoder, &hit)
	return hit, true, err
}

// finishPage visits the last hits of a page, unless the page is partial.
func (x Index) finishPage(page *scrollResponse) error {
	shards := page.Shards
	if shards.Failed > 0 || shards.Successful < shards.Total || page.TimedOut {
		return x.newPartialPageError(page)
	}
	return page.Hits.Hits.flushGroup()
}

func (x Index) newPartialPageError(page *scrollResponse) error {
	const format = "%s: the scroll of index %s is incomplete: %d of %d shards answered, %d failed, timed_out=%t"
	shards := page.Shards
	err := fmt.Errorf(format, x.Client.Name, x.Name, shards.Successful, shards.Total, shards.Failed, page.TimedOut)
	if len(shards.Failures) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s", err, shards.Failures[0].Reason.String())
}

// clearScroll ignores errors, because a scroll context expires after scrollKeepAlive.
func (x Index) clearScroll(ctx context.Context, scrollID string) {
	body := encodeJSON(Object{"scroll_id": scrollID})
	_, _ = x.Client.callAPI[emptyResponse](ctx, http.MethodDelete, "/_search/scroll", body)
}

// GetDocuments returns the documents with these ids that exist, without their sources.
// It is real-time: it needs no refresh.
func (x Index) GetDocuments(ctx context.Context, ids []string) ([]Hit, error) {
	var hits []Hit
	err := x.VisitDocuments(ctx, ids, WithoutSource, func(group []Hit) error {
		hits = append(hits, group...)
		return nil
	})
	return hits, err
}

// VisitDocuments visits the documents with these ids that exist, in groups of bounded size. It is real-time too.
// visit must send no request to this cluster, as requests are serialized until the credentials are known to be valid.
func (x Index) VisitDocuments(ctx context.Context, ids []string, mode SourceMode, visit func([]Hit) error) error {
	validIDs := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return CheckID(id) != nil })
	if len(validIDs) == 0 {
		return nil
	}
	path := x.buildPath("/_mget")
	if mode == WithoutSource {
		path += "?_source=false"
	}
	var documentErr error
	decodeHit := func(decoder *jsontext.Decoder) (Hit, bool, error) {
		var result struct {
			Hit
			Found bool        `json:"found"`
			Error *errorCause `json:"error"`
		}
		err := json.UnmarshalDecode(decoder, &result)
		if result.Error != nil && documentErr == nil {
			const format = "%s: cannot get document %q from index %s: %s"
			documentErr = fmt.Errorf(format, x.Client.Name, result.ID, x.Name, result.Error)
		}
		return result.Hit, result.Found, err
	}
	var response struct {
		Docs hitStream `json:"docs"`
	}
	response.Docs = hitStream{decodeHit: decodeHit, visit: visit}
	err := x.Client.postStreaming(ctx, path, encodeJSON(Object{"ids": validIDs}), &response, &response.Docs)
	if err := cmp.Or(err, documentErr); err != nil {
		return err
	}
	return response.Docs.flushGroup()
}
