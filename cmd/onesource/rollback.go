package main

import (
	"github.com/spf13/cobra"

	"onesource/cutover"
)

func (a *app) newRollbackCommand() *cobra.Command {
	return a.newSwapCommand(swapCommand{
		name:    "rollback",
		short:   "Revert a cutover, keeping every write of the application",
		example: "  onesource rollback --dry-run\n  onesource rollback --only erp.orders",
		run:     cutover.RollBack,
		dryRun:  cutover.DescribeRollback,
	})
}
