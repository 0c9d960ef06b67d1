// Goroutines whose calls are preempted, block, and outgrow their stacks, while the collector runs.
package main

import (
	"fmt"
	"runtime"
	"time"
)

//go:noinline
func deep(n int) int {
	var pad [64]int
	pad[n%64] = n
	if n == 0 {
		return 0
	}
	return deep(n-1) + pad[n%64]
}

//go:noinline
func spin(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i % 7
	}
	return
}

//go:noinline
func last(n int) int { return n + 1 }

//go:noinline
func work() int {
	sum := spin(300) + deep(30)
	time.Sleep(time.Millisecond)
	return last(sum)
}

func main() {
	go func() {
		for {
			runtime.GC()
		}
	}()
	sums := make(chan int)
	go func() { sums <- work() }()
	fmt.Println(<-sums)
}
