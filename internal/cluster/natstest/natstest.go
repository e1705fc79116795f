// Package natstest runs real NATS servers on loopback, each as its own process.
package natstest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// program builds the server from its module, at the version that Daybook's go.mod names.
var program = sync.OnceValues(func() (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/daybook/daybook").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	build := exec.Command("go", "tool", "-n", "nats-server")
	build.Dir, build.Stderr = strings.TrimSpace(string(root)), os.Stderr
	path, err := build.Output()
	return strings.TrimSpace(string(path)), err
})

// Options adjust Start.
type Options struct {
	// Nodes is 1 by default.
	Nodes int
	// Unsynced leaves out sync_interval: always.
	Unsynced bool
	// Proxied sends the nodes' traffic through proxies, so that Node.Cut works.
	Proxied bool
	// More is added to each node's configuration.
	More string
}

// The users, each with its password.
const (
	User   = "daybook:app-secret"
	System = "admin:system-secret"
)

const config = `server_name: n%d
listen: %s
jetstream { store_dir: %q, %s }
accounts {
  APP { jetstream: enabled, users: [{user: daybook, password: app-secret}] }
  SYS { users: [{user: admin, password: system-secret}] }
}
system_account: SYS
%s
`

// A Cluster runs until Close.
type Cluster struct {
	Nodes   []*Node
	proxies []*Proxy
}

// A Node is one server.
type Node struct {
	Name, Address string
	// Dir has its configuration, log and streams.
	Dir     string
	Process *os.Process
	links   []*Proxy
}

// Start returns once the servers listen. See Connect.
func Start(dir string, options Options) (_ *Cluster, err error) {
	c, count := new(Cluster), cmp.Or(options.Nodes, 1)
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	addresses, release, err := freeAddresses(2 * count)
	if err != nil {
		return nil, err
	}
	defer release()
	for i := range count {
		c.Nodes = append(c.Nodes, &Node{Name: fmt.Sprint("n", i), Address: addresses[i], Dir: filepath.Join(dir, fmt.Sprint("n", i))})
	}
	for i, node := range c.Nodes {
		more, sync := options.More, "sync_interval: always"
		if options.Unsynced {
			sync = ""
		}
		if count > 1 {
			routes, err := c.routes(i, addresses[count:], options.Proxied)
			if err != nil {
				return nil, err
			}
			more += routes
		}
		text := fmt.Appendf(nil, config, i, node.Address, node.Dir, sync, more)
		if err := errors.Join(os.MkdirAll(node.Dir, 0o700), os.WriteFile(filepath.Join(node.Dir, "conf"), text, 0o600)); err != nil {
			return nil, err
		}
	}
	release()
	for _, node := range c.Nodes {
		if err := node.Start(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// routes returns a node's cluster block, given each node's address for routes.
func (c *Cluster) routes(from int, addresses []string, proxied bool) (string, error) {
	var routes []string
	for to := range c.Nodes {
		address := addresses[to]
		if to == from {
			continue
		}
		if proxied {
			p, err := NewProxy(address)
			if err != nil {
				return "", err
			}
			c.proxies, address = append(c.proxies, p), p.Address()
			c.Nodes[from].links, c.Nodes[to].links = append(c.Nodes[from].links, p), append(c.Nodes[to].links, p)
		}
		routes = append(routes, fmt.Sprintf("%q", "nats://"+address))
	}
	advertised := addresses[from]
	if proxied {
		// Nodes tell each other this address, which must not give them a way round the proxies.
		p, err := NewProxy(advertised)
		if err != nil {
			return "", err
		}
		p.Cut(true)
		c.proxies, advertised = append(c.proxies, p), p.Address()
	}
	return fmt.Sprintf("\ncluster { name: test, listen: %s, advertise: %s, no_advertise: true, routes: [%s] }",
		addresses[from], advertised, strings.Join(routes, ", ")), nil
}

func freeAddresses(n int) (addresses []string, release func(), err error) {
	var listeners []net.Listener
	release = func() {
		for _, listener := range listeners {
			_ = listener.Close() // it may have been released before
		}
	}
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			release()
			return nil, nil, err
		}
		listeners, addresses = append(listeners, listener), append(addresses, listener.Addr().String())
	}
	return addresses, release, nil
}

// Start runs the node, again after Kill.
func (n *Node) Start() error {
	path, err := program()
	if err != nil {
		return err
	}
	cmd := exec.Command(path, "-c", filepath.Join(n.Dir, "conf"), "-l", filepath.Join(n.Dir, "log"))
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, dieWithParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	n.Process = cmd.Process
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", n.Address)
		if err == nil {
			return conn.Close()
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}

// Kill ends the node at once.
func (n *Node) Kill() {
	if n.Process != nil && n.Process.Kill() == nil {
		_, _ = n.Process.Wait() // it has been killed
	}
}

// Cut parts the node from the others, or joins it again. Its clients still reach it.
func (n *Node) Cut(cut bool) {
	for _, link := range n.links {
		link.Cut(cut)
	}
}

// URLs lists the nodes for a user.
func (c *Cluster) URLs(user string) string {
	var urls []string
	for _, node := range c.Nodes {
		urls = append(urls, "nats://"+user+"@"+node.Address)
	}
	return strings.Join(urls, ",")
}

// Connect waits until JetStream can place a stream on every node. The caller closes the connection.
func (c *Cluster) Connect(ctx context.Context) (jetstream.JetStream, error) {
	conn, err := nats.Connect(c.URLs(User), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.PingInterval(time.Second))
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	for deadline := time.Now().Add(time.Minute); js != nil && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		_, err = js.CreateStream(attempt, jetstream.StreamConfig{Name: "ready", Replicas: len(c.Nodes), Storage: jetstream.MemoryStorage})
		if cancel(); err == nil {
			return js, nil
		}
	}
	conn.Close()
	return nil, err
}

// Close ends every node.
func (c *Cluster) Close() {
	for _, node := range c.Nodes {
		node.Kill()
	}
	for _, p := range c.proxies {
		p.Close()
	}
}
