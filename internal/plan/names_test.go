package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/config"
	"onesource/internal/state"
)

func TestTableNames_FollowModeAndPhase(t *testing.T) {
	cases := []struct {
		table  config.Table
		phase  state.Phase
		live   string
		shadow string
	}{
		{config.Table{Cutover: config.CutoverSwap}, state.BeforeCutover, "orders", "orders_new"},
		{config.Table{Cutover: config.CutoverSwap}, state.AfterCutover, "orders", "orders_old"},
		{config.Table{Cutover: config.CutoverRedirect}, state.BeforeCutover, "orders", "orders_new"},
		{config.Table{Cutover: config.CutoverRedirect}, state.Finished, "orders_new", "orders"},
		{config.Table{Cutover: config.CutoverInPlace}, state.RollingBack, "orders", ""},
	}
	for _, c := range cases {
		pipeline := state.Pipeline{
			Definition: state.Definition{Table: &c.table},
			Phase:      c.phase,
			Names:      state.TableNames{Table: "orders", Shadow: "orders_new", Retired: "orders_old"},
		}
		assert.Equal(t, c.live, GetLiveTableName(pipeline), c)
		assert.Equal(t, c.shadow, getShadowTableName(pipeline), c)
	}
}

func TestChooseTableID_AvoidsIDOfRenamedTable(t *testing.T) {
	const ordersID = "t1c168adb00"
	orders := state.Definition{Table: &config.Table{DB: "erp", Table: "orders"}}
	archive := state.Definition{Table: &config.Table{DB: "erp", Table: "archive"}}
	assert.Equal(t, ordersID, chooseTableID(orders, nil, nil))

	stored := []state.Pipeline{{ID: ordersID, Definition: archive}}
	assert.Equal(t, ordersID, chooseTableID(archive, nil, stored))
	assert.NotEqual(t, ordersID, chooseTableID(orders, nil, stored))
}

func TestChooseDocumentID_SeparatesKindsInOneIndex(t *testing.T) {
	document := &config.Document{Table: "orders", ID: "refund-{id}"}
	document.Index.DB = "search"
	document.Index.Name = "golden-orders"
	assert.Equal(t, "d90685a4175", chooseDocumentID(document, nil, nil))
	assert.NotEqual(t, "d90685a4175", chooseDocumentID(document, []string{"d90685a4175"}, nil))
}
