package replica

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
)

// A Stream is an image whose blocks come one after another. The caller must Close it.
type Stream struct {
	*engine.Image
	// Coming lists the blocks that Next has yet to give.
	Coming []engine.ImageBlock
	Close  func()
	read   func(engine.ImageBlock) ([]byte, error)
}

func lacking(image *engine.Image, held []string) []engine.ImageBlock {
	held = slices.Sorted(slices.Values(held))
	return slices.DeleteFunc(slices.Clone(image.Blocks), func(b engine.ImageBlock) bool {
		_, found := slices.BinarySearch(held, b.Name)
		return found
	})
}

// Next returns the first of Coming, checked, and valid until the next call.
func (s *Stream) Next() (name string, data []byte, err error) {
	if len(s.Coming) == 0 {
		return "", nil, apierr.Errorf(api.ErrDamaged, "the image has fewer blocks than its catalog")
	}
	b := s.Coming[0]
	s.Coming = s.Coming[1:]
	data, err = s.read(b)
	return b.Name, data, err
}

func (n near) Image(_ context.Context, withSystem bool, has func(*engine.Image) ([]string, error)) (*Stream, error) {
	image, err := n.store.Engine.Image(withSystem)
	if err != nil {
		return nil, err
	}
	var held []string
	if has != nil {
		if held, err = has(image); err != nil {
			image.Release()
			return nil, err
		}
	}
	return &Stream{Image: image, Coming: lacking(image, held), Close: image.Release, read: engine.ImageBlock.Bytes}, nil
}

// An imageRequest is answered with an image as JSON and then, back to back, the blocks that are wanted.
type imageRequest struct {
	WithSystem bool     `json:"with_system"`
	NoBlocks   bool     `json:"no_blocks"`
	Held       []string `json:"held"`
}

// Image takes two images if it must show one first, so that the server keeps nothing between requests.
func (f far) Image(ctx context.Context, withSystem bool, has func(*engine.Image) ([]string, error)) (*Stream, error) {
	request := imageRequest{WithSystem: withSystem}
	if has != nil {
		first, err := step[imageRequest, engine.Image]{name: imageStep}.ask(ctx, f, imageRequest{WithSystem: withSystem, NoBlocks: true})
		if err != nil {
			return nil, err
		}
		if request.Held, err = has(&first); err != nil {
			return nil, err
		}
	}
	image := new(engine.Image)
	blocks, end, err := exchange(ctx, f, imageStep, request, image)
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	read := func(b engine.ImageBlock) ([]byte, error) {
		buffer.Reset()
		if _, err := io.CopyN(&buffer, blocks, b.Size); err != nil {
			return nil, fmt.Errorf("the server stopped sending, and its log may say why: %w", err)
		}
		if !b.Matches(buffer.Bytes()) {
			return nil, apierr.Errorf(api.ErrDamaged, "the block %.80q arrived damaged", b.Name)
		}
		return buffer.Bytes(), nil
	}
	return &Stream{Image: image, Coming: lacking(image, request.Held), Close: func() { _ = end.Close() }, read: read}, nil
}

func answerImage(ctx context.Context, p Peer, message []byte, w io.Writer) error {
	request, err := decode[imageRequest](message)
	if err != nil {
		return err
	}
	stream, err := p.Image(ctx, request.WithSystem, func(*engine.Image) ([]string, error) { return request.Held, nil })
	if err != nil {
		return err
	}
	defer stream.Close()
	err = encode(w, stream.Image)
	for err == nil && !request.NoBlocks && len(stream.Coming) > 0 {
		var data []byte
		if _, data, err = stream.Next(); err == nil {
			err = ctx.Err()
		}
		if err == nil {
			_, err = w.Write(data)
		}
	}
	return err
}

// Clone makes a replica of a store in an empty directory, and opens it.
func Clone(ctx context.Context, source Peer, dir string, options engine.Options) (*local.Store, error) {
	// Node numbers are few, so none is spent on a clone that is bound to fail.
	if err := engine.CheckEmpty(dir, options); err != nil {
		return nil, err
	}
	// A survey leaves behind the sums that a sync needs, so that the first is as quick as any.
	if _, err := source.Survey(ctx, struct{}{}); err != nil {
		return nil, err
	}
	node, err := source.Enlist(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	stream, err := source.Image(ctx, false, nil)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	err = engine.Restore(ctx, dir, options, stream.Catalog, node, func(string) (data []byte, err error) {
		_, data, err = stream.Next() // Restore checks that it is the one
		return data, err
	})
	if err != nil {
		return nil, err
	}
	store, err := local.Open(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	_, _ = near{store}.Survey(ctx, struct{}{}) // the clone is whole without its sums
	return store, nil
}
