package crashfs

import (
	"context"
	"io"
)

const exclusive = -1

type lock struct {
	fs   *FS
	node *node // nil once released
}

// Lock implements vfs.FS. A crash releases every lock.
func (f *FS) Lock(ctx context.Context, name string, shared bool, waiting func()) (io.Closer, error) {
	for {
		var held *lock
		var unlocked <-chan struct{}
		err := f.call(Lock, name, func() error {
			n, err := f.findFile(name, true)
			switch {
			case err != nil:
				return err
			case shared && f.locks[n] != exclusive:
				f.locks[n]++
				held = &lock{f, n}
			case !shared && f.locks[n] == 0:
				f.locks[n] = exclusive
				held = &lock{f, n}
			}
			unlocked = f.unlocked
			return nil
		})
		if err != nil {
			return nil, err
		}
		if held != nil {
			return held, nil
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return nil, pathError(Lock, name, ctx.Err())
		}
	}
}

func (l *lock) Close() error {
	f := l.fs
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.node != nil {
		f.locks[l.node] = max(f.locks[l.node]-1, 0)
		l.node = nil
		f.wakeWaiters()
	}
	return nil
}

func (f *FS) wakeWaiters() {
	close(f.unlocked)
	f.unlocked = make(chan struct{})
}
