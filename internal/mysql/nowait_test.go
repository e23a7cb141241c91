package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// innodbStatus is abridged. Connection 7 waited in a past deadlock, 12 holds a lock, and 123 waits for it.
const innodbStatus = `
LATEST DETECTED DEADLOCK
*** (1) TRANSACTION:
TRANSACTION 1801, ACTIVE 0 sec starting index read
mysql tables in use 1, locked 1
LOCK WAIT 3 lock struct(s), heap size 1128, 2 row lock(s)
MySQL thread id 7, OS thread handle 1401, query id 90 127.0.0.1 app updating
------------
TRANSACTIONS
------------
LIST OF TRANSACTIONS FOR EACH SESSION:
---TRANSACTION 1810, ACTIVE 1 sec updating or deleting
mysql tables in use 1, locked 1
LOCK WAIT 3 lock struct(s), heap size 1128, 2 row lock(s), undo log entries 1
MySQL thread id 123, OS thread handle 1402, query id 95 127.0.0.1 cdc updating
UPDATE orders SET customer_name = 'zz' WHERE id = 1
------- TRX HAS BEEN WAITING 1 SEC FOR THIS LOCK TO BE GRANTED:
---TRANSACTION 1809, ACTIVE 5 sec
2 lock struct(s), heap size 1128, 1 row lock(s)
MySQL thread id 12, OS thread handle 1403, query id 93 127.0.0.1 app
`

func TestIsWaitingForLock(t *testing.T) {
	for connectionID, expected := range map[string]bool{"123": true, "12": false, "7": false, "99": false} {
		assert.Equal(t, expected, isWaitingForLock(innodbStatus, connectionID), connectionID)
	}
	assert.False(t, isWaitingForLock("", "123"))
}
