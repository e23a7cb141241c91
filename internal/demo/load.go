package demo

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"onesource/internal/retry"
)

const (
	writeInterval = 3 * time.Millisecond
	// minUpdatedOrderID is above every element of sampleOrderIDs.
	minUpdatedOrderID = 100
)

// writeStatements take an order id and a customer id.
var writeStatements = []string{
	"UPDATE orders SET amount = amount + $2 % 10, status = 'paid' WHERE id = $1",
	"UPDATE orders SET customer_id = $2 WHERE id = $1",
	"INSERT INTO orders (customer_id, customer_name, amount) VALUES ($2, 'as typed', $1 % 100)",
}

// loadGenerator simulates an application that is unaware of onesource.
type loadGenerator struct {
	writeCount atomic.Int64
	errorCount atomic.Int64
	cancel     context.CancelFunc
	writer     sync.WaitGroup
}

func startLoad(ctx context.Context, db *pgxpool.Pool) *loadGenerator {
	loopCtx, cancel := context.WithCancel(ctx)
	generator := &loadGenerator{cancel: cancel}
	generator.writer.Go(func() {
		for retry.Sleep(loopCtx, writeInterval) == nil {
			// With loopCtx, stop would cancel a write, which would count as an application error.
			generator.writeRandomRow(ctx, db)
		}
	})
	return generator
}

func (g *loadGenerator) writeRandomRow(ctx context.Context, db *pgxpool.Pool) {
	statement := writeStatements[rand.IntN(len(writeStatements))]
	orderID := minUpdatedOrderID + rand.IntN(datasetSize.Orders-minUpdatedOrderID)
	customerID := 1 + rand.IntN(datasetSize.Customers)
	_, err := db.Exec(ctx, statement, orderID, customerID)
	g.writeCount.Add(1)
	if err != nil {
		g.errorCount.Add(1)
	}
}

// stop waits for the write in progress. It is idempotent.
func (g *loadGenerator) stop() {
	g.cancel()
	g.writer.Wait()
}
