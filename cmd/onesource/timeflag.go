package main

import (
	"errors"
	"strings"
	"time"
)

// A timestamp is a date, one of clockLayouts and one of zoneLayouts.
var (
	clockLayouts = []string{" 15:04:05", " 15:04", ""}
	zoneLayouts  = []string{"", "Z07:00", "Z07", "Z0700", " Z07:00", " Z0700"}
)

// timeFlag is a flag that takes a timestamp, or a positive duration before now. The default zone is the local one.
type timeFlag struct {
	Time time.Time
}

func (*timeFlag) Type() string { return "time" }

// String is empty, so that the help shows no default.
func (*timeFlag) String() string { return "" }

func (f *timeFlag) Set(text string) error {
	age, err := time.ParseDuration(text)
	if err == nil && age > 0 {
		f.Time = time.Now().Add(-age)
		return nil
	}
	text = strings.Replace(text, "T", " ", 1)
	for _, clock := range clockLayouts {
		for _, zone := range zoneLayouts {
			parsed, err := time.ParseInLocation(time.DateOnly+clock+zone, text, time.Local)
			if err == nil {
				f.Time = parsed
				return nil
			}
		}
	}
	return errors.New("expected a timestamp such as '2027-01-04 09:30' or 2027-01-04T01:30:00Z, or an age such as 2h")
}
