package postgres

import (
	"fmt"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
)

func openTestDB(t *testing.T, address string) *DB {
	t.Helper()
	parsedURL, err := url.Parse(address)
	require.NoError(t, err)
	db, err := Open(&config.Database{Name: "erp", ParsedURL: parsedURL})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

func TestBuildConnConfig_DefaultsToHighGoPort(t *testing.T) {
	expectedPorts := map[string]uint16{"highgo://db.example": 5866, "highgo://db.example:5432": 5432}
	for address, expectedPort := range expectedPorts {
		db := openTestDB(t, address)
		connConfig, err := db.BuildConnConfig(db.Config.ParsedURL)
		require.NoError(t, err)
		assert.Equal(t, expectedPort, connConfig.Port, address)
	}
}

func TestBuildConnConfig_OmitsPasswordFromError(t *testing.T) {
	db := openTestDB(t, "postgres://job:s3cret@db.example/erp?password=s3cret&sslmode=sometimes")
	_, err := db.BuildConnConfig(db.Config.ParsedURL)
	require.ErrorContains(t, err, "the URL is not valid")
	assert.ErrorContains(t, err, "sslmode")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestFormatDriverURL_VerifiesServerAgainstCAFile(t *testing.T) {
	db := openTestDB(t, "postgresql://db.example/erp?sslmode=disable")
	db.Config.CAFile = "/etc/my ca.pem"
	expected := "postgres://db.example/erp?sslmode=verify-full&sslrootcert=%2Fetc%2Fmy%20ca.pem"
	assert.Equal(t, expected, db.formatDriverURL(db.Config.ParsedURL))
}

// startRejectingServer answers every password with sqlState, and counts the passwords.
func startRejectingServer(t *testing.T, sqlState string) (address string, passwordCount *atomic.Int32) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	passwordCount = new(atomic.Int32)
	rejectPassword := func(socket net.Conn) {
		defer socket.Close()
		backend := pgproto3.NewBackend(socket, socket)
		if _, err := backend.ReceiveStartupMessage(); err != nil {
			return
		}
		backend.Send(&pgproto3.AuthenticationCleartextPassword{})
		if err := backend.Flush(); err != nil {
			return
		}
		if _, err := backend.Receive(); err != nil {
			return
		}
		passwordCount.Add(1)
		backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: sqlState, Message: "password rejected"})
		_ = backend.Flush() // the client's error shows a failure
	}
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go rejectPassword(socket)
		}
	}()
	return listener.Addr().String(), passwordCount
}

func TestPool_SendsWrongPasswordOnce(t *testing.T) {
	for _, sqlState := range []string{"28P01", "28000", "XX000"} {
		t.Run(sqlState, func(t *testing.T) {
			address, passwordCount := startRejectingServer(t, sqlState)
			// The second host would be the driver's fallback.
			db := openTestDB(t, fmt.Sprintf("postgres://job:wrong@%s,%[1]s/erp?sslmode=disable", address))
			var group sync.WaitGroup
			for range 5 {
				group.Go(func() {
					_, err := db.ExecScript(t.Context(), "SELECT 1")
					assert.True(t, errs.Is[*errs.AuthError](err), "%v", err)
					assert.ErrorContains(t, err, "password rejected (SQLSTATE "+sqlState+")")
				})
			}
			group.Wait()
			assert.Equal(t, int32(1), passwordCount.Load())
		})
	}
}

func TestClassifyConnectError(t *testing.T) {
	db := &DB{Name: "erp"}
	cases := map[string]func(error) bool{
		"28000": errs.Is[*errs.AuthError],
		"53300": errs.Is[*errs.UnreachableError],
		"57P03": errs.Is[*errs.UnreachableError],
		"3D000": errs.Is[*errs.Problem],
		"42501": errs.Is[*errs.Problem],
	}
	for sqlState, isExpectedClass := range cases {
		connectErr := fmt.Errorf("failed to connect: %w", &pgconn.PgError{Code: sqlState, Message: "refused"})
		err := db.classifyConnectError(connectErr, nil)
		assert.True(t, isExpectedClass(err), "%s gave %T", sqlState, err)
		assert.ErrorContains(t, err, "refused (SQLSTATE "+sqlState+")")
	}
}
