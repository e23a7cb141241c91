package testenv

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Workspace is a temporary directory with a job file, in which commands run.
type Workspace struct {
	T   TestingT
	Dir string
	// JobName is the job's name, which is unique among the tests that share a server.
	JobName string
	// Env is added to the program's environment.
	Env []string
	// Databases maps each name under the job file's databases key to its URL or YAML value.
	Databases map[string]string

	program *program
}

// NewWorkspace creates an empty workspace, which is removed after the test.
func NewWorkspace(t TestingT) *Workspace {
	dir, err := os.MkdirTemp("", "onesource-job-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &Workspace{T: t, Dir: dir, JobName: generateName(), Databases: map[string]string{}, program: &defaultProgram}
}

// AddDatabase adds db to Databases under name, and returns db.
func (w *Workspace) AddDatabase(name string, db *DB) *DB {
	w.Databases[name] = db.URL
	return db
}

// WriteJob writes onesource.yaml: the job's name, Databases, and then the YAML in pipelines.
func (w *Workspace) WriteJob(pipelines string) {
	text := "name: " + w.JobName + "\ndatabases:\n"
	for name, address := range w.Databases {
		text += "  " + name + ": " + address + "\n"
	}
	w.WriteFile("onesource.yaml", text+pipelines)
}

// WriteFile atomically replaces a file in the workspace, and returns its path.
func (w *Workspace) WriteFile(name, text string) string {
	path := filepath.Join(w.Dir, name)
	require.NoError(w.T, os.WriteFile(path+".new", []byte(text), 0o600))
	require.NoError(w.T, os.Rename(path+".new", path))
	return path
}

// ReadFile returns the contents of a file in the workspace.
func (w *Workspace) ReadFile(name string) string {
	text, err := os.ReadFile(filepath.Join(w.Dir, name))
	require.NoError(w.T, err)
	return string(text)
}
