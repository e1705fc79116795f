package bucket_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/bucket/buckettest"
)

func TestFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "bucket")
	exercise(t, "file://"+dir)
	for name, want := range map[string]os.FileMode{"": 0o700, "blocks": 0o700, "blocks/large": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%q is %v (%v), want the mode %o", name, info, err, want)
		}
	}
}

func TestS3(t *testing.T) {
	server := buckettest.Start(t)
	exercise(t, server.URL("one"))
	exercise(t, server.URL("on")) // a prefix matches whole segments
}

func exercise(t *testing.T, address string) {
	t.Helper()
	ctx := t.Context()
	b, err := bucket.Open(ctx, address)
	if err != nil {
		t.Fatal(err)
	}
	holds := func(want map[string]int64) {
		t.Helper()
		if got, err := b.List(ctx); err != nil || !maps.Equal(got, want) {
			t.Fatalf("the bucket holds %v (%v), want %v", got, err, want)
		}
	}
	holds(nil)
	large := bytes.Repeat([]byte("0123456789"), 2<<20) // enough to be sent in parts
	if err := errors.Join(b.Put(ctx, "small", []byte("old")), b.Put(ctx, "small", []byte("newer")), b.Put(ctx, "blocks/large", large)); err != nil {
		t.Fatal(err)
	}
	holds(map[string]int64{"small": 5, "blocks/large": int64(len(large))})
	if got, err := b.Get(ctx, "blocks/large"); err != nil || !bytes.Equal(got, large) {
		t.Fatalf("got %d bytes back: %v", len(got), err)
	}
	for _, offset := range []int{0, 12345, len(large) - 7} {
		if got, err := b.GetRange(ctx, "blocks/large", offset, 100); err != nil || !bytes.Equal(got, large[offset:min(offset+100, len(large))]) {
			t.Errorf("the range at %d is %q: %v", offset, got, err)
		}
	}
	if _, err := b.GetRange(ctx, "absent", 0, 1); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("a range of a missing object gives %v", err)
	}
	if err := errors.Join(b.Delete(ctx, "small"), b.Delete(ctx, "small")); err != nil {
		t.Fatal(err)
	}
	if _, err := b.Get(ctx, "small"); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("a deleted object gives %v", err)
	}
	holds(map[string]int64{"blocks/large": int64(len(large))})
	if err := b.Close(); err != nil {
		t.Error(err)
	}
}

func TestBadURLs(t *testing.T) {
	for _, address := range []string{"gs://bucket", "s3:///prefix", "s3://key:hunter2@bucket", "file://relative/dir", "file://"} {
		if _, err := bucket.Open(t.Context(), address); !errors.Is(err, api.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
