// Package tokens keeps a store's access tokens, hashed, in a system book.
package tokens

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/row"
)

// Prefix starts every secret, so that a scanner can spot one that has leaked.
const Prefix = "dbk_"

// The system book, and its types of event. A token is a subject, named by the id of its first event.
const (
	bookName = "tokens"
	created  = "created"
	revoked  = "revoked"
)

type record struct {
	api.Grant
	Hash string `json:"sha256"`
}

// A secret has 128 random bits, so a fast hash without salt is enough.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

type table struct {
	list   []api.Token
	byHash map[string]*api.Token
	// ever is set if there has been a token, even if all are revoked.
	ever bool
	// book is what it was read from, and stale is closed once that has changed.
	book  *engine.Book
	stale <-chan struct{}
}

// A Registry is the tokens of a store. It is safe for concurrent use.
type Registry struct {
	store    *local.Store
	changing sync.Mutex
	current  atomic.Pointer[table]
}

// Open reads a store's tokens.
func Open(ctx context.Context, store *local.Store) (*Registry, error) {
	r := &Registry{store: store}
	r.current.Store(new(table))
	return r, r.Reload(ctx)
}

// Reload reads the tokens again, for when something else may have written them.
func (r *Registry) Reload(ctx context.Context) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	find := r.store.FindSystem
	if r.store.Engine.Clustered() {
		find = r.store.System // there must be a book to follow
	}
	book, err := find(bookName)
	if errors.Is(err, api.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	next := &table{byHash: map[string]*api.Token{}, book: book.Engine, stale: book.Engine.Changed()}
	var all []api.Token
	var hashes []string
	gone := map[string]bool{}
	for event, err := range book.Events(ctx, api.Query{}) {
		if err != nil {
			return err
		}
		if event.Type == revoked {
			gone[event.Subject] = true
			continue
		}
		var stored record
		if err := json.Unmarshal(event.Data, &stored); err != nil {
			return apierr.Errorf(api.ErrDamaged, "the token %s cannot be read: %w", event.Subject, err)
		}
		all, hashes = append(all, api.Token{ID: event.Subject, Grant: stored.Grant, Created: event.At}), append(hashes, stored.Hash)
	}
	for i, token := range all {
		if !gone[token.ID] {
			next.list, next.byHash[hashes[i]] = append(next.list, token), &token
		}
	}
	next.ever = len(all) > 0
	r.current.Store(next)
	return nil
}

// Refresh makes sure that a cluster's registry lacks no change that is older than
// engine.Lag. It reports whether it had to read the tokens again.
func (r *Registry) Refresh(ctx context.Context) (reloaded bool, err error) {
	if err := r.current.Load().book.Sync(engine.Lag); err != nil {
		return false, err
	}
	select {
	case <-r.Stale():
		return true, r.Reload(ctx)
	default:
		return false, nil
	}
}

// Stale returns a channel that is closed once a cluster's registry needs a Refresh.
func (r *Registry) Stale() <-chan struct{} { return r.current.Load().stale }

// Any reports whether there is a token.
func (r *Registry) Any() bool { return len(r.current.Load().list) > 0 }

// Ever reports whether there has been a token, even if all are revoked.
func (r *Registry) Ever() bool { return r.current.Load().ever }

// Find returns the token that has a secret, or nil. The caller must not change it.
func (r *Registry) Find(secret string) *api.Token { return r.current.Load().byHash[hash(secret)] }

// Tokens lists the tokens that have not been revoked, oldest first.
func (r *Registry) Tokens(context.Context) ([]api.Token, error) {
	return slices.Clone(r.current.Load().list), nil
}

// CreateToken makes a token. Only what it returns has the secret.
func (r *Registry) CreateToken(ctx context.Context, grant api.Grant) (api.Token, error) {
	if err := Check(grant); err != nil {
		return api.Token{}, err
	}
	secret := Prefix + strings.ToLower(rand.Text())
	data, err := json.Marshal(record{Grant: grant, Hash: hash(secret)})
	if err != nil {
		return api.Token{}, err
	}
	if err := r.append(ctx, api.Event{Type: created, Data: data}); err != nil {
		return api.Token{}, err
	}
	found := r.Find(secret)
	if found == nil {
		return api.Token{}, errors.New("the token was revoked as soon as it was made")
	}
	token := *found
	token.Secret = secret
	return token, nil
}

// RevokeToken ends the token that has an id.
func (r *Registry) RevokeToken(ctx context.Context, id string) error {
	if !slices.ContainsFunc(r.current.Load().list, func(t api.Token) bool { return t.ID == id }) {
		// The id is left out of the message, since it may be a secret that was given by mistake.
		return apierr.Errorf(api.ErrNotFound, "there is no token with that id; see: daybook token list")
	}
	return r.append(ctx, api.Event{Subject: id, Type: revoked})
}

func (r *Registry) append(ctx context.Context, event api.Event) error {
	book, err := r.store.System(bookName)
	if err != nil {
		return err
	}
	if _, err := book.Append(ctx, event); err != nil {
		return err
	}
	// What is stored must take effect, whether or not the caller is still there.
	return r.Reload(context.WithoutCancel(ctx))
}

var rights = []api.Right{api.Read, api.Write, api.Admin}

// Check fails unless a token can have the grant.
func Check(grant api.Grant) error {
	if !slices.Contains(rights, grant.Right) {
		return apierr.Errorf(api.ErrInvalid, "%.80q is not a right: use read, write or admin", grant.Right)
	}
	for _, text := range []string{grant.Name, grant.Actor} {
		if len(text) > row.MaxNameBytes || !utf8.ValidString(text) {
			return apierr.Errorf(api.ErrInvalid, "a token's name and actor must be UTF-8, of up to 1 KiB each")
		}
	}
	for _, book := range grant.Books {
		if err := engine.CheckName(book); err != nil {
			return err
		}
	}
	return nil
}

// Reaches reports whether a grant has a right on at least one book.
func Reaches(grant *api.Grant, right api.Right) bool {
	needed := slices.Index(rights, right)
	return needed >= 0 && slices.Index(rights, grant.Right) >= needed
}

// Allows reports whether a grant has a right on a book.
func Allows(grant *api.Grant, right api.Right, book string) bool {
	return Reaches(grant, right) && (len(grant.Books) == 0 || slices.Contains(grant.Books, book))
}

// Unlimited reports whether a grant is an admin's, on all books, and bound to no
// actor. Any other could escape its limits if it could make tokens.
func Unlimited(grant *api.Grant) bool {
	return grant.Right == api.Admin && len(grant.Books) == 0 && grant.Actor == ""
}
