package local

import (
	"fmt"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
)

const claimsPrefix = "requests-"

func claimsBook(b *engine.Book) string { return fmt.Sprintf("%s%016x", claimsPrefix, b.Identity()) }

// Claims opens the system book in which a server binds keys to whole calls. It has
// this book's horizon, and drops an event once its key is forgotten. Without
// create it is nil until it has been needed.
func (b *Book) Claims(create bool) (*Book, error) {
	open := b.store.findSystem
	if create {
		open = b.store.System
	}
	claims, err := open(claimsBook(b.Engine))
	if claims == nil {
		return nil, err
	}
	b.settingClaims.Lock()
	defer b.settingClaims.Unlock()
	// It looks again after a change, which may have undone a newer one from another server.
	for !b.claimsSet {
		mine, err := b.Engine.Info()
		if err != nil {
			return nil, err
		}
		theirs, err := claims.Engine.Info()
		if err != nil {
			return nil, err
		}
		if b.claimsSet = theirs.Horizon == mine.Horizon; b.claimsSet {
			break
		}
		if err := claims.Engine.Alter(api.Settings{Horizon: &mine.Horizon, Retain: new(mine.Horizon.RetryWindow())}); err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// realignClaims passes on a new horizon at once, since a longer one must reach the claims that are held.
func (b *Book) realignClaims() error {
	b.settingClaims.Lock()
	b.claimsSet = false
	b.settingClaims.Unlock()
	_, err := b.Claims(false)
	return err
}
