package processor

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"onesource/internal/search"
)

// MaxDocumentBytes limits an assembled document, and a processor's response line for one row.
const MaxDocumentBytes = 32 << 20

// Document is a search document.
type Document struct {
	ID     string         `json:"id"`
	Source jsontext.Value `json:"doc"`
}

// appendRequest appends a line such as {"table":"orders","id":"7","doc":{"id":7}}.
// A jsontext.Encoder would parse each source again, which takes several times as long.
func appendRequest(buffer []byte, table string, document Document) []byte {
	buffer = append(buffer, `{"table":`...)
	buffer = search.AppendString(buffer, table)
	buffer = append(buffer, `,"id":`...)
	buffer = search.AppendString(buffer, document.ID)
	buffer = append(buffer, `,"doc":`...)
	buffer = append(buffer, document.Source...)
	return append(buffer, "}\n"...)
}

// responseOptions accept what encoding/json does, such as duplicate names in a source, but no unknown key.
var responseOptions = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	json.RejectUnknownMembers(true),
)

// parseResponse decodes a line such as [{"id":"7","doc":{"id":7}}]. Each source keeps its exact bytes.
func parseResponse(line []byte) ([]Document, error) {
	var documents []Document
	err := json.Unmarshal(line, &documents, responseOptions)
	semanticErr, isSemantic := errors.AsType[*json.SemanticError](err)
	if isSemantic && errors.Is(semanticErr, json.ErrUnknownName) {
		const format = `wrote the unknown key %.80q; a document has only "id" and "doc"`
		return nil, fmt.Errorf(format, semanticErr.JSONPointer.LastToken())
	}
	if err != nil || documents == nil || slices.ContainsFunc(documents, isIncomplete) {
		return nil, fmt.Errorf(`wrote %.80q, which is not a JSON array of {"id": "text", "doc": {...}}`, line)
	}
	return documents, nil
}

func isIncomplete(document Document) bool {
	return document.ID == "" || !bytes.HasPrefix(document.Source, []byte("{"))
}
