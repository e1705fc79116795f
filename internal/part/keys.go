package part

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/pages"
)

// ReadKeys runs read on the index of keys, if the part has keys. It runs again if the index must be rebuilt.
func (p *Part) ReadKeys(read func(index.Keys)) error {
	if !p.HasKeys {
		return nil
	}
	return p.consult(keysFile, func(file *pages.File) { read(index.OpenKeys(file)) })
}

func (p *Part) keyStretches(dst []int, hash uint64) (stretches []int, err error) {
	err = p.ReadKeys(func(keys index.Keys) { stretches = keys.Stretches(dst, hash) })
	return stretches, err
}

// LacksKey reports true only if the index rules out the key with a row.Hash. It does not open the block.
func (p *Part) LacksKey(hash uint64) bool {
	var room [4]int
	stretches, err := p.keyStretches(room[:0], hash)
	return err == nil && len(stretches) == 0
}

// KeyRows appends the rows that have a key. The hash is its row.Hash. Without the key, the block is seldom opened.
func (p *Part) KeyRows(dst []int, key []byte, hash uint64) ([]int, error) {
	var room [4]int
	stretches, err := p.keyStretches(room[:0], hash)
	if err != nil || len(stretches) == 0 {
		return dst, err
	}
	err = p.Read(func(b *block.Block) {
		for _, stretch := range stretches {
			dst = index.KeyRows(dst, b, stretch, key)
		}
	})
	return dst, err
}
