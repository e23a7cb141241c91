package e2e

import (
	"strings"
	"testing"

	"onesource/internal/state"
)

// legacySyncTrigger has the names under which a killed cutover of a release with state format 1 leaves its objects.
const legacySyncTrigger = `
	CREATE FUNCTION onesource.JOB_bridge_ID() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
	CREATE VIEW onesource.JOB_goal_ID AS TABLE orders;
	CREATE TABLE onesource.JOB_notes_ID (note text, fault boolean);
	CREATE TABLE onesource.JOB_aliases_ID (table_key text, history_key text, assigned_at timestamptz);
	CREATE TRIGGER onesource_JOB_bridge AFTER INSERT OR UPDATE OR DELETE ON orders
		FOR EACH ROW EXECUTE FUNCTION onesource.JOB_bridge_ID();
	CREATE TRIGGER onesource_JOB_bridge_truncate AFTER TRUNCATE ON orders EXECUTE FUNCTION onesource.JOB_bridge_ID()`

func TestSyncTrigger_IsDroppedUnderLegacyNames(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	pipelineID := f.erp.QueryValue("SELECT id FROM " + f.formatStateTable(state.PipelinesTable))
	f.erp.Exec(strings.NewReplacer("JOB", f.JobName, "_ID", "_"+pipelineID).Replace(legacySyncTrigger))
	const countObjects = `SELECT
		(SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass),
		(SELECT count(*) FROM pg_proc WHERE proname ~ '_bridge_'),
		(SELECT count(*) FROM pg_class WHERE relname ~ '_(goal|notes|aliases)_')`
	f.erp.RequireRows(countObjects, "2|1|3")
	f.CatchUp()
	f.erp.RequireRows(countObjects, "0|0|0")
}
