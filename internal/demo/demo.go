// Package demo runs a whole migration on temporary local servers, with the commands that a user would type.
package demo

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"onesource/internal/workload"
)

var datasetSize = workload.Size{Customers: 10_000, Orders: 100_000}

// Result is what the demo measured.
type Result struct {
	WrongBefore       int   `json:"wrong_before"`
	WrongAfter        int   `json:"wrong_after"`
	Writes            int64 `json:"application_writes"`
	ApplicationErrors int64 `json:"application_errors"`
}

// Run writes each step and its output to output. It stops every process and removes every file that it created.
func Run(ctx context.Context, output io.Writer) (Result, error) {
	s := &session{output: output}
	defer s.close()
	var result Result
	if err := s.setUp(ctx); err != nil {
		return result, err
	}

	s.printHeading("The application starts writing, and continues until the end.")
	load := startLoad(ctx, s.business)
	defer load.stop()
	err := s.runMigration(ctx, load, &result)
	result.Writes = load.writeCount.Load()
	result.ApplicationErrors = load.errorCount.Load()
	if err != nil {
		return result, err
	}
	if result.WrongAfter > 0 || result.ApplicationErrors > 0 {
		const format = "%d names are still wrong, and the application got %d errors"
		return result, fmt.Errorf(format, result.WrongAfter, result.ApplicationErrors)
	}
	s.printHeading("%d wrong names were corrected. The application made %d writes meanwhile, with no error.",
		result.WrongBefore, result.Writes)
	return result, nil
}

func (s *session) runMigration(ctx context.Context, load *loadGenerator, result *Result) (err error) {
	result.WrongBefore, err = s.reportWrongNames(ctx)
	if err != nil {
		return err
	}
	if err := s.runCommands(ctx, "check", "preview", "backfill"); err != nil {
		return err
	}
	if err := s.startStream(ctx); err != nil {
		return err
	}
	if err := s.runCommands(ctx, "verify", "cutover"); err != nil {
		return err
	}

	s.printHeading("The master renames a customer. The stream corrects the live table.")
	if err := s.renameSampleCustomer(ctx); err != nil {
		return err
	}
	load.stop()
	if err := s.runCommands(ctx, "stream --until-caught-up"); err != nil {
		return err
	}
	result.WrongAfter, err = s.reportWrongNames(ctx)
	if err != nil {
		return err
	}
	return s.runCommands(ctx, "history --key "+strconv.Itoa(sampleOrderIDs[0]), "verify", "finish --drop-old")
}
