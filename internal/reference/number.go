package reference

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var numberPattern = regexp.MustCompile(`^(-?)(0|[1-9][0-9]*)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]+))?$`)

// asNumber accepts numbers and text that looks like one.
func asNumber(value any) (json.Number, bool) {
	switch value := value.(type) {
	case json.Number:
		return value, true
	case string:
		return json.Number(value), numberPattern.MatchString(value)
	}
	return "", false
}

// scientific writes a number as sign × 0.digits × 10^exponent. Unlike a
// fraction, that form is cheap for hex text such as "12e45678901".
func scientific(number json.Number) (sign int, digits string, exponent *big.Int) {
	parts := numberPattern.FindStringSubmatch(string(number))
	digits = strings.TrimLeft(parts[2]+parts[3], "0")
	if digits == "" {
		return 0, "", new(big.Int)
	}
	exponent, _ = new(big.Int).SetString(cmp.Or(parts[4], "0"), 10)
	exponent.Add(exponent, big.NewInt(int64(len(digits)-len(parts[3]))))
	sign = 1
	if parts[1] == "-" {
		sign = -1
	}
	return sign, strings.TrimRight(digits, "0"), exponent
}

func compareNumbers(a, b json.Number) int {
	signA, digitsA, exponentA := scientific(a)
	signB, digitsB, exponentB := scientific(b)
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(exponentA.Cmp(exponentB), strings.Compare(digitsA, digitsB))
}

// fractions lists the numbers among values. It leaves out those whose
// exponent math/big refuses, which is past a million.
func fractions(values []any) []*big.Rat {
	var found []*big.Rat
	for _, value := range values {
		if number, ok := asNumber(value); ok {
			if fraction, ok := new(big.Rat).SetString(string(number)); ok {
				found = append(found, fraction)
			}
		}
	}
	return found
}

func total(values []any) *big.Rat {
	sum := new(big.Rat)
	for _, fraction := range fractions(values) {
		sum.Add(sum, fraction)
	}
	return sum
}

// decimal is exact unless the digits never end, which only an average can cause.
func decimal(fraction *big.Rat) json.Number {
	places, exact := fraction.FloatPrec()
	if !exact {
		places += 20
	}
	return json.Number(fraction.FloatString(places))
}

func integer[T int | int64](n T) json.Number {
	return json.Number(strconv.FormatInt(int64(n), 10))
}
