//go:build !purego

package column

import (
	"sync"

	"github.com/klauspost/cpuid/v2"
)

var vectors = cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI2)

// A layout tells the vector code where eight integers of one width lie in the
// width bytes that they fill. Each pair is loaded as 16 bytes, which may run 16
// past the data. That is safe because a longer footer ends every pages.File.
type layout struct {
	shuffle [8][8]byte
	shift   [8]uint64
	offset  [4]uint64
	mask    uint64
	width   uint64
}

var layouts = sync.OnceValue(func() *[65]layout {
	all := new([65]layout)
	for width := range uint64(len(all)) {
		l := &all[width]
		l.mask, l.width = lowBits(uint(width)), width
		for i := range uint64(8) {
			l.offset[i/2] = (i &^ 1) * width / 8
			l.shift[i] = i * width % 8
			for b := range l.shuffle[i] {
				l.shuffle[i][b] = byte(i*width/8-l.offset[i/2]) + byte(b)
			}
		}
	}
	return all
})

// unpackVector does as much of Unpack as it can, and returns how many integers that was.
func (p *Packed) unpackVector(dst []int64) int {
	octets := len(dst) / 8
	if !vectors || octets == 0 {
		return 0
	}
	unpackAVX2(&dst[0], &p.data[:octets*int(p.width)][0], octets, &layouts()[p.width], p.base)
	return 8 * octets
}

// betweenVector does the same for between.
func (p *Packed) betweenVector(dst *Bitmap, n int, low, span uint64) int {
	octets := min(n, RunRows) / 8
	if !vectors || octets == 0 || p.width == 0 {
		return 0
	}
	// The processor compares only signed words, so both sides are moved by half the range.
	betweenAVX2(dst, &p.data[:octets*int(p.width)][0], octets, &layouts()[p.width], low^1<<63, span^1<<63)
	return 8 * octets
}

func (s *survey) take(t *texts, at int) {
	if !vectors {
		s.takePlain(t, at)
		return
	}
	length := int(t.bounds[1])
	surveyAVX2(s, &t.bytes[at : (t.len()-1)*length+at+surveyed][0], t.len(), length)
}

//go:noescape
func surveyAVX2(s *survey, texts *byte, n, length int)

func extract(word, mask uint64) uint64 {
	if vectors {
		return extractBMI2(word, mask)
	}
	return extractPlain(word, mask)
}

func deposit(word, mask uint64) uint64 {
	if vectors {
		return depositBMI2(word, mask)
	}
	return depositPlain(word, mask)
}

//go:noescape
func unpackAVX2(dst *int64, data *byte, octets int, l *layout, base int64)

//go:noescape
func betweenAVX2(dst *Bitmap, data *byte, octets int, l *layout, low, span uint64)

func extractBMI2(word, mask uint64) uint64

func depositBMI2(word, mask uint64) uint64
