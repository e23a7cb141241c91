package engine

import "time"

// databaseClock converts this process's monotonic time to the database's, which all processes share.
// Its result is never ahead of the database's clock, so it can only overstate lag.
type databaseClock struct {
	localTime    time.Time
	databaseTime time.Time
}

// set takes a time that the database has just returned.
func (c *databaseClock) set(databaseTime time.Time) {
	c.localTime = time.Now()
	c.databaseTime = databaseTime
}

func (c *databaseClock) convert(localTime time.Time) time.Time {
	if localTime.IsZero() {
		return localTime
	}
	return c.databaseTime.Add(localTime.Sub(c.localTime)).UTC()
}
