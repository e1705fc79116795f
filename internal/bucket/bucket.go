// Package bucket opens object storage by URL. It is the only package that links an S3 client.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/vfs"
)

// A Bucket is the objects under one URL. It is safe for concurrent use.
type Bucket struct {
	objects *blob.Bucket
	// name is the URL without its query. dir is set for file://.
	name, dir string
}

// Open takes s3://BUCKET/PREFIX?region=R&endpoint=URL or file:///DIR. It sends and
// creates nothing. S3 credentials are found as the AWS tools find them.
func Open(ctx context.Context, address string) (*Bucket, error) {
	u, err := url.Parse(address)
	if err != nil || !wellFormed(u) {
		// The address is left out, since it may hold a secret.
		return nil, apierr.Errorf(api.ErrInvalid, "a bucket's URL looks like s3://BUCKET/PREFIX?region=REGION or file:///DIR, with no user or password")
	}
	b := &Bucket{name: u.Scheme + "://" + u.Host + u.Path}
	if u.Scheme == "file" {
		b.dir = filepath.Clean(filepath.FromSlash(u.Path))
		b.objects, err = openDirectory(b.dir)
	} else {
		b.objects, err = openS3(ctx, u)
	}
	if err != nil {
		return nil, apierr.Errorf(api.ErrInvalid, "%s: %w", b.name, err)
	}
	return b, nil
}

func wellFormed(u *url.URL) bool {
	if u.Scheme == "file" {
		return u.User == nil && u.Host == "" && u.Path != "" && u.RawQuery == ""
	}
	return u.Scheme == "s3" && u.User == nil && u.Host != ""
}

// openDirectory goes by way of the root, since fileblob needs a directory that exists.
func openDirectory(dir string) (*blob.Bucket, error) {
	objects, err := fileblob.OpenBucket("/", &fileblob.Options{NoTempDir: true, Metadata: fileblob.MetadataDontWrite, DirFileMode: 0o700})
	if err != nil {
		return nil, err
	}
	return under(objects, filepath.ToSlash(dir)), nil
}

func openS3(ctx context.Context, u *url.URL) (*blob.Bucket, error) {
	query := u.Query()
	if query.Has("endpoint") && !query.Has("use_path_style") {
		query.Set("use_path_style", "true") // few servers but Amazon's have a host name for each bucket
	}
	if !query.Has("response_checksum_validation") {
		// Daybook's files carry their own, and the SDK would log every answer that has none.
		query.Set("response_checksum_validation", "when_required")
	}
	objects, err := new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: query.Encode()})
	if err != nil {
		return nil, err
	}
	return under(objects, u.Path), nil
}

func under(objects *blob.Bucket, path string) *blob.Bucket {
	if path = strings.Trim(path, "/"); path == "" {
		return objects
	}
	return blob.PrefixedBucket(objects, path+"/")
}

func (b *Bucket) String() string { return b.name }

// Close releases the bucket.
func (b *Bucket) Close() error { return b.objects.Close() }

func (b *Bucket) explain(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case gcerrors.Code(err) == gcerrors.NotFound:
		return apierr.Errorf(api.ErrNotFound, "%s/%s is missing: %w", b.name, name, err)
	}
	return fmt.Errorf("%s/%s: %w", b.name, name, err)
}

// Get returns an object, or fails with api.ErrNotFound.
func (b *Bucket) Get(ctx context.Context, name string) ([]byte, error) {
	data, err := b.objects.ReadAll(ctx, name)
	return data, b.explain(name, err)
}

// GetRange is Get for n bytes from an offset, or as many as the object has.
func (b *Bucket) GetRange(ctx context.Context, name string, offset, n int) ([]byte, error) {
	r, err := b.objects.NewRangeReader(ctx, name, int64(offset), int64(n), nil)
	if err != nil {
		return nil, b.explain(name, err)
	}
	data := make([]byte, max(min(n, int(r.Size())-offset), 0))
	_, err = io.ReadFull(r, data)
	return data, b.explain(name, errors.Join(err, r.Close()))
}

// Put stores an object durably. A reader sees all of it or what was there before.
func (b *Bucket) Put(ctx context.Context, name string, data []byte) error {
	if b.dir == "" {
		return b.explain(name, b.objects.WriteAll(ctx, name, data, &blob.WriterOptions{ContentType: "application/octet-stream"}))
	}
	// fileblob's own writer neither syncs a file nor keeps it private.
	if !filepath.IsLocal(name) {
		return apierr.Errorf(api.ErrInvalid, "%q is not an object's name", name)
	}
	return b.explain(name, vfs.Publish(vfs.OS, filepath.Join(b.dir, filepath.FromSlash(name)), data))
}

// Delete removes an object. A missing one is no error.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	if err := b.explain(name, b.objects.Delete(ctx, name)); !errors.Is(err, api.ErrNotFound) {
		return err
	}
	return nil
}

// List gives the size of every object.
func (b *Bucket) List(ctx context.Context) (map[string]int64, error) { return b.ListUnder(ctx, "") }

// ListUnder is List for the names that start with a prefix.
func (b *Bucket) ListUnder(ctx context.Context, prefix string) (map[string]int64, error) {
	sizes := map[string]int64{}
	if b.dir != "" {
		// fileblob would list a directory that it cannot read as empty.
		if _, err := vfs.OS.List(b.dir); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	for objects := b.objects.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return sizes, nil
		}
		if err != nil {
			return nil, b.explain(prefix, err)
		}
		if !strings.HasSuffix(object.Key, vfs.TempSuffix) {
			sizes[object.Key] = object.Size
		}
	}
}
