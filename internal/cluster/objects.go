package cluster

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// A request to the bucket has this long, and a second more for each of these bytes.
const bucketPatience, bytesPerSecond = 5 * time.Second, 1 << 20

func timeFor(ctx context.Context, bytes int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, bucketPatience+time.Duration(bytes/bytesPerSecond)*time.Second)
}

func (c *Cluster) key(name string) string { return c.options.Name + "/" + name }

// bucketDown keeps only the words of its cause, which may be a timeout that is not the caller's.
func bucketDown(cause error) error {
	if cause == nil {
		return nil
	}
	return apierr.Errorf(api.ErrUnavailable, "the bucket is unavailable (%s)", cause.Error())
}

// Put implements engine.Cluster.
func (c *Cluster) Put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := timeFor(ctx, len(data))
	defer cancel()
	return bucketDown(c.options.Bucket.Put(ctx, c.key(name), data))
}

// Get implements engine.Cluster.
func (c *Cluster) Get(ctx context.Context, name string, bytes int) ([]byte, error) {
	ctx, cancel := timeFor(ctx, bytes)
	defer cancel()
	data, err := c.options.Bucket.Get(ctx, c.key(name))
	return c.got(name, data, err)
}

// GetRange implements engine.Cluster.
func (c *Cluster) GetRange(ctx context.Context, name string, offset, n int) ([]byte, error) {
	ctx, cancel := timeFor(ctx, n)
	defer cancel()
	data, err := c.options.Bucket.GetRange(ctx, c.key(name), offset, n)
	return c.got(name, data, err)
}

func (c *Cluster) got(name string, data []byte, err error) ([]byte, error) {
	if errors.Is(err, api.ErrNotFound) {
		return nil, apierr.Errorf(fs.ErrNotExist, "%s/%s is missing", c.options.Bucket, c.key(name))
	}
	return data, bucketDown(err)
}

// listingTime allows for a book of many thousands of blocks.
const listingTime = time.Minute

// Remove implements engine.Cluster.
func (c *Cluster) Remove(ctx context.Context, prefix string, chosen func(rest string) bool) error {
	listing, cancel := context.WithTimeout(ctx, listingTime)
	defer cancel()
	names, err := c.options.Bucket.ListUnder(listing, c.key(prefix))
	for name := range names {
		if err == nil && chosen(strings.TrimPrefix(name, c.key(prefix))) {
			ctx, cancel := timeFor(ctx, 0)
			err = c.options.Bucket.Delete(ctx, name)
			cancel()
		}
	}
	return bucketDown(err)
}
