// Command split is a processor that produces one document for each line of an order.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
)

// object keeps its values as raw JSON, so that numbers keep every digit.
type object map[string]json.RawMessage

type document struct {
	ID     string `json:"id"`
	Source object `json:"doc"`
}

func main() {
	if err := processOrders(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// processOrders writes one response line for each request line, until input ends.
func processOrders(input io.Reader, output io.Writer) error {
	decoder := json.NewDecoder(input)
	encoder := json.NewEncoder(output)
	for {
		var order document
		err := decoder.Decode(&order)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		documents, err := splitOrder(order)
		if err != nil {
			return err
		}
		if err := encoder.Encode(documents); err != nil {
			return err
		}
	}
}

func splitOrder(order document) ([]document, error) {
	var lines []object
	if err := json.Unmarshal(order.Source["lines"], &lines); err != nil {
		return nil, fmt.Errorf("field lines of document %s: %w", order.ID, err)
	}
	// An order without lines must be encoded as [], not null.
	documents := []document{}
	for _, line := range lines {
		line["order_id"] = order.Source["id"]
		documents = append(documents, document{ID: fmt.Sprintf("%s/%s", order.ID, line["line_no"]), Source: line})
	}
	return documents, nil
}
