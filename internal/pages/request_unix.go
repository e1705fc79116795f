//go:build unix

package pages

import "golang.org/x/sys/unix"

func willNeed(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_WILLNEED) } // only advice
