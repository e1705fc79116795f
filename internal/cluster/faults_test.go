//go:build unix && !race

package cluster_test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/bucket/buckettest"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/must"
)

var (
	rounds = flag.Int("rounds", 1, "how often the fault test goes through its faults")
	resume = flag.Duration("resume", 30*time.Second, "the longest that the fault test lets writes stop for")
)

// A process is `daybook serve`, which reaches each NATS node through a proxy of its own.
type process struct {
	t      *testing.T
	args   []string
	log    string
	links  []*natstest.Proxy
	cmd    *exec.Cmd
	remote atomic.Pointer[client.Store]
}

func newProcess(t *testing.T, program string, nats *natstest.Cluster, bucket string) *process {
	p := &process{t: t, log: filepath.Join(t.TempDir(), "log")}
	var urls []string
	for _, node := range nats.Nodes {
		link := must.Get(natstest.NewProxy(node.Address))
		t.Cleanup(link.Close)
		p.links, urls = append(p.links, link), append(urls, "nats://"+natstest.User+"@"+link.Address())
	}
	p.args = []string{
		program, "serve", "--json", "--listen", "127.0.0.1:0", "--nats", strings.Join(urls, ","), "--nats-system", nats.URLs(natstest.System),
		"--bucket", bucket, "--block-rows", "200",
	}
	t.Cleanup(func() {
		p.kill()
		if text := string(must.Get(os.ReadFile(p.log))); strings.Contains(text, "-secret") || strings.Contains(text, `"ERROR"`) || t.Failed() {
			t.Errorf("a server's log, which should have no password and no error:\n%s", text)
		}
	})
	return p
}

// start gives the server an empty disk.
func (p *process) start() {
	log := must.Get(os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer func() { must.Pass(p.t, log.Close()) }()
	p.cmd = exec.CommandContext(p.t.Context(), p.args[0], append(p.args[1:], "--store", p.t.TempDir())...)
	p.cmd.Stderr = log
	out := must.Get(p.cmd.StdoutPipe())
	must.Pass(p.t, p.cmd.Start())
	var announced struct{ URL string }
	must.Pass(p.t, json.NewDecoder(bufio.NewReader(out)).Decode(&announced))
	p.remote.Store(must.Get(client.Open(announced.URL, client.Options{RetryFor: -1})))
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	_ = p.cmd.Wait()
}

func (p *process) cut(cut bool) {
	for _, link := range p.links {
		link.Cut(cut)
	}
}

// A fault starts, and returns how to end it.
type fault struct {
	name  string
	start func() (end func())
	// lasts is the least time that it goes on for. It also goes on until writes have resumed.
	lasts time.Duration
}

func pause(t *testing.T, p *os.Process) (end func()) {
	must.Pass(t, p.Signal(syscall.SIGSTOP))
	return func() { must.Pass(t, p.Signal(syscall.SIGCONT)) }
}

func TestTransfersStayLinearizableUnderFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a minute")
	}
	program := filepath.Join(t.TempDir(), "daybook")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../cmd/daybook").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s3, s := buckettest.Start(t), newSite(t, natstest.Options{Nodes: 3, Proxied: true})
	var servers []*process
	for range 3 {
		servers = append(servers, newProcess(t, program, s.nats, s3.URL("faults")))
		servers[len(servers)-1].start()
	}
	must.Get(servers[0].remote.Load().Create(t.Context(), bankBook, api.Settings{}))
	stream := s.streamOf(bankBook)

	bank := openBank(t, servers)
	defer bank.stop()
	for round := range *rounds {
		server := servers[round%len(servers)]
		for _, f := range []fault{
			{"the bucket is paused", func() func() { return pause(t, s3.Process) }, 6 * time.Second},
			{"a server is paused", func() func() { return pause(t, server.cmd.Process) }, 2 * time.Second},
			{"a server is cut off", func() func() { server.cut(true); return func() { server.cut(false) } }, 2 * time.Second},
			{"a server is killed", func() func() { server.kill(); return server.start }, time.Second},
			{"the NATS leader is killed", func() func() {
				node := s.leader(stream)
				node.Kill()
				return func() { must.Pass(t, node.Start()) }
			}, time.Second},
			{"the NATS leader is paused", func() func() { return pause(t, s.leader(stream).Process) }, time.Second},
			{"the NATS leader is cut off", func() func() {
				node := s.leader(stream)
				node.Cut(true)
				return func() { node.Cut(false) }
			}, time.Second},
		} {
			end := f.start()
			start := time.Now()
			eventually(t, "writes resume while "+f.name, func() bool { return bank.wroteSince(start, 1) })
			stopped := time.Since(start)
			if elected := s.elected(stream); elected.After(start) {
				t.Logf("%s: the book has a new leader after %.1f s", f.name, elected.Sub(start).Seconds())
			}
			time.Sleep(f.lasts - stopped)
			end()
			if t.Logf("%s: writes resumed after %.1f s", f.name, stopped.Seconds()); stopped > *resume {
				t.Errorf("that is longer than %s", *resume)
			}
			healed := time.Now()
			eventually(t, "every server writes again after "+f.name, func() bool { return bank.wroteSince(healed, len(servers)) })
		}
	}
	bank.stop()
	bank.audit()
}

// streamOf looks a book up in the cluster's list.
func (s *site) streamOf(book string) string {
	entry := regexp.MustCompile(`"name":"` + book + `"[^}]*"log":"(\w+)"`)
	list := must.Get(s.js.Stream(s.t.Context(), "daybook_books"))
	for seq := range list.CachedInfo().State.LastSeq {
		if msg, err := list.GetMsg(s.t.Context(), seq+1); err == nil && entry.Match(msg.Data) {
			return "daybook_" + string(entry.FindSubmatch(msg.Data)[1])
		}
	}
	s.t.Fatalf("the cluster does not list %q", book)
	return ""
}

// elected returns when a stream got its leader.
func (s *site) elected(stream string) (since time.Time) {
	eventually(s.t, fmt.Sprint(stream, " has a leader"), func() bool {
		ctx, cancel := attempt(s.t, time.Second)
		defer cancel()
		if handle, err := s.js.Stream(ctx, stream); err == nil && handle.CachedInfo().Cluster.LeaderSince != nil {
			since = *handle.CachedInfo().Cluster.LeaderSince
		}
		return !since.IsZero()
	})
	return since
}

// leader returns the node that leads a stream, once both others are up to date.
func (s *site) leader(stream string) (leader *natstest.Node) {
	eventually(s.t, fmt.Sprint(stream, " has three replicas"), func() bool {
		ctx, cancel := attempt(s.t, time.Second)
		defer cancel()
		handle, err := s.js.Stream(ctx, stream)
		if err != nil {
			return false
		}
		group, current := handle.CachedInfo().Cluster, 0
		for _, replica := range group.Replicas {
			if !replica.Offline && replica.Active < time.Second && replica.Lag < 20 {
				current++
			}
		}
		for _, node := range s.nats.Nodes {
			if node.Name == group.Leader {
				leader = node
				return current == 2
			}
		}
		return false
	})
	return leader
}
