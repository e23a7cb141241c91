package search

import (
	"context"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
)

// maxGroupBytes is the size of the sources at which a group of hits is visited, before the rest of its response.
const maxGroupBytes = 4 << 20

// streamOptions accept what encoding/json does, which would read a whole response before it decoded any of it.
var streamOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// hitStream decodes an array of documents, and holds at most maxGroupBytes and one more document in memory.
type hitStream struct {
	// decodeHit returns false for an element that is no document.
	decodeHit func(*jsontext.Decoder) (Hit, bool, error)
	visit     func([]Hit) error

	hitCount  int
	group     []Hit
	byteCount int
	// visitErr is kept apart from the decoder's errors, which mean that the response is malformed.
	visitErr error
}

// UnmarshalJSONFrom visits each full group. The caller must call flushGroup for the last one.
func (s *hitStream) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, new([]Hit))
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		hit, isDocument, err := s.decodeHit(decoder)
		if err != nil {
			return err
		}
		if !isDocument {
			continue
		}
		s.hitCount++
		s.group = append(s.group, hit)
		s.byteCount += len(hit.Source)
		if s.byteCount < maxGroupBytes {
			continue
		}
		if err := s.flushGroup(); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (s *hitStream) flushGroup() error {
	if len(s.group) == 0 {
		return nil
	}
	s.visitErr = s.visit(s.group)
	s.group = nil
	s.byteCount = 0
	return s.visitErr
}

// postStreaming sends a request, and decodes its response while it arrives. response must contain hits.
func (c *Client) postStreaming[T any](
	ctx context.Context, path string, body []byte, response *T, hits *hitStream,
) error {
	err := c.runAuthenticated(ctx, func() error {
		responseBody, err := c.sendRequest(ctx, http.MethodPost, path, body)
		if err != nil {
			return err
		}
		defer responseBody.Close()
		reader := &errorRecorder{reader: responseBody}
		err = json.UnmarshalRead(reader, response, streamOptions)
		switch {
		case err == nil, hits.visitErr != nil:
			return nil
		case reader.err != nil:
			return reader.err
		}
		return c.newMalformedResponseProblem(http.MethodPost, path)
	})
	if err != nil {
		return err
	}
	return hits.visitErr
}

// errorRecorder tells a broken connection, which is transient, from a malformed response.
type errorRecorder struct {
	reader io.Reader
	err    error
}

func (r *errorRecorder) Read(buffer []byte) (int, error) {
	byteCount, err := r.reader.Read(buffer)
	if err != nil && err != io.EOF {
		r.err = err
	}
	return byteCount, err
}
