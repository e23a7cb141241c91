package search

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// ListPipelines returns the ingest pipelines that each write passes through, in order.
func (s Settings) ListPipelines() []string {
	var pipelines []string
	for _, setting := range []string{"index.default_pipeline", "index.final_pipeline"} {
		name, _ := s[setting].(string)
		if name != "" && name != "_none" {
			pipelines = append(pipelines, name)
		}
	}
	return pipelines
}

// SimulatePipelines returns the sources that the ingest pipelines would store, by document id. It stores nothing.
// A document that a pipeline drops is omitted. One that a pipeline fails on passes that pipeline unchanged.
func (x Index) SimulatePipelines(ctx context.Context, pipelines []string, hits []Hit) (map[string][]byte, error) {
	for _, pipeline := range pipelines {
		var err error
		hits, err = x.simulatePipeline(ctx, pipeline, hits)
		if err != nil {
			return nil, err
		}
	}
	sources := make(map[string][]byte, len(hits))
	for _, hit := range hits {
		sources[hit.ID] = hit.Source
	}
	return sources, nil
}

func (x Index) simulatePipeline(ctx context.Context, pipeline string, hits []Hit) ([]Hit, error) {
	type simulateResponse struct {
		// An element is null if the document was dropped, and has no "doc" if the pipeline failed.
		Docs []*struct {
			Doc *Hit `json:"doc"`
		} `json:"docs"`
	}
	if len(hits) == 0 {
		return nil, nil
	}
	var documents []Object
	for _, hit := range hits {
		documents = append(documents, Object{"_index": x.Name, "_id": hit.ID, "_source": hit.Source})
	}
	path := "/_ingest/pipeline/" + url.PathEscape(pipeline) + "/_simulate"
	body := encodeJSON(Object{"docs": documents})
	response, err := x.Client.callAPI[simulateResponse](ctx, http.MethodPost, path, body)
	if err != nil {
		return nil, err
	}
	if len(response.Docs) != len(hits) {
		const format = "%s: ingest pipeline %s simulated %d of %d documents"
		return nil, fmt.Errorf(format, x.Client.Name, pipeline, len(response.Docs), len(hits))
	}
	var outputs []Hit
	for i, result := range response.Docs {
		if result == nil {
			continue
		}
		output := hits[i]
		if result.Doc != nil {
			output.Source = result.Doc.Source
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}
