//go:build !amd64 || purego

package column

func (p *Packed) unpackVector([]int64) int { return 0 }

func (p *Packed) betweenVector(*Bitmap, int, uint64, uint64) int { return 0 }

func extract(word, mask uint64) uint64 { return extractPlain(word, mask) }

func deposit(word, mask uint64) uint64 { return depositPlain(word, mask) }

func (s *survey) take(t *texts, at int) { s.takePlain(t, at) }
