// Package horizon says how long idempotency keys are remembered.
//
// A key that is forgotten early lets a retry apply twice, and nothing shows it.
// A key that is kept too long costs a few bytes. So the default is [Never], and
// a bounded horizon is derived from the one thing its user knows: the retry
// window, the longest time for which any client goes on resending. There is no
// way to set a length directly.
package horizon

import (
	"fmt"
	"math"
	"time"
)

const (
	// Windows is the number of retry windows in a horizon's length.
	Windows = 4
	// Buckets is the number of generations in a horizon's length.
	Buckets = 8

	forever   = time.Duration(math.MaxInt64)
	neverText = "never"
)

// A Horizon is a promise about how long keys are kept. Horizons compare with
// ==, and the zero value is [Never].
type Horizon struct {
	window time.Duration
}

// Never returns the horizon that forgets nothing.
func Never() Horizon { return Horizon{} }

// Outliving returns a horizon that keeps each key well past the retry window.
// It refuses a window that is not positive, or whose Length would overflow.
func Outliving(retryWindow time.Duration) (Horizon, error) {
	if retryWindow <= 0 {
		return Horizon{}, fmt.Errorf("retry window %v is not positive: give the longest time for which a client resends", retryWindow)
	}
	if retryWindow > forever/Windows {
		return Horizon{}, fmt.Errorf("retry window %v is over the limit of about 73 years: set none to keep keys for good", retryWindow)
	}
	return Horizon{retryWindow}, nil
}

// IsBounded reports whether any key is ever forgotten.
func (h Horizon) IsBounded() bool { return h.window != 0 }

// RetryWindow returns the window given to [Outliving], or 0 for [Never].
func (h Horizon) RetryWindow() time.Duration { return h.window }

// Length returns the nominal age at which a key is dropped: four retry windows.
// For [Never] it is the longest Duration.
func (h Horizon) Length() time.Duration {
	if !h.IsBounded() {
		return forever
	}
	return Windows * h.window
}

// Interval returns the span of one generation, the unit in which keys are
// dropped: an eighth of Length. For [Never] it is 0.
func (h Horizon) Interval() time.Duration { return Windows * h.window / Buckets }

// Guaranteed returns the shortest time for which any key is kept: Length less
// Interval, or 3.5 retry windows. For [Never] it is the longest Duration.
func (h Horizon) Guaranteed() time.Duration { return h.Length() - h.Interval() }

// String states the promise in words.
func (h Horizon) String() string {
	if !h.IsBounded() {
		return "keys are never forgotten"
	}
	return fmt.Sprintf("keys are kept for at least %v, to outlive retries of up to %v", h.Guaranteed(), h.window)
}

// MarshalText writes the retry window as a Go duration, or "never".
func (h Horizon) MarshalText() ([]byte, error) {
	if !h.IsBounded() {
		return []byte(neverText), nil
	}
	return []byte(h.window.String()), nil
}

// UnmarshalText reads what [Horizon.MarshalText] writes, with the checks of [Outliving].
func (h *Horizon) UnmarshalText(text []byte) error {
	if string(text) == neverText {
		*h = Never()
		return nil
	}
	window, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("retry window must be %q or a duration such as 24h: %w", neverText, err)
	}
	parsed, err := Outliving(window)
	if err == nil {
		*h = parsed
	}
	return err
}
