package pgswap

import (
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
)

// A guard trigger makes a retired table reject the application's writes.
const (
	guardFunction = "guard"
	// retiredTrigger is its name after a swap. After a redirect it is postgres.RedirectTrigger.
	retiredTrigger = "onesource_retired"
)

// renderGuardFunction ignores the table's search_path, as all of a job's tables share the function.
func renderGuardFunction(backend *pgstate.Backend) string {
	fields := struct{ WriterSetting string }{WriterSetting: pgtable.WriterSetting}
	body := templates.RenderFragment("guard_function", fields)
	signature := backend.QualifyName(guardFunction) + "()"
	return backend.DB.WithSearchPath("").BuildCreateFunction(signature, "RETURNS trigger", body)
}

// renderGuardAttach guards the live table under its final name. The trigger's error names the table to use instead.
func renderGuardAttach(backend *pgstate.Backend, pair Pair) string {
	trigger := retiredTrigger
	if pair.IsRedirect {
		trigger = postgres.RedirectTrigger
	}
	retiredName, successorName := pair.GetFinalNames()
	return templates.RenderFragment("guard_attach", struct{ Trigger, Table, Function, Successor string }{
		Trigger:   trigger,
		Table:     postgres.QuoteIdentifier(pair.LiveTable().Schema, retiredName),
		Function:  backend.QualifyName(guardFunction),
		Successor: postgres.QuoteLiteral(successorName),
	})
}

// renderGuardDrop removes the guard that the shadow table has from an earlier swap.
func renderGuardDrop(pair Pair) string {
	return templates.RenderFragment("guard_drop", struct{ SwapTrigger, RedirectTrigger, Table string }{
		SwapTrigger:     retiredTrigger,
		RedirectTrigger: postgres.RedirectTrigger,
		Table:           pair.ShadowTarget.QuoteName(),
	})
}
