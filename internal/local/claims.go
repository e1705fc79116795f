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
	if b.claimsSet {
		return claims, nil
	}
	mine, err := b.Engine.Info()
	if err != nil {
		return nil, err
	}
	theirs, err := claims.Engine.Info()
	if err == nil && theirs.Horizon != mine.Horizon {
		settings := api.Settings{Horizon: &mine.Horizon, Retain: new(mine.Horizon.RetryWindow())}
		err = claims.Engine.Alter(settings)
	}
	b.claimsSet = err == nil
	return claims, err
}

// realignClaims passes on a new horizon at once, since a longer one must reach the claims that are held.
func (b *Book) realignClaims() error {
	b.settingClaims.Lock()
	b.claimsSet = false
	b.settingClaims.Unlock()
	_, err := b.Claims(false)
	return err
}
