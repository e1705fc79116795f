package natstest

import "syscall"

// dieWithParent ends a node even if the test that started it panics or is killed.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
