package postgres

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"time"
)

// streamBufferSize lets one system call read many small replication messages.
const streamBufferSize = 256 << 10

// Socket returns the network connection below TLS. Closing it interrupts a read or a write in another goroutine.
func (c Conn) Socket() net.Conn {
	socket := c.PgConn().Conn()
	if tlsConn, ok := socket.(*tls.Conn); ok {
		return tlsConn.NetConn()
	}
	return socket
}

// EnableStreamReads buffers all further reads, and makes each fail if the server sends nothing for timeout.
// It is for a replication stream, which reads from the driver's Frontend without a context.
func (c Conn) EnableStreamReads(timeout time.Duration) {
	reader := &timeoutReader{reader: c.session.reader.reader, socket: c.Socket(), timeout: timeout}
	c.session.reader.reader = bufio.NewReaderSize(reader, streamBufferSize)
}

// timeoutReader renews the socket's deadline for each read, so that a large message on a slow link does not time out.
type timeoutReader struct {
	reader  io.Reader
	socket  net.Conn
	timeout time.Duration
}

func (r *timeoutReader) Read(buffer []byte) (int, error) {
	if err := r.socket.SetReadDeadline(time.Now().Add(r.timeout)); err != nil {
		return 0, err
	}
	return r.reader.Read(buffer)
}
