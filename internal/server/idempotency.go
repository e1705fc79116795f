package server

type keyLocks struct{}
