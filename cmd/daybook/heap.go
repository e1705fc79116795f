package main

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. It keeps a small heap from being collected all the time.
var ballast []byte

// keepHeapTight leaves the collector 30% of slack, unless the user has tuned it.
// Large heaps here hold few pointers, so collecting is cheaper than growing.
func keepHeapTight() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && ballast == nil {
		ballast = make([]byte, 32<<20)
		debug.SetGCPercent(30)
	}
}
