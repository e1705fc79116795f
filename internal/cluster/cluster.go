// Package cluster gives the engine what servers share: logs and leases on NATS
// JetStream, and files in a bucket. JetStream does all of the consensus.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/bucket"
)

// Options say how to reach a cluster. A zero field takes its default.
type Options struct {
	NATS Account
	// System, if given, is NATS's system account, which alone can learn whether its servers sync.
	System Account
	// Unsynced accepts servers that acknowledge a write before they have synced it.
	Unsynced bool
	// TLS, if set, is required of NATS.
	TLS *tls.Config
	// Name starts the names of the streams, subjects and objects. It is "daybook" by default.
	Name string
	// Replicas is for new streams. The default is 3, or 1 if NATS is a single server.
	Replicas int
	// Bucket stays the caller's to close.
	Bucket *bucket.Bucket
	// Patience is how long a request to NATS is tried for.
	Patience time.Duration
	Log      *slog.Logger
}

// An Account is a way into NATS.
type Account struct {
	// URLs are separated by commas. Each may hold a user and password, or a token.
	URLs string
	// Credentials names a file with a user's JWT and seed.
	Credentials string
}

// A Cluster implements engine.Cluster. Close it after the store.
type Cluster struct {
	options  Options
	conn     *nats.Conn
	js       jetstream.JetStream
	leases   jetstream.KeyValue
	replicas int
	// answered is when JetStream last answered, or the connection last moved.
	answered atomic.Pointer[time.Time]
	// election ends when any stream next gets a leader.
	election atomic.Pointer[election]
}

// Connect reaches NATS, and checks that it can be trusted with a book.
func Connect(ctx context.Context, options Options) (*Cluster, error) {
	options.Name = cmp.Or(options.Name, "daybook")
	options.Patience = cmp.Or(options.Patience, patience)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if len(options.Name) > 64 || strings.Trim(options.Name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, apierr.Errorf(api.ErrInvalid, "%.80q is not a cluster's name: use up to 64 lower-case letters, digits and -", options.Name)
	}
	c := &Cluster{options: options, replicas: cmp.Or(options.Replicas, 3)}
	c.answered.Store(new(time.Now()))
	var err error
	c.conn, err = c.dial(options.NATS,
		nats.ReconnectHandler(func(conn *nats.Conn) { options.Log.Info("reconnected to NATS", "node", conn.ConnectedServerName()) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				options.Log.Warn("lost the connection to NATS", "error", err)
			}
		}))
	if err != nil {
		return nil, err
	}
	if options.Replicas == 0 && c.conn.ConnectedClusterName() == "" {
		c.replicas = 1
	}
	if c.js, err = jetstream.New(c.conn); err == nil {
		err = cmp.Or(checkVersion(c.conn.ConnectedServerVersion()), c.checkSync())
	}
	if err == nil {
		err = c.hearElections()
	}
	if err == nil {
		err = c.openLeases(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection.
func (c *Cluster) Close() { c.conn.Close() }

func (c *Cluster) dial(account Account, more ...nats.Option) (*nats.Conn, error) {
	// The client's own error would quote the URL, with its password.
	for address := range strings.SplitSeq(account.URLs, ",") {
		if u, err := url.Parse(strings.TrimSpace(address)); err != nil || u.Hostname() == "" {
			return nil, apierr.Errorf(api.ErrInvalid, "NATS needs URLs like nats://host:4222, separated by commas")
		}
	}
	options := append(more,
		nats.Name("daybook"), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		// A node that has stopped is left within three seconds, and nothing is queued for it.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(2), nats.Timeout(time.Second), nats.FlusherTimeout(2*time.Second),
		nats.ReconnectWait(200*time.Millisecond), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.options.Log.Warn("NATS reports an error", "error", err)
		}))
	if account.Credentials != "" {
		options = append(options, nats.UserCredentials(account.Credentials))
	}
	if c.options.TLS != nil {
		options = append(options, nats.Secure(c.options.TLS))
	}
	conn, err := nats.Connect(account.URLs, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS: %w", err)
	}
	return conn, nil
}

func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 15 {
		return apierr.Errorf(api.ErrInvalid, "NATS is version %.20q, and Daybook needs 2.15 or later", version)
	}
	return nil
}

// checkSync asks every NATS server that is up whether it syncs before it acknowledges.
func (c *Cluster) checkSync() error {
	system := c.options.System
	if c.options.Unsynced {
		return nil
	}
	if system == (Account{}) {
		c.options.Log.Warn("cannot tell whether NATS syncs before it acknowledges: without `sync_interval: always` on every node, " +
			"a power cut loses acknowledged events; give --nats-system to have it checked")
		return nil
	}
	system.URLs = cmp.Or(system.URLs, c.options.NATS.URLs)
	conn, err := c.dial(system)
	if err != nil {
		return fmt.Errorf("the system account: %w", err)
	}
	defer conn.Close()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err == nil {
		err = conn.PublishRequest("$SYS.REQ.SERVER.PING.JSZ", inbox.Subject, nil)
	}
	// Nothing says how many will answer, so the answers end with a silence.
	for answers, wait := 0, longestAttempt; err == nil; answers, wait = answers+1, 500*time.Millisecond {
		var msg *nats.Msg
		if msg, err = inbox.NextMsg(wait); err == nil {
			if err := checkNode(msg.Data); err != nil {
				return err
			}
		} else if answers > 0 && errors.Is(err, nats.ErrTimeout) {
			return nil
		}
	}
	return fmt.Errorf("no NATS server says whether it syncs; is that user in the system account? %w", err)
}

func checkNode(answer []byte) error {
	var node struct {
		Server struct{ Name, Ver string }
		Data   struct {
			Disabled bool
			Config   struct {
				SyncAlways bool `json:"sync_always"`
			}
		}
	}
	if err := json.Unmarshal(answer, &node); err != nil || node.Data.Disabled {
		return err
	}
	if !node.Data.Config.SyncAlways {
		return apierr.Errorf(api.ErrInvalid, "the NATS server %q acknowledges writes before it syncs them, so a power cut would lose events\n"+
			"Set `sync_interval: always` in its jetstream block, or accept that with --nats-unsynced", node.Server.Name)
	}
	return checkVersion(node.Server.Ver)
}
