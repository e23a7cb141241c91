package servers

import (
	"os"
	"os/exec"
	"path/filepath"

	"onesource/internal/errs"
)

// findProgram returns the program that the first matching pattern names. A pattern is a name to look up in PATH, or an
// absolute glob, of which the last match wins. If none matches, the error has description and installHint.
func findProgram(description, installHint string, patterns ...string) (string, error) {
	for _, pattern := range patterns {
		path, err := exec.LookPath(pattern)
		if err == nil {
			return filepath.EvalSymlinks(path)
		}
		matches, _ := filepath.Glob(pattern)
		if len(matches) > 0 && filepath.IsAbs(pattern) {
			return matches[len(matches)-1], nil
		}
	}
	return "", errs.NewProblem("", installHint, "%s is not installed", description)
}

// getToolPath resolves path in ONESOURCE_TOOLS, where the Makefile installs servers. It returns "" if that is not set.
func getToolPath(path string) string {
	toolsDir := os.Getenv("ONESOURCE_TOOLS")
	if toolsDir == "" {
		return ""
	}
	return filepath.Join(toolsDir, path)
}
