package horizon_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/daybook/daybook/horizon"
)

func ExampleOutliving() {
	h, err := horizon.Outliving(24 * time.Hour)
	fmt.Println(h.Length(), h.Interval(), h.Guaranteed(), err)
	fmt.Println(h)
	// Output:
	// 96h0m0s 12h0m0s 84h0m0s <nil>
	// keys are kept for at least 84h0m0s, to outlive retries of up to 24h0m0s
}

func ExampleNever() {
	var unset horizon.Horizon
	fmt.Println(unset == horizon.Never(), unset.IsBounded(), unset)
	// Output: true false keys are never forgotten
}

func TestBadWindowsAreRefused(t *testing.T) {
	for _, w := range []time.Duration{0, -1, math.MaxInt64/4 + 1, math.MaxInt64} {
		if _, err := horizon.Outliving(w); err == nil {
			t.Errorf("Outliving(%v) was accepted", w)
		}
	}
	for _, text := range []string{"", "0s", "-1h", "soon", "2000000h"} {
		if err := new(horizon.Horizon).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestTextAndGuarantee(t *testing.T) {
	all := []horizon.Horizon{horizon.Never()}
	for _, w := range []time.Duration{1, 3, time.Hour, math.MaxInt64 / 4} {
		h, err := horizon.Outliving(w)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, h)
	}
	for _, h := range all {
		if w := h.RetryWindow(); h.Guaranteed() < 3*w+(w+1)/2 || h.Guaranteed() <= 0 {
			t.Errorf("window %v guarantees only %v", w, h.Guaranteed())
		}
		text, err := h.MarshalText()
		back := all[1]
		if err := errors.Join(err, back.UnmarshalText(text)); err != nil || back != h {
			t.Errorf("%s came back as %v, %v", text, back, err)
		}
	}
}
