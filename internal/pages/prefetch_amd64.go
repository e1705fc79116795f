//go:build !purego

package pages

//go:noescape
func prefetch(addresses []uintptr)
