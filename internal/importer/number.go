package importer

import "bytes"

const (
	maxDigits       = 18
	maxAmountPlaces = 4
	decimalAdvice   = "say what the decimal mark is with --decimal , or --decimal ."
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
	if (first == 0 && (len(text) == 0 || text[0] != mark)) || (first > 1 && text[0] == '0') {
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

const minusSign = "\u2212"

func couldStartNumber(first byte) bool {
	switch first {
	case '-', '+', '.', ',', '(', minusSign[0]:
		return true
	}
	return isDigit(first)
}

// A sign is one that a plain decimal does not have.
type sign uint8

const (
	plainSign    sign = iota
	typesetMinus      // −5
	ledgerMinus       // (5.00) or 5.00-
	ledgerPlus        // +5.00
)

func cutSign(text []byte) (digits []byte, s sign) {
	last := len(text) - 1
	switch {
	case last < 1 || (isDigit(text[0]) && isDigit(text[last])):
		return text, plainSign
	case bytes.HasPrefix(text, []byte(minusSign)):
		digits, s = text[len(minusSign):], typesetMinus
	case text[0] == '(' && text[last] == ')':
		digits, s = text[1:last], ledgerMinus
	case text[last] == '-':
		digits, s = text[:last], ledgerMinus
	case text[0] == '+':
		digits, s = text[1:], ledgerPlus
	}
	if len(digits) == 0 || digits[0] == '-' {
		return text, plainSign
	}
	return digits, s
}

// isCommaExponent recognizes 1,5E-05, which a point turns into text that counts as a number.
func isCommaExponent(text []byte) bool {
	e := len(text) - len("E-05")
	if e < len("1,5") || text[e] != 'E' || (text[e+1] != '-' && text[e+1] != '+') || !isDigit(text[e+2]) || !isDigit(text[e+3]) {
		return false
	}
	d, ok := readDecimal(text[:e], ',')
	return ok && d.places > 0 && !d.grouped && text[0] != ','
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
	surePoint     evidence = 1 << iota // 12.5 or 1,234.5
	sureComma                          // 12,5 or 1.234,5
	unsurePoint                        // 1.234
	unsureComma                        // 1,234
	commaList                          // 1,2,3
	millionPoints                      // 1.234.567
	millionCommas                      // 1,234,567
)

func evidenceOf(text []byte) evidence {
	text, _ = cutSign(text)
	point, isPoint := readDecimal(text, '.')
	if isPoint && point.places == 0 && !point.grouped {
		return 0
	}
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
	case isComma && !isPoint && hasShortLead(text, '.'):
		return millionPoints
	case isPoint && !isComma && hasShortLead(text, ','):
		return millionCommas
	}
	return 0
}

// hasShortLead tells 1,234,567 from 101,202,303, which may well be a list.
func hasShortLead(text []byte, separator byte) bool {
	return bytes.IndexByte(bytes.TrimPrefix(text, []byte("-")), separator) < 3
}

// mark returns the decimal mark that the evidence proves, or 0.
func (e evidence) mark() byte {
	switch e & (surePoint | sureComma | commaList) {
	case surePoint:
		return '.'
	case sureComma:
		return ','
	}
	switch e {
	case unsureComma | millionCommas:
		return '.'
	case unsurePoint | millionPoints:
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
	digits, sign := cutSign(text)
	d, ok, unsure = s.readDigits(digits)
	if sign == typesetMinus || sign == ledgerMinus {
		d.mant = -d.mant
	}
	// +4930123, (12) and 12- may be telephone numbers, footnotes or ranges.
	isAmount := d.places > 0 && d.places <= maxAmountPlaces
	switch sign {
	case ledgerPlus:
		ok = ok && isAmount
	case ledgerMinus:
		ok = ok && (isAmount || d.grouped)
	case plainSign, typesetMinus:
	}
	return d, ok, unsure
}

func (s numberStyle) readDigits(text []byte) (d decimal, ok, unsure bool) {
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
