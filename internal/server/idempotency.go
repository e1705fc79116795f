package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

// An Idempotency-Key gives a key to each event of the call that has none: itself
// to the first, and itself with a number to the others. So events and keys are
// stored by one write, and no crash can double an event.
//
// That alone settles a call of one event. For any other, the keys cannot show
// that a resend has fewer or more events, so a digest of the call is first stored
// in a system book. This claim is released if the call then stores nothing.

const (
	keyHeader   = "Idempotency-Key"
	maxKeyBytes = 1000
	// keyMark is not ASCII, so no header can spell a key that was made from another.
	keyMark = "·"

	claimsBook = "requests"
	// A claim's type is the call's digest.
	released = "released"
)

var errKeyReused = &api.Refusal{Verdict: api.KeyReused}

// idempotencyKey reads the header as a structured-field string, or bare as most clients send it.
func idempotencyKey(header http.Header) (string, error) {
	values := header.Values(keyHeader)
	if len(values) == 0 {
		return "", nil
	}
	key := values[0]
	if strings.HasPrefix(key, `"`) {
		key, _ = strconv.Unquote(key) // it is empty if malformed
	}
	if len(values) > 1 || key == "" || len(key) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", api.Errorf(api.ErrInvalid, "%s must be given once, as 1 to %d characters of printable ASCII, such as a UUID", keyHeader, maxKeyBytes)
	}
	return key, nil
}

func (c *Call) appendKeyed(book *local.Book, key string, mode engine.Mode, fill func(*row.Batch) error) ([]api.Result, error) {
	name := sha256.Sum256(fmt.Appendf(nil, "%d %s", book.Engine.Identity(), key))
	request := keyedCall{ctx: c.ctx, store: c.server.Store, book: book.Engine, key: key, name: hex.EncodeToString(name[:16])}
	unlock, err := c.server.keyed.lock(c.ctx, request.name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	results, err := c.server.tally(book.AppendBatch(c.ctx, mode, func(batch *row.Batch) error {
		batch.DefaultKey = request.appendKey
		if err := c.fillBatch(batch, fill); err != nil {
			return err
		}
		return request.claim(batch, mode)
	}))
	if len(results) == 1 && results[0].Verdict == api.KeyReused && !request.claimed {
		return results, api.FirstRefusal(results) // even if each event is judged alone
	}
	if request.claimed && results != nil && !slices.ContainsFunc(results, func(r api.Result) bool { return r.Verdict.OK() }) {
		if failure := request.record(released); failure != nil {
			return nil, failure
		}
	}
	return results, err
}

type keyedCall struct {
	ctx   context.Context
	store *local.Store
	book  *engine.Book
	key   string
	// name is the subject of the key's claims.
	name    string
	claimed bool
}

func (k *keyedCall) appendKey(dst []byte, index int) []byte {
	if dst = append(dst, k.key...); index > 0 {
		dst = strconv.AppendInt(append(dst, keyMark...), int64(index), 10)
	}
	return dst
}

// claim fails if the key belongs to another call, and otherwise binds it to this one.
func (k *keyedCall) claim(batch *row.Batch, mode engine.Mode) error {
	earlier, err := k.earlier()
	if err != nil {
		return err
	}
	if earlier == "" && len(batch.Items) == 1 && batch.Items[0].Malformed() == "" {
		var f row.Fields
		if batch.Row(0).Split(&f); string(f.Key) == k.key {
			return nil
		}
	}
	if mode == engine.Atomic && slices.ContainsFunc(batch.Items, func(item row.Item) bool { return item.Malformed() != "" }) {
		return nil // nothing will be stored, and the verdicts say why
	}
	digest := fmt.Sprintf("%d:%x", mode, batch.Digest())
	if earlier == digest {
		k.claimed = true
		return nil
	}
	taken := earlier != ""
	if !taken {
		if taken, err = k.book.HoldsKey(k.key); err != nil {
			return err
		}
	}
	if taken {
		problem := wire.ProblemOf(errKeyReused)
		problem.Detail = "this Idempotency-Key was used for other events, and nothing was stored: send the first call unchanged, or use a new key"
		return problem
	}
	k.claimed = true
	return k.record(digest)
}

// earlier returns the digest of the call that has the key, or "".
func (k *keyedCall) earlier() (string, error) {
	claims, err := k.store.FindSystem(claimsBook)
	if errors.Is(err, api.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	for last, err := range claims.Events(k.ctx, api.Query{Subject: k.name, List: api.List{Newest: true, Limit: 1}}) {
		if err != nil || last.Type != released {
			return last.Type, err
		}
	}
	return "", nil
}

func (k *keyedCall) record(state string) error {
	claims, err := k.store.System(claimsBook)
	if err == nil {
		_, err = claims.Append(context.WithoutCancel(k.ctx), api.Event{Subject: k.name, Type: state})
	}
	return err
}

// keyLocks make a resend wait for the call that is in flight.
type keyLocks struct {
	held sync.Map // a name to the channel that closes when it is free
}

func (l *keyLocks) lock(ctx context.Context, name string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(name, mine)
		if !taken {
			return func() {
				l.held.Delete(name)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
