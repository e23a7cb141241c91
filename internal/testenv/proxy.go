package testenv

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

// Proxy is a TCP proxy on loopback that can close, stall or delay the connections to a server.
type Proxy struct {
	// URL is the server's URL with the proxy's host and port.
	URL string
	// Delay is the latency added to each message from the server, in nanoseconds.
	Delay atomic.Int64
	// Stalled pauses all traffic, and Down closes each new connection.
	Stalled, Down atomic.Bool
	// DroppedCommitCount counts the commits whose confirmation DropCommitReply has dropped.
	DroppedCommitCount atomic.Int64

	mutex       sync.Mutex
	target      string
	connections map[net.Conn]bool
	watch       func(sent []byte) ProxyAction
}

// ProxyAction is what a proxy does with a message from the client.
type ProxyAction int

// The actions that a proxy can take.
const (
	// Forward forwards the message.
	Forward ProxyAction = iota
	// DropRequest closes the connection instead of forwarding the message, so the server never runs it.
	DropRequest
	// DropCommitReply forwards a PostgreSQL query and its reply, but closes the connection in place of the confirmation
	// of a COMMIT. Closing at an earlier packet, such as a NOTICE, would abort the query while it runs.
	DropCommitReply
)

// The PostgreSQL messages CommandComplete for a COMMIT, and ReadyForQuery, which ends a reply.
var (
	commitCompleteMessage = []byte("C\x00\x00\x00\x0bCOMMIT\x00")
	readyForQueryMessage  = []byte("Z\x00\x00\x00\x05")
)

// Listen opens a free port on loopback until the test ends, and serves each connection.
func Listen(t TestingT, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				serve(client)
			}()
		}
	}()
	return listener.Addr().String()
}

// NewProxy starts a proxy for a URL.
func NewProxy(t TestingT, address string) *Proxy {
	p := &Proxy{connections: map[net.Conn]bool{}}
	p.SetTarget(address)
	host := Listen(t, p.serve)
	p.URL = EditURL(address, func(u *url.URL) { u.Host = host })
	t.Cleanup(func() {
		p.Stalled.Store(false)
		p.CloseConnections()
	})
	return p
}

// SetTarget sends new connections to the server of another URL, as a failover does.
func (p *Proxy) SetTarget(address string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	EditURL(address, func(u *url.URL) { p.target = u.Host })
}

// SetInterceptor makes the proxy call watch with each message from a client, before it forwards the message.
func (p *Proxy) SetInterceptor(watch func(sent []byte) ProxyAction) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.watch = watch
}

// CloseConnections closes every open connection.
func (p *Proxy) CloseConnections() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for conn := range p.connections {
		_ = conn.Close()
	}
	clear(p.connections)
}

func (p *Proxy) serve(client net.Conn) {
	p.mutex.Lock()
	target := p.target
	p.connections[client] = true
	p.mutex.Unlock()
	if p.Down.Load() {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var shouldDropCommit atomic.Bool
	inspectRequest := func(sent []byte) bool {
		p.mutex.Lock()
		watch := p.watch
		p.mutex.Unlock()
		if watch == nil {
			return true
		}
		action := watch(sent)
		if action == DropCommitReply {
			shouldDropCommit.Store(true)
		}
		return action != DropRequest
	}
	inspectReply := func(received []byte) bool {
		if !shouldDropCommit.Load() {
			return true
		}
		if bytes.Contains(received, commitCompleteMessage) {
			p.DroppedCommitCount.Add(1)
			return false
		}
		shouldDropCommit.Store(!bytes.Contains(received, readyForQueryMessage))
		return true
	}
	go func() {
		defer server.Close()
		p.relay(client, server, new(atomic.Int64), inspectRequest)
	}()
	p.relay(server, client, &p.Delay, inspectReply)
}

// packet is the result of one read from a connection.
type packet struct {
	data   []byte
	sendAt time.Time
}

// relay copies from source to destination until either fails, or until shouldForward returns false.
// It reads ahead while packets wait, so delay adds latency without limiting throughput.
func (p *Proxy) relay(source io.Reader, destination io.Writer, delay *atomic.Int64, shouldForward func([]byte) bool) {
	packets := make(chan packet, 64)
	stopped := make(chan struct{})
	defer close(stopped)
	go readPackets(source, delay, packets, stopped)
	for next := range packets {
		time.Sleep(time.Until(next.sendAt))
		for p.Stalled.Load() {
			time.Sleep(5 * time.Millisecond)
		}
		if !shouldForward(next.data) {
			return
		}
		if _, err := destination.Write(next.data); err != nil {
			return
		}
	}
}

// readPackets closes packets when source fails or stopped is closed.
func readPackets(source io.Reader, delay *atomic.Int64, packets chan<- packet, stopped <-chan struct{}) {
	defer close(packets)
	buffer := make([]byte, 64<<10)
	for {
		n, err := source.Read(buffer)
		if err != nil {
			return
		}
		next := packet{data: bytes.Clone(buffer[:n]), sendAt: time.Now().Add(time.Duration(delay.Load()))}
		select {
		case packets <- next:
		case <-stopped:
			return
		}
	}
}
