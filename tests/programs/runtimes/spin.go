// Makes the folder `ready`, and spins a few calls deep under Go's own profiler.
package main

import (
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"unsafe"
)

var count int

//go:noinline
func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
	for {
		count++
	}
}

func main() {
	runtime.LockOSThread()
	pprof.StartCPUProfile(io.Discard)
	// Each thread has a timer of its own, and the handler ignores the signals of this one.
	const itimerProf = 2
	var never [4]int64
	syscall.Syscall(syscall.SYS_SETITIMER, itimerProf, uintptr(unsafe.Pointer(&never)), 0)
	runtime.Gosched()
	os.Mkdir("ready", 0o700)
	descend(3)
}
