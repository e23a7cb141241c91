package demo

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"onesource/internal/display"
)

// sampleOrderIDs are orders that start with a wrong customer name, and that the load generator does not update.
var sampleOrderIDs = []int{5, 10, 15}

type order struct {
	ID           int
	CustomerID   int
	CustomerName string
}

func (s *session) renameSampleCustomer(ctx context.Context) error {
	var customerID int
	row := s.business.QueryRow(ctx, "SELECT customer_id FROM orders WHERE id = $1", sampleOrderIDs[0])
	if err := row.Scan(&customerID); err != nil {
		return err
	}
	_, err := s.master.Exec(ctx, "UPDATE customer SET name = 'Renamed Ltd.' WHERE id = $1", customerID)
	return err
}

// reportWrongNames prints and returns the number of orders with a wrong customer name.
// It queries both databases itself, so the count is independent of onesource verify.
func (s *session) reportWrongNames(ctx context.Context) (int, error) {
	masterNames, err := s.readMasterNames(ctx)
	if err != nil {
		return 0, err
	}
	const query = "SELECT id, customer_id, customer_name FROM orders WHERE customer_id IS NOT NULL ORDER BY id"
	rows, _ := s.business.Query(ctx, query) // CollectRows returns the error
	orders, err := pgx.CollectRows(rows, pgx.RowToStructByPos[order])
	if err != nil {
		return 0, err
	}
	wrongCount, samples := compareNames(orders, masterNames)
	s.printHeading("%d orders have a wrong customer name.", wrongCount)
	samples.Print(s.output)
	return wrongCount, nil
}

func (s *session) readMasterNames(ctx context.Context) (map[int]string, error) {
	names := map[int]string{}
	var id int
	var name string
	rows, _ := s.master.Query(ctx, "SELECT id, name FROM customer") // ForEachRow returns the error
	_, err := pgx.ForEachRow(rows, []any{&id, &name}, func() error {
		names[id] = name
		return nil
	})
	return names, err
}

// compareNames does not count an order whose customer is missing from the master.
func compareNames(orders []order, masterNames map[int]string) (wrongCount int, samples *display.Table) {
	samples = display.NewTable("ORDER", "CUSTOMER NAME", "MASTER NAME")
	for _, order := range orders {
		color := display.Green
		masterName, hasMaster := masterNames[order.CustomerID]
		if hasMaster && masterName != order.CustomerName {
			wrongCount++
			color = display.Red
		}
		if slices.Contains(sampleOrderIDs, order.ID) {
			samples.AddRow(color, strconv.Itoa(order.ID), order.CustomerName, masterName)
		}
	}
	return wrongCount, samples
}
