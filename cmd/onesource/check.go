package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
)

type checkFlags struct {
	asSQL bool
}

func (a *app) newCheckCommand() *cobra.Command {
	const short = "List every problem with its fix, and every object that onesource will create; changes nothing"
	const example = "  onesource check\n  onesource check --sql --only erp"
	var flags checkFlags
	command := a.newCommand("check", short, example, func(ctx context.Context) error {
		return a.runCheck(ctx, flags)
	})
	command.Flags().BoolVar(&flags.asSQL, "sql", false, "print the fixes as a script for each database's DBA")
	return command
}

func (a *app) runCheck(ctx context.Context, flags checkFlags) error {
	scopes, err := a.loadAllScopes(ctx)
	if err != nil {
		return err
	}
	inspection, findings := lifecycle.Inspect(ctx, scopes)
	problems := errs.ListProblems(findings)
	a.out.writeArray("problems", problems)
	a.out.writeArray("edits", inspection.Edits)
	a.out.writeArray("creates", inspection.Objects)
	a.out.writeArray("notes", inspection.Notes)
	if flags.asSQL {
		a.printScripts(problems)
	} else {
		a.printEdits(pendingEditsHeading, inspection.Edits)
		a.printInspection(inspection)
		a.printFindings(findings)
	}
	return errs.MarkRefused(errs.DropWarnings(findings))
}

func (a *app) printInspection(inspection lifecycle.Inspection) {
	table := display.NewTable("DATABASE", "OBJECT")
	for _, object := range inspection.Objects {
		description := object.Description
		if object.Bytes > 0 {
			description += ", which needs about " + humanize.IBytes(uint64(object.Bytes)) + " of disk"
		}
		table.AddRow(display.NoColor, object.DB, description)
	}
	table.Print(a.out.textWriter())
	if len(inspection.Notes) > 0 {
		a.out.printLine("\nFor the application's migrations (the procedures are in docs/runbooks/schema-changes.md):")
	}
	for _, note := range inspection.Notes {
		a.out.printLine("  %s: %s", note.DB, note.Text)
	}
}

// printFindings prints the warnings. The problems follow on standard error, as the command's errors.
func (a *app) printFindings(findings error) {
	for _, problem := range errs.ListProblems(findings) {
		if problem.IsWarning {
			a.out.printLine("\nwarning: %v", problem)
		}
	}
	problemCount := len(errs.ListProblems(errs.DropWarnings(findings)))
	if problemCount == 0 {
		a.out.printLine("\nNo problems.")
	} else if problemCount > 1 {
		a.out.printLine("\n%d problems:", problemCount)
	}
}

// fixPatterns orders the statements of a script by how much they allow, the least first.
var fixPatterns = []*regexp.Regexp{
	regexp.MustCompile(`^GRANT (USAGE|SELECT|EXECUTE)\b[^,]`),
	regexp.MustCompile(`^(CREATE|ALTER) (PUBLICATION|SCHEMA) `),
	regexp.MustCompile(`^GRANT .* ON `),
	regexp.MustCompile(`^ALTER ROLE `),
	regexp.MustCompile(`^GRANT `),
}

// rankFix puts a change of a table before any privilege, as it must precede a publication. Warnings come last.
func rankFix(problem *errs.Problem) int {
	if problem.IsWarning {
		return len(fixPatterns)
	}
	return slices.IndexFunc(fixPatterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(problem.SQL) })
}

// printScripts prints each statement once, after all the problems that it fixes. It comments out the SQL of warnings,
// so that a script does only what is required.
func (a *app) printScripts(problems []*errs.Problem) {
	if len(problems) == 0 {
		a.out.printLine("-- Nothing to do.")
		return
	}
	slices.SortStableFunc(problems, func(x, y *errs.Problem) int {
		return cmp.Or(strings.Compare(x.DB, y.DB), cmp.Compare(rankFix(x), rankFix(y)))
	})
	isPrinted := map[*errs.Problem]bool{}
	for i, problem := range problems {
		if i == 0 || problem.DB != problems[i-1].DB {
			a.out.printLine("-- Database %s", display.EscapeLine(problem.DB))
		}
		if isPrinted[problem] {
			continue
		}
		for _, other := range problems[i:] {
			hasSameFix := other.DB == problem.DB && other.SQL == problem.SQL && problem.SQL != ""
			if other == problem || hasSameFix {
				isPrinted[other] = true
				a.out.printLine("-- %s. %s", display.EscapeLine(other.Message), display.EscapeLine(other.Hint))
			}
		}
		switch {
		case problem.SQL == "":
		case problem.IsWarning:
			// A carriage return in a name would also end the comment.
			a.out.printLine("-- %s", strings.ReplaceAll(display.EscapeLines(problem.SQL), "\n", "\n-- "))
		default:
			fmt.Fprintln(a.out.textWriter(), problem.SQL)
		}
	}
}
