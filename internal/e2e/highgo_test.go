package e2e

import (
	"crypto/tls"
	"encoding/hex"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emmansun/gmsm/sm3"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

// sm3Proxy performs HighGo's SM3 password authentication, and then forwards the connection to a server with
// trust authentication.
type sm3Proxy struct {
	server       string
	tls          *tls.Config
	password     atomic.Pointer[string]
	authFailures atomic.Int32
	// replicationCount counts the replication connections that have authenticated.
	replicationCount atomic.Int32
}

func hashSM3(text string) string {
	sum := sm3.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (proxy *sm3Proxy) serve(client net.Conn) {
	backend := pgproto3.NewBackend(client, client)
	startupMessage, _ := backend.ReceiveStartupMessage()
	if _, isSSLRequest := startupMessage.(*pgproto3.SSLRequest); isSSLRequest {
		if proxy.tls == nil {
			_, _ = client.Write([]byte("N"))
		} else {
			_, _ = client.Write([]byte("S"))
			client = tls.Server(client, proxy.tls)
			backend = pgproto3.NewBackend(client, client)
		}
		startupMessage, _ = backend.ReceiveStartupMessage()
	}
	if startup, isStartup := startupMessage.(*pgproto3.StartupMessage); isStartup {
		const salt = "\x01\x02\x03\x04"
		_, _ = client.Write([]byte("R\x00\x00\x00\x0c\x00\x00\x00\x0d" + salt))
		message, _ := backend.Receive()
		response, isPassword := message.(*pgproto3.PasswordMessage)
		if !isPassword {
			return
		}
		if response.Password != "sm3"+hashSM3(hashSM3(*proxy.password.Load()+startup.Parameters["user"])+salt) {
			proxy.authFailures.Add(1)
			backend.Send(&pgproto3.ErrorResponse{Severity: "致命错误", Code: "28000", Message: "口令认证失败"})
			_ = backend.Flush()
			return
		}
		if startup.Parameters["replication"] != "" {
			proxy.replicationCount.Add(1)
		}
	}
	server, err := net.Dial("tcp", proxy.server)
	if startupMessage == nil || err != nil {
		return
	}
	encodedStartup, _ := startupMessage.Encode(nil)
	_, _ = server.Write(encodedStartup)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func TestSM3_AuthenticatesAndNeverRetriesWrongPassword(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"without TLS", "preferring TLS", "with verified TLS"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, testenv.NewPostgresVersionStarter("12"))
			restartWithFiles(t, server, map[string]string{"data/pg_hba.conf": "host all all 127.0.0.1/32 trust\n"})
			f := newFixtureOn(t, server.URL(""), ordersSchema, server.URL(""), customerSchema)
			ca := newCertificate(t)
			proxy := &sm3Proxy{}
			options := ""
			proxy.password.Store(new(password))
			if mode != "without TLS" {
				proxy.tls = ca.newTLSConfig(t)
			}
			if mode == "with verified TLS" {
				options = ", ca_file: " + f.WriteFile("ca.pem", ca.cert)
			}
			testenv.EditURL(server.URL(""), func(u *url.URL) { proxy.server = u.Host })
			address := testenv.Listen(t, proxy.serve)
			f.Databases["erp"] = "{url: 'highgo://postgres@" + address + "/" + f.erp.Name +
				"', password_file: secret" + options + "}"
			f.WriteJob(ordersPipeline)
			f.WriteFile("secret", "wrong")
			for i, command := range strings.Fields("check backfill stream status run") {
				assert.Contains(t, f.RequireExit(4, command).Stderr(), "口令认证失败")
				assert.EqualValues(t, i+1, proxy.authFailures.Load())
			}

			f.WriteFile("secret", password)
			f.MustRun("backfill", "cutover")
			stream := f.StartStream()
			f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
			f.erp.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
			assert.Positive(t, proxy.replicationCount.Load())

			proxy.authFailures.Store(0)
			proxy.password.Store(new("changed"))
			f.erp.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
				WHERE application_name LIKE 'onesource%'`)
			stream.RequireExit(4)
			assert.EqualValues(t, 1, proxy.authFailures.Load())
		})
	}
}
