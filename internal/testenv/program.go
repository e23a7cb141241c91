package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// coverDirVariable names a directory for coverage data. If it is set, the binary is built with -cover and writes there.
// GOCOVERDIR cannot serve, since go test overrides it with a temporary directory.
const coverDirVariable = "ONESOURCE_TEST_COVERDIR"

// program is an onesource binary that is built on first use.
type program struct {
	path  string
	flags []string

	once sync.Once
	err  error
}

// defaultProgram is built with the flags given to RunTests, plainProgram without them, and raceProgram with -race.
var defaultProgram, plainProgram, raceProgram program

// build compiles the binary on the first call, and returns its path.
func (p *program) build() (string, error) {
	p.once.Do(func() {
		args := []string{"build", "-buildvcs=false", "-o", p.path}
		if os.Getenv(coverDirVariable) != "" {
			args = append(args, "-cover")
		}
		args = slices.Concat(args, p.flags, []string{"onesource/cmd/onesource"})
		output, err := exec.Command("go", args...).CombinedOutput()
		if err != nil {
			p.err = fmt.Errorf("go %v: %w\n%s", args, err, output)
		}
	})
	return p.path, p.err
}

// RunTests runs the tests, and then stops the shared servers that they started.
// The onesource binary is built with buildFlags when a test first needs it.
func RunTests(m *testing.M, buildFlags ...string) int {
	buildDir, err := os.MkdirTemp("", "onesource-build-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	defaultProgram.path = filepath.Join(buildDir, "onesource")
	defaultProgram.flags = buildFlags
	plainProgram.path = filepath.Join(buildDir, "onesource-plain")

	raceProgram.path = filepath.Join(buildDir, "onesource-race")
	raceProgram.flags = []string{"-race"}
	defer closeSharedServers()
	return m.Run()
}

// GetProgramPath returns the path of the onesource binary, and builds it if necessary. It panics if the build fails.
func GetProgramPath() string {
	path, err := defaultProgram.build()
	if err != nil {
		panic(err)
	}
	return path
}

// DisableRaceDetector makes the workspace use a binary without the race detector.
// It suits a test that repeats one code path for many types, which the detector slows down severely.
func (w *Workspace) DisableRaceDetector() {
	if len(defaultProgram.flags) == 0 {
		return
	}
	_, err := plainProgram.build()
	require.NoError(w.T, err)
	w.program = &plainProgram
}

// EnableRaceDetector makes the workspace use a binary with the race detector, even if the tests run without it.
// It suits a test of concurrent work. A run that measures coverage keeps its one binary.
func (w *Workspace) EnableRaceDetector() {
	if len(defaultProgram.flags) > 0 || os.Getenv(coverDirVariable) != "" {
		return
	}
	_, err := raceProgram.build()
	require.NoError(w.T, err)
	w.program = &raceProgram
}
