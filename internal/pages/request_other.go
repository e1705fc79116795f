//go:build !unix

package pages

func willNeed([]byte) {}
