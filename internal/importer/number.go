package importer

import "bytes"

const (
	maxDigits     = 18
	decimalAdvice = "say what the decimal mark is with --decimal , or --decimal ."
)

// A decimal is mant × 10^-places.
type decimal struct {
	mant   int64
	places int
	// grouped tells that it was written with thousands separators.
	grouped bool
}

// readDecimal reads a number of up to 18 digits whose decimal mark is given.
// Thousands may be set off by the other mark, a space or an apostrophe.
// Leading zeros make it a code, which is no number.
func readDecimal(text []byte, mark byte) (d decimal, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	i, digits := 0, 0
	run := func() int {
		start := i
		for ; i < len(text) && isDigit(text[i]); i++ {
			d.mant = d.mant*10 + int64(text[i]-'0')
		}
		digits += i - start
		return i - start
	}
	first := run()
	if first == 0 || (first > 1 && text[0] == '0') {
		return d, false
	}
	if i < len(text) && text[i] != mark {
		separator := text[i : i+groupSeparator(text[i:])]
		if len(separator) == 0 || first > 3 || text[0] == '0' {
			return d, false
		}
		for d.grouped = true; bytes.HasPrefix(text[i:], separator); {
			if i += len(separator); run() != 3 {
				return d, false
			}
		}
	}
	if i < len(text) && text[i] == mark {
		i++
		if d.places = run(); d.places == 0 {
			return d, false
		}
	}
	if negative {
		d.mant = -d.mant
	}
	return d, i == len(text) && digits <= maxDigits
}

func groupSeparator(text []byte) int {
	switch text[0] {
	case '.', ',', ' ', '\'':
		return 1
	}
	return wideSpace(text)
}

// evidence is what cells have shown about a decimal mark.
type evidence uint8

const (
	surePoint   evidence = 1 << iota // 12.5 or 1,234.5
	sureComma                        // 12,5 or 1.234,5
	unsurePoint                      // 1.234
	unsureComma                      // 1,234
	commaList                        // 1,2,3
)

func evidenceOf(text []byte) evidence {
	point, isPoint := readDecimal(text, '.')
	comma, isComma := readDecimal(text, ',')
	switch {
	case isPoint && point.places > 0 && isComma:
		return unsurePoint
	case isPoint && point.places > 0:
		return surePoint
	case isComma && comma.places > 0 && isPoint:
		return unsureComma
	case isComma && comma.places > 0:
		return sureComma
	case !isPoint && bytes.Count(text, []byte(",")) > 1 && len(bytes.Trim(text, "0123456789, ")) == 0:
		return commaList
	}
	return 0
}

// mark returns the decimal mark that the evidence proves, or 0.
func (e evidence) mark() byte {
	switch e & (surePoint | sureComma | commaList) {
	case surePoint:
		return '.'
	case sureComma:
		return ','
	}
	return 0
}

// mixed reports whether commas in these cells are not to be taken for parts of numbers.
func (e evidence) mixed() bool {
	return e&commaList != 0 || e&(surePoint|sureComma) == surePoint|sureComma
}

// A numberStyle is how one column writes its numbers.
type numberStyle struct {
	// mark is the decimal mark, or 0 if nothing has shown it.
	mark byte
	// proven tells that the column itself, or the user, gave the mark.
	proven bool
	// plainOnly leaves all but plain decimals as text.
	plainOnly bool
}

// read returns a cell's number. Unsure is set for a cell that is one of two numbers.
func (s numberStyle) read(text []byte) (d decimal, ok, unsure bool) {
	d, ok = readDecimal(text, '.')
	if plain := ok && !d.grouped; s.plainOnly || (plain && (d.places != 3 || s.mark != ',')) {
		return d, plain, false
	}
	comma, isComma := readDecimal(text, ',')
	switch {
	case ok && isComma && d.places+comma.places > 0:
		if s.mark == ',' {
			return comma, true, false
		}
		return d, s.mark == '.', s.mark == 0
	case isComma && !ok:
		// Without a fraction, 192.168.100.200 may be anything.
		return comma, comma.places > 0 || (s.proven && s.mark == ','), false
	}
	return d, ok && (d.places > 0 || (s.proven && (s.mark == '.' || isComma))), false
}
