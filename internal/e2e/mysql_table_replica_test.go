package e2e

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestMySQLTable_ThrottlesOnLagOfListedReplica(t *testing.T) {
	t.Parallel()
	primary := testenv.StartServer(t, testenv.NewMariaDBStarter())
	f := newMySQLTableFixture(t, primary.URL(""), "")
	replicaServer := testenv.StartServer(t, testenv.NewMariaDBStarter("--server-id=2"))
	replica := f.AddDatabase("replica", testenv.NewDB(t, replicaServer.URL(""), ""))
	f.Databases["erp"] = fmt.Sprintf("{url: %q, replicas: [replica]}", f.erp.URL)
	f.WriteJob(ordersPipeline)
	assert.Contains(t, f.RequireExit(0, "check").CombinedOutput(), "the server is no replica")
	f.MustRun("backfill")

	// The replica's first event is an hour old, and waits for a lock.
	f.erp.Exec("CREATE DATABASE lagging; CREATE TABLE lagging.marker (id integer)")
	replica.Exec("CREATE DATABASE lagging; CREATE TABLE lagging.marker (id integer)")
	replica.OpenSession("LOCK TABLES lagging.marker WRITE")
	position := f.erp.QueryTable("SHOW MASTER STATUS")[0]
	f.erp.Exec(`SET timestamp = unix_timestamp() - 3600;
		INSERT INTO lagging.marker VALUES (1); SET timestamp = DEFAULT`)
	address, err := url.Parse(f.erp.URL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	replica.Exec(fmt.Sprintf(`CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'admin',
		MASTER_PASSWORD = '%s', MASTER_LOG_FILE = '%s', MASTER_LOG_POS = %s; START SLAVE`,
		primary.Port, password, position[0], position[1]))

	cutover := f.StartCommand("cutover").WaitForLog("throttling bulk work for a lagging replica")
	replicaServer.Crash()
	cutover.RequireExit(0)
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
}
