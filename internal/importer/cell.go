package importer

import (
	"bytes"
	"fmt"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
)

func (d *tableDecoder) appendCell(column *dataColumn, cell []byte) (problem string) {
	first := cell[0]
	if first == '=' {
		if text := withoutTextFormula(cell); len(text) < len(cell) {
			d.data = doc.AppendText(d.data, text)
			return ""
		}
	}
	if couldStartNumber(first) {
		number, ok, unsure := column.style.read(cell)
		if ok {
			d.data = doc.AppendDecimal(d.data, number.mant, -number.places)
			return ""
		}
		if unsure && d.t.separator != ',' {
			return d.t.twoNumbers(column, string(cell))
		}
		if column.style.mark != '.' && !column.style.plainOnly && isCommaExponent(cell) {
			d.data = doc.AppendText(d.data, bytes.Replace(cell, []byte(","), []byte("."), 1))
			return ""
		}
		if unsure {
			d.doubtf(column.index, "%q in %s is kept as text, as are cells like it: %s", cell, d.t.names[column.index], decimalAdvice)
		}
	} else if truth, ok := readBool(cell); ok {
		d.data = doc.AppendBool(d.data, truth)
		return ""
	}
	if len(cell) >= len("1/1/26") && !column.noTimes && d.clock.couldStart(first) {
		if nanos, ok := d.clock.readLike(cell); ok {
			d.data = appendTime(d.data, nanos)
			return ""
		}
	}
	d.doubtText(column.index, cell)
	d.data = doc.AppendText(d.data, cell)
	return ""
}

// withoutTextFormula reads ="007", which exports write so that a spreadsheet keeps the zeros.
func withoutTextFormula(cell []byte) []byte {
	if last := len(cell) - 1; last > 1 && cell[0] == '=' && cell[1] == '"' && bytes.IndexByte(cell[2:], '"') == last-2 {
		return cell[2:last]
	}
	return cell
}

func readBool(text []byte) (truth, ok bool) {
	switch len(text) {
	case len("true"):
		return true, text[0]|0x20 == 't' && bytes.EqualFold(text, []byte("true"))
	case len("false"):
		return false, text[0]|0x20 == 'f' && bytes.EqualFold(text, []byte("false"))
	}
	return false, false
}

func appendTime(dst []byte, nanos int64) []byte {
	var buffer [len("2006-01-02T15:04:05.999999999Z")]byte
	return doc.AppendText(dst, calendar.AppendRFC3339(buffer[:0], nanos))
}

func (t *table) twoNumbers(column *dataColumn, cell string) string {
	return fmt.Sprintf("the comma of %q in %s may be a decimal mark or set off thousands: %s", cell, t.names[column.index], decimalAdvice)
}
