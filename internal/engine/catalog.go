package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

const maxNameBytes = 64

// CheckName fails unless a book may have the name.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameBytes || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return apierr.Errorf(api.ErrInvalid, "%.80q is not a book's name: use up to %d lower-case letters, digits, - and _", name, maxNameBytes)
	}
	return nil
}

func checkZone(name string) error {
	if _, err := calendar.LoadZone(name); err != nil {
		return apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	return nil
}

// Create makes a book.
func (s *Store) Create(name string, settings api.Settings) (*Book, error) {
	return s.create(name, settings, Origin{Identity: s.opts.Random(), Zone: cmp.Or(settings.Zone, "UTC"), Home: s.asHome()})
}

// CreateReplica makes an empty replica of another store's book.
func (s *Store) CreateReplica(name string, origin Origin) (*Book, error) {
	if !origin.Home.valid() {
		return nil, apierr.Errorf(api.ErrInvalid, "the other store sent a malformed home for %q", name)
	}
	return s.create(name, api.Settings{Brand: origin.Brand.String()}, origin)
}

func (s *Store) create(name string, settings api.Settings, origin Origin) (*Book, error) {
	if s.member != nil {
		return s.createShared(name, settings, origin)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := s.find(name); {
	case err == nil:
		return nil, bookExists(name)
	case !errors.Is(err, api.ErrNotFound):
		return nil, err
	case s.opts.ReadOnly:
		return nil, api.ErrReadOnly
	}
	m, err := s.newManifest(name, settings, origin)
	if err == nil {
		err = s.publishBook(name, m)
	}
	if err != nil {
		return nil, err
	}
	return s.book(name)
}

func (s *Store) newManifest(name string, settings api.Settings, origin Origin) (*manifest, error) {
	m := &manifest{Origin: origin}
	m.Log = wal.Mark{Hash: m.Identity}
	if settings.Retain != nil {
		m.State.Retain = *settings.Retain
	}
	if settings.Horizon != nil {
		m.State.Keys.SetHorizon(*settings.Horizon, s.opts.Elapsed()-s.openedAt, 0)
	}
	err := cmp.Or(checkZone(m.Zone), checkRetention(m.State.Retain, m.State.Keys.Horizon, false, false))
	if err == nil {
		m.Brand, err = s.chooseBrand(name, settings.Brand)
	}
	return m, err
}

// publishBook builds the directory under a temporary name, so that a book is whole or absent.
func (s *Store) publishBook(name string, m *manifest) error {
	fsys, dir := s.opts.FS, s.path(booksDir, name)
	temp := dir + vfs.TempSuffix
	if err := fsys.RemoveAll(temp); err != nil {
		return err
	}
	if err := fsys.MkdirAll(filepath.Join(temp, blocksDir)); err != nil {
		return err
	}
	if err := m.create(fsys, temp); err != nil {
		return err
	}
	if err := fsys.Rename(temp, dir); err != nil {
		return err
	}
	return s.syncBooks()
}

// brands maps each brand to its book.
func (s *Store) brands() (map[id.Brand]string, error) {
	if s.member != nil {
		return s.sharedBrands(s.member.roster.now()), nil
	}
	names, err := s.list()
	if err != nil {
		return nil, err
	}
	brands := make(map[id.Brand]string, len(names))
	for _, name := range names {
		if b := s.books[name]; b != nil {
			brands[b.brand] = name
			continue
		}
		m, damage := readManifest(s.opts.FS, s.path(booksDir, name))
		if err = errors.Join(err, damage); damage == nil {
			brands[m.Brand] = name
		}
	}
	return brands, err
}

// NameOf returns the book that has a brand.
func (s *Store) NameOf(brand id.Brand) (string, error) {
	if s.member != nil {
		if _, err := s.member.roster.fresh(); err != nil {
			return "", err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.books == nil {
		return "", api.ErrClosed
	}
	brands, err := s.brands()
	if name, ok := brands[brand]; ok {
		return name, nil
	}
	if err != nil {
		return "", err
	}
	return "", apierr.Errorf(api.ErrNotFound, "no book has the brand %s", brand)
}

func (s *Store) chooseBrand(name, given string) (id.Brand, error) {
	taken, err := s.brands()
	if err != nil {
		return id.Brand{}, err
	}
	if given != "" {
		brand, err := id.ParseBrand(given)
		if err != nil {
			return brand, apierr.Errorf(api.ErrInvalid, "%w", err)
		}
		if other, ok := taken[brand]; ok {
			return brand, apierr.Errorf(api.ErrExists, "the brand %s belongs to the book %q", brand, other)
		}
		return brand, nil
	}
	// The name's first letters, and then the brands that follow them, until one is free.
	letters := strings.Map(func(r rune) rune {
		if r < 'a' {
			return -1
		}
		return r - 'a'
	}, name+"xxx")
	const all = 26 * 26 * 26
	first := (int(letters[0])*26+int(letters[1]))*26 + int(letters[2])
	for n := first; n < first+all; n++ {
		brand := id.Brand{'A' + byte(n%all/(26*26)), 'A' + byte(n/26%26), 'A' + byte(n%26)}
		if _, ok := taken[brand]; !ok {
			return brand, nil
		}
	}
	return id.Brand{}, apierr.Errorf(api.ErrTooLarge, "a store is limited to %d books, one for each brand", all)
}

// Drop deletes a book, even a damaged one.
func (s *Store) Drop(name string) error {
	if s.member != nil {
		return s.dropShared(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.find(name); err != nil {
		return err
	}
	if s.opts.ReadOnly {
		return api.ErrReadOnly
	}
	if b := s.books[name]; b != nil {
		_ = b.close(apierr.Errorf(api.ErrNotFound, "the book %q has been dropped", name)) // what it failed to save goes anyway
		delete(s.books, name)
	}
	fsys, dir := s.opts.FS, s.path(booksDir, name)
	temp := fmt.Sprintf("%s.%x%s", dir, s.opts.Random(), vfs.TempSuffix)
	if err := fsys.Rename(dir, temp); err != nil {
		return err
	}
	if err := s.syncBooks(); err != nil {
		return err
	}
	return fsys.RemoveAll(temp)
}
