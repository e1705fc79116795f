package natstest

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy passes TCP on to one address on loopback. While it is cut it holds all
// bytes back, as a broken network does, and delivers them late when it is healed.
type Proxy struct {
	listener net.Listener
	// Out holds back what goes to the target, and Back what comes from it.
	Out, Back atomic.Bool
	closed    atomic.Bool
	conns     sync.Map
}

// NewProxy listens on a free port.
func NewProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close() // which tells the client
				continue
			}
			p.conns.Store(near, nil)
			go p.pass(far, near, &p.Out)
			go p.pass(near, far, &p.Back)
		}
	}()
	return p, nil
}

// Address is the proxy's host and port.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Cut cuts or heals both directions.
func (p *Proxy) Cut(cut bool) {
	p.Out.Store(cut)
	p.Back.Store(cut)
}

func (p *Proxy) pass(to, from net.Conn, cut *atomic.Bool) {
	defer func() { _, _ = to.Close(), from.Close() }() // the other direction may have been first
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		for cut.Load() && !p.closed.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.closed.Store(true)
	_ = p.listener.Close() // nothing depends on it
	for conn := range p.conns.Range {
		_ = conn.(net.Conn).Close() // it may be closed already
	}
}
