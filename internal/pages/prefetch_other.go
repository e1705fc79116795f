//go:build !amd64 || purego

package pages

func prefetch([]uintptr) {}
