package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/backup"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/cluster"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/render"
)

type clusterFlags struct {
	options                   cluster.Options
	membership                engine.Membership
	bucket                    string
	authority, client, secret string
	blockRows                 int
	// cmd tells which flags were given.
	cmd *cobra.Command
}

// needCluster are the flags that mean nothing without --nats and --bucket.
var needCluster = []string{
	"nats", "cluster", "nats-creds", "nats-ca", "nats-cert", "nats-system", "nats-system-creds", "nats-unsynced", "nats-replicas",
	"books", "cache", "block-rows",
}

func (f *clusterFlags) add(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	f.cmd = cmd
	flags.StringVar(&f.bucket, "bucket", "", "the `URL` of a cluster's bucket: s3://BUCKET/PREFIX?region=REGION or file:///DIR")
	flags.StringVar(&o.NATS.URLs, "nats", "", "the `URLS` of a cluster's NATS servers, with commas between (or set DAYBOOK_NATS)")
	flags.StringVar(&o.Name, "cluster", "daybook", "the `NAME` that sets a cluster apart from others on the same NATS or bucket")
	flags.StringVar(&o.NATS.Credentials, "nats-creds", "", "the `FILE` with a NATS user's credentials")
	flags.StringVar(&f.authority, "nats-ca", "", "require TLS of NATS, and trust the authorities in this PEM `FILE`")
	flags.StringVar(&f.client, "nats-cert", "", "the PEM `FILE` with a client certificate for NATS")
	flags.StringVar(&f.secret, "nats-key", "", "the PEM `FILE` with that certificate's private key")
	flags.StringVar(&o.System.URLs, "nats-system", "", "`URLS` with a user of NATS's system account, to check that it syncs (or set DAYBOOK_NATS_SYSTEM)")
	flags.StringVar(&o.System.Credentials, "nats-system-creds", "", "the `FILE` with that user's credentials")
	flags.BoolVar(&o.Unsynced, "nats-unsynced", false, "accept a NATS that can lose acknowledged events in a power cut")
	flags.IntVar(&o.Replicas, "nats-replicas", 0, "keep `N` copies of each new stream (default 3, or 1 on a lone NATS server)")
	cmd.MarkFlagsRequiredTogether("nats-cert", "nats-key")
}

func (f *clusterFlags) addForServer(cmd *cobra.Command) {
	f.add(cmd)
	f.membership.CacheBytes = engine.DefaultCacheBytes
	cmd.Flags().StringSliceVar(&f.membership.Books, "books", nil, "hold only the cluster's books with these `NAMES`, and open others just while they are asked for")
	cmd.Flags().Var((*sizeFlag)(&f.membership.CacheBytes), "cache", "the `SIZE` of a cluster's blocks to keep on this disk")
	cmd.Flags().IntVar(&f.blockRows, "block-rows", 0, "move a cluster's events to the bucket about `N` at a time (default 524288)")
}

// wanted reports whether the flags name a cluster, and fails if they name half of one.
func (f *clusterFlags) wanted() (bool, error) {
	if f.bucket == "" {
		for _, name := range needCluster {
			if f.cmd != nil && f.cmd.Flags().Changed(name) {
				return false, usagef("--%s is for a cluster, which needs both --nats and --bucket", name)
			}
		}
		return false, nil
	}
	o := &f.options
	o.NATS.URLs, o.System.URLs = cmp.Or(o.NATS.URLs, os.Getenv("DAYBOOK_NATS")), cmp.Or(o.System.URLs, os.Getenv("DAYBOOK_NATS_SYSTEM"))
	switch {
	case o.NATS.URLs == "":
		return false, usagef("--bucket is for a cluster, which needs --nats too")
	case o.Replicas < 0 || o.Replicas > 5:
		return false, usagef("--nats-replicas takes a number from 1 to 5")
	case f.blockRows < 0:
		return false, usagef("--block-rows cannot be negative")
	}
	return true, nil
}

func (f *clusterFlags) tlsConfig() (*tls.Config, error) {
	if f.authority == "" && f.client == "" {
		return nil, nil
	}
	config := new(tls.Config)
	if f.authority != "" {
		text, err := os.ReadFile(f.authority)
		if err != nil {
			return nil, fmt.Errorf("--nats-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, usagef("--nats-ca: %s has no PEM certificate", f.authority)
		}
	}
	if f.client != "" {
		pair, err := tls.LoadX509KeyPair(f.client, f.secret)
		if err != nil {
			return nil, fmt.Errorf("--nats-cert and --nats-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// withCluster connects for the length of a call.
func (f *clusterFlags) withCluster(ctx context.Context, log *slog.Logger, use func(engine.Membership) error) (err error) {
	options, membership := f.options, f.membership
	if options.TLS, err = f.tlsConfig(); err != nil {
		return err
	}
	if options.Bucket, err = bucket.Open(ctx, f.bucket); err != nil {
		return usageError{err}
	}
	defer func() { err = errors.Join(err, options.Bucket.Close()) }()
	options.Log, membership.Log = log, log
	c, err := cluster.Connect(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()
	membership.Cluster = c
	return use(membership)
}

// withServed is withStore for a server, whose store may be a cluster's.
func (a *app) withServed(ctx context.Context, f *clusterFlags, log *slog.Logger, use func(api.Store) error) error {
	if wanted, err := f.wanted(); err != nil {
		return err
	} else if !wanted {
		return a.withStore(ctx, creating, use)
	}
	return f.withCluster(ctx, log, func(membership engine.Membership) error {
		store, err := local.Join(ctx, a.store, engine.Options{
			BlockRows: f.blockRows,
			Waiting:   func() { a.note(render.Caution, "waiting:", "another process is using %s", a.store) },
		}, membership)
		if err != nil {
			return err
		}
		return errors.Join(use(store), store.Close())
	})
}

// restore founds a cluster from a backup.
func (f *clusterFlags) restore(ctx context.Context, archive api.Archive, number int, log *slog.Logger) (restored api.BackupInfo, err error) {
	scratch, err := os.MkdirTemp("", "daybook")
	if err != nil {
		return restored, err
	}
	err = f.withCluster(ctx, log, func(membership engine.Membership) (err error) {
		restored, err = backup.Feed(ctx, archive, number, func(catalog []byte, fetch func(string) ([]byte, error)) error {
			return engine.Load(ctx, scratch, engine.Options{}, membership, catalog, fetch)
		})
		return err
	})
	return restored, errors.Join(err, os.RemoveAll(scratch))
}
