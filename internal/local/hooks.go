package local

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/notify"
)

// In both of these system books a subject is a hook's id. The first is short, and is read whole.
const (
	hooksBook    = "hooks"
	progressBook = "deliveries"

	hookAdded, hookRemoved, hookProgressed = "added", "removed", "progressed"
)

const maxURLBytes = 4 << 10

// maxProgressNotes is the size at which the book of progress is cut back to each hook's last note.
const maxProgressNotes = 1 << 14

// A Hook is a hook as it is stored, with its secret.
type Hook struct {
	ID string `json:"-"`
	api.HookSettings
	Secret string `json:"secret"`
	// Identity is the book's. Unlike a cursor, it and a position outlive a
	// restore, which brings back the book and the hook together.
	Identity uint64 `json:"identity"`
	Start    uint64 `json:"start"`
	// Incarnation is that of the store that it was added to.
	Incarnation uint64 `json:"incarnation"`
}

// Progress is how far a hook has got.
type Progress struct {
	Position     uint64    `json:"position"`
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// AddHook implements api.Store.
func (s *Store) AddHook(ctx context.Context, settings api.HookSettings) (api.Hook, error) {
	if err := checkHookURL(settings.URL); err != nil {
		return api.Hook{}, err
	}
	b, err := s.Open(settings.Book)
	if err != nil {
		return api.Hook{}, err
	}
	stream, err := b.Recorder.Stream(ctx, settings.Stages, settings.Where)
	if err != nil {
		return api.Hook{}, err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	hook := Hook{
		ID: "hook_" + strings.ToLower(rand.Text()[:12]), HookSettings: settings,
		Secret: "whsec_" + base64.StdEncoding.EncodeToString(secret), Identity: b.Engine.Identity(), Incarnation: s.Engine.Incarnation(),
	}
	if hook.Start, err = stream.Start(settings.After); err != nil {
		return api.Hook{}, err
	}
	if err := note(ctx, s, hooksBook, api.Event{Subject: hook.ID, Type: hookAdded, Expect: new(int64(0))}, hook); err != nil {
		return api.Hook{}, err
	}
	s.stir()
	added := hook.public()
	added.Secret = hook.Secret
	return added, nil
}

// checkHookURL keeps the URL out of its messages, since it may hold a password.
func checkHookURL(text string) error {
	target, err := url.Parse(text)
	if err != nil || len(text) > maxURLBytes || target.Hostname() == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return apierr.Errorf(api.ErrInvalid, "a hook needs a URL like https://example.com/daybook, of at most 4 KiB")
	}
	// An empty port, as from an unset variable, would send the events to whatever is on the default one.
	if port, err := strconv.ParseUint(target.Port(), 10, 16); (err != nil || port == 0) && (target.Port() != "" || strings.HasSuffix(target.Host, ":")) {
		return apierr.Errorf(api.ErrInvalid, "a hook's port must be from 1 to 65535, or left out with its colon")
	}
	return nil
}

func (h *Hook) public() api.Hook {
	shown := api.Hook{ID: h.ID, HookSettings: h.HookSettings}
	if target, err := url.Parse(h.URL); err == nil {
		shown.URL = target.Redacted()
	}
	return shown
}

// note appends one event to a system book.
func note[T any](ctx context.Context, s *Store, book string, event api.Event, data T) error {
	b, err := s.System(book)
	if err != nil {
		return err
	}
	if event.Data, err = json.Marshal(data); err == nil {
		_, err = b.Append(ctx, event)
	}
	return err
}

// RemoveHook implements api.Store.
func (s *Store) RemoveHook(ctx context.Context, id string) error {
	missing := apierr.Errorf(api.ErrNotFound, "there is no hook %.80q", id)
	hooks, err := s.StoredHooks(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(hooks, func(h Hook) bool { return h.ID == id }) {
		return missing
	}
	err = note(ctx, s, hooksBook, api.Event{Subject: id, Type: hookRemoved, Expect: new(int64(1))}, struct{}{})
	if _, raced := errors.AsType[*api.Refusal](err); raced {
		return missing
	}
	s.stir()
	return err
}

// StoredHooks lists the hooks, the oldest first.
func (s *Store) StoredHooks(ctx context.Context) (hooks []Hook, err error) {
	b, err := s.findSystem(hooksBook)
	if b == nil {
		return nil, err
	}
	for event, err := range b.Events(ctx, api.Query{}) {
		if err != nil {
			return nil, err
		}
		hook := Hook{ID: event.Subject}
		if event.Type == hookRemoved {
			hooks = slices.DeleteFunc(hooks, func(h Hook) bool { return h.ID == hook.ID })
			continue
		}
		if err := json.Unmarshal(event.Data, &hook); err != nil {
			return nil, err
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

// Hooks implements api.Store.
func (s *Store) Hooks(ctx context.Context) ([]api.Hook, error) {
	stored, err := s.StoredHooks(ctx)
	if err != nil {
		return nil, err
	}
	hooks := make([]api.Hook, len(stored))
	for i := range stored {
		progress, err := s.Progress(ctx, &stored[i])
		if err != nil {
			return nil, err
		}
		hook := stored[i].public()
		hook.Failure, hook.FailingSince = progress.Failure, progress.FailingSince
		if hook.Behind, err = s.behind(ctx, &stored[i], progress.Position); err != nil {
			hook.Failure = err.Error()
		}
		if s.Holds(&stored[i]) {
			hook.Failure = "held since a restore, as the original may still deliver it: promote the book, or add the hook again"
		}
		hooks[i] = hook
	}
	return hooks, nil
}

// behind counts the events or changes from a position on, whether or not the hook's filter takes them.
func (s *Store) behind(ctx context.Context, hook *Hook, position uint64) (int64, error) {
	b, err := s.hookBook(hook)
	if err == nil && hook.Stages {
		b, err = s.findSystem(changesBook(b.Engine))
	}
	if b == nil {
		return 0, err
	}
	snapshot, err := b.Engine.Snapshot()
	if err != nil {
		return 0, err
	}
	defer snapshot.Release()
	if hook.Stages {
		return notify.CountChanges(ctx, snapshot, position)
	}
	return int64(snapshot.End() - min(position, snapshot.End())), nil
}

func (s *Store) hookBook(hook *Hook) (*Book, error) {
	b, err := s.Open(hook.Book)
	if errors.Is(err, api.ErrNotFound) || (err == nil && b.Engine.Identity() != hook.Identity) {
		return nil, apierr.Errorf(api.ErrNotFound, "the book %q has been dropped: remove this hook", hook.Book)
	}
	return b, err
}

// Holds reports whether a hook came from a backup, and waits for its book to be promoted.
func (s *Store) Holds(hook *Hook) bool {
	if hook.Incarnation == s.Engine.Incarnation() {
		return false
	}
	b, err := s.hookBook(hook)
	return err == nil && !b.Engine.AtHome()
}

// HookStream opens the stream that a hook delivers.
func (s *Store) HookStream(ctx context.Context, hook *Hook) (*notify.Stream, error) {
	b, err := s.hookBook(hook)
	if err != nil {
		return nil, err
	}
	if s.Holds(hook) {
		return nil, apierr.Errorf(api.ErrInvalid, "the hook is held until %q is promoted", hook.Book)
	}
	return b.Recorder.Stream(ctx, hook.Stages, hook.Where)
}

// Progress returns what SaveProgress was last given for a hook.
func (s *Store) Progress(ctx context.Context, hook *Hook) (Progress, error) {
	progress := Progress{Position: hook.Start}
	b, err := s.findSystem(progressBook)
	if b == nil {
		return progress, err
	}
	for event, err := range b.Events(ctx, api.Query{Subject: hook.ID, List: api.List{Newest: true, Limit: 1}}) {
		if err == nil {
			err = json.Unmarshal(event.Data, &progress)
		}
		if err != nil {
			return progress, err
		}
	}
	return progress, nil
}

// SaveProgress makes a hook's progress durable.
func (s *Store) SaveProgress(ctx context.Context, hook *Hook, progress Progress) error {
	if err := note(ctx, s, progressBook, api.Event{Subject: hook.ID, Type: hookProgressed}, progress); err != nil {
		return err
	}
	b, err := s.System(progressBook)
	if err != nil {
		return err
	}
	held, err := b.Engine.Snapshot()
	if err != nil {
		return err
	}
	notes := held.Events()
	if held.Release(); notes < max(maxProgressNotes, s.nextCutBack.Load()) {
		return nil
	}
	err = b.Engine.KeepLatest()
	if errors.Is(err, api.ErrUnavailable) {
		// The note is saved, and a hook must not wait for a cluster's bucket at each of the next.
		s.nextCutBack.Store(notes + maxProgressNotes/16)
		return nil
	}
	s.nextCutBack.Store(0)
	return err
}
