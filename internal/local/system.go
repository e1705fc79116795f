package local

import "github.com/daybook/daybook/internal/engine"

// System opens one of the books that Daybook keeps for itself, creating it if need be.
func (s *Store) System(name string) (*Book, error) { return s.wrapSystem(s.Engine.System(name)) }

// FindSystem is System for a book that may not exist. It then fails, cheaply, with api.ErrNotFound.
func (s *Store) FindSystem(name string) (*Book, error) {
	return s.wrapSystem(s.Engine.FindSystem(name))
}

// DropSystem deletes a system book.
func (s *Store) DropSystem(name string) error {
	system, err := s.Engine.SystemStore()
	if err != nil {
		return err
	}
	return system.Drop(name)
}

func (s *Store) wrapSystem(e *engine.Book, err error) (*Book, error) {
	if err != nil {
		return nil, err
	}
	return s.wrapAs("system/"+e.Name(), e), nil
}
