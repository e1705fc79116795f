package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/locate"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/web"
)

const defaultListen = "127.0.0.1:8642"

type serveFlags struct {
	listen, certificate, key string
	verbose                  bool
	limits                   server.Limits
	cluster                  clusterFlags
	// prepare, if set, runs before serving, and returns the path of the page to start at.
	prepare func(context.Context, *server.Server) (string, error)
}

func (a *app) serveCommand() *cobra.Command {
	f := serveFlags{limits: server.DefaultLimits()}
	f.limits.Bodies = 0 // it follows --max-body
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the store over HTTP",
		Long: `Serve the store over HTTP until Ctrl-C or SIGTERM, making it if need be. / has pages
for a browser, and /openapi.json describes the API. Other commands on this store find the
server and go through it.

Without tokens it listens only on loopback, where every user of this machine can reach
it. Once there is a token, every request needs one.

With --nats and --bucket it is one server of a cluster, and --store is only its cache.`,
		Example: `  daybook serve
  daybook token create --right admin
  daybook serve --listen :8642 --tls-cert cert.pem --tls-key key.pem
  daybook serve --nats nats://n1,nats://n2,nats://n3 --bucket 's3://shop?region=eu-west-1'`,
		SuggestFor: []string{"server", "start", "run"},
		RunE:       func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), f) },
	}
	flags, limits := cmd.Flags(), &f.limits
	flags.StringVar(&f.listen, "listen", defaultListen, "the `HOST:PORT` to listen on")
	flags.StringVar(&f.certificate, "tls-cert", "", "serve HTTPS with the certificates in this PEM `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `FILE` with the certificate's private key")
	flags.Var((*sizeFlag)(&limits.Body), "max-body", "the largest `SIZE` of a request's body, unpacked")
	flags.Var((*sizeFlag)(&limits.Import), "max-import", "the largest `SIZE` of an imported file, unpacked")
	flags.DurationVar(&limits.QueryTime, "query-time", limits.QueryTime, "how long a query may run without giving a row")
	flags.Var((*sizeFlag)(&limits.QueryMemory), "query-memory", "the `SIZE` of memory that one query may take")
	flags.IntVar(&limits.Queries, "max-queries", limits.Queries, "run at most `N` queries at once")
	flags.IntVar(&limits.Connections, "max-connections", limits.Connections, "hold at most `N` connections")
	flags.DurationVar(&limits.Drain, "drain", limits.Drain, "how long requests have to finish when the server stops")
	flags.BoolVar(&f.verbose, "verbose", false, "log each request's route, status and time")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	f.cluster.addForServer(cmd)
	return cmd
}

// A sizeFlag is a number of bytes, such as 64MiB.
type sizeFlag int64

func (s *sizeFlag) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64/4 {
		return errors.New("give a size such as 64MiB")
	}
	*s = sizeFlag(size)
	return nil
}

func (s *sizeFlag) String() string { return humanize.IBytes(uint64(*s)) }
func (s *sizeFlag) Type() string   { return "size" }

// A logWriter sends each line to the screen at once.
type logWriter struct{ *render.Screen }

func (w logWriter) Write(line []byte) (int, error) {
	n, err := w.Raw().Write(line)
	return n, errors.Join(err, w.Flush())
}

func (f *serveFlags) options(a *app) (server.Options, error) {
	level := slog.LevelInfo
	if f.verbose {
		level = slog.LevelDebug
	}
	var handler slog.Handler = slog.NewTextHandler(logWriter{a.notes}, &slog.HandlerOptions{Level: level})
	if a.json {
		handler = slog.NewJSONHandler(logWriter{a.notes}, &slog.HandlerOptions{Level: level})
	}
	options := server.Options{Limits: f.limits, Log: slog.New(handler), Version: version()}
	if l := f.limits; min(l.QueryTime, l.Drain, time.Duration(l.Queries), time.Duration(l.Connections)) < 0 {
		return options, usagef("a limit cannot be negative")
	}
	if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return options, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		options.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return options, nil
}

// serve runs a server until ctx ends or a signal comes.
func (a *app) serve(ctx context.Context, f serveFlags) error {
	if isURL(a.store) {
		return usagef("serve needs a directory as --store, not a URL")
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return usagef("--listen takes HOST:PORT, such as %s: %w", defaultListen, err)
	}
	options, err := f.options(a)
	if err != nil {
		return err
	}
	keepHeapTight()
	ctx, stop := interruptible(ctx)
	defer stop()
	return a.withServed(ctx, &f.cluster, options.Log, func(store api.Store) error {
		held, ok := store.(*local.Store)
		if !ok {
			return fmt.Errorf("another server already holds %s", a.store)
		}
		s, err := server.New(ctx, held, options)
		if err != nil {
			return err
		}
		web.Mount(s)
		if err := s.Admit(address); err != nil {
			return err
		}
		public, err := net.ListenTCP("tcp", address)
		if err != nil {
			return fmt.Errorf("%w\nChoose another address with --listen", err)
		}
		var start string
		if f.prepare != nil {
			if start, err = f.prepare(ctx, s); err != nil {
				return errors.Join(err, public.Close())
			}
		}
		listeners := []net.Listener{public}
		if owner, err := locate.Listen(a.store); err == nil {
			listeners = append(listeners, owner)
		} else {
			s.Log.Warn("commands cannot find this server by themselves, and will wait for it to stop unless --store is its URL", "error", err)
		}
		if options.TLS == nil && !address.IP.IsLoopback() {
			s.Log.Warn("tokens and events cross the network unencrypted: add --tls-cert and --tls-key, or put a proxy in front")
		}
		a.announce(public.Addr().String()+start, options.TLS != nil)
		s.Log.Info("serving", "address", public.Addr().String(), "tokens", s.Guarded())
		return s.Serve(ctx, listeners...)
	})
}

func (a *app) announce(address string, secure bool) {
	url := "http://" + address
	if secure {
		url = "https://" + address
	}
	// The screen keeps a failure, which is no reason not to serve.
	if a.json {
		_ = a.out.JSON(map[string]string{"url": url})
	} else {
		a.out.Line(render.Plain.Text("Serving "+a.store+" at "), render.Bold.Text(url))
	}
	_ = a.out.Flush()
}
