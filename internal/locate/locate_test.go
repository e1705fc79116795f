package locate_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/locate"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/storetest"
)

func serve(t *testing.T, dir string, store *local.Store) {
	s, err := server.New(t.Context(), store, server.Options{})
	must.Pass(t, err)
	socket, err := locate.Listen(dir)
	must.Pass(t, err)
	done := make(chan error)
	go func() { done <- s.Serve(t.Context(), socket) }()
	t.Cleanup(func() { must.Pass(t, <-done) })
}

func TestAWaitingCommandFindsAServerThatStartsLater(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	store := storetest.Open(t, dir, engine.Options{})
	_, remote, err := locate.Open(t.Context(), dir, engine.Options{ReadOnly: true, Waiting: func() { serve(t, dir, store) }})
	must.Pass(t, err)
	for range 2 { // the second shows that the owner needs no token
		_, err = remote.CreateToken(t.Context(), api.Grant{Right: api.Read})
		must.Pass(t, err)
	}
	must.Pass(t, remote.Close())
	if info, err := os.Stat(filepath.Join(dir, "server")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's directory: %v, %v", info, err)
	}
}

func TestAStaleOrForeignSocketLeadsNowhere(t *testing.T) {
	other := t.TempDir()
	serve(t, other, storetest.Open(t, other, engine.Options{}))
	for name, plant := range map[string]func(socketDir string) error{
		"stale": func(socketDir string) error {
			must.Pass(t, os.Mkdir(socketDir, 0o700))
			t.Chdir(socketDir)
			dead, err := net.ListenUnix("unix", &net.UnixAddr{Name: "socket"})
			must.Pass(t, err)
			dead.SetUnlinkOnClose(false)
			return dead.Close()
		},
		"linked directory": func(socketDir string) error { return os.Symlink(filepath.Join(other, "server"), socketDir) },
		"linked socket": func(socketDir string) error {
			must.Pass(t, os.Mkdir(socketDir, 0o700))
			return os.Symlink(filepath.Join(other, "server", "socket"), filepath.Join(socketDir, "socket"))
		},
	} {
		dir := t.TempDir()
		holder := storetest.Open(t, dir, engine.Options{})
		must.Pass(t, plant(filepath.Join(dir, "server")))
		ctx, cancel := context.WithTimeout(t.Context(), 80*time.Millisecond)
		if _, remote, err := locate.Open(ctx, dir, engine.Options{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v, %v", name, remote, err)
		}
		cancel()
		store, _, err := locate.Open(t.Context(), dir, engine.Options{Waiting: func() { must.Pass(t, holder.Close()) }})
		must.Pass(t, err)
		socket, err := locate.Listen(dir)
		must.Pass(t, err)
		must.Pass(t, errors.Join(socket.Close(), store.Close()))
	}
	_, err := os.Stat(filepath.Join(other, "server", "socket"))
	must.Pass(t, err)
}
