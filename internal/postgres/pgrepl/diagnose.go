package pgrepl

import (
	"context"
	"strings"

	"onesource/internal/health"
	"onesource/internal/postgres"
	"onesource/internal/source"
)

var _ source.StreamInspector = (*Source)(nil)

var (
	peekLSNSQL                 = renderFixed("peek_lsn")
	describeSlotHolderSQL      = renderFixed("describe_slot_holder")
	listAwaitedStandbySlotsSQL = renderFixed("list_awaited_standby_slots")
)

// slotHolder is the result of sql/describe_slot_holder.sql.
type slotHolder struct {
	Description string
	// IsOwn is set for a connection of this process.
	IsOwn bool
}

// PeekCurrentOffset returns the WAL insert position, which the slot reaches only once that WAL is flushed.
func (s *Source) PeekCurrentOffset(ctx context.Context) (uint64, error) {
	return postgres.QueryUint(ctx, s.db, peekLSNSQL)
}

// DiagnoseStream finds a slot that another client holds, a physical replica that the slot must wait for, and a pause
// of replay.
func (s *Source) DiagnoseStream(ctx context.Context) (health.Stall, error) {
	holders, err := postgres.QueryCatalog[slotHolder](ctx, s.db, describeSlotHolderSQL, s.slot)
	if err != nil {
		return health.Stall{}, err
	}
	if len(holders) > 0 && !holders[0].IsOwn {
		const format = "replication slot %s on %s is active for another client, %s; stop that client"
		return health.NewStall(health.SlotInUse, format, s.slot, s.db.Name, holders[0].Description), nil
	}
	awaitedSlots, err := postgres.QueryStrings(ctx, s.db, listAwaitedStandbySlotsSQL, s.slot)
	if err != nil {
		return health.Stall{}, err
	}
	if len(awaitedSlots) == 0 {
		return s.diagnoseReplay(ctx)
	}
	const format = "%s sends no change until the replica of each slot in synchronized_standby_slots has it: %s; " +
		"start that replica, or remove its slot from the setting"
	return health.NewStall(health.StandbySlotDown, format, s.db.Name, strings.Join(awaitedSlots, ", ")), nil
}
