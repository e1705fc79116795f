package server

import (
	"context"
	"crypto/rand"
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
	"github.com/daybook/daybook/internal/apierr"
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
// It has a key of its own, and lapses when the horizon forgets that.

const (
	keyHeader   = "Idempotency-Key"
	maxKeyBytes = 1000
	// keyMark is not ASCII, so no header can spell a key that was made from another.
	keyMark = "·"

	// A claim's type is the call's digest.
	released = "released"
)

func keyReused() error {
	problem := wire.ProblemOf(&api.Refusal{Verdict: api.KeyReused})
	problem.Detail = "this Idempotency-Key was used for other events, and nothing was stored: send the first call unchanged, or use a new key"
	return problem
}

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
		return "", apierr.Errorf(api.ErrInvalid, "%s must be given once, as 1 to %d characters of printable ASCII, such as a UUID", keyHeader, maxKeyBytes)
	}
	return key, nil
}

func (c *Call) appendKeyed(book *local.Book, key string, mode engine.Mode, fill func(*row.Batch) error) ([]api.Result, error) {
	name := sha256.Sum256(fmt.Appendf(nil, "%d %s", book.Engine.Identity(), key))
	request := keyedCall{ctx: c.ctx, store: c.server.Store, book: book, key: key, name: hex.EncodeToString(name[:16])}
	unlock, err := c.server.keyed.lock(c.ctx, request.name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	results, err := book.AppendBatch(c.ctx, mode, func(batch *row.Batch) error {
		batch.DefaultKey = request.appendKey
		if err := c.fillBatch(batch, fill); err != nil {
			return err
		}
		for {
			if err := request.claim(batch, mode); !errors.Is(err, errRaced) {
				return err
			}
		}
	})
	c.server.tally(results)
	if len(results) == 1 && results[0].Verdict == api.KeyReused && !request.claimed {
		return results, apierr.FirstRefusal(results) // even if each event is judged alone
	}
	if request.resent && mode == engine.Each && request.changed(results) {
		return nil, keyReused()
	}
	// A resend with other data stores nothing, but the claim is still the first call's.
	stands := func(r api.Result) bool { return r.Verdict.OK() || request.resent && r.Verdict == api.KeyReused }
	if request.claimed && results != nil && !slices.ContainsFunc(results, stands) {
		if failure := request.record(released); failure != nil && !errors.Is(failure, errRaced) {
			return nil, failure
		}
	}
	return results, err
}

type keyedCall struct {
	ctx   context.Context
	store *local.Store
	book  *local.Book
	key   string
	// name is the subject of the key's claims.
	name    string
	claimed bool
	// resent tells that an earlier call made the claim.
	resent bool
	// history is the key's claims and releases, as last read.
	history []string
	// given lists the events that have their keys from the header.
	given []int
}

func (k *keyedCall) appendKey(dst []byte, index int) []byte {
	k.given = append(k.given, index)
	if dst = append(dst, k.key...); index > 0 {
		dst = strconv.AppendInt(append(dst, keyMark...), int64(index), 10)
	}
	return dst
}

// changed reports whether a resend stored nothing, and differs in what the digest leaves out.
func (k *keyedCall) changed(results []api.Result) bool {
	return results != nil && !slices.ContainsFunc(results, func(r api.Result) bool { return r.Verdict == api.Applied }) &&
		slices.ContainsFunc(k.given, func(i int) bool { return results[i].Verdict == api.KeyReused })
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
		k.claimed, k.resent = true, true
		return nil
	}
	taken := earlier != ""
	if !taken {
		if taken, err = k.book.Engine.HoldsKey(k.key); err != nil {
			return err
		}
	}
	if n := len(k.history); taken && n > 0 && k.history[n-1] == digest {
		return nil // the claim has lapsed a little before the events' keys, which will replay
	}
	if taken && earlier == "" && k.store.Engine.Clustered() {
		// Another server may have stored the same call meanwhile, even as a third released its claim.
		if _, err := k.earlier(); err != nil || slices.Contains(k.history, digest) {
			return err
		}
	}
	if taken {
		return keyReused()
	}
	err = k.record(digest)
	k.claimed = err == nil
	return err
}

// earlier returns the digest of the call that has the key, or "".
func (k *keyedCall) earlier() (string, error) {
	claims, err := k.book.Claims(false)
	if claims == nil || err != nil {
		return "", err
	}
	k.history = nil
	var last api.Event
	for claim, err := range claims.Events(k.ctx, api.Query{Subject: k.name}) {
		if err != nil {
			return "", err
		}
		k.history, last = append(k.history, claim.Type), claim
	}
	if len(k.history) == 0 || last.Type == released {
		return "", nil
	}
	if held, err := claims.Engine.HoldsKey(last.Key); !held {
		return "", err
	}
	return last.Type, nil
}

// errRaced says that another server of a cluster has changed the key's claims since they were read.
var errRaced = errors.New("the key has been claimed meanwhile")

func (k *keyedCall) record(state string) error {
	claims, err := k.book.Claims(true)
	if err == nil {
		_, err = claims.Append(context.WithoutCancel(k.ctx), api.Event{Subject: k.name, Type: state, Key: rand.Text(), Expect: new(int64(len(k.history)))})
	}
	if refusal, ok := errors.AsType[*api.Refusal](err); ok && refusal.Verdict == api.Conflict {
		return errRaced
	}
	k.history = append(k.history, state)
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
