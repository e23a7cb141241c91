package testenv

import (
	"bytes"
	"io"
	"net"
	"net/url"

	"github.com/stretchr/testify/require"
)

// StartMariaDBAsTiDB starts a MariaDB server that has no binlog and reports TiDB's version, so that onesource takes
// its TiDB code paths. It returns an administrator's URL.
func StartMariaDBAsTiDB(t TestingT) string {
	flags := append(listTiDBStandInFlags(), "--version=5.7.25-TiDB-v6.5.0")
	return StartServer(t, NewMariaDBStarter(flags...)).URL("")
}

// StartMySQLAsTiDB is StartMariaDBAsTiDB for MySQL. That has no option for its version, so the URL leads to a proxy
// that rewrites the query for it.
func StartMySQLAsTiDB(t TestingT) string {
	server := StartServer(t, NewMySQLStarter(listTiDBStandInFlags()...))
	listener, err := net.Listen("tcp", "127.0.0.1:0") //nolint:noctx // it does not block
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return EditURL(server.URL(""), func(address *url.URL) {
		go acceptVersionClients(listener, address.Host)
		address.Host = listener.Addr().String()
		address.RawQuery = "tls=false"
	})
}

// listTiDBStandInFlags turns the binlog off, and records every statement in mysql.general_log.
func listTiDBStandInFlags() []string {
	return []string{"--skip-log-bin", "--general-log", "--log-output=TABLE", "--innodb-flush-log-at-trx-commit=2"}
}

func acceptVersionClients(listener net.Listener, serverAddress string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go relayWithTiDBVersion(client, serverAddress)
	}
}

func relayWithTiDBVersion(client net.Conn, serverAddress string) {
	defer client.Close()
	server, err := net.Dial("tcp", serverAddress) //nolint:noctx // the server is local
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(versionRewriter{server}, client)
	}()
	_, _ = io.Copy(client, server)
}

// versionRewriter replaces version() by a constant of the same length, so packet headers stay valid.
// A short query arrives in one write.
type versionRewriter struct{ server io.Writer }

func (w versionRewriter) Write(data []byte) (int, error) {
	return w.server.Write(bytes.ReplaceAll(data, []byte("version()"), []byte("'TiDB-v6'")))
}
