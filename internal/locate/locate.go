// Package locate lets a command find the server that holds a local store.
//
// The server listens on a Unix socket inside the store, in a directory that only
// the owner can enter. So there is no address to go stale and no secret to send:
// a socket that a crash left, or that was copied with the store, leads nowhere.
package locate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/wire"
)

const (
	socketDir  = "server"
	socketName = "socket"
	// maxPath is the longest socket path that every system takes.
	maxPath = 100
	poll    = 25 * time.Millisecond
)

// withShortPath calls use with a path to the socket that fits in an address.
func withShortPath(store string, use func(path string) error) error {
	dir, err := filepath.Abs(filepath.Join(store, socketDir))
	if err != nil {
		return err
	}
	if path := filepath.Join(dir, socketName); len(path) <= maxPath {
		return use(path)
	}
	temp, err := os.MkdirTemp("", "daybook")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }() // it holds only the link
	link := filepath.Join(temp, "s")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}

type listener struct {
	*net.UnixListener
	remove func() error
}

func (l listener) Close() error { return errors.Join(l.remove(), l.UnixListener.Close()) }

// Listen opens the owner's socket. The caller must hold the store's lock until it has closed it.
func Listen(store string) (net.Listener, error) {
	dir := filepath.Join(store, socketDir)
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	l := listener{remove: sync.OnceValue(func() error { return os.RemoveAll(dir) })}
	err := withShortPath(store, func(path string) (err error) {
		if l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"}); err != nil {
			return err
		}
		l.SetUnlinkOnClose(false) // by then the path may be another's
		if err := os.Chmod(path, 0o600); err != nil {
			return errors.Join(err, l.UnixListener.Close())
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, l.remove())
	}
	return l, nil
}

func dial(ctx context.Context, store string) (conn net.Conn, err error) {
	// A link could lead to another store's server.
	for _, part := range []string{socketDir, filepath.Join(socketDir, socketName)} {
		info, err := os.Lstat(filepath.Join(store, part))
		if err != nil {
			return nil, err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return nil, fs.ErrNotExist
		}
	}
	err = withShortPath(store, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

var errServed = errors.New("a server holds the store")

// Open returns a store or, if a server holds it, a client of that server with
// every right. While it waits for the lock it keeps looking, since the process
// that gets it next may be a server.
func Open(ctx context.Context, dir string, options engine.Options) (*local.Store, *client.Store, error) {
	waiting, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	tell := options.Waiting
	look := func() {
		if conn, err := dial(waiting, dir); err == nil {
			_ = conn.Close() // nothing was sent
			stop(errServed)
		} else if errors.Is(err, fs.ErrPermission) {
			stop(fmt.Errorf("another user's server holds %s; give --store its URL: %w", dir, err))
		}
	}
	options.Waiting = func() {
		if look(); waiting.Err() == nil && tell != nil {
			tell()
		}
		watcher.Go(func() {
			for {
				select {
				case <-waiting.Done():
					return
				case <-time.After(poll):
					look()
				}
			}
		})
	}
	store, err := local.Open(waiting, dir, options)
	cause := context.Cause(waiting)
	stop(nil)
	watcher.Wait()
	switch {
	case err == nil || cause == nil || ctx.Err() != nil:
		return store, nil, err
	case !errors.Is(cause, errServed):
		return nil, nil, cause
	}
	transport := wire.NewTransport()
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, dir) }
	remote, err := client.Open("http://localhost", client.Options{Transport: transport})
	return nil, remote, err
}
