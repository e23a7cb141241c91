package servers

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	openSearchConfig = `discovery.type: single-node
network.host: 127.0.0.1
http.port: %d
transport.port: 0
path.data: %q
path.logs: %q
cluster.routing.allocation.disk.threshold_enabled: false
`
	openSearchLogConfig = `appender.c.type = Console
appender.c.name = c
rootLogger.level = warn
rootLogger.appenderRef.c.ref = c
`
)

// StartOpenSearch starts a single-node cluster without authentication.
// ONESOURCE_TEST_OPENSEARCH=2 selects version 2 instead of the latest.
func StartOpenSearch(ctx context.Context, jvmOptions ...string) (*Server, error) {
	version := os.Getenv("ONESOURCE_TEST_OPENSEARCH")
	prefix := "opensearch" + version
	const hint = "Run make servers, or make test-all."
	program, err := findProgram("OpenSearch", hint, getToolPath(prefix+"/bin/opensearch"))
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "http", "", program, shutdownSignals{stop: syscall.SIGTERM, crash: syscall.SIGKILL})
	if err != nil {
		return nil, err
	}
	s.user = nil
	s.args = []string{program}
	s.env = []string{
		"OPENSEARCH_PATH_CONF=" + s.Dir,
		"OPENSEARCH_JAVA_HOME=" + getToolPath(prefix+"/lib/jvm"),
		"OPENSEARCH_TMPDIR=" + s.Dir,
	}
	s.checkReady = s.checkClusterHealth
	return s.setUpAndStart(ctx, func() error { return s.configureOpenSearch(version, jvmOptions) })
}

func (s *Server) configureOpenSearch(version string, jvmOptions []string) error {
	homeDir := filepath.Dir(s.Bin)
	// Version 3 replaced the JVM's security manager with an agent.
	sandboxOption := "-javaagent:" + filepath.Join(homeDir, "agent", "opensearch-agent.jar")
	if version == "2" {
		sandboxOption = "-Djava.security.manager=allow"
	}
	jvmOptions = slices.Concat(jvmOptions, []string{"-Djava.io.tmpdir=" + s.Dir, sandboxOption})
	dataDir := filepath.Join(s.Dir, "data")
	logDir := filepath.Join(s.Dir, "logs")
	files := map[string]string{
		"opensearch.yml":    fmt.Sprintf(openSearchConfig, s.Port, dataDir, logDir),
		"log4j2.properties": openSearchLogConfig,
		"jvm.options":       strings.Join(jvmOptions, "\n"),
	}
	for name, text := range files {
		if _, err := s.WriteFile(name, text); err != nil {
			return err
		}
	}
	return os.MkdirAll(filepath.Join(homeDir, "plugins"), 0o755) //nolint:gosec // the server's user must read it
}

func (s *Server) checkClusterHealth(ctx context.Context) error {
	address := s.URL("_cluster/health") + "?wait_for_status=yellow"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", address, response.Status)
	}
	return nil
}
