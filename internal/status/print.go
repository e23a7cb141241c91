package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"onesource/internal/display"
	"onesource/internal/health"
)

// Print writes the status as tables, followed by every error and every cause of a stall.
func (d Database) Print(writer io.Writer) {
	fmt.Fprintf(writer, "%s  leader: %s\n", display.Bold.Apply(d.DB), display.EscapeLine(cmp.Or(d.Leader, "none")))
	printSources(writer, d.Sources)
	if d.HoldCount > 0 {
		text := fmt.Sprintf("  master changes held for approval: %s, which would alter %s rows",
			humanize.Comma(d.HoldCount), humanize.Comma(d.HeldRowCount))
		fmt.Fprintln(writer, display.Yellow.Apply(text))
	}
	for _, pipeline := range d.Pipelines {
		pipeline.print(writer)
	}
	d.printErrors(writer)
	d.printStalls(writer)
}

func printSources(writer io.Writer, sources []Source) {
	table := display.NewTable("  SOURCE", "RETAINED WAL", "UNREAD", "LAG")
	for _, source := range sources {
		color := display.NoColor
		if source.Error != "" || !source.Stall.IsZero() {
			color = display.Red
		}
		retained, unread := formatBytes(source.RetainedBytes), formatBytes(source.UnreadBytes)
		if source.isUnmeasured {
			retained, unread = "unknown", "unknown"
		}
		table.AddRow(color, "  "+source.DB, retained, unread, formatSeconds(source.LagSeconds))
	}
	table.Print(writer)
}

func (p Pipeline) print(writer io.Writer) {
	color := display.Bold
	if p.Error != "" {
		color = display.Red
	}
	phase := strings.ReplaceAll(string(p.Phase), "_", " ")
	if p.IsPaused {
		phase += ", paused"
	}
	if p.IsAbsent {
		phase += ", absent from the job file"
	}
	fmt.Fprintf(writer, "\n%s  %s\n", color.Apply(display.EscapeLine(p.Table)), phase)
	table := display.NewTable("  TARGET", "KIND", "BACKFILL", "LAG", "QUEUED", "REJECTED", "VERIFIED")
	for _, t := range p.Targets {
		table.AddRow(t.chooseColor(), "  "+t.Target, string(t.Kind), fmt.Sprintf("%.0f%%", 100*t.Progress),
			formatSeconds(t.LagSeconds), humanize.Comma(t.QueuedCount), t.formatRejected(),
			t.formatVerification())
	}
	table.Print(writer)
	p.printCoverage(writer)
	p.printCorrections(writer)
	fmt.Fprintln(writer, "  next:", display.Green.Apply(display.EscapeLine(p.describeNextStep())))
}

func (p Pipeline) printCoverage(writer io.Writer) {
	table := display.NewTable("  MASTER", "MATCH", "MATCHED", "UNMATCHED", "NULL CODE", "COVERAGE")
	for _, coverage := range p.Coverage {
		color := display.NoColor
		if coverage.UnmatchedCount > 0 {
			color = display.Yellow
		}
		table.AddRow(color, "  "+coverage.Master, coverage.Match, humanize.Comma(coverage.MatchedCount),
			humanize.Comma(coverage.UnmatchedCount), humanize.Comma(coverage.NullCodeCount),
			coverage.FormatMatchRate()+", "+formatAge(p.CoverageTime))
	}
	table.Print(writer)
}

func (p Pipeline) printCorrections(writer io.Writer) {
	table := display.NewTable("  CORRECTED", "REASON", "VALUES", "LAST")
	for _, count := range p.Corrections {
		table.AddRow(display.NoColor, "  "+count.Column, string(count.Reason), humanize.Comma(count.ValueCount),
			formatAge(count.LastTime))
	}
	table.Print(writer)
}

func formatAge(timestamp time.Time) string {
	return max(time.Since(timestamp), 0).Round(time.Second).String() + " ago"
}

func (p Pipeline) describeNextStep() string {
	if p.NextCommand == checkCommand && p.IsAbsent {
		return "restore it in the job file, or remove it as " + checkCommand + " shows"
	}
	if !strings.HasPrefix(p.NextCommand, watchCommand) {
		return cmp.Or(p.NextCommand, "nothing; keep the stream running")
	}
	if p.hasTarget(Target.isStalled) && !p.hasTarget(Target.isFailing) {
		return "see the cause of the stall below; follow with " + p.NextCommand
	}
	return "fix the error below, which the leader keeps retrying; follow with " + p.NextCommand
}

func (d Database) printErrors(writer io.Writer) {
	printError := func(subject, message string) {
		if message != "" {
			fmt.Fprintf(writer, "\n%s\n", display.Red.Apply(display.EscapeLines(subject+": "+message)))
		}
	}
	printError(d.DB, d.Error)
	for _, source := range d.Sources {
		printError(source.DB, source.Error)
	}
	for _, pipeline := range d.Pipelines {
		printError(pipeline.Table, pipeline.Error)
		for _, t := range pipeline.Targets {
			printError(t.Target, t.Error)
		}
	}
}

// printStalls prints each cause once, with the sources and targets that it stalls.
func (d Database) printStalls(writer io.Writer) {
	printStall := func(subject string, stall health.Stall) {
		text := fmt.Sprintf("stalled (%s): %s: %s", stall.Code, subject, stall.Detail)
		fmt.Fprintf(writer, "\n%s\n", display.Yellow.Apply(display.EscapeLines(text)))
	}
	if !d.Stall.IsZero() {
		if d.Error == "" {
			printStall(d.DB, d.Stall)
		}
		return
	}
	var stalls []health.Stall
	subjects := map[health.Stall][]string{}
	addStall := func(subject string, stall health.Stall) {
		if stall.IsZero() || slices.Contains(subjects[stall], subject) {
			return
		}
		if subjects[stall] == nil {
			stalls = append(stalls, stall)
		}
		subjects[stall] = append(subjects[stall], subject)
	}
	for _, source := range d.Sources {
		addStall(source.DB, source.Stall)
	}
	for _, pipeline := range d.Pipelines {
		for _, t := range pipeline.Targets {
			addStall(t.Target, t.Stall)
		}
	}
	for _, stall := range stalls {
		printStall(strings.Join(subjects[stall], ", "), stall)
	}
}

func (t Target) chooseColor() display.Color {
	switch {
	case t.isFailing():
		return display.Red
	case t.isStalled(), t.hasRejectedRows(), t.hasDifferences():
		return display.Yellow
	}
	return display.NoColor
}

func (t Target) formatRejected() string {
	if t.AcknowledgedCount == 0 {
		return humanize.Comma(t.RejectedCount)
	}
	return humanize.Comma(t.RejectedCount) + " (+" + humanize.Comma(t.AcknowledgedCount) + " acknowledged)"
}

func (t Target) formatVerification() string {
	if t.VerifiedAt.IsZero() {
		return "never"
	}
	age := formatAge(t.VerifiedAt)
	if t.hasDifferences() {
		return fmt.Sprintf("%d differ, %s", t.DifferenceCount, age)
	}
	return "equal, " + age
}

// formatBytes shows a negative count as zero.
func formatBytes(count int64) string {
	return humanize.IBytes(uint64(max(count, 0)))
}

func formatSeconds(seconds float64) string {
	return fmt.Sprintf("%.1f s", seconds)
}
