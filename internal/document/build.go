package document

import (
	"context"
	"fmt"
	"unicode/utf8"

	"onesource/internal/document/processor"
	"onesource/internal/schema"
	"onesource/internal/search"
)

// builtRow holds the documents of one root row, or the reason why it is rejected.
type builtRow struct {
	key          schema.Key
	documents    []processor.Document
	rejectReason string
}

func (r *builtRow) isRejected() bool { return r.rejectReason != "" }

// markRejected drops the row's documents, and replaces any earlier reason.
func (r *builtRow) markRejected(reason string) {
	r.documents = nil
	r.rejectReason = reason
}

// buildPage assembles and processes the current documents of as many of the first keys as fit in a page.
func (t *Target) buildPage(ctx context.Context, keys []schema.Key, options pageOptions) (page, error) {
	built, err := t.assemblePage(ctx, keys, options)
	if err != nil {
		return page{}, err
	}
	if t.processor != nil {
		if err := t.processRows(ctx, built.rows); err != nil {
			return page{}, err
		}
	}
	for _, row := range built.rows {
		checkIDs(row)
		if t.processor == nil {
			continue
		}
		for _, document := range row.documents {
			ref := documentRef{key: row.key, id: document.ID}
			built.entries = append(built.entries, t.makeOwnershipEntries(ref)...)
		}
	}
	return built, nil
}

func (t *Target) newBuiltRow(root *record) *builtRow {
	key, _ := root.row.EncodeKeyAt(t.Root.keyIndexes) // a key has no NULL
	row := &builtRow{key: key}
	switch {
	case !utf8.ValidString(string(key)):
		row.markRejected(fmt.Sprintf("the key %q is invalid UTF-8", key))
	case root.rejectReason != "":
		row.markRejected(root.rejectReason)
	default:
		buffer := make([]byte, 0, len(root.members)+len("{}"))
		row.documents = []processor.Document{{ID: t.templates[0].formatID(key), Source: root.appendObject(buffer)}}
		t.checkIDCollision(row)
	}
	return row
}

// checkIDCollision rejects a row whose id parses as another key, as both rows would then write one document.
func (t *Target) checkIDCollision(row *builtRow) {
	template := t.templates[0]
	if len(template.keyIndexes) == 1 {
		return
	}
	id := row.documents[0].ID
	parsedKey, _ := template.parseID(id)
	if parsedKey != row.key {
		const format = "the id %q could be another row's too; put other text between the key columns"
		row.markRejected(fmt.Sprintf(format, id))
	}
}

// processRows replaces the document of each row that is not rejected with the processor's output.
func (t *Target) processRows(ctx context.Context, rows []*builtRow) error {
	acceptedRows := make([]*builtRow, 0, len(rows))
	inputs := make([]processor.Input, 0, len(rows))
	for _, row := range rows {
		if !row.isRejected() {
			acceptedRows = append(acceptedRows, row)
			inputs = append(inputs, processor.Input{Key: row.key, Document: row.documents[0]})
		}
	}
	outputs, err := t.processor.Process(ctx, inputs)
	if err != nil {
		return err
	}
	for i, row := range acceptedRows {
		row.documents = outputs[i]
	}
	return nil
}

// checkIDs rejects a row if the server would reject one of its ids, or if one document would overwrite another.
func checkIDs(row *builtRow) {
	seen := make(map[string]bool)
	for _, document := range row.documents {
		if err := search.CheckID(document.ID); err != nil {
			row.markRejected(err.Reason)
			return
		}
		if seen[document.ID] {
			row.markRejected(fmt.Sprintf("the processor gave the id %q to two documents", document.ID))
			return
		}
		seen[document.ID] = true
	}
}
